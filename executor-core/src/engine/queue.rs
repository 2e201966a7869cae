//! The queue: a channel that needs no lock, and before it the `front`, which does.
//!
//! A call that is cancelled or lent to a stand-in leaves its entry behind, as a tombstone that
//! nobody can claim. `compact` clears those out when they outnumber the live entries.

use super::run::Refusal;
use super::state::Locked;
use super::{Engine, live};
use crate::sync::Alert;
use crate::task::{Claim, Status, TaskRef};

/// Fewer tombstones than this are not worth a pass over the queue.
const TOLERATED_TOMBSTONES: usize = 1024;

/// Takes a call out of its queue and resolves it as cancelled. False if it is not queued.
pub(crate) fn cancel(task: &TaskRef) -> bool {
    let Some(engine) = task.queued_on().and_then(live::find) else { return false };
    let Some(claim) = engine.lock().withdraw(task) else { return false };
    engine.refuse(claim, Refusal::Cancelled);
    true
}

impl Engine {
    /// Refuses every waiting call, for as long as `applies` holds.
    pub(super) fn abandon_queue(&self, refusal: &Refusal, applies: impl Fn(&Locked<'_>) -> bool) {
        let mut state = self.lock_exclusively();
        // Keeps a drain waiting until the last refusal has been reported.
        state.refusing += 1;
        while applies(&state) && state.load().waiting > 0 {
            let handed_over: Vec<_> = state.handed_over.iter().map(|(_, task)| task.clone()).collect();
            let mut claims: Vec<_> = handed_over.into_iter().filter_map(|task| state.depart(task)).collect();
            claims.extend(std::iter::from_fn(|| state.take_oldest()));
            state.wake_everyone();
            drop(state);
            if claims.is_empty() {
                // The call that still counts as waiting is in some other thread's hands.
                std::thread::yield_now();
            }
            claims.into_iter().for_each(|claim| self.refuse(claim, refusal.clone()));
            state = self.lock_exclusively();
        }
        state.refusing -= 1;
    }
}

impl Locked<'_> {
    /// Claims a waiting call for anyone but a worker, which counts it in its tally instead.
    pub(super) fn depart(&mut self, task: TaskRef) -> Option<Claim> {
        let claim = task.claim()?;
        self.departed += 1;
        Some(claim)
    }

    fn receive(&mut self) -> Option<TaskRef> {
        let channel = &self.engine.channel;
        channel.try_recv(&mut self.cursor, || true)
    }

    pub(super) fn take_oldest(&mut self) -> Option<Claim> {
        loop {
            let task = self.front.pop_front().or_else(|| self.receive())?;
            if let Some(claim) = self.depart(task) {
                return Some(claim);
            }
        }
    }

    /// Claims any call that a launcher has and has not begun.
    pub(super) fn take_handed_over(&mut self) -> Option<Claim> {
        let queued = self.handed_over.iter().map(|(_, task)| task).find(|task| task.status() == Status::Queued);
        queued.cloned().and_then(|task| self.depart(task))
    }

    /// Claims a call wherever it stands in this executor's queue, and frees its place.
    pub(super) fn withdraw(&mut self, task: &TaskRef) -> Option<Claim> {
        let claim = self.depart(task.clone())?;
        self.offer_room();
        let entries = self.front.len() + self.engine.channel.len();
        if entries > TOLERATED_TOMBSTONES && entries > TOLERATED_TOMBSTONES + 2 * self.load().waiting {
            self.compact();
        }
        Some(claim)
    }

    /// Moves the live entries to the front, in order.
    fn compact(&mut self) {
        // A worker that sees the channel's head move sees this too, and so overtakes no older call.
        self.engine.alerts.raise(Alert::FRONT);
        let is_live = |task: &TaskRef| task.status() == Status::Queued;
        self.front.retain(is_live);
        for _ in 0..self.engine.channel.len() {
            let task = self.receive().filter(is_live);
            self.front.extend(task);
        }
    }
}
