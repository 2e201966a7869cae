//! Holding tasks at a known point.

use std::sync::{Arc, Condvar, Mutex};

use super::{GIVE_UP, eventually};

/// Holds the threads that call [`pass`](Self::pass) until it is opened. Clones share one gate.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    is_open: bool,
    arrivals: usize,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens it for good.
    pub fn open(&self) {
        let (state, opened) = &*self.0;
        state.lock().unwrap().is_open = true;
        opened.notify_all();
    }

    /// Counts an arrival, and blocks until the gate is open.
    #[track_caller]
    pub fn pass(&self) {
        let (state, opened) = &*self.0;
        let mut state = state.lock().unwrap();
        state.arrivals += 1;
        // Longer than other waits, so that the wait which is at fault fails first.
        let is_open = opened.wait_timeout_while(state, 2 * GIVE_UP, |state| !state.is_open).unwrap().0.is_open;
        assert!(is_open, "gave up waiting for the gate to open");
    }

    /// A body that only passes the gate.
    pub fn task(&self) -> impl FnOnce() + Send + 'static + use<> {
        let gate = self.clone();
        move || gate.pass()
    }

    /// How many have reached the gate so far, whether or not they are through.
    pub fn arrivals(&self) -> usize {
        self.0.0.lock().unwrap().arrivals
    }

    /// Waits until at least `count` have reached the gate.
    #[track_caller]
    pub fn await_arrivals(&self, count: usize) {
        eventually(&format!("{count} have reached the gate"), || self.arrivals() >= count);
    }
}
