//! Workers that die or take too long.

use lapin::types::AMQPValue;

use crate::rig::rabbitmq::*;
use crate::rig::*;

#[test]
#[ignore = "needs RabbitMQ"]
fn a_worker_killed_before_running_loses_nothing() {
    let rig = Rig::on_rabbitmq();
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
fn a_worker_killed_between_reply_and_ack_gives_one_result() {
    let rig = Rig::on_rabbitmq();
    let proxy = Proxy::to(&rig);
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
fn a_call_that_overruns_the_ack_timeout_is_given_up() {
    let rig = Rig::on_rabbitmq();
    let launch = |role| rig.launch(role).set("ack-timeout", "3s").set("core-size", "8").start();
    let (mut caller, _worker) = (launch("caller"), launch("worker"));
    caller.call(0..1, Plan::WaitAtGate);
    rig.ledger.assert_failed(0, "OutcomeUnknown", "ack-timeout");
    assert_eq!(rig.ledger.attempts(0), [1, 2, 3, 4, 5]);

    caller.call(1..2, Plan::Return);
    rig.ledger.assert_answered(1..2);
    rig.audit(&mut caller);
}

/// The header stands for deliveries that have passed `ack-timeout` on RabbitMQ 4.3.
#[test]
#[ignore = "needs RabbitMQ"]
fn time_outs_that_only_the_acquired_count_shows_give_a_call_up() {
    let rig = Rig::on_rabbitmq();
    let (mut worker, client) = (rig.worker(), rig.client());
    let timed_out = |times| call_properties(&[("x-acquired-count", AMQPValue::LongLongInt(times))]);
    client.publish(&rig.queue, timed_out(2), br#"{"key":0,"plan":"Return"}"#);
    client.publish(&rig.queue("solo"), timed_out(3), br#"{"key":1,"plan":"Return"}"#);
    rig.ledger.await_starts(1);
    client.await_depth(&rig.queue("dead"), 1);
    assert!(worker.dead_letters()[0].reason.contains("ack-timeout"));
    assert_eq!((rig.ledger.attempts(0), rig.ledger.attempts(1)), (vec![3], vec![]));
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_large_worker_that_leaves_touches_no_dead_letter() {
    let rig = Rig::on_rabbitmq();
    let (worker, client) = (rig.launch("worker").set("core-size", "32").start(), rig.client());
    client.await_consumers(&rig.queue, 1);
    client.publish(&rig.queue("dead"), call_properties(&[]), b"{}");
    assert!(worker.finish().success());
    client.await_depth(&rig.queue("dead"), 1);
    assert!(!client.first_was_delivered(&rig.queue("dead")));
}
