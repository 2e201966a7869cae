use offhand_remote::hooks::broker::{Envelope, Fault, Lane, Reply, Unreadable};
use serde_json::Value;

use super::*;

const ID: &str = "0b0e6f0c-5d53-4a5e-9a39-6c1f0a7d2e41";

/// A message of the stored sample. That file never changes: queues hold such messages.
fn sample(name: &str) -> (BasicProperties, Vec<u8>) {
    let all: Value = serde_json::from_str(include_str!("../../samples/version-1.json")).unwrap();
    let message = &all[name];
    let mut headers = FieldTable::default();
    for (key, value) in message["headers"].as_object().unwrap() {
        match value.as_str() {
            Some(text) => set_text(&mut headers, key, text),
            None => set_number(&mut headers, key, value.as_u64().unwrap() as u32),
        }
    }
    let properties: BasicProperties = serde_json::from_value(message["properties"].clone()).unwrap();
    (properties.with_headers(headers), message["body"].as_str().unwrap().into())
}

fn with_header(properties: BasicProperties, key: &str, value: AMQPValue) -> BasicProperties {
    let mut headers = properties.headers().clone().unwrap();
    headers.insert(key.into(), value);
    properties.with_headers(headers)
}

#[test]
fn the_stored_call_is_read_and_written() {
    let (properties, body) = sample("call");
    let envelope = read_envelope(&properties).unwrap();
    assert_eq!(envelope, Envelope { id: ID, task: "send-mail", version: 1, key: None });
    assert_eq!(read_history(&properties).attempt, 1);
    assert_eq!(body, br#"{"to":"ann@example.com","copies":2}"#);

    let reply_to = properties.reply_to().clone().unwrap();
    assert_eq!(write_envelope(&envelope, Lane::Work).with_reply_to(reply_to), properties);
}

#[test]
fn the_stored_replies_are_read_and_written() {
    for (name, reply) in [
        ("reply", Reply::Returned(br#"{"Ok":250}"#.into())),
        ("failure", Reply::Failed(Fault::Panicked, "no template".into())),
    ] {
        let (properties, body) = sample(name);
        assert_eq!(read_reply(&properties, body.clone()), reply);
        assert_eq!(write_reply(reply, ID.into()), (properties, body));
    }
}

#[test]
fn a_newer_format_is_told_from_a_broken_one() {
    let (call, _) = sample("call");
    let newer = with_header(call.clone(), FORMAT_HEADER, AMQPValue::ShortShortUInt(2));
    assert_eq!(read_envelope(&newer), Err(Unreadable::NewerFormat(2)));
    let broken = with_header(call, "offhand-task", AMQPValue::Boolean(true));
    assert_eq!(read_envelope(&broken), Err(Unreadable::Malformed("it has no valid `offhand-task`".into())));
    assert_eq!(
        read_envelope(&BasicProperties::default()),
        Err(Unreadable::Malformed("it has no valid `offhand-format`".into()))
    );
}

#[test]
fn a_forwarded_call_keeps_its_count_and_sheds_what_the_broker_acts_on() {
    let call = with_header(sample("call").0, "x-delivery-count", AMQPValue::LongLongInt(2));
    let call = with_header(call, "trace", AMQPValue::Boolean(true)).with_expiration("5".into());
    let moved = forwarded(&call, read_history(&call), Some("why"));
    let history = read_history(&moved);
    assert_eq!((history.attempt, history.lost_deliveries), (3, 0));
    assert_eq!(read_envelope(&moved), read_envelope(&call));
    assert_eq!((moved.reply_to(), moved.expiration()), (call.reply_to(), &None));
    assert!(header(&moved, "trace").is_some());
    assert_eq!(dead_reason(&moved), "why");
}

#[test]
fn the_larger_of_the_brokers_two_counts_gives_the_lost_deliveries() {
    let counted = |counts: &[(&str, i64)]| {
        let add = |call, &(key, count): &(&str, i64)| with_header(call, key, AMQPValue::LongLongInt(count));
        let history = read_history(&counts.iter().fold(sample("call").0, add));
        (history.attempt, history.lost_deliveries)
    };
    assert_eq!(counted(&[("x-acquired-count", 2)]), (3, 2));
    assert_eq!(counted(&[("x-acquired-count", 3), ("x-delivery-count", 1)]), (4, 3));
    assert_eq!(counted(&[("x-acquired-count", 1), ("x-delivery-count", 3)]), (4, 3));
}
