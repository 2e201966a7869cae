//! How a task's return type crosses a broker.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::json::write_json;

type Json = Result<Vec<u8>, &'static str>;

/// Turns the return type `R` into JSON and back. A plain value is not wrapped in `Ok`.
pub struct Codec<R> {
    /// It gives `None` for an error that travels as text.
    pub(crate) write: fn(&R) -> Option<Json>,
    pub(crate) read: fn(&[u8]) -> Option<R>,
}

impl<R> Codec<R> {
    /// For the run of a schedule, which has no handle.
    pub const UNSENT: Self = Self { write: |_| None, read: |_| None };
}

fn to_json(value: &impl Serialize) -> Json {
    let mut json = Vec::new();
    write_json(&mut json, value).map(|()| json)
}

/// `CodecProbe::<R>::NEW.codec()` picks the inherent method if its bounds hold, and otherwise that of [`ErrorAsText`].
pub struct CodecProbe<R>(PhantomData<fn() -> R>);

impl<R> CodecProbe<R> {
    /// The probe for `R`.
    pub const NEW: Self = Self(PhantomData);
}

impl<R: Serialize + DeserializeOwned> CodecProbe<R> {
    /// Sends the whole result.
    pub fn codec(&self) -> Codec<R> {
        Codec { write: |result| Some(to_json(result)), read: |json| serde_json::from_slice(json).ok() }
    }
}

/// For a `Result` whose error is no serde type, such as `anyhow::Error`.
pub trait ErrorAsText<R> {
    /// Sends only the value.
    fn codec(&self) -> Codec<R>;
}

impl<T: Serialize + DeserializeOwned, E> ErrorAsText<Result<T, E>> for CodecProbe<Result<T, E>> {
    fn codec(&self) -> Codec<Result<T, E>> {
        Codec {
            write: |result| Some(to_json(&Ok::<_, ()>(result.as_ref().ok()?))),
            read: |json| serde_json::from_slice::<Result<T, IgnoredAny>>(json).ok()?.ok().map(Ok),
        }
    }
}
