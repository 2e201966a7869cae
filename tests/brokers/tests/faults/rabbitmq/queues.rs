//! Queues that are full, or were declared with other settings.

use crate::rig::rabbitmq::*;
use crate::rig::*;

use crate::shared::full_queue::{fill, is_confirmed, launch};

#[test]
#[ignore = "needs RabbitMQ"]
fn a_full_queue_opens_again_at_four_fifths() {
    let rig = Rig::on_rabbitmq();
    let mut caller = launch(&rig, "caller", "block-for 1s").start();
    fill(&rig, &mut caller);
    let mut keys = 11..;
    let mut is_taken = || {
        let key = keys.next().unwrap();
        caller.call(key..key + 1, Plan::Return);
        let taken = is_confirmed(&rig, key);
        if !taken {
            rig.ledger.assert_failed(key, "Rejected", "full");
        }
        taken
    };
    until("the queue refuses a call", || !is_taken());

    let client = rig.client();
    let depth = client.look_at(&rig.queue).unwrap().message_count();
    (9..depth).for_each(|_| client.take_one(&rig.queue));
    assert!(!is_taken(), "open at 9 of 10");
    (0..2).for_each(|_| client.take_one(&rig.queue));
    assert!(is_taken(), "shut at 7 of 10");
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_retry_that_falls_due_at_a_full_queue_arrives() {
    let rig = Rig::on_rabbitmq();
    let (mut caller, client) = (launch(&rig, "caller", "abort").start(), rig.client());
    fill(&rig, &mut caller);
    let retry_queue = rig.queue("retry.200");
    // The first may still slip in: the broker tells each sender only after its first message.
    for key in 100..103 {
        client.publish(&retry_queue, call_properties(&[]), format!(r#"{{"key":{key},"plan":"Return"}}"#).as_bytes());
        client.await_depth(&retry_queue, 0);
    }
    let _worker = launch(&rig, "worker", "abort").start();
    until("the retries have run", || rig.ledger.finished().is_superset(&(100..103).collect()));
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_changed_capacity_is_explained_and_can_be_let_be() {
    let rig = Rig::on_rabbitmq();
    let mut caller = rig.launch("caller").set("queue-capacity", "100").start();
    let changed = || rig.launch("worker").set("queue-capacity", "200");
    let refusal = changed().refusal();
    assert!(refusal.contains("'x-max-length'") && refusal.contains("declare-queues"), "{refusal}");
    assert!(refusal.contains("Only a new `queue` can raise"), "{refusal}");

    let _worker = changed().set("declare-queues", "false").start();
    caller.call(0..1, Plan::Return);
    rig.ledger.assert_answered(0..1);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_changed_ack_timeout_stops_start_up_unless_the_queue_is_new() {
    let rig = Rig::on_rabbitmq();
    let launch = |timeout| rig.launch("worker").set("ack-timeout", timeout);
    let _first = launch("5m").start();
    for changed in ["1h", "1m"] {
        let refusal = launch(changed).refusal();
        assert!(refusal.contains("`ack-timeout` is not") && refusal.contains("Only a new `queue`"), "{refusal}");
    }
    launch("300s").start();
    launch("1h").set("queue", &rig.queue("new")).start();
}

#[test]
#[ignore = "needs RabbitMQ"]
fn queues_without_a_record_of_their_ack_timeout_still_work() {
    let rig = Rig::on_rabbitmq();
    let (mut caller, client, record) = (rig.caller(), rig.client(), rig.queue("ack-timeout"));
    caller.call(0..1, Plan::Return);
    rig.ledger.await_confirmed(0..1);
    client.delete(&record);

    let _undeclaring = rig.launch("worker").set("declare-queues", "false").start();
    rig.ledger.assert_answered(0..1);
    assert!(client.look_at(&record).is_none());
    let _worker = rig.worker();
    assert!(client.look_at(&record).is_some());
}

/// Has one dead letter, and a `delivery-limit` of 2 on all its queues.
fn under_a_catch_all_policy(rig: &Rig) -> Process {
    RabbitMq::shared().set_policy(&rig.queue, ".*", r#"{"delivery-limit":2}"#, 0);
    let caller = rig.caller();
    rig.client().publish(&rig.queue("dead"), call_properties(&[]), b"{}");
    caller
}

#[test]
#[ignore = "needs RabbitMQ"]
fn dead_letters_that_a_policy_deletes_are_warned_of() {
    let rig = Rig::on_rabbitmq();
    let mut caller = under_a_catch_all_policy(&rig);
    until("the letter is gone", || caller.dead_letters().is_empty());
    caller.await_log("leave this queue out of every `delivery-limit` policy");
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_policy_of_their_own_keeps_dead_letters_through_any_listing() {
    let rig = Rig::on_rabbitmq();
    RabbitMq::shared().set_policy(&rig.queue, r"\.dead$", r#"{"delivery-limit":-1}"#, 100);
    let mut caller = under_a_catch_all_policy(&rig);
    for _ in 0..25 {
        assert_eq!(caller.dead_letters().len(), 1);
    }
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_task_with_a_key_stops_start_up() {
    let refusal = Rig::on_rabbitmq().launch("both").with_keys().refusal();
    let words = ["in_line`", "has a `key`", "remove it, or use PostgreSQL"];
    assert!(words.iter().all(|word| refusal.contains(word)), "{refusal}");
}
