//! The books on a call that runs anywhere but on a worker.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::stand_in::Lender;
use crate::engine::Engine;
use crate::engine::run::{Progress, Refusal, conclude};
use crate::engine::seat::{Host, Role, Seat};
use crate::engine::state::Locked;
use crate::error::{TaskError, TaskErrorKind};
use crate::origin::Origin;
use crate::sys::os::OsThread;
use crate::sys::runtime;
use crate::task::{BodyKind, Claim, Stage};

pub(in crate::engine) struct Guest {
    pub(in crate::engine) role: Role,
    pub(in crate::engine) progress: Progress,
    pub(in crate::engine) origin: Origin,
    pub(in crate::engine) began: Option<Instant>,
    pub(in crate::engine) thread: OsThread,
    /// The task that waits for this one, if it runs on a stand-in thread.
    pub(in crate::engine) lender: Option<Arc<Host>>,
}

/// A guest's call, from its beginning to its end, which dropping this brings about.
pub(in crate::engine) struct Visit {
    pub(super) engine: Arc<Engine>,
    claim: Option<Claim>,
    key: usize,
    role: Role,
    pub(super) lender: Option<Lender>,
}

impl Locked<'_> {
    pub(super) fn admit_guest(&mut self, engine: &Arc<Engine>, claim: Claim, role: Role) -> Visit {
        let (origin, began) = (claim.origin(), engine.timed.then(Instant::now));
        let key = self.guests.insert(Guest {
            role,
            progress: Progress::Running,
            origin,
            began,
            thread: OsThread::current(),
            lender: None,
        });
        if role == Role::Placed {
            self.placed_guests += 1;
            self.largest_pool_size = self.largest_pool_size.max(self.placed_guests);
        }
        Visit { engine: engine.clone(), claim: Some(claim), key, role, lender: None }
    }
}

impl Engine {
    /// Runs a call for which there was no room.
    pub(in crate::engine) fn run_on_caller(self: &Arc<Self>, claim: Claim) {
        let Some(mut state) = self.enter() else { return self.refuse(claim, Refusal::ShutDown) };
        // It waits for nothing, but a drain has to notice that it came and went.
        state.admitted_directly += 1;
        state.departed += 1;
        let visit = state.admit_guest(self, claim, Role::OnCaller);
        drop(state);
        self.outcomes.ran_on_caller.fetch_add(1, Relaxed);
        visit.run_on_caller();
    }
}

impl Visit {
    pub(super) fn parts(&mut self) -> (&Engine, &mut Claim) {
        (&self.engine, self.claim.as_mut().expect("present until the visit ends"))
    }

    fn host(&self, outer: Option<Arc<Host>>) -> Arc<Host> {
        Arc::new(Host { engine: self.engine.clone(), role: self.role, outer })
    }

    pub(super) fn seat(&mut self, outer: Option<Arc<Host>>) -> Seat {
        Seat::new(self.host(outer), self.parts().1.id())
    }

    /// Tells the books that the call runs on another thread than the one that began it.
    pub(super) fn move_to_this_thread(&self) {
        let guest = &mut self.engine.lock().guests[self.key];
        (guest.thread, guest.lender) = (OsThread::current(), self.lender.as_ref().map(Lender::host));
    }

    /// Runs the call on a thread that has nothing else to do.
    pub(super) fn run_seated(mut self) {
        let outer = self.lender.as_ref().map(Lender::host).or_else(Host::current);
        self.on_borrowed_thread(|visit| {
            let seat = visit.seat(outer);
            seat.within(|| {
                visit.run_body();
                visit.end(Some(&seat));
            });
        });
    }

    pub(super) fn run_on_caller(mut self) {
        let host = self.host(Host::current());
        self.on_borrowed_thread(|visit| host.within(|| visit.run_body()));
        host.within(|| self.end(None));
    }

    /// If `work` gets no thread, `end` finds the body still there.
    fn on_borrowed_thread(&mut self, work: impl FnOnce(&mut Self) + Send) {
        let helper = (self.parts().1.kind() == BodyKind::Async).then(|| self.engine.name().clone());
        runtime::run_blocking_body(helper.as_deref(), || work(self));
    }

    fn run_body(&mut self) {
        let (engine, claim) = self.parts();
        engine.run(claim);
    }

    pub(super) fn end(&mut self, seat: Option<&Seat>) {
        let Some(mut claim) = self.claim.take() else { return };
        if claim.stage() == Stage::Body {
            let reason = "the task was dropped unfinished: it had no thread, or nothing could wake it";
            claim.fail(TaskError::new(TaskErrorKind::Unavailable, self.engine.name(), reason));
            self.engine.note_outcome(&mut claim);
        }
        let mut has_backlog = false;
        conclude(claim, seat, |progress| has_backlog = self.advance(progress));
        if let Some(lender) = self.lender.take() {
            lender.lend_again();
        }
        if has_backlog {
            self.engine.dispatch_backlog();
        }
    }

    /// Returns whether calls wait for the place that this one had.
    fn advance(&mut self, progress: Progress) -> bool {
        let mut state = self.engine.lock();
        let was_running = std::mem::replace(&mut state.guests[self.key].progress, progress) == Progress::Running;
        if progress == Progress::Idle {
            state.guests.remove(self.key);
        }
        if was_running {
            state.completed += u64::from(self.role != Role::OnCaller);
            state.placed_guests -= usize::from(self.role == Role::Placed);
            state.offer_room();
        }
        let has_backlog = self.role == Role::Placed && !state.front.is_empty();
        if was_running && let Some(lender) = &mut self.lender {
            lender.take_back(state);
        }
        has_backlog
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.end(None);
    }
}
