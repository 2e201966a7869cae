//! Collects the calls that a closure makes, for its caller to store in a transaction of its own.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use offhand_core::hooks::broker::{PostponedCall, capture_calls};

use crate::broker::Broker;
use crate::error::{BrokerError, Severity};
use crate::message::NewCall;
use crate::task::RemoteTask;

pub(crate) enum Captured {
    ForBroker(Arc<dyn Broker>, NewCall),
    InTestScope(PostponedCall),
}

/// A call's function, with the call or with the reason why it cannot be stored.
type Entry = (&'static RemoteTask, Result<Captured, String>);

thread_local!(static CAPTURED: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) });

/// A call, and the broker of its executor.
pub struct CapturedCall<B> {
    /// Where its workers look.
    pub broker: Arc<B>,
    /// What to store.
    pub call: NewCall,
}

pub(crate) const NEEDS_POSTGRES: &str = "its executor's `broker` is not PostgreSQL; set that to a postgres:// URL";

pub(crate) fn add(task: &'static RemoteTask, call: Result<Captured, String>) {
    CAPTURED.with_borrow_mut(|captured| captured.push((task, call)));
}

/// Takes back the entries from before a closure, also if that panics.
struct Restore(Vec<Entry>);

impl Drop for Restore {
    fn drop(&mut self) {
        drop(CAPTURED.replace(std::mem::take(&mut self.0)));
    }
}

/// Runs `calls`, and gives the calls that it made. In a test scope it gives none, and they run when the scope drains.
///
/// # Errors
/// If any call is not a remote one on a broker of type `B`. No call runs then.
pub fn capture<B: Broker, R>(calls: impl FnOnce() -> R) -> Result<(R, Vec<CapturedCall<B>>), BrokerError> {
    let _outer = Restore(CAPTURED.take());
    let (result, stray) = capture_calls(calls);
    let refuse = |function: &str, why: &str| {
        Severity::Permanent.error(format!("no call was stored, since the one to {function} cannot be: {why}"))
    };
    if let Some(function) = stray {
        return Err(refuse(
            &function,
            "it is not a `remote` task; add `remote = \"name\"`, or call it after the commit",
        ));
    }
    let (mut stored, mut postponed) = (Vec::new(), Vec::new());
    for (task, captured) in CAPTURED.take() {
        match captured.map_err(|why| refuse(&task.place(), &why))? {
            Captured::InTestScope(call) => postponed.push(call),
            Captured::ForBroker(broker, call) => {
                let broker: Arc<dyn Any + Send + Sync> = broker;
                let broker = broker.downcast().map_err(|_| refuse(&task.place(), NEEDS_POSTGRES))?;
                stored.push(CapturedCall { broker, call });
            }
        }
    }
    postponed.into_iter().for_each(PostponedCall::submit);
    Ok((result, stored))
}
