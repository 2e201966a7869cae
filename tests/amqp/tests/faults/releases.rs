//! Two releases of a program on one queue.

use std::os::unix::process::ExitStatusExt;

use crate::rig::*;

#[test]
#[ignore = "needs RabbitMQ"]
fn a_new_worker_runs_an_old_callers_task_under_its_new_name_and_parameter() {
    let rig = Rig::new();
    let (mut old, mut new) = (rig.caller(), rig.launch("both").next_release().start());
    old.call(0..1, Plan::Return);
    new.call_on(Function::Next, 1..2, Plan::Return);
    assert_eq!(rig.ledger.end(0), Ok(Ok("0 None".into())));
    assert_eq!(rig.ledger.end(1), Ok(Ok(r#"1 Some("new")"#.into())));
    rig.audit(&mut old);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn an_old_worker_leaves_new_calls_for_a_new_one() {
    let rig = Rig::new();
    let mut caller = rig.launch("caller").next_release().start();
    let old = rig.launch("worker").set("retry-delays", "4s").start();
    caller.call_on(Function::Next, 0..1, Plan::Return);
    caller.call_on(Function::NextV2, 1..2, Plan::Return);
    old.await_log(r#"the task "labour""#);
    old.await_log("version 2");
    assert!(old.finish().success());

    let _new = rig.launch("worker").next_release().start();
    assert_eq!(rig.ledger.end(0), Ok(Ok(r#"0 Some("new")"#.into())));
    rig.ledger.assert_answered(1..2);
    assert_eq!(rig.ledger.attempts(1), [1]);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_call_that_no_worker_comes_to_know_fails_its_handle() {
    let rig = Rig::new();
    let (mut caller, mut old) = (rig.launch("caller").next_release().start(), rig.worker());
    caller.call_on(Function::Next, 0..1, Plan::Return);
    rig.ledger.assert_failed(0, "Unavailable", "labour");
    rig.audit(&mut old);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_changed_capacity_is_explained_and_can_be_let_be() {
    let rig = Rig::new();
    let mut caller = rig.launch("caller").set("queue-capacity", "100").start();
    let changed = || rig.launch("worker").set("queue-capacity", "200");
    let refusal = changed().refusal();
    assert!(refusal.contains("'x-max-length'") && refusal.contains("declare-queues"), "{refusal}");

    let _worker = changed().set("declare-queues", "false").start();
    caller.call(0..1, Plan::Return);
    rig.ledger.assert_answered(0..1);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_graceful_shutdown_repeats_no_call() {
    const SIGTERM: i32 = 15;
    let rig = Rig::new();
    let mut caller = rig.caller();
    caller.call(0..1000, Plan::WaitAtGate);
    rig.ledger.await_confirmed(0..1000);

    // One is signalled and one returns from `main`, both with every thread busy.
    let (signalled, mut returning) = (rig.worker(), rig.launch("worker").set("core-size", "296").start());
    rig.ledger.await_starts(300);
    signalled.signal("TERM");
    returning.close_input();
    rig.await_active_consumers(0);
    rig.open_gate();
    assert_eq!(signalled.finish().signal(), Some(SIGTERM));
    assert!(returning.finish().success());
    assert_eq!(rig.ledger.finished().len(), 300);

    rig.client().await_depth(&rig.queue, 700);

    // And these leave while calls stream in.
    while rig.ledger.started().len() < 1000 {
        let before = rig.ledger.started().len();
        let worker = rig.worker();
        rig.ledger.await_starts((before + 100).min(1000));
        assert!(worker.finish().success());
    }
    rig.ledger.assert_answered(0..1000);
    assert_eq!(rig.ledger.started().len(), 1000);
    rig.audit(&mut caller);
}
