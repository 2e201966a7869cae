//! `remote` schedules.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use offhand_broker_tests::{Event, SWEEP, TICK};

use crate::rig::*;

const EVERY_SECOND: &str = "* * * * * *";
const ON_LEAP_DAYS: &str = "0 0 0 29 2 *";
const PLANNED: &str = "offhand.schedule WHERE next_run > now()";

fn ticking<'a>(rig: &'a Rig, cron: &str) -> Launch<'a> {
    rig.launch("worker").with_schedule("TICK", cron)
}

fn whole_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_time_runs_once_across_processes() {
    let (rig, began) = (Rig::on_postgres(), SystemTime::now());
    let _workers = [(); 4].map(|()| ticking(&rig, EVERY_SECOND).start());
    rig.ledger.await_starts(rig.ledger.started().len() + 6);
    let runs = rig.ledger.runs(TICK);
    // A busy machine may skip a time, but there are never more runs than times.
    for (number, run) in (1..).zip(&runs) {
        assert!(whole_seconds(run.at) >= whole_seconds(began) + number, "{runs:#?}");
    }
    // A run is stored only after the one before has ended, so three cannot belong to one second.
    assert!(runs.windows(3).all(|runs| whole_seconds(runs[0].at) < whole_seconds(runs[2].at)), "{runs:#?}");
    assert_eq!(runs.iter().map(|run| run.id.as_ref().unwrap()).collect::<BTreeSet<_>>().len(), runs.len());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn missed_times_run_once_at_the_next_start() {
    let rig = Rig::on_postgres();
    let (first, database) = (ticking(&rig, ON_LEAP_DAYS).start(), rig.database());
    database.await_count(PLANNED, 1);
    assert!(first.finish().success());
    assert!(rig.ledger.started().is_empty());

    database.execute("UPDATE offhand.schedule SET next_run = next_run - interval '12 years'");
    let workers = [(); 4].map(|()| ticking(&rig, ON_LEAP_DAYS).spawn());
    until("all have started", || pick!(rig.ledger, Event::Ready { process } => process).count() == 5);
    database.await_count(PLANNED, 1);
    rig.await_no_calls();
    assert!(workers.into_iter().all(|worker| worker.finish().success()));
    assert_eq!((rig.ledger.started(), database.count("offhand.call")), (vec![TICK], 0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_changed_trigger_takes_effect_at_start_up() {
    let rig = Rig::on_postgres();
    let old = ticking(&rig, ON_LEAP_DAYS).start();
    rig.database().await_count(PLANNED, 1);
    assert!(old.finish().success());
    let _new = ticking(&rig, EVERY_SECOND).start();
    rig.ledger.await_starts(2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn runs_never_overlap_and_go_on_when_their_worker_dies() {
    let rig = Rig::on_postgres();
    let sweeping = || rig.launch("both").with_schedule("SWEEP", "50ms").soon_missed().start();
    let first = sweeping();
    rig.ledger.await_starts(1);
    let _others = [sweeping(), sweeping()];
    drop(first);
    // The lease lasts for many of the schedule's periods.
    rig.ledger.await_starts(2);
    let runs = rig.ledger.runs(SWEEP);
    assert_eq!((runs.len(), &runs[1].id, runs[1].attempt), (2, &runs[0].id, 2));

    rig.open_gate();
    rig.ledger.await_starts(6);
    let runs = rig.ledger.runs(SWEEP);
    assert!(runs[1..].windows(2).all(|runs| runs[1].at >= runs[0].at + Duration::from_millis(50)), "{runs:#?}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_caller_and_a_schedule_that_is_off_plan_nothing() {
    let rig = Rig::on_postgres();
    let (mut caller, _worker) =
        (rig.launch("caller").with_schedule("TICK", EVERY_SECOND).start(), rig.keyed("worker").start());
    caller.make(Calls::to(Function::Keyed(1), 0..1).delayed(Delay::After(Duration::from_secs(2))));
    rig.ledger.assert_answered(0..1);
    assert_eq!((rig.ledger.started(), rig.database().count("offhand.schedule")), (vec![0], 0));
}
