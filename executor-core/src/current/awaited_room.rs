//! A pending `ready()`, as the task that polls it knows it.

use std::sync::{Arc, Mutex};
use std::task::Waker;

use crate::engine::{Engine, Ticket};
use crate::ids::ExecutorId;
use crate::sys::lock;
use crate::sys::unwind::contain;

pub(crate) struct AwaitedRoom {
    engine: Arc<Engine>,
    ticket: Ticket,
    /// It is taken, and fired, when nobody is left to make room.
    waker: Mutex<Option<Waker>>,
}

impl AwaitedRoom {
    pub(crate) fn new(engine: &Arc<Engine>, ticket: Ticket, waker: &Waker) -> Arc<Self> {
        Arc::new(Self { engine: engine.clone(), ticket, waker: Mutex::new(Some(waker.clone())) })
    }

    pub(super) fn executor(&self) -> ExecutorId {
        self.engine.id()
    }

    pub(super) fn is_pending(&self) -> bool {
        !self.is_let_through() && self.engine.read(|state| state.is_enlisted(self.ticket))
    }

    /// Ends the `ready()` without room, because waiting would be a deadlock.
    pub(super) fn let_through(&self) {
        let waker = lock(&self.waker).take();
        contain(|| waker.into_iter().for_each(Waker::wake));
    }

    pub(crate) fn is_let_through(&self) -> bool {
        lock(&self.waker).is_none()
    }
}
