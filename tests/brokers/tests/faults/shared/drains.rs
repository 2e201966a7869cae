//! Drains that meet remote bodies, results and dead letters.

use offhand_broker_tests::Event;

use crate::rig::*;

fn a_body_that_drains_does_not_wait_for_itself(rig: Rig) {
    let (mut caller, worker) = (rig.caller(), rig.worker());
    caller.call(0..6, Plan::Drain);
    caller.call_on(Function::Async, 6..7, Plan::Drain);
    rig.ledger.assert_answered(0..6);
    assert_eq!(rig.ledger.end(6), Ok(Ok("hello 6".into())));
    assert!(worker.finish().success());
}

fn a_body_that_exits_does_not_wait_for_itself(rig: Rig) {
    let (mut caller, mut worker) = (rig.caller(), rig.worker());
    caller.call(0..1, Plan::Exit);
    until("the worker has ended", || worker.has_ended());
    assert!(!worker.log().contains("giving up"), "{}", worker.log());
}

fn a_drain_waits_for_the_acknowledgement_of_a_body_that_panics(rig: Rig) {
    let (mut caller, mut worker) = (rig.caller(), rig.worker());
    worker.order(Order::React(Reaction::JoinAfterGate(1)));
    worker.stats();
    caller.call(0..1, Plan::PanicUntilGate);
    until("the panic is being reported", || !rig.ledger.reports(worker.id()).is_empty());
    worker.close_input();
    worker.await_log("1 not settled with the broker");
}

fn a_drain_does_not_wait_for_a_result_that_nobody_is_left_to_give(rig: Rig) {
    let mut process = rig.launch("both").set("confirm-timeout", "5s").start();
    process.call(0..1, Plan::JoinAfterGate(1));
    rig.ledger.await_starts(1);
    process.close_input();
    process.await_drain();
    rig.open_gate();
    rig.ledger.assert_failed(1, "OutcomeUnknown", "shutting down");
    assert!(process.finish().success());

    let _next = rig.worker();
    until("the call has run after all", || rig.ledger.finished().contains(&1));
}

/// Lets `stop` end a worker whose async body outlasts `shutdown-timeout`, and checks that another worker runs the call.
fn outlast_the_shutdown_timeout(rig: Rig, stop: impl FnOnce(&mut Process)) {
    let mut caller = rig.caller();
    let mut worker = rig.launch("worker").set("shutdown-timeout", "200ms").start();
    caller.call_on(Function::Async, 0..1, Plan::AwaitGate);
    rig.ledger.await_starts(1);
    stop(&mut worker);
    until("the worker has ended", || worker.has_ended());
    assert!(worker.log().contains("shutdown_timeout has passed"), "{}", worker.log());
    assert!(rig.ledger.events().contains(&Event::Dropped(0)), "the body was not aborted");
    assert_eq!(rig.ledger.reports(worker.id()), [""; 0]);
    rig.await_waiting(1);
    assert_eq!(caller.dead_letters(), []);

    rig.open_gate();
    let _next = rig.worker();
    assert_eq!(rig.ledger.end(0), Ok(Ok("hello 0".into())));
    assert_eq!(rig.ledger.attempts(0), [1, 2]);
    rig.audit(&mut caller);
}

fn a_body_that_is_aborted_after_main_goes_back_to_the_broker(rig: Rig) {
    outlast_the_shutdown_timeout(rig, Process::close_input);
}

fn a_body_that_is_aborted_after_a_signal_goes_back_to_the_broker(rig: Rig) {
    outlast_the_shutdown_timeout(rig, |worker| worker.signal("TERM"));
}

on_both_brokers! {
    a_body_that_drains_does_not_wait_for_itself,
    a_body_that_exits_does_not_wait_for_itself,
    a_drain_waits_for_the_acknowledgement_of_a_body_that_panics,
    a_drain_does_not_wait_for_a_result_that_nobody_is_left_to_give,
    a_body_that_is_aborted_after_main_goes_back_to_the_broker,
    a_body_that_is_aborted_after_a_signal_goes_back_to_the_broker,
}
