//! The settings of an executor whose tasks go through a broker.

use std::fmt;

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
}

impl Remote {
    pub(super) fn defaults(executor: &str) -> Self {
        Self { broker: None, role: Role::Both, queue: format!("offhand.{executor}") }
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
