//! What a body can learn about the call that it runs.

use std::sync::Arc;

tokio::task_local! {
    pub(crate) static CURRENT: Option<Call>;
}

/// A call that came through a broker, from [`current_call`].
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) id: Arc<str>,
    pub(super) attempt: u32,
}

impl Call {
    /// The id is the same in every run of this call, so it can serve as an idempotency key.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The number of this attempt, from 1. Each retry adds one. So does each delivery that did not
    /// finish, even if the body never began.
    ///
    /// A call that had to be sent twice runs twice as attempt 1: to find repeats, use the id.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }
}

/// The call whose body is running here, if it came through a broker.
pub fn current_call() -> Option<Call> {
    CURRENT.try_with(Option::clone).ok().flatten()
}
