//! What a user sees when nothing breaks.

use crate::rig::*;

#[test]
fn without_a_broker_the_task_runs_in_the_process() {
    let rig = Rig::on(String::new());
    let mut process = Launch::new(&rig).start();
    process.call(0..1, Plan::Return);
    process.call_on(Function::Async, 1..2, Plan::Return);
    rig.ledger.assert_answered(0..1);
    assert_eq!(rig.ledger.end(1), Ok(Ok("hello 1".into())));
    let run = &rig.ledger.runs(0)[0];
    assert!(run.thread.starts_with("jobs-") && run.id.is_none(), "{run:?}");
}

fn a_caller_sends_and_a_worker_runs_each_call_once(rig: Rig) {
    let mut caller = rig.caller();
    caller.call(0..300, Plan::Return);
    caller.call_on(Function::Async, 300..301, Plan::Return);
    rig.ledger.await_confirmed(0..301);
    rig.await_waiting(301);

    let mut worker = rig.worker();
    rig.ledger.assert_answered(0..300);
    assert_eq!(rig.ledger.end(300), Ok(Ok("hello 300".into())));
    rig.audit(&mut caller);
    assert_eq!(rig.ledger.started().len(), 301);
    for run in rig.ledger.runs(0).iter().chain(&rig.ledger.runs(300)) {
        assert_eq!((run.process, run.attempt), (worker.id(), 1));
        assert!(run.thread.starts_with("jobs-") && run.id.is_some(), "{run:?}");
    }
    assert_ne!(rig.ledger.runs(0)[0].id, rig.ledger.runs(1)[0].id);
    until("the worker has counted them", || worker.stats().completed == 301);
}

fn one_process_can_do_both_and_counts_each_call_once(rig: Rig) {
    let mut process = rig.launch("both").start();
    process.call(0..20, Plan::Return);
    rig.ledger.assert_answered(0..20);
    assert!(rig.ledger.runs(0)[0].id.is_some());
    until("it has counted them", || process.stats().completed >= 20);
    assert_eq!(process.stats().completed, 20);
    assert!(process.finish().success());
}

fn in_a_worker_only_tasks_make_calls(rig: Rig) {
    let (mut caller, mut worker) = (rig.caller(), rig.worker());
    worker.call(0..1, Plan::Return);
    rig.ledger.assert_failed(0, "Unavailable", "`role`");
    caller.call(1..2, Plan::FollowUp(2));
    until("the follow-up has run", || rig.ledger.finished().contains(&2));
    assert!(rig.ledger.runs(2)[0].id.is_some());
}

fn the_exit_waits_for_confirmations(rig: Rig) {
    let (mut returning, mut exiting) = (rig.caller(), rig.caller());
    exiting.order(Order::Fire(0..1000, Plan::Return));
    exiting.order(Order::Exit);
    returning.order(Order::Fire(1000..2000, Plan::Return));
    for caller in [returning, exiting] {
        let id = caller.id();
        assert!(caller.finish().success());
        assert_eq!(rig.ledger.reports(id), [""; 0]);
    }
    rig.await_waiting(2000);
}

fn a_call_that_is_never_confirmed_is_reported_before_the_exit(rig: Rig) {
    let proxy = Proxy::to(&rig);
    proxy.cut();
    let mut caller = rig.launch("caller").set("broker", &proxy.url).set("confirm-timeout", "1s").start();
    let id = caller.id();
    caller.order(Order::Fire(0..3, Plan::Return));
    caller.finish();
    let reports = rig.ledger.reports(id);
    assert_eq!(reports.len(), 3, "{reports:?}");
    assert!(reports.iter().all(|text| text.contains("tasks::work") && text.contains("not sent")), "{reports:?}");
}

fn a_handle_gives_up_on_a_result_that_does_not_come(rig: Rig) {
    let mut caller = rig.launch("caller").set("result-timeout", "300ms").start();
    caller.call(0..1, Plan::Return);
    rig.ledger.assert_failed(0, "OutcomeUnknown", "result-timeout");
    let _late_worker = rig.worker();
    rig.audit(&mut caller);
}

fn an_err_is_a_result_and_is_reported_where_it_ran(rig: Rig) {
    let (mut caller, mut worker) = (rig.caller(), rig.worker());
    caller.order(Order::Fire(0..1, Plan::FailBefore(9)));
    caller.call(1..2, Plan::FailBefore(9));
    assert_eq!(rig.ledger.end(1), Ok(Err("attempt 1".into())));
    until("both are reported", || rig.ledger.reports(worker.id()).len() == 2);
    assert!(
        rig.ledger.reports(worker.id()).iter().all(|text| text.contains("tasks::work") && text.contains("attempt 1"))
    );
    until("both are counted", || worker.stats().failed == 2);
    assert_eq!(caller.dead_letters(), []);
    let id = caller.id();
    caller.finish();
    assert_eq!(rig.ledger.reports(id), [""; 0]);
}

fn retries_keep_the_id_and_end_in_a_dead_letter(rig: Rig) {
    let mut caller = rig.caller();
    let worker = rig.launch("worker").set("retries", "3").set("retry-delays", "100ms, 150ms").start();
    caller.call(0..1, Plan::FailBefore(4));
    caller.call(1..2, Plan::FailBefore(9));
    rig.ledger.assert_answered(0..1);
    assert_eq!(rig.ledger.end(1), Ok(Err("attempt 4".into())));
    let reports = rig.ledger.reports(worker.id());
    assert!(matches!(&reports[..], [it] if it.ends_with(r#"(attempts: 4, error: Some("attempt 4"))"#)), "{reports:?}");
    let runs = rig.ledger.runs(0);
    assert!(runs.iter().all(|run| run.id == runs[0].id));
    assert_eq!(rig.ledger.attempts(0), [1, 2, 3, 4]);
    assert!(rig.broker() != Broker::RabbitMq || rig.client().look_at(&rig.queue("retry.150")).is_some());
    rig.audit(&mut caller);
    assert!(caller.dead_letters()[0].reason.contains("attempt 4"));
}

fn dead_letters_survive_listing_and_can_be_put_back(rig: Rig) {
    let (mut caller, worker) = (rig.caller(), rig.worker());
    caller.call(0..2, Plan::PanicUntilGate);
    rig.ledger.assert_failed(0, "Panicked", "the gate is shut");
    rig.ledger.assert_failed(1, "Panicked", "the gate is shut");
    until("both are reported", || rig.ledger.reports(worker.id()).len() == 2);
    // More often than the broker's default delivery limit, 20.
    for _ in 0..25 {
        let letters = caller.dead_letters();
        assert_eq!(letters.len(), 2);
        assert!(letters.iter().all(|letter| letter.reason.contains("the gate is shut")));
    }

    rig.open_gate();
    assert_eq!(caller.put_back(1), 1);
    until("it has run", || rig.ledger.finished().contains(&1));
    let runs = rig.ledger.runs(1);
    assert_eq!((&runs[1].id, runs[1].attempt), (&runs[0].id, 2));
    let left: Vec<_> = caller.dead_letters().iter().map(|letter| letter.key).collect();
    assert_eq!(left, [Some(0)]);
}

fn a_worker_takes_as_many_calls_as_it_has_threads(rig: Rig) {
    let mut caller = rig.caller();
    let worker = rig.launch("worker").set("core-size", "1").set("max-size", "2").set("queue-capacity", "65536");
    let mut worker = worker.start();
    caller.call(0..30, Plan::WaitAtGate);
    rig.ledger.await_confirmed(0..30);
    rig.ledger.await_starts(2);
    rig.await_waiting(28);

    worker.order(Order::Resize(6));
    rig.ledger.await_starts(6);
    worker.order(Order::Pause);
    worker.stats();
    if rig.broker() == Broker::RabbitMq {
        rig.await_active_consumers(0);
    }
    rig.open_gate();
    until("the running calls have ended", || rig.ledger.resolved().len() == 6);
    assert_eq!(rig.ledger.started().len(), 6);
    worker.order(Order::Resume);
    rig.ledger.assert_answered(0..30);
    assert_eq!(rig.ledger.started().len(), 30);
}

fn an_executor_that_is_shut_down_neither_sends_nor_takes_calls(rig: Rig) {
    let (mut caller, mut stopped) = (rig.caller(), rig.launch("both").start());
    caller.call(10..11, Plan::Return);
    rig.ledger.assert_answered(10..11);
    stopped.order(Order::ShutDown);
    stopped.call(0..1, Plan::Return);
    caller.call(1..10, Plan::Return);
    rig.ledger.assert_failed(0, "ShutDown", "shutdown");

    let worker = rig.worker();
    rig.ledger.assert_answered(1..10);
    assert!((1..10).all(|key| rig.ledger.runs(key)[0].process == worker.id()));
    rig.audit(&mut caller);
}

fn calls_that_a_shutdown_timeout_cuts_off_are_reported(rig: Rig) {
    let proxy = Proxy::to(&rig);
    proxy.cut();
    let launch = rig.launch("caller").set("broker", &proxy.url).set("confirm-timeout", "1h");
    let mut caller = launch.set("shutdown-timeout", "200ms").start();
    let id = caller.id();
    caller.order(Order::Fire(0..3, Plan::Return));
    caller.close_input();
    caller.await_log("3 not settled with the broker");
    caller.finish();
    assert_eq!(rig.ledger.reports(id).len(), 3);
}

on_both_brokers! {
    a_caller_sends_and_a_worker_runs_each_call_once,
    one_process_can_do_both_and_counts_each_call_once,
    in_a_worker_only_tasks_make_calls,
    the_exit_waits_for_confirmations,
    a_call_that_is_never_confirmed_is_reported_before_the_exit,
    a_handle_gives_up_on_a_result_that_does_not_come,
    an_err_is_a_result_and_is_reported_where_it_ran,
    retries_keep_the_id_and_end_in_a_dead_letter,
    dead_letters_survive_listing_and_can_be_put_back,
    a_worker_takes_as_many_calls_as_it_has_threads,
    an_executor_that_is_shut_down_neither_sends_nor_takes_calls,
    calls_that_a_shutdown_timeout_cuts_off_are_reported,
}
