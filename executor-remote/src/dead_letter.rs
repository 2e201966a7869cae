//! A call that was set aside.

use std::fmt;

/// A call that was set aside. Its `Debug` leaves out the arguments.
#[derive(Clone)]
pub struct DeadLetter {
    id: Option<String>,
    task: Option<String>,
    reason: String,
    body: Vec<u8>,
}

impl DeadLetter {
    /// The call's id, unless the message has none.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The task's name on the wire, unless the message is not a call that this release can read.
    pub fn task(&self) -> Option<&str> {
        self.task.as_deref()
    }

    /// Why it was set aside.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The bytes that were sent: for a well-formed call, its arguments as a JSON object.
    pub fn body(&self) -> &[u8] {
        &self.body
    }
}

/// The arguments are in the order of [`DeadLetter`]'s methods.
pub fn new_dead_letter(id: Option<String>, task: Option<String>, reason: String, body: Vec<u8>) -> DeadLetter {
    DeadLetter { id, task, reason, body }
}

impl fmt::Debug for DeadLetter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, task, reason, .. } = self;
        f.debug_struct("DeadLetter").field("id", id).field("task", task).field("reason", reason).finish_non_exhaustive()
    }
}
