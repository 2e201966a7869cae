//! From keys and variables to the options of executors.

mod address;
mod aliases;
mod findings;
pub(crate) mod keys;
mod remote;
mod resolve;
mod words;

pub(crate) use findings::Findings;
pub use remote::{BrokerUrl, Remote, Role};
pub use resolve::Brokers;
pub(crate) use resolve::{Program, Resolved};
