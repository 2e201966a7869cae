//! A worker takes calls only after `start_background` or `serve`.

use std::os::unix::process::ExitStatusExt;
use std::thread;
use std::time::Duration;

use crate::rig::*;

const SIGTERM: i32 = 15;

fn no_call_runs_before_serve(rig: Rig) {
    let mut caller = rig.caller();
    // The gate stands for the worker's set-up: a call that runs too early panics.
    caller.call(0..20, Plan::PanicUntilGate);
    rig.ledger.await_confirmed(0..20);
    let mut worker = rig.launch("worker").without_background().start();
    // What is tested is that time passes and nothing happens.
    thread::sleep(Duration::from_secs(1));
    assert_eq!(rig.waiting(), 20);
    assert!(rig.ledger.started().is_empty());

    rig.open_gate();
    worker.order(Order::Serve);
    rig.ledger.assert_answered(0..20);
    assert!((0..20).all(|key| rig.ledger.attempts(key) == [1]));
    assert_eq!(caller.dead_letters(), []);
    worker.signal("TERM");
    assert_eq!(worker.finish().signal(), Some(SIGTERM));
}

fn only_a_worker_that_was_not_started_is_warned(rig: Rig) {
    let started = rig.worker();
    let caller = rig.launch("caller").without_background().start();
    // These start later, so the two above would have been warned first.
    let unstarted = ["worker", "both"].map(|role| rig.launch(role).without_background().start());
    for process in &unstarted {
        process.await_log("offhand::start_background()");
        assert!(process.log().contains("this has not started: the remote worker of `jobs`"), "{}", process.log());
    }
    for process in [started, caller] {
        assert!(!process.log().contains("start_background"), "{}", process.log());
    }
}

fn a_second_start_does_nothing(rig: Rig) {
    let mut caller = rig.caller();
    let mut worker = rig.launch("worker").without_background().start();
    assert_eq!(worker.start_background(), Ok(()));
    caller.call(0..8, Plan::WaitAtGate);
    rig.ledger.await_confirmed(0..8);
    rig.ledger.await_starts(4);

    assert_eq!(worker.start_background(), Ok(()));
    // A second consumer would take the other four calls meanwhile.
    thread::sleep(Duration::from_secs(1));
    assert_eq!(rig.waiting(), 4);
    rig.open_gate();
    rig.ledger.assert_answered(0..8);
    assert!((0..8).all(|key| rig.ledger.attempts(key) == [1]));
}

fn a_mistake_in_the_settings_is_an_error_and_starts_no_worker(rig: Rig) {
    let mut caller = rig.caller();
    caller.call(0..1, Plan::Return);
    rig.ledger.await_confirmed(0..1);
    let launch = rig.launch("worker").set("rejection-policy", "discard-oldest");
    let mut worker = launch.without_guard().without_background().start();
    for _ in 0..2 {
        let error = worker.start_background().unwrap_err();
        assert!(error.contains("`jobs`") && error.contains("discard-oldest"), "{error}");
    }

    worker.order(Order::Serve);
    worker.await_log("cannot start: ");
    assert_eq!(worker.finish().code(), Some(1));
    let _next = rig.worker();
    rig.ledger.assert_answered(0..1);
    assert_eq!(rig.ledger.attempts(0), [1]);
}

on_both_brokers! {
    no_call_runs_before_serve,
    only_a_worker_that_was_not_started_is_warned,
    a_second_start_does_nothing,
    a_mistake_in_the_settings_is_an_error_and_starts_no_worker,
}
