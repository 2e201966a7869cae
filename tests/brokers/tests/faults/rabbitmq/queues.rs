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

    let _worker = changed().set("declare-queues", "false").start();
    caller.call(0..1, Plan::Return);
    rig.ledger.assert_answered(0..1);
}
