//! The message format, version 1, as `docs/rabbitmq.md` describes it.
//!
//! No error here quotes a value: arguments and results must not reach a log.

mod arguments;
mod call;
mod reply;

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable, ShortString};

pub use self::arguments::{ArgumentReader, ArgumentWriter, Malformed};
pub(crate) use self::call::{Envelope, History, Unreadable, dead_reason, forwarded, has_oversized_headers};
pub(crate) use self::reply::{Fault, Reply};

const FORMAT: u32 = 1;
const FORMAT_HEADER: &str = "offhand-format";
/// The limit on a call's arguments and on its result, as JSON.
pub(crate) const MAX_BODY: usize = 1 << 20;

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

/// Appends `value` as JSON, and stops as soon as `body` would pass [`MAX_BODY`].
pub(crate) fn write_json<T>(body: &mut Vec<u8>, value: &T) -> Result<(), &'static str>
where
    T: serde::Serialize + ?Sized,
{
    struct Limited<'a>(&'a mut Vec<u8>);
    impl std::io::Write for Limited<'_> {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            if self.0.len() + bytes.len() > MAX_BODY {
                return Err(std::io::ErrorKind::FileTooLarge.into());
            }
            self.0.write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    serde_json::to_writer(Limited(body), value).map_err(|error| {
        if error.is_io() { TOO_LARGE } else { "cannot be written as JSON, whose maps need text or numbers as keys" }
    })
}

const TOO_LARGE: &str = "takes the message past its limit of 1 MiB: store the data elsewhere and pass its key";

#[cfg(test)]
mod tests;
