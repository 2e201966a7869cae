use std::collections::HashMap;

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
    let envelope = Envelope::read(&properties).unwrap();
    assert_eq!(envelope, Envelope { id: ID, task: "send-mail", version: 1 });
    assert_eq!(History::read(&properties).attempt, 1);
    let arguments = ArgumentReader::new(&body).unwrap();
    assert_eq!(arguments.take::<String>("to").unwrap(), "ann@example.com");
    assert_eq!(arguments.take::<u8>("copies").unwrap(), 2);
    assert_eq!(arguments.take::<Option<u8>>("added_later").unwrap(), None);

    let reply_to = properties.reply_to().clone().unwrap();
    assert_eq!(envelope.write().with_reply_to(reply_to), properties);
    let mut writer = ArgumentWriter::new();
    writer.put("to", "ann@example.com");
    writer.put("copies", &2);
    assert_eq!(writer.finish().unwrap(), body);
}

#[test]
fn the_stored_replies_are_read_and_written() {
    for (name, reply) in [
        ("reply", Reply::Returned(br#"{"Ok":250}"#.into())),
        ("failure", Reply::Failed(Fault::Panicked, "no template".into())),
    ] {
        let (properties, body) = sample(name);
        assert_eq!(Reply::read(&properties, body.clone()), reply);
        assert_eq!(reply.write(ID.into()), (properties, body));
    }
}

#[test]
fn a_newer_format_is_told_from_a_broken_one() {
    let (call, _) = sample("call");
    let newer = with_header(call.clone(), FORMAT_HEADER, AMQPValue::ShortShortUInt(2));
    assert_eq!(Envelope::read(&newer), Err(Unreadable::NewerFormat(2)));
    let broken = with_header(call, "offhand-task", AMQPValue::Boolean(true));
    assert_eq!(Envelope::read(&broken), Err(Unreadable::Lacks("offhand-task")));
    assert_eq!(Envelope::read(&BasicProperties::default()), Err(Unreadable::Lacks(FORMAT_HEADER)));
}

#[test]
fn a_forwarded_call_keeps_its_count_and_sheds_what_the_broker_acts_on() {
    let call = with_header(sample("call").0, "x-delivery-count", AMQPValue::LongLongInt(2));
    let call = with_header(call, "trace", AMQPValue::Boolean(true)).with_expiration("5".into());
    let moved = forwarded(&call, History::read(&call), Some("why"));
    let history = History::read(&moved);
    assert_eq!((history.attempt, history.lost_deliveries), (3, 0));
    assert_eq!(Envelope::read(&moved), Envelope::read(&call));
    assert_eq!((moved.reply_to(), moved.expiration()), (call.reply_to(), &None));
    assert!(header(&moved, "trace").is_some());
    assert_eq!(dead_reason(&moved), "why");
}

#[test]
fn a_body_may_fill_the_limit_exactly() {
    let write = |length| {
        let mut writer = ArgumentWriter::new();
        writer.put("a", &"x".repeat(length));
        writer.finish()
    };
    let most = MAX_BODY - r#"{"a":""}"#.len();
    assert!(ArgumentReader::new(&write(most).unwrap()).is_ok());
    assert!(write(most + 1).unwrap_err().contains("`a` takes the message past"));
}

#[test]
fn errors_name_the_parameter_and_never_its_value() {
    let arguments = ArgumentReader::new(br#"{"pin":"s3cret"}"#).unwrap();
    assert_eq!(arguments.take::<u8>("pin").unwrap_err().0, "its argument `pin` is not a `u8`");
    assert_eq!(arguments.take::<u8>("n").unwrap_err().0, "its argument `n` is missing");

    let mut writer = ArgumentWriter::new();
    writer.put("grid", &HashMap::from([((1, 2), 3)]));
    assert!(writer.finish().unwrap_err().contains("`grid` cannot be written"));
}

#[test]
fn deep_nesting_is_malformed_and_no_overflow() {
    let body = format!(r#"{{"a":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert!(ArgumentReader::new(body.as_bytes()).and_then(|a| a.take::<Value>("a")).is_err());
}
