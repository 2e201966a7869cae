//! From keys and variables to the options of executors.

mod aliases;
mod findings;
mod grouping;
pub(crate) mod keys;
mod remote;
mod resolve;
mod syntax;

pub(crate) use findings::{Affects, Findings};
pub use remote::{BrokerKind, BrokerUrl, Remote, Role};
pub(crate) use resolve::{Program, Resolved};
