//! Workers that die, freeze or take too long.

use std::thread;
use std::time::Duration;

use crate::rig::*;

#[test]
#[ignore = "needs RabbitMQ"]
fn a_worker_killed_before_running_loses_nothing() {
    let rig = Rig::new();
    let (mut caller, worker, client) = (rig.caller(), rig.worker(), rig.client());
    client.await_consumers(&rig.queue, 1);
    worker.signal("STOP");
    caller.call(0..1, Plan::Return);
    rig.ledger.await_confirmed(0..1);
    client.await_depth(&rig.queue, 0);
    drop(worker);

    let _next = rig.worker();
    rig.ledger.assert_answered(0..1);
    assert_eq!(rig.ledger.attempts(0), [2]);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_worker_killed_in_a_task_loses_nothing() {
    let rig = Rig::new();
    let (mut caller, worker) = (rig.caller(), rig.worker());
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

#[test]
#[ignore = "needs RabbitMQ"]
fn a_worker_killed_between_reply_and_ack_gives_one_result() {
    let (rig, proxy) = (Rig::new(), Proxy::to_shared_broker());
    proxy.lose_acks(Some(Direction::ToBroker));
    let mut caller = rig.caller();
    let worker = rig.launch("worker").set("broker", &proxy.url).start();
    caller.call(0..1, Plan::Return);
    rig.ledger.assert_answered(0..1);
    proxy.await_loss();
    drop(worker);

    let _next = rig.worker();
    rig.ledger.await_starts(2);
    caller.call(1..2, Plan::Return);
    rig.ledger.assert_answered(0..2);
    assert_eq!(rig.ledger.attempts(0), [1, 2]);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn another_worker_takes_over_from_a_frozen_one() {
    let rig = Rig::new();
    let mut caller = rig.caller();
    let frozen = rig.launch("worker").set("broker", &format!("{}?heartbeat=3", rig.url)).start();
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

#[test]
#[ignore = "needs RabbitMQ"]
fn a_worker_whose_threads_are_all_busy_keeps_its_calls() {
    let rig = Rig::new();
    let mut caller = rig.caller();
    let worker = rig.launch("worker").set("broker", &format!("{}?heartbeat=4", rig.url)).start();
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

#[test]
#[ignore = "needs RabbitMQ"]
fn a_call_that_overruns_the_ack_timeout_is_given_up() {
    let rig = Rig::new();
    let launch = |role| rig.launch(role).set("ack-timeout", "3s").set("core-size", "8").start();
    let (mut caller, _worker) = (launch("caller"), launch("worker"));
    caller.call(0..1, Plan::WaitAtGate);
    rig.ledger.assert_failed(0, "OutcomeUnknown", "ack-timeout");
    assert_eq!(rig.ledger.attempts(0), [1, 2, 3, 4, 5]);

    caller.call(1..2, Plan::Return);
    rig.ledger.assert_answered(1..2);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_call_that_kills_its_workers_is_set_aside_alone() {
    const KILLER: u32 = 3;
    let rig = Rig::new();
    let mut caller = rig.caller();
    // These three are running beside it each time that it is tried in company.
    caller.call(0..KILLER, Plan::WaitAtGate);
    rig.ledger.await_confirmed(0..KILLER);
    caller.call(KILLER..KILLER + 1, Plan::AbortProcess);
    caller.call(KILLER + 1..20, Plan::Return);
    rig.ledger.await_confirmed(0..20);

    let mut worker = rig.launch("worker").spawn();
    let mut deaths = 0;
    until("every handle has resolved", || {
        if worker.has_ended() {
            deaths += 1;
            if deaths == 2 {
                rig.open_gate();
            }
            worker = rig.launch("worker").spawn();
        }
        rig.ledger.resolved().len() == 20
    });
    rig.ledger.assert_failed(KILLER, "OutcomeUnknown", "died");
    rig.ledger.assert_answered(0..KILLER);
    rig.ledger.assert_answered(KILLER + 1..20);
    assert!(caller.dead_letters().iter().all(|letter| letter.key == Some(KILLER)));
    rig.audit(&mut caller);
}
