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
    /// False where an operator has made the queues or tables, so that they are only checked.
    pub declare_queues: bool,
    /// How long a call waits for a broker that confirms nothing.
    pub confirm_timeout: Duration,
    /// How long a handle waits for the result of a confirmed call.
    pub result_timeout: Duration,
    /// How long the broker lets a worker hold a call before it gives it to another.
    pub ack_timeout: Duration,
    /// How long a call stays with a worker that has stopped renewing its lease.
    pub lease: Duration,
    /// How often an idle process looks for calls and results that no notification has announced.
    pub poll_interval: Duration,
    /// False where `LISTEN` and `NOTIFY` must not be used.
    pub notify: bool,
    /// How often a call that returned `Err` is run again.
    pub retries: u32,
    /// The pauses before the first retry, the second and so on. The last one repeats.
    pub retry_delays: Vec<Duration>,
}

impl Remote {
    /// RabbitMQ's limit on a time to live. No pause or timeout is longer on any broker.
    pub const MAX_DURATION: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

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
            lease: Duration::from_secs(30),
            poll_interval: Duration::from_millis(200),
            notify: true,
            retries: 0,
            retry_delays: [1, 10, 60, 600].map(Duration::from_secs).into(),
        }
    }

    /// Names a duration that no broker could work with.
    ///
    /// # Errors
    /// What to write instead.
    pub fn check_durations(&self) -> Result<(), String> {
        let limits = [
            ("confirm-timeout", &self.confirm_timeout),
            ("result-timeout", &self.result_timeout),
            ("ack-timeout", &self.ack_timeout),
            ("lease", &self.lease),
            ("poll-interval", &self.poll_interval),
        ];
        let delays = self.retry_delays.iter().map(|delay| ("retry-delays", delay));
        let allowed = Duration::from_millis(1)..=Self::MAX_DURATION;
        match limits.into_iter().chain(delays).find(|(_, value)| !allowed.contains(*value)) {
            Some((key, _)) => Err(format!("`{key}` must be between 1 ms and 10 years")),
            None => Ok(()),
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

/// A kind of server that keeps calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BrokerKind {
    /// `postgres://` or `postgresql://`.
    Postgres,
    /// `amqp://` or `amqps://`.
    RabbitMq,
}

impl BrokerKind {
    /// The feature of offhand that it needs.
    pub(super) fn feature(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::RabbitMq => "amqp",
        }
    }

    /// The keys that concern only the other broker, and what to do about them.
    pub(super) fn foreign_keys(self) -> (&'static [&'static str], &'static str) {
        match self {
            Self::Postgres => (&["ack-timeout"], "on PostgreSQL, which renews a `lease` for as long as a body runs"),
            Self::RabbitMq => (&["lease", "poll-interval", "notify"], "on RabbitMQ"),
        }
    }
}

/// A broker's URL. It holds a password, so it has no `Display` and its `Debug` is blank.
#[derive(Clone, PartialEq, Eq)]
pub struct BrokerUrl(BrokerKind, String);

impl BrokerUrl {
    /// What its scheme names.
    pub fn kind(&self) -> BrokerKind {
        self.0
    }

    /// The URL, password included.
    pub fn expose(&self) -> &str {
        &self.1
    }

    /// An empty value means no broker, so that a variable can turn off the file's.
    pub(super) fn parse(text: &str) -> Result<Option<Self>, Expected> {
        let url = bare(text);
        let scheme = url.split_once("://").filter(|(_, rest)| !rest.is_empty()).map(|(it, _)| it.to_ascii_lowercase());
        let kind = match scheme.as_deref() {
            None if url.is_empty() => return Ok(None),
            Some("postgres" | "postgresql") => BrokerKind::Postgres,
            Some("amqp" | "amqps") => BrokerKind::RabbitMq,
            _ => return Err("a URL that starts with postgres://, amqp:// or amqps://".into()),
        };
        Ok(Some(Self(kind, url.to_owned())))
    }
}

impl fmt::Debug for BrokerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BrokerUrl(..)")
    }
}
