//! Running a queued call in the place of a task that waits for it.

use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::fiber;
use super::guest::Visit;
use crate::engine::Engine;
use crate::engine::run::Refusal;
use crate::engine::seat::{Host, Role};
use crate::engine::state::Locked;
use crate::engine::waiting::Place;
use crate::sys::spin::Spin;
use crate::task::{BodyKind, TaskRef};

/// Long enough to serve the next join of a recursion, and no longer.
const SPARE_KEEP_ALIVE: Duration = Duration::from_secs(1);

/// An idle stand-in thread. It ends when this is dropped.
pub(in crate::engine) struct Spare {
    mailbox: Sender<Visit>,
    thread: ThreadId,
}

pub(in crate::engine) enum Loan {
    Made,
    /// The call is no longer queued.
    Needless,
    Paused,
    NoThread(String),
}

/// Whose place a stand-in has, and the thread that it runs on.
pub(super) struct Lender {
    place: Arc<Place>,
    spare: Option<Spare>,
}

impl Lender {
    pub(super) fn host(&self) -> Arc<Host> {
        self.place.host().clone()
    }

    /// Comes before the handle shows the result, so that the next join finds thread and place.
    pub(super) fn take_back(&mut self, mut state: Locked<'_>) {
        state.keep_spare(self.spare.take());
        drop(state);
        self.place.take_back();
    }

    pub(super) fn lend_again(self) {
        self.place.lend_to_next();
    }
}

impl Locked<'_> {
    fn keep_spare(&mut self, spare: Option<Spare>) {
        if !self.terminated {
            self.spares.extend(spare);
        }
    }
}

impl Engine {
    /// Starts `task`, which is or was in this executor's queue, in `place`.
    pub(in crate::engine) fn stand_in(self: &Arc<Self>, task: &TaskRef, place: &Arc<Place>) -> Loan {
        let carriers = self.carriers().filter(|_| task.kind() == BodyKind::Async);
        let mut state = self.lock();
        // The thread comes first: without one, the call stays queued for any worker that lives.
        let mut spare = None;
        if carriers.is_none() && !state.is_halted() {
            // A spare is listed again while it may still run a handler, which may join a call.
            let other = state.spares.iter().rposition(|spare| spare.thread != thread::current().id());
            spare = other.map(|position| state.spares.remove(position));
            if spare.is_none() {
                drop(state);
                match self.start_spare() {
                    Ok(started) => spare = Some(started),
                    Err(reason) => return Loan::NoThread(reason),
                }
                state = self.lock();
            }
        }
        let Some(claim) = (!state.is_halted()).then(|| state.withdraw(task)).flatten() else {
            state.keep_spare(spare);
            return if state.paused { Loan::Paused } else { Loan::Needless };
        };
        let mut visit = state.admit_guest(self, claim, Role::StandIn);
        drop(state);
        let mailbox = spare.as_ref().map(|spare| spare.mailbox.clone());
        visit.lender = Some(Lender { place: place.clone(), spare });
        if let Some(carriers) = carriers {
            fiber::spawn(carriers, move || Some(visit));
        } else if let Some(mailbox) = mailbox {
            // A spare outlives its mailbox, so this cannot fail.
            drop(mailbox.send(visit));
        }
        Loan::Made
    }

    /// Ends a queued call that nothing will ever run.
    pub(in crate::engine) fn refuse_for_lack_of_thread(&self, task: &TaskRef, reason: String) {
        let Some(claim) = self.lock().withdraw(task) else { return };
        self.refuse(claim, Refusal::Unavailable(reason.into()));
    }

    /// Has `place` lent when the pause ends. False if it has ended already.
    pub(in crate::engine) fn lend_after_pause(&self, place: &Arc<Place>) -> bool {
        let mut state = self.lock();
        if state.paused && !state.paused_places.iter().any(|other| Arc::ptr_eq(other, place)) {
            state.paused_places.push(place.clone());
        }
        state.paused
    }

    fn start_spare(self: &Arc<Self>) -> Result<Spare, String> {
        let (mailbox, visits) = crossbeam_channel::unbounded();
        let (running, is_running) = crossbeam_channel::bounded(1);
        self.spawn((self.clone(), visits, running), serve).map_err(|failure| failure.reason)?;
        let thread = is_running.recv().map_err(|_| self.note_body_not_run())?;
        Ok(Spare { mailbox, thread })
    }
}

fn serve((engine, visits, running): (Arc<Engine>, Receiver<Visit>, Sender<ThreadId>)) {
    let own_id = thread::current().id();
    // Sending fails only without a receiver, and ours is waited on.
    let _ = running.send(own_id);
    loop {
        Spin::new().until(|| !visits.is_empty());
        match visits.recv_timeout(SPARE_KEEP_ALIVE) {
            Ok(visit) => {
                visit.move_to_this_thread();
                visit.run_seated();
            }
            // If we are not in the list, somebody has just taken us, and a visit follows.
            Err(RecvTimeoutError::Timeout) => engine.lock().spares.retain(|spare| spare.thread != own_id),
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
