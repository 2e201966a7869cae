//! What a body can learn about the call that it runs.

use std::fmt;
use std::sync::Arc;

tokio::task_local! {
    pub(crate) static CURRENT: Option<Call>;
}

/// A call that came through a broker, from [`current_call`].
#[derive(Clone)]
pub struct Call {
    pub(super) id: Arc<str>,
    pub(super) attempt: u32,
    pub(super) key: Option<Arc<str>>,
}

impl Call {
    /// The id is the same in every run of this call, so it can serve as an idempotency key.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The number of this attempt, from 1. Each retry adds one. So does each delivery that did not
    /// finish, even if the body never began.
    ///
    /// On RabbitMQ, a call that had to be sent twice runs twice as attempt 1: to find repeats, use the id.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }
}

/// The call whose body is running here, if it came through a broker.
pub fn current_call() -> Option<Call> {
    CURRENT.try_with(Option::clone).ok().flatten()
}

/// Whether the body that runs here has the turn of this key.
pub(crate) fn current_key_is(key: &str) -> bool {
    CURRENT.try_with(|call| call.as_ref().and_then(|call| call.key.as_deref()) == Some(key)).unwrap_or(false)
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("id", &self.id).field("attempt", &self.attempt).finish_non_exhaustive()
    }
}
