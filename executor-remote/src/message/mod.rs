//! What a call and its reply consist of, on any broker.
//!
//! No error here quotes a value: arguments and results must not reach a log.

mod arguments;
mod call;
mod codec;
mod json;
mod lossless;
mod reply;
#[cfg(test)]
mod tests;

pub use self::arguments::{ArgumentReader, ArgumentWriter, Malformed};
pub(crate) use self::call::stored_key;
pub use self::call::{Envelope, History, Lane, NewCall, Unreadable};
pub use self::codec::{Codec, CodecProbe, ErrorAsText};
pub(crate) use self::reply::shortened;
pub use self::reply::{Fault, Reply};
