//! The message format, version 1, as `docs/rabbitmq.md` describes it.

mod call;
mod reply;

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable, ShortString};

pub(crate) use self::call::{
    dead_reason, forwarded, has_oversized_headers, lane_of, read_envelope, read_history, restarted, write_envelope,
};
pub(crate) use self::reply::{read_reply, write_reply};

const FORMAT: u32 = 1;
const FORMAT_HEADER: &str = "offhand-format";

fn properties(id: Option<ShortString>, headers: FieldTable) -> BasicProperties {
    const PERSISTENT: u8 = 2;
    let properties = BasicProperties::default()
        .with_content_type("application/json".into())
        .with_delivery_mode(PERSISTENT)
        .with_headers(headers);
    id.into_iter().fold(properties, BasicProperties::with_message_id)
}

fn header<'a>(properties: &'a BasicProperties, key: &str) -> Option<&'a AMQPValue> {
    properties.headers().as_ref()?.inner().get(key)
}

fn text<'a>(properties: &'a BasicProperties, key: &str) -> Option<&'a str> {
    str::from_utf8(header(properties, key)?.as_long_string()?.as_bytes()).ok()
}

/// Accepts every integer type, since clients in other languages differ in which type they send.
fn number(properties: &BasicProperties, key: &str) -> Option<u32> {
    let wide: i64 = match *header(properties, key)? {
        AMQPValue::ShortShortInt(n) => n.into(),
        AMQPValue::ShortShortUInt(n) => n.into(),
        AMQPValue::ShortInt(n) => n.into(),
        AMQPValue::ShortUInt(n) => n.into(),
        AMQPValue::LongInt(n) => n.into(),
        AMQPValue::LongUInt(n) => n.into(),
        AMQPValue::LongLongInt(n) => n,
        _ => return None,
    };
    wide.try_into().ok()
}

fn set_text(headers: &mut FieldTable, key: &str, value: &str) {
    headers.insert(key.into(), AMQPValue::LongString(value.into()));
}

fn set_number(headers: &mut FieldTable, key: &str, value: u32) {
    headers.insert(key.into(), AMQPValue::LongLongInt(value.into()));
}

#[cfg(test)]
mod tests;
