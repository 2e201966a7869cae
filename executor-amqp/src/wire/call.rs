//! A call's properties and headers.

use lapin::BasicProperties;
use lapin::protocol::basic::gen_properties;
use lapin::types::{FieldTable, ShortString};
use offhand_remote::hooks::broker::{Envelope, History, Lane, Unreadable};

use super::{FORMAT, FORMAT_HEADER, header, number, properties, set_number, set_text, text};

const TASK: &str = "offhand-task";
const VERSION: &str = "offhand-task-version";
const ATTEMPT: &str = "offhand-attempt";
const RETRIES: &str = "offhand-retries";
const DEFERRALS: &str = "offhand-deferrals";
const REASON: &str = "offhand-reason";
const DELIVERY_COUNT: &str = "x-delivery-count";
/// From RabbitMQ 4.3 on, only this counts a delivery that has passed `ack-timeout`.
const ACQUIRED_COUNT: &str = "x-acquired-count";

/// Properties must fit one frame, of 128 KiB by default. This limit leaves room for the headers that are added later.
const MAX_PROPERTIES: usize = 32 * 1024;
/// The lowest that a quorum queue of RabbitMQ 4.2 takes for a high priority.
const NESTED_PRIORITY: u8 = 5;

/// `envelope.id` has at most 255 bytes.
pub(crate) fn write_envelope(envelope: &Envelope<'_>, lane: Lane) -> BasicProperties {
    let mut headers = FieldTable::default();
    set_number(&mut headers, FORMAT_HEADER, FORMAT);
    set_text(&mut headers, TASK, envelope.task);
    set_number(&mut headers, VERSION, envelope.version);
    set_number(&mut headers, ATTEMPT, 1);
    in_lane(properties(Some(envelope.id.into()), headers), lane)
}

fn in_lane(properties: BasicProperties, lane: Lane) -> BasicProperties {
    if lane == Lane::Nested { properties.with_priority(NESTED_PRIORITY) } else { properties }
}

/// The lane of a message in the work queue.
pub(crate) fn lane_of(properties: &BasicProperties) -> Lane {
    if *properties.priority() == Some(NESTED_PRIORITY) { Lane::Nested } else { Lane::Work }
}

pub(crate) fn read_envelope(properties: &BasicProperties) -> Result<Envelope<'_>, Unreadable> {
    let lacks = |field| Unreadable::Malformed(format!("it has no valid `{field}`"));
    if has_oversized_headers(properties) {
        return Err(Unreadable::Malformed("its headers are past 32 KiB".into()));
    }
    match number(properties, FORMAT_HEADER) {
        Some(FORMAT) => {}
        None | Some(0) => return Err(lacks(FORMAT_HEADER)),
        Some(newer) => return Err(Unreadable::NewerFormat(newer)),
    }
    let id = properties.message_id().as_ref().filter(|id| !id.is_empty());
    Ok(Envelope {
        id: id.ok_or_else(|| lacks("message_id"))?.as_str(),
        task: text(properties, TASK).filter(|task| task.len() <= 255).ok_or_else(|| lacks(TASK))?,
        version: number(properties, VERSION).ok_or_else(|| lacks(VERSION))?,
        key: None,
    })
}

pub(crate) fn read_history(properties: &BasicProperties) -> History {
    let count = |key| number(properties, key).unwrap_or(0);
    let lost_deliveries = count(DELIVERY_COUNT).max(count(ACQUIRED_COUNT));
    History {
        attempt: count(ATTEMPT).max(1).saturating_add(lost_deliveries),
        retries: count(RETRIES),
        deferrals: count(DEFERRALS),
        lost_deliveries,
    }
}

/// The history of a dead letter that is put back. Its lost deliveries do not count, since listing it caused them.
pub(crate) fn restarted(history: History) -> History {
    History { attempt: history.attempt - history.lost_deliveries, retries: 0, deferrals: 0, lost_deliveries: 0 }
}

pub(crate) fn has_oversized_headers(properties: &BasicProperties) -> bool {
    let written = gen_properties(properties)(Vec::new().into());
    !written.is_ok_and(|written| written.write.len() <= MAX_PROPERTIES)
}

/// The properties with which a call goes on to another queue.
///
/// Properties that the broker acts on are left out. With `x-death`, the broker would take a second retry
/// for a cycle and drop the call. `expiration` would end the call early, and `CC` would copy it.
pub(crate) fn forwarded(original: &BasicProperties, history: History, reason: Option<&str>) -> BasicProperties {
    let mut headers = FieldTable::default();
    for (key, value) in original.headers().iter().flat_map(FieldTable::inner) {
        let name = key.as_str();
        if !name.starts_with("x-") && !["CC", "BCC", REASON].contains(&name) {
            headers.insert(key.clone(), value.clone());
        }
    }
    set_number(&mut headers, ATTEMPT, history.attempt);
    set_number(&mut headers, RETRIES, history.retries);
    set_number(&mut headers, DEFERRALS, history.deferrals);
    if let Some(reason) = reason {
        set_text(&mut headers, REASON, reason);
    }
    let keep = |field: &Option<ShortString>| field.clone().into_iter();
    let forwarded = in_lane(properties(original.message_id().clone(), headers), lane_of(original));
    let forwarded = keep(original.content_type()).fold(forwarded, BasicProperties::with_content_type);
    keep(original.reply_to()).fold(forwarded, BasicProperties::with_reply_to)
}

/// Why a message is among the dead letters, whether a worker or the broker put it there.
pub(crate) fn dead_reason(properties: &BasicProperties) -> String {
    match (text(properties, REASON), header(properties, "x-death")) {
        (Some(reason), _) => reason.into(),
        (None, Some(_)) => {
            let cause = text(properties, "x-last-death-reason").unwrap_or("no reason given");
            format!("the broker set it aside: {cause}")
        }
        (None, None) => "it was published here without a reason".into(),
    }
}
