//! Calls that are malformed, too large, unknown or too new.

use lapin::BasicProperties;
use lapin::types::AMQPValue;

use crate::rig::rabbitmq::*;
use crate::rig::*;

const MIB: usize = 1 << 20;

#[test]
#[ignore = "needs RabbitMQ"]
fn bad_calls_become_dead_letters_with_their_bytes_and_a_reason() {
    let rig = Rig::on_rabbitmq();
    let (mut caller, worker, client) = (rig.caller(), rig.worker(), rig.client());
    let usual = || call_properties(&[]);
    let number = |key, value| call_properties(&[(key, AMQPValue::LongInt(value))]);
    let text = |key, value: &str| call_properties(&[(key, AMQPValue::LongString(value.into()))]);
    let body = |key: u32| format!(r#"{{"key":{key},"plan":"Return"}}"#).into_bytes();
    let messages = [
        (BasicProperties::default(), body(100), "offhand-format"),
        (usual(), b"\xff\xfe not JSON".to_vec(), "not a JSON object"),
        (usual(), br#"{"key":"s3cret","plan":"Return"}"#.to_vec(), "`key` is not a `u32`"),
        (usual(), br#"{"key":101}"#.to_vec(), "`plan` is missing"),
        (usual(), vec![b' '; MIB + 1], "past 1 MiB"),
        (text("offhand-task", &"n".repeat(256)), body(102), "offhand-task"),
        (text("offhand-task", "no\nsuch"), body(103), r#"knows the task "no\nsuch""#),
        (number("offhand-task-version", 2), body(104), "version 2"),
        (number("offhand-format", 2), body(105), "format 2"),
        (text("padding", &"x".repeat(100_000)), body(106), "the broker set it aside: rejected"),
    ];
    for (properties, body, _) in &messages {
        client.publish(&rig.queue, properties.clone(), body);
    }
    caller.call(0..20, Plan::Return);
    rig.ledger.assert_answered(0..20);

    client.await_depth(&rig.queue("dead"), messages.len() as u32);
    let letters = caller.dead_letters();
    for (_, body, reason) in &messages {
        let letter = letters.iter().find(|letter| letter.body == *body).expect(reason);
        assert!(letter.reason.contains(reason), "{} lacks {reason}", letter.reason);
    }
    assert_eq!(rig.ledger.started().len(), 20);
    until("each is reported", || rig.ledger.reports(worker.id()).len() == messages.len());
    assert!(!(rig.ledger.reports(worker.id()).concat() + &worker.log()).contains("s3cret"));
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_queue_name_that_the_protocol_cannot_carry_is_refused_at_start_up() {
    let rig = Rig::on_rabbitmq();
    assert!(rig.launch("both").set("queue", &"q".repeat(256)).refusal().contains("`queue`"));
}
