//! What travels with a call's arguments.

use offhand_core::hooks::broker::NotBefore;
use offhand_core::hooks::macros::Key;
use uuid::Uuid;

/// A database cannot index much more.
const MAX_KEY_BYTES: usize = 256;

/// A call as its caller makes it.
pub struct NewCall {
    /// It stays the same through every attempt.
    pub id: Uuid,
    /// The task's name on the wire.
    pub task: &'static str,
    /// The task's version.
    pub version: u32,
    /// It has at most 256 bytes, and no NUL.
    pub key: Option<String>,
    /// Its delay.
    pub not_before: Option<NotBefore>,
    /// The arguments, as a JSON object.
    pub body: String,
}

/// A key that is too long or has a NUL is replaced by its hash. Two equal hashes would only keep more calls in order.
pub(crate) fn stored_key(key: &Key) -> String {
    match key.expose() {
        text if text.len() <= MAX_KEY_BYTES && !text.contains('\0') => text.to_owned(),
        text => Uuid::new_v5(&Uuid::nil(), text.as_bytes()).to_string(),
    }
}

/// What a delivered call asks for.
#[derive(Debug, PartialEq)]
pub struct Envelope<'a> {
    /// The call's id.
    pub id: &'a str,
    /// The task's name on the wire.
    pub task: &'a str,
    /// The task's version.
    pub version: u32,
    /// The key, as it was stored.
    pub key: Option<&'a str>,
}

/// Why a message has no [`Envelope`].
#[derive(Debug, PartialEq)]
pub enum Unreadable {
    /// A later release may be able to read it.
    NewerFormat(u32),
    /// No release can, for this reason.
    Malformed(String),
}

/// What has happened to a call so far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct History {
    /// The number of the run that comes next, from 1.
    pub attempt: u32,
    /// How often the call was retried after it had failed.
    pub retries: u32,
    /// How often the call was delayed because a worker did not know its task.
    pub deferrals: u32,
    /// The deliveries that were never settled, since the call last was. The broker counts them.
    pub lost_deliveries: u32,
}

/// The part of the queue in which a call waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Most calls.
    Work,
    /// A task of the same executor has the call's handle. The call goes first, and may run in the
    /// slot of any task that waits for such a call.
    Nested,
    /// The call's workers kept dying. Each worker takes one such call at a time, which separates a
    /// call that kills its process from the calls that only ran beside it.
    Solo,
}
