//! Workers that die, freeze or take too long.

use std::thread;
use std::time::Duration;

use crate::rig::*;

fn a_worker_killed_in_a_task_loses_nothing(rig: Rig) {
    let (mut caller, worker) = (rig.caller(), rig.launch("worker").soon_missed().start());
    caller.call(0..1, Plan::WaitAtGate);
    rig.ledger.await_starts(1);
    drop(worker);
    rig.open_gate();

    let _next = rig.worker();
    rig.ledger.assert_answered(0..1);
    let runs = rig.ledger.runs(0);
    assert_eq!((&runs[1].id, runs[1].attempt), (&runs[0].id, 2));
    rig.audit(&mut caller);
}

fn another_worker_takes_over_from_a_frozen_one(rig: Rig) {
    let mut caller = rig.caller();
    let frozen = rig.launch("worker").soon_missed().start();
    caller.call(0..1, Plan::WaitAtGate);
    rig.ledger.await_starts(1);
    frozen.signal("STOP");
    rig.open_gate();
    let other = rig.worker();
    rig.ledger.assert_answered(0..1);
    assert!(other.finish().success());

    // It finishes its stale run, acknowledges into the void, and goes on.
    frozen.signal("CONT");
    caller.call(1..10, Plan::Return);
    rig.ledger.assert_answered(0..10);
    assert_eq!(rig.ledger.runs(9)[0].process, frozen.id());
    assert_eq!(rig.ledger.attempts(0), [1, 2]);
    rig.audit(&mut caller);
}

fn a_worker_whose_threads_are_all_busy_keeps_its_calls(rig: Rig) {
    let mut caller = rig.caller();
    let worker = rig.launch("worker").soon_missed().start();
    caller.call(0..8, Plan::WaitAtGate);
    rig.ledger.await_starts(4);
    // What is tested is that time passes and nothing happens.
    thread::sleep(Duration::from_secs(16));
    rig.open_gate();
    rig.ledger.assert_answered(0..8);
    assert!((0..8).all(|key| rig.ledger.attempts(key) == [1]));
    assert_eq!(worker.log(), "");
    rig.audit(&mut caller);
}

fn a_call_that_kills_its_workers_is_set_aside_alone(rig: Rig) {
    const KILLER: u32 = 3;
    let mut caller = rig.caller();
    // These three are running beside it each time that it is tried in company.
    caller.call(0..KILLER, Plan::WaitAtGate);
    rig.ledger.await_confirmed(0..KILLER);
    caller.call(KILLER..KILLER + 1, Plan::AbortProcess);
    caller.call(KILLER + 1..20, Plan::Return);
    rig.ledger.await_confirmed(0..20);

    let mut worker = rig.launch("worker").soon_missed().spawn();
    let mut deaths = 0;
    until("every handle has resolved", || {
        if worker.has_ended() {
            deaths += 1;
            if deaths == 2 {
                rig.open_gate();
            }
            worker = rig.launch("worker").soon_missed().spawn();
        }
        rig.ledger.resolved().len() == 20
    });
    rig.ledger.assert_failed(KILLER, "OutcomeUnknown", "died");
    rig.ledger.assert_answered(0..KILLER);
    rig.ledger.assert_answered(KILLER + 1..20);
    assert!(caller.dead_letters().iter().all(|letter| letter.key == Some(KILLER)));
    rig.audit(&mut caller);
}

on_both_brokers! {
    a_worker_killed_in_a_task_loses_nothing,
    another_worker_takes_over_from_a_frozen_one,
    a_worker_whose_threads_are_all_busy_keeps_its_calls,
    a_call_that_kills_its_workers_is_set_aside_alone,
}
