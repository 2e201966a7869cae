//! Workers that are killed again and again under load.

use std::collections::BTreeSet;
use std::time::Duration;

use offhand_broker_tests::Event;

use crate::rig::*;

/// A failure should come back when the test is run again.
const SEED: u64 = 0x0ff4_a11d;
const BUSY: Plan = Plan::Take(Duration::from_millis(2));

#[test]
#[ignore = "needs PostgreSQL"]
fn every_committed_call_runs_and_no_rolled_back_one_does() {
    const ROUNDS: u32 = 20;
    const PER_ROUND: u32 = 500;
    let (rig, mut random) = (Rig::on_postgres(), fastrand::Rng::with_seed(SEED));
    let start_worker = || rig.launch("worker").soon_missed().start();
    let (mut caller, mut workers) = (rig.caller(), [start_worker(), start_worker()]);
    let ended = || pick!(rig.ledger, Event::Committed(key) | Event::RolledBack(key) => key).count() as u32;

    for first in (0..ROUNDS).map(|round| round * PER_ROUND) {
        let half = first + PER_ROUND / 2;
        for (driver, keys) in [(Driver::Sqlx, first..half), (Driver::TokioPostgres, half..first + PER_ROUND)] {
            caller.order(Order::Transact(driver, Calls::to(Function::Plain, keys).following(BUSY)));
        }
        let (moment, victim) = (first + random.u32(1..PER_ROUND), random.usize(..workers.len()));
        until("the moment has come", || ended() >= moment);
        workers[victim].signal("KILL");
        workers[victim] = start_worker();
    }
    until("every transaction has ended", || ended() == 10_000);

    rig.await_no_calls();
    let committed: BTreeSet<_> = pick!(rig.ledger, Event::Committed(key) => key).collect();
    assert_eq!(committed.len(), 6667);
    assert_eq!(&committed - &rig.ledger.finished(), [].into(), "these were committed and have not run");
    assert_eq!(&BTreeSet::from_iter(rig.ledger.started()) - &committed, [].into(), "these were rolled back");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn keys_keep_their_order_while_workers_die_in_mid_batch() {
    const LINES: u32 = 64;
    let (rig, mut random) = (Rig::on_postgres(), fastrand::Rng::with_seed(SEED));
    let start_worker = || rig.keyed("worker").soon_missed().start();
    let (mut caller, mut workers) = (rig.keyed("caller").start(), [(); 3].map(|()| start_worker()));
    // A call that five workers lose is set aside, so four die.
    for first in [0, 400, 800, 1200] {
        caller.order(Order::Make(Calls::to(Function::Keyed(LINES), first..first + 400).following(BUSY)));
        rig.ledger.await_starts(first as usize + random.usize(1..100));
        let victim = random.usize(..workers.len());
        workers[victim].signal("KILL");
        workers[victim] = start_worker();
    }
    rig.ledger.assert_answered(0..1600);
    rig.ledger.assert_lines_in_order(LINES);
    rig.audit(&mut caller);
}
