//! A worker's answer to a call.

use std::borrow::Cow;

use offhand_core::TaskErrorKind;

const RETURNED: &str = "returned";
const MAX_TEXT_CHARS: usize = 1000;

/// How a call has ended.
#[derive(Debug, PartialEq)]
pub enum Reply {
    /// What the body returned, `Err` included, as JSON.
    Returned(Vec<u8>),
    /// There is no result, for the reason that the text gives.
    Failed(Fault, String),
}

/// Why there is no result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The body returned an error that is no serde type.
    Failed,
    /// The body panicked.
    Panicked,
    /// The last attempt passed its `timeout`.
    TimedOut,
    /// The message or its arguments cannot be read.
    Malformed,
    /// No worker knew the task, or had a thread for it.
    NotRun,
    /// Its workers kept dying or running out of time.
    Crashed,
    /// The body returned, but its result cannot be sent or read.
    ResultLost,
}

/// It is indexed by `Fault`.
const FAULTS: [(Fault, &str, TaskErrorKind); 7] = [
    (Fault::Failed, "failed", TaskErrorKind::Failed),
    (Fault::Panicked, "panicked", TaskErrorKind::Panicked),
    (Fault::TimedOut, "timed-out", TaskErrorKind::TimedOut),
    (Fault::Malformed, "malformed", TaskErrorKind::Rejected),
    (Fault::NotRun, "not-run", TaskErrorKind::Unavailable),
    (Fault::Crashed, "crashed", TaskErrorKind::OutcomeUnknown),
    (Fault::ResultLost, "result-lost", TaskErrorKind::OutcomeUnknown),
];

impl Fault {
    pub(crate) fn kind(self) -> TaskErrorKind {
        FAULTS[self as usize].2
    }
}

/// An error's text, at a length that any broker stores.
pub(crate) fn shortened(text: &str) -> String {
    text.chars().take(MAX_TEXT_CHARS).collect()
}

impl Reply {
    /// The name of the outcome, and a body of JSON.
    pub fn to_parts(&self) -> (&'static str, Cow<'_, [u8]>) {
        match self {
            Self::Returned(json) => (RETURNED, json.into()),
            Self::Failed(fault, why) => {
                (FAULTS[*fault as usize].1, serde_json::Value::String(shortened(why)).to_string().into_bytes().into())
            }
        }
    }

    /// Reads what [`to_parts`](Self::to_parts) gave.
    pub fn from_parts(outcome: &str, body: Vec<u8>) -> Self {
        if outcome == RETURNED {
            return Self::Returned(body);
        }
        match (FAULTS.iter().find(|(_, name, _)| *name == outcome), serde_json::from_slice(&body)) {
            (Some((fault, ..)), Ok(why)) => Self::Failed(*fault, why),
            _ => Self::Failed(Fault::ResultLost, "the reply is in an unknown format".into()),
        }
    }
}
