//! Two releases of a program on one queue.

use std::os::unix::process::ExitStatusExt;

use crate::rig::*;

fn a_new_worker_runs_an_old_callers_task_under_its_new_name_and_parameter(rig: Rig) {
    let (mut old, mut new) = (rig.caller(), rig.launch("both").next_release().start());
    old.call(0..1, Plan::Return);
    new.call_on(Function::Next, 1..2, Plan::Return);
    assert_eq!(rig.ledger.end(0), Ok(Ok("0 None".into())));
    assert_eq!(rig.ledger.end(1), Ok(Ok(r#"1 Some("new")"#.into())));
    rig.audit(&mut old);
}

fn an_old_worker_leaves_new_calls_for_a_new_one(rig: Rig) {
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

fn a_call_that_no_worker_comes_to_know_fails_its_handle(rig: Rig) {
    let (mut caller, mut old) = (rig.launch("caller").next_release().start(), rig.worker());
    caller.call_on(Function::Next, 0..1, Plan::Return);
    rig.ledger.assert_failed(0, "Unavailable", "labour");
    rig.audit(&mut old);
}

fn a_graceful_shutdown_repeats_no_call(rig: Rig) {
    const SIGTERM: i32 = 15;
    let mut caller = rig.caller();
    caller.call(0..1000, Plan::WaitAtGate);
    rig.ledger.await_confirmed(0..1000);

    // One is signalled and one returns from `main`, both with every thread busy.
    let (signalled, mut returning) = (rig.worker(), rig.launch("worker").set("core-size", "296").start());
    rig.ledger.await_starts(300);
    signalled.signal("TERM");
    returning.close_input();
    signalled.await_drain();
    returning.await_drain();
    rig.open_gate();
    assert_eq!(signalled.finish().signal(), Some(SIGTERM));
    assert!(returning.finish().success());
    assert_eq!(rig.ledger.finished().len(), 300);

    rig.await_waiting(700);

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

on_both_brokers! {
    a_new_worker_runs_an_old_callers_task_under_its_new_name_and_parameter,
    an_old_worker_leaves_new_calls_for_a_new_one,
    a_call_that_no_worker_comes_to_know_fails_its_handle,
    a_graceful_shutdown_repeats_no_call,
}
