//! A reply's properties and headers.

use lapin::BasicProperties;
use lapin::types::{FieldTable, ShortString};
use offhand_remote::hooks::broker::Reply;

use super::{FORMAT, FORMAT_HEADER, number, properties, set_number, set_text, text};

const OUTCOME: &str = "offhand-outcome";

pub(crate) fn write_reply(reply: Reply, call_id: ShortString) -> (BasicProperties, Vec<u8>) {
    let ((outcome, body), mut headers) = (reply.to_parts(), FieldTable::default());
    set_number(&mut headers, FORMAT_HEADER, FORMAT);
    set_text(&mut headers, OUTCOME, outcome);
    (properties(None, headers).with_correlation_id(call_id), body.into_owned())
}

pub(crate) fn read_reply(properties: &BasicProperties, body: Vec<u8>) -> Reply {
    let outcome = text(properties, OUTCOME).filter(|_| number(properties, FORMAT_HEADER) == Some(FORMAT));
    Reply::from_parts(outcome.unwrap_or_default(), body)
}
