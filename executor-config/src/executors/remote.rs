//! The settings of an executor whose tasks go through a broker.

use std::fmt;
use std::time::Duration;

use offhand_core::hooks::broker::{Backoff, RetryPolicy};

use crate::value::{Expected, bare};

/// What the settings say about one executor's broker.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remote {
    /// Without one, the executor's tasks run in this process.
    pub broker: Option<BrokerUrl>,
    /// What this process does.
    pub role: Role,
    /// The name of the work queue.
    pub queue: String,
    /// False where an operator has made the queues, so that they are only checked.
    pub declare_queues: bool,
    /// How long a call waits for a broker that confirms nothing.
    pub confirm_timeout: Duration,
    /// How long a handle waits for the result of a confirmed call.
    pub result_timeout: Duration,
    /// How long the broker lets a worker hold a call before it gives it to another.
    pub ack_timeout: Duration,
    /// How often a call that returned `Err` is run again.
    pub retries: u32,
    /// The pauses before the first retry, the second and so on. The last one repeats.
    pub retry_delays: Vec<Duration>,
}

impl Remote {
    /// What `executor` has when the settings say nothing.
    pub fn defaults(executor: &str) -> Self {
        Self {
            broker: None,
            role: Role::Both,
            queue: format!("offhand.{executor}"),
            declare_queues: true,
            confirm_timeout: Duration::from_secs(30),
            result_timeout: Duration::from_secs(30 * 60),
            ack_timeout: Duration::from_secs(30 * 60),
            retries: 0,
            retry_delays: [1, 10, 60, 600].map(Duration::from_secs).into(),
        }
    }

    /// What `retries` and `retry_delays` come to.
    pub fn retry_policy(&self) -> RetryPolicy {
        RetryPolicy { max_retries: self.retries, backoff: Backoff::Listed(self.retry_delays.clone()) }
    }
}

/// What a process does with an executor's remote tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Sends calls.
    Caller,
    /// Runs calls.
    Worker,
    /// Sends calls and runs them.
    Both,
}

/// An `amqp` or `amqps` URL. It holds a password, so it has no `Display` and its `Debug` is blank.
#[derive(Clone, PartialEq, Eq)]
pub struct BrokerUrl(String);

impl BrokerUrl {
    /// The URL, password included.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// An empty value means no broker, so that a variable can turn off the file's.
    pub(super) fn parse(text: &str) -> Result<Option<Self>, Expected> {
        let url = bare(text);
        match url.split_once("://") {
            None if url.is_empty() => Ok(None),
            Some((scheme, rest)) if !rest.is_empty() && matches!(&*scheme.to_ascii_lowercase(), "amqp" | "amqps") => {
                Ok(Some(Self(url.to_owned())))
            }
            _ => Err("a URL that starts with amqp:// or amqps://".into()),
        }
    }
}

impl fmt::Debug for BrokerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BrokerUrl(..)")
    }
}
