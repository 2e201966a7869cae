//! A call's properties and headers.

use lapin::BasicProperties;
use lapin::protocol::basic::gen_properties;
use lapin::types::{FieldTable, ShortString};

use super::{FORMAT, FORMAT_HEADER, header, number, properties, set_number, set_text, text};

const TASK: &str = "offhand-task";
const VERSION: &str = "offhand-task-version";
const ATTEMPT: &str = "offhand-attempt";
const RETRIES: &str = "offhand-retries";
const DEFERRALS: &str = "offhand-deferrals";
const REASON: &str = "offhand-reason";
const DELIVERY_COUNT: &str = "x-delivery-count";

/// Properties must fit one frame, of 128 KiB by default. This limit leaves room for the headers that are added later.
const MAX_PROPERTIES: usize = 32 * 1024;
const MAX_REASON_CHARS: usize = 1000;

/// What a call asks for.
#[derive(Debug, PartialEq)]
pub(crate) struct Envelope<'a> {
    pub id: &'a str,
    pub task: &'a str,
    pub version: u32,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Unreadable {
    NewerFormat(u32),
    /// Names what is absent or of the wrong type.
    Lacks(&'static str),
}

impl<'a> Envelope<'a> {
    /// `id` has at most 255 bytes.
    pub fn write(&self) -> BasicProperties {
        let mut headers = FieldTable::default();
        set_number(&mut headers, FORMAT_HEADER, FORMAT);
        set_text(&mut headers, TASK, self.task);
        set_number(&mut headers, VERSION, self.version);
        set_number(&mut headers, ATTEMPT, 1);
        properties(Some(self.id.into()), headers)
    }

    pub fn read(properties: &'a BasicProperties) -> Result<Self, Unreadable> {
        match number(properties, FORMAT_HEADER) {
            Some(FORMAT) => {}
            None | Some(0) => return Err(Unreadable::Lacks(FORMAT_HEADER)),
            Some(newer) => return Err(Unreadable::NewerFormat(newer)),
        }
        let id = properties.message_id().as_ref().filter(|id| !id.is_empty());
        let task = text(properties, TASK).filter(|task| task.len() <= 255);
        Ok(Self {
            id: id.ok_or(Unreadable::Lacks("message_id"))?.as_str(),
            task: task.ok_or(Unreadable::Lacks(TASK))?,
            version: number(properties, VERSION).ok_or(Unreadable::Lacks(VERSION))?,
        })
    }
}

/// What has happened to a call so far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct History {
    /// The number of the run that comes next, from 1.
    pub attempt: u32,
    /// How often the call was retried after its body returned `Err`.
    pub retries: u32,
    /// How often the call was delayed because a worker did not know its task.
    pub deferrals: u32,
    /// Deliveries from this queue that were never acknowledged. The broker counts them.
    pub lost_deliveries: u32,
}

impl History {
    pub fn read(properties: &BasicProperties) -> Self {
        let count = |key| number(properties, key).unwrap_or(0);
        let lost_deliveries = count(DELIVERY_COUNT);
        Self {
            attempt: count(ATTEMPT).max(1).saturating_add(lost_deliveries),
            retries: count(RETRIES),
            deferrals: count(DEFERRALS),
            lost_deliveries,
        }
    }

    /// The history of a dead letter that is put back. Its lost deliveries do not count, since listing it caused them.
    pub fn restarted(self) -> Self {
        Self { attempt: self.attempt - self.lost_deliveries, retries: 0, deferrals: 0, lost_deliveries: 0 }
    }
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
        set_text(&mut headers, REASON, &reason.chars().take(MAX_REASON_CHARS).collect::<String>());
    }
    let keep = |field: &Option<ShortString>| field.clone().into_iter();
    let forwarded = properties(original.message_id().clone(), headers);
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
