//! A worker's answer to a call.

use lapin::BasicProperties;
use lapin::types::{FieldTable, ShortString};
use offhand_core::TaskErrorKind;

use super::{FORMAT, FORMAT_HEADER, number, properties, set_number, set_text, text};

const OUTCOME: &str = "offhand-outcome";
const RETURNED: &str = "returned";
const MAX_TEXT_CHARS: usize = 1000;

#[derive(Debug, PartialEq)]
pub(crate) enum Reply {
    /// What the body returned, `Err` included, as JSON.
    Returned(Vec<u8>),
    Failed(Fault, String),
}

/// Why there is no result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Panicked,
    Malformed,
    /// No worker knew the task, or had a thread for it.
    NotRun,
    /// Its workers kept dying or running out of time.
    Crashed,
    /// The body returned, but its result cannot be sent or read.
    ResultLost,
}

const FAULTS: [(Fault, &str); 5] = [
    (Fault::Panicked, "panicked"),
    (Fault::Malformed, "malformed"),
    (Fault::NotRun, "not-run"),
    (Fault::Crashed, "crashed"),
    (Fault::ResultLost, "result-lost"),
];

impl Fault {
    pub fn kind(self) -> TaskErrorKind {
        match self {
            Self::Panicked => TaskErrorKind::Panicked,
            Self::Malformed => TaskErrorKind::Rejected,
            Self::NotRun => TaskErrorKind::Unavailable,
            Self::Crashed | Self::ResultLost => TaskErrorKind::OutcomeUnknown,
        }
    }
}

impl Reply {
    pub fn write(self, call_id: ShortString) -> (BasicProperties, Vec<u8>) {
        let (outcome, body) = match self {
            Self::Returned(json) => (RETURNED, json),
            Self::Failed(fault, why) => {
                let name = FAULTS.iter().find(|(known, _)| *known == fault).map_or("", |f| f.1);
                let why: String = why.chars().take(MAX_TEXT_CHARS).collect();
                (name, serde_json::Value::String(why).to_string().into())
            }
        };
        let mut headers = FieldTable::default();
        set_number(&mut headers, FORMAT_HEADER, FORMAT);
        set_text(&mut headers, OUTCOME, outcome);
        (properties(None, headers).with_correlation_id(call_id), body)
    }

    pub fn read(properties: &BasicProperties, body: Vec<u8>) -> Self {
        let outcome = text(properties, OUTCOME);
        let outcome = outcome.filter(|_| number(properties, FORMAT_HEADER) == Some(FORMAT));
        if outcome == Some(RETURNED) {
            return Self::Returned(body);
        }
        let fault = FAULTS.iter().find(|(_, name)| Some(*name) == outcome);
        match (fault, serde_json::from_slice(&body)) {
            (Some((fault, _)), Ok(why)) => Self::Failed(*fault, why),
            _ => Self::Failed(Fault::ResultLost, "the reply is in an unknown format".into()),
        }
    }
}
