//! `after` and `at`.

use std::time::{Duration, SystemTime};

use crate::rig::*;

const DELAY: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

fn assert_none_runs_early(rig: &Rig, mut process: Process, function: Function) {
    let due = SystemTime::now() + DELAY;
    let calls = |keys| Calls::to(function.clone(), keys);
    process.make(calls(100..102).delayed(Delay::After(HOUR)));
    process.make(calls(102..104).delayed(Delay::At(due + HOUR)));
    process.make(calls(0..4).delayed(Delay::At(due)));
    let called = SystemTime::now();
    process.make(calls(4..8).delayed(Delay::After(DELAY)));
    process.make(calls(8..10).delayed(Delay::At(SystemTime::UNIX_EPOCH)));
    process.make(calls(10..12));
    rig.ledger.assert_answered(0..12);

    // The server keeps times in microseconds.
    let started = |key| rig.ledger.runs(key)[0].at + Duration::from_micros(1);
    assert!((0..4).all(|key| started(key) >= due));
    assert!((4..8).all(|key| started(key) >= called + DELAY));
    rig.database().await_count("offhand.call", 4);
    assert_eq!(rig.ledger.started().len(), 12);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_call_runs_early() {
    let rig = Rig::on_postgres();
    assert_none_runs_early(&rig, rig.launch("both").start(), Function::Plain);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_call_with_a_key_runs_early_or_holds_up_its_key() {
    let rig = Rig::on_postgres();
    assert_none_runs_early(&rig, rig.keyed("both").start(), Function::Keyed(2));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_delayed_call_outlives_its_caller_and_does_not_hold_up_its_exit() {
    let rig = Rig::on_postgres();
    let mut caller = rig.caller();
    caller.make(Calls::to(Function::Plain, 0..1).delayed(Delay::After(DELAY)));
    caller.make(Calls::to(Function::Plain, 1..2).delayed(Delay::After(HOUR)));
    assert!(caller.finish().success());
    let _worker = rig.worker();
    rig.database().await_count("offhand.call", 1);
    assert_eq!(rig.ledger.started(), [0]);
}

/// Makes 300 calls with one key, so many in each closure.
fn assert_order_is_kept(per_closure: u32, delay: impl Fn() -> Delay) {
    let rig = Rig::on_postgres();
    let mut processes = [(); 2].map(|()| rig.keyed("both").start());
    let delay = delay();
    for first in (0..300).step_by(per_closure as usize) {
        processes[0].order(Order::Make(Calls::to(Function::Keyed(1), first..first + per_closure).delayed(delay)));
    }
    rig.ledger.assert_answered(0..300);
    assert_eq!(rig.ledger.started(), Vec::from_iter(0..300));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn calls_with_one_key_from_one_closure_keep_their_order() {
    assert_order_is_kept(300, || Delay::After(DELAY));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn calls_with_one_key_from_consecutive_closures_keep_their_order() {
    assert_order_is_kept(1, || Delay::After(DELAY));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn calls_with_one_key_keep_their_order_when_their_delay_ends_while_they_are_sent() {
    assert_order_is_kept(1, || Delay::After(Duration::from_millis(2)));
    assert_order_is_kept(1, || Delay::At(SystemTime::now() + Duration::from_millis(20)));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn calls_with_one_key_and_one_time_keep_their_order() {
    assert_order_is_kept(10, || Delay::At(SystemTime::now() + DELAY));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_delayed_call_joins_its_line_when_it_is_due() {
    let rig = Rig::on_postgres();
    let (mut caller, database) = (rig.keyed("caller").start(), rig.database());
    caller.make(Calls::to(Function::Keyed(1), 0..1));
    caller.make(Calls::to(Function::Keyed(1), 1..2).delayed(Delay::After(DELAY)));
    database.await_count("offhand.call WHERE ready_at > now()", 0);
    caller.make(Calls::to(Function::Keyed(1), 2..3));
    let _worker = rig.keyed("worker").start();
    rig.ledger.assert_answered(0..3);
    assert_eq!(rig.ledger.started(), [0, 1, 2]);
}
