//! Remote methods, and a task's own retry, time-out and rate limit.

use std::time::{Duration, Instant};

use offhand_broker_tests::Event;

use crate::rig::*;

fn a_method_runs_on_the_workers_receiver(rig: Rig) {
    let (mut caller, worker) = (rig.launch("caller").without_receiver().start(), rig.worker());
    caller.call_on(Function::Method, 0..1, Plan::Return);
    assert_eq!(rig.ledger.end(0), Ok(Ok(format!("0 in {}", worker.id()))));
}

fn a_worker_without_its_receiver_does_not_start(rig: Rig) {
    let refusal = rig.launch("worker").without_receiver().refusal();
    assert!(refusal.contains("Service") && refusal.contains("offhand::provide"), "{refusal}");
}

fn a_tasks_own_retry_replaces_the_executors_and_asks_when(rig: Rig) {
    let (mut caller, _worker) = (rig.caller(), rig.launch("worker").set("retries", "9").start());
    caller.call_on(Function::Retried, 0..1, Plan::FailBefore(3));
    caller.call_on(Function::Retried, 1..2, Plan::FailBefore(9));
    caller.call_on(Function::Retried, 2..3, Plan::FailForGood);
    rig.ledger.assert_answered(0..1);
    assert_eq!(rig.ledger.end(1), Ok(Err("attempt 3".into())));
    assert_eq!(rig.ledger.end(2), Ok(Err("for good".into())));
    assert_eq!([0, 1, 2].map(|key| rig.ledger.attempts(key)), [vec![1, 2, 3], vec![1, 2, 3], vec![1]]);
    let mut dead: Vec<_> = caller.dead_letters().into_iter().map(|letter| letter.key).collect();
    dead.sort_unstable();
    assert_eq!(dead, [Some(1), Some(2)]);
}

fn an_async_body_is_dropped_at_its_timeout_and_retried(rig: Rig) {
    let (mut caller, _worker) = (rig.caller(), rig.worker());
    caller.call_on(Function::TimedAsync, 0..1, Plan::AwaitGate);
    rig.ledger.assert_failed(0, "TimedOut", "500ms");
    assert_eq!(rig.ledger.attempts(0), [1, 2]);
    assert_eq!(rig.ledger.events().iter().filter(|event| **event == Event::Dropped(0)).count(), 2);
    assert!(caller.dead_letters()[0].reason.contains("timeout"));
}

fn a_plain_body_outlives_its_timeout_but_its_caller_is_told(rig: Rig) {
    let (mut caller, worker) = (rig.caller(), rig.worker());
    caller.call_on(Function::TimedPlain, 0..1, Plan::WaitAtGate);
    rig.ledger.assert_failed(0, "TimedOut", "500ms");
    assert_eq!(caller.dead_letters(), []);
    rig.open_gate();
    until("the call is a dead letter", || caller.dead_letters().len() == 1);
    assert_eq!((rig.ledger.attempts(0), rig.ledger.reports(worker.id()).len()), (vec![1], 1));
}

fn an_error_that_serde_cannot_write_arrives_as_text(rig: Rig) {
    let (mut caller, _worker) = (rig.caller(), rig.worker());
    caller.call_on(Function::BoxedError, 0..1, Plan::FailForGood);
    rig.ledger.assert_failed(0, "Failed", "for good");
}

fn a_rate_limit_spaces_a_workers_starts(rig: Rig) {
    let (mut caller, _worker) = (rig.caller(), rig.launch("worker").set("rate-limit", "2/400ms").start());
    let began = Instant::now();
    caller.call(0..10, Plan::Return);
    rig.ledger.assert_answered(0..10);
    assert!(began.elapsed() >= Duration::from_millis(1600));
    assert_eq!(rig.ledger.started().len(), 10);
}

on_both_brokers! {
    a_method_runs_on_the_workers_receiver,
    a_worker_without_its_receiver_does_not_start,
    a_tasks_own_retry_replaces_the_executors_and_asks_when,
    an_async_body_is_dropped_at_its_timeout_and_retried,
    a_plain_body_outlives_its_timeout_but_its_caller_is_told,
    an_error_that_serde_cannot_write_arrives_as_text,
    a_rate_limit_spaces_a_workers_starts,
}
