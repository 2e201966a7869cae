//! One wait for a condition of an executor.

use std::sync::Arc;
use std::task::Waker;

use super::Engine;
use super::waiters::{Condition, Ticket};

/// Dropping it leaves the line, so a wait that is given up leaves nothing behind.
pub(crate) struct Waiter {
    engine: Arc<Engine>,
    condition: Condition,
    ticket: Option<Ticket>,
}

impl Waiter {
    pub(crate) fn new(engine: &Arc<Engine>, condition: Condition) -> Self {
        Self { engine: engine.clone(), condition, ticket: None }
    }

    pub(crate) fn condition(&self) -> Condition {
        self.condition
    }

    /// If the condition holds, this gives a count that rises with each call that could end it.
    /// Otherwise `waker` fires when it may hold.
    pub(crate) fn poll(&mut self, waker: &Waker) -> Option<u64> {
        let (Self { engine, condition, ticket }, waker) = (self, waker.clone());
        let (admitted, _unused_waker) = engine.update(|state| {
            let load = state.load();
            if state.holds(*condition, load, engine.backend().can_add_worker(state)) {
                let ignored = if *condition == Condition::EarlyWorkDone { load.late_admitted } else { 0 };
                return (Some(load.admitted - ignored), Some(waker));
            }
            (None, state.enlist(*condition, ticket, waker))
        });
        admitted
    }

    /// Its position in the line, once it has had to wait.
    pub(crate) fn ticket(&self) -> Option<Ticket> {
        self.ticket
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            drop(self.engine.update(|state| state.delist(ticket)));
        }
    }
}
