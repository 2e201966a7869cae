//! Keeps panics in user code away from our own state.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A caught panic, whose own destructor cannot panic.
pub(crate) struct Panic(Option<Box<dyn Any + Send>>);

impl Panic {
    pub(crate) fn message(&self) -> &str {
        let payload = self.0.as_deref();
        payload
            .and_then(|payload| payload.downcast_ref::<&str>().copied())
            .or_else(|| payload?.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("the payload is not text")
    }

    pub(crate) fn into_payload(mut self) -> Box<dyn Any + Send> {
        self.0.take().expect("the payload is present until drop")
    }
}

impl Drop for Panic {
    fn drop(&mut self) {
        // A second payload is leaked, as its destructor might panic in turn, without end.
        if let Err(second) = catch_unwind(AssertUnwindSafe(|| drop(self.0.take()))) {
            std::mem::forget(second);
        }
    }
}

#[inline]
pub(crate) fn catch<R>(code: impl FnOnce() -> R) -> Result<R, Panic> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload| Panic(Some(payload)))
}

/// Runs code whose panic concerns nobody but the panic hook, which has already printed it.
#[inline]
pub(crate) fn contain(code: impl FnOnce()) {
    drop(catch(code));
}
