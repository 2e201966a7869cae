//! Processes whose clocks are an hour off. Only the server's clock counts.

use std::time::{Duration, SystemTime};

use crate::rig::*;

const HALF_AN_HOUR: Duration = Duration::from_secs(1800);

#[test]
#[ignore = "needs PostgreSQL and faketime"]
fn a_callers_clock_does_not_change_a_delay() {
    const DELAY: Duration = Duration::from_secs(1);
    let rig = Rig::on_postgres();
    let _worker = rig.worker();
    for (key, offset) in [(0, "-1h"), (1, "+1h")] {
        let (mut caller, called) = (rig.launch("caller").with_clock(offset).start(), SystemTime::now());
        caller.make(Calls::to(Function::Plain, key..key + 1).delayed(Delay::After(DELAY)));
        rig.ledger.assert_answered(key..key + 1);
        assert!(rig.ledger.runs(key)[0].at >= called + DELAY);
    }
}

#[test]
#[ignore = "needs PostgreSQL and faketime"]
fn a_worker_whose_clock_is_ahead_takes_nothing_early() {
    let rig = Rig::on_postgres();
    let (mut process, database) = (rig.keyed("both").set("core-size", "1").start(), rig.database());
    process.make(Calls::to(Function::Keyed(10), 0..1).following(Plan::WaitAtGate));
    rig.ledger.await_starts(1);
    process.make(Calls::to(Function::Keyed(10), 1..2).delayed(Delay::After(HALF_AN_HOUR)));
    let in_half_an_hour = "SELECT to_char((now() + interval '30 minutes') AT TIME ZONE 'UTC', '0 FMMI FMHH24 * * *')";
    let cron = &database.execute(in_half_an_hour)[0];

    let _ahead = rig.launch("worker").with_schedule("TICK", cron).with_clock("+1h").start();
    database.await_count("offhand.schedule WHERE next_run BETWEEN now() AND now() + interval '31 minutes'", 1);
    process.make(Calls::to(Function::Keyed(10), 2..3).delayed(Delay::After(Duration::from_secs(1))));
    rig.ledger.assert_answered(2..3);
    assert!(rig.ledger.runs(2)[0].at > SystemTime::now() + HALF_AN_HOUR, "the clock was not shifted");
    assert_eq!(rig.ledger.started(), [0, 2]);
}
