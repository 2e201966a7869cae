//! A call's body: a JSON object keyed by parameter name.

use std::any::type_name;
use std::collections::HashMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::json::{MAX_BODY, TOO_LARGE, write_json};

/// Why a body does not fit its task.
#[derive(Debug)]
pub struct Malformed(pub(crate) String);

/// Collects a call's arguments.
pub struct ArgumentWriter(Result<Vec<u8>, String>);

impl ArgumentWriter {
    pub(crate) fn new() -> Self {
        Self(Ok(b"{".into()))
    }

    /// Adds the argument for the parameter `name`.
    pub fn put<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        let Ok(body) = &mut self.0 else { return };
        if body.len() > 1 {
            body.push(b',');
        }
        let written = write_json(body, name).and_then(|()| {
            body.push(b':');
            write_json(body, value)?;
            // The closing brace needs a byte.
            if body.len() < MAX_BODY { Ok(()) } else { Err(TOO_LARGE) }
        });
        if let Err(why) = written {
            self.0 = Err(format!("the argument `{name}` {why}"));
        }
    }

    pub(crate) fn finish(self) -> Result<String, String> {
        let mut body = self.0?;
        body.push(b'}');
        Ok(String::from_utf8(body).expect("serde_json writes UTF-8"))
    }
}

/// Hands out a call's arguments. Those that nobody asks for are ignored.
pub struct ArgumentReader<'a>(HashMap<String, &'a RawValue>);

impl<'a> ArgumentReader<'a> {
    pub(crate) fn new(body: &'a [u8]) -> Result<Self, Malformed> {
        if body.len() > MAX_BODY {
            return Err(Malformed(format!("its body has {} bytes, past 1 MiB", body.len())));
        }
        let arguments = serde_json::from_slice(body);
        arguments.map(Self).map_err(|_| Malformed("its body is not a JSON object".into()))
    }

    /// The argument for the parameter `name`. An absent one reads as `null`, so that a task can
    /// gain an `Option` parameter while older callers still run.
    pub fn take<T: DeserializeOwned>(&self, name: &str) -> Result<T, Malformed> {
        let json = self.0.get(name);
        serde_json::from_str(json.map_or("null", |json| json.get())).map_err(|_| {
            Malformed(match json {
                Some(_) => format!("its argument `{name}` is not a `{}`", type_name::<T>()),
                None => format!("its argument `{name}` is missing"),
            })
        })
    }
}
