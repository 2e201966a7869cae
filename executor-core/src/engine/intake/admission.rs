//! Finds a call its place: a permit, the queue, or a new worker.

use std::sync::Arc;
use std::time::Duration;

use super::policy::RejectionPolicy;
use crate::context::Context;
use crate::engine::Engine;
use crate::engine::live::{self, Door, Stage};
use crate::engine::run::Refusal;
use crate::engine::state::{Load, Locked};
use crate::error::TaskError;
use crate::sys::unwind::Panic;
use crate::task::{Claim, TaskRef, TaskView};

/// How far past its capacity a call may stretch the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stretch {
    None,
    /// The caller is a thread that tasks may depend on, so it must not wait.
    Overflow,
    /// Waiting would be a deadlock.
    Unlimited,
}

impl Stretch {
    pub(super) const OVERFLOW_LIMIT: usize = 1_000_000;

    fn calls(self) -> usize {
        match self {
            Self::None => 0,
            Self::Overflow => Self::OVERFLOW_LIMIT,
            Self::Unlimited => usize::MAX,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Vacancy {
    NewWorker,
    Queue,
}

pub(super) struct Full {
    pub(super) claim: Claim,
    pub(super) policy: RejectionPolicy,
}

impl Engine {
    /// The way in for every call.
    #[inline]
    pub(crate) fn call(self: &Arc<Self>, task: TaskRef) {
        if self.clock.is_on() || !self.decorators.is_empty() || Context::may_exist() {
            self.call_with_context(task);
        } else {
            self.admit(task);
        }
    }

    #[inline(never)]
    fn call_with_context(self: &Arc<Self>, task: TaskRef) {
        match self.attach(Context::capture(task.origin(), self.name()), &task) {
            Ok(()) => self.admit(task),
            Err(panic) => self.refuse_undecorated(task.claim().expect("nobody else knows of the call"), panic),
        }
    }

    /// For a caller that bounds its own calls, and must neither wait nor run them.
    pub(crate) fn call_past_capacity(self: &Arc<Self>, task: TaskRef) {
        if let Some(claim) = task.claim().and_then(|claim| self.attach_to_claim(None, claim))
            && let Err(full) = self.offer(claim, Stretch::Unlimited)
        {
            self.refuse(full.claim, Refusal::Full);
        }
    }

    /// For a call that found no room elsewhere.
    pub(crate) fn call_on_caller(self: &Arc<Self>, task: TaskRef) {
        if let Some(claim) =
            task.claim().and_then(|claim| self.attach_to_claim(Context::capture(claim.origin(), self.name()), claim))
        {
            self.run_on_caller(claim);
        }
    }

    /// Adds this executor's part to the call's context.
    fn attach(&self, context: Option<Context>, task: &TaskView) -> Result<(), Panic> {
        if context.is_none() && !self.clock.is_on() && self.decorators.is_empty() {
            return Ok(());
        }
        let mut context = context.unwrap_or_default();
        context.set_stopwatch(self.clock.stopwatch_for_new_call(task.origin()));
        let decorated = context.decorate(&self.decorators);
        task.set_context(context);
        decorated
    }

    /// `None` if that ended the call.
    pub(super) fn attach_to_claim(&self, context: Option<Context>, claim: Claim) -> Option<Claim> {
        let Err(panic) = self.attach(context, &claim) else { return Some(claim) };
        self.refuse_undecorated(claim, panic);
        None
    }

    fn refuse_undecorated(&self, claim: Claim, panic: Panic) {
        self.refuse_with(claim, TaskError::panicked(self.name(), "a task decorator", panic), &self.reporter);
    }

    pub(in crate::engine) fn admit(self: &Arc<Self>, task: TaskRef) {
        match self.channel.try_send(task) {
            Ok(()) if self.wakeups.call_queued() => self.wake_a_worker(),
            Ok(()) => {}
            Err(task) => self.admit_without_permit(task),
        }
    }

    #[cold]
    pub(in crate::engine) fn wake_a_worker(&self) {
        self.lock().wake_one_worker();
    }

    #[cold]
    fn admit_without_permit(self: &Arc<Self>, task: TaskRef) {
        if let Some(claim) = task.claim() {
            self.admit_claimed(claim);
        }
    }

    /// The call shows as queued only once it is counted, so its handle may be out already.
    pub(super) fn admit_claimed(self: &Arc<Self>, claim: Claim) {
        if let Err(full) = self.offer(claim, Stretch::None) {
            self.apply_policy(full);
        }
    }

    /// Admits or refuses the call, unless the executor is full.
    pub(super) fn offer(self: &Arc<Self>, mut claim: Claim, stretch: Stretch) -> Result<(), Full> {
        loop {
            let Some(mut state) = self.enter() else {
                self.refuse(claim, Refusal::ShutDown);
                return Ok(());
            };
            let load = state.load();
            match state.vacancy(load, stretch) {
                Some(Vacancy::NewWorker) => {
                    state.admitted_directly += 1;
                    let recruit = state.recruit(self, Some(claim));
                    drop(state);
                    let Some(unstarted) = recruit.start() else { return Ok(()) };
                    claim = unstarted;
                }
                Some(Vacancy::Queue) => {
                    let permits = state.spare_permits(load);
                    self.enqueue(state, claim, permits);
                    return Ok(());
                }
                None if matches!(state.config.rejection_policy, RejectionPolicy::DiscardOldest) => {
                    // With nothing to evict, a worker is taking the last call: there will be room.
                    let Some(oldest) = state.take_oldest().or_else(|| state.take_handed_over()) else {
                        drop(state);
                        std::thread::yield_now();
                        continue;
                    };
                    self.enqueue(state, claim, 0);
                    self.refuse(oldest, Refusal::Discarded);
                    return Ok(());
                }
                None => return Err(Full { claim, policy: state.config.rejection_policy.clone() }),
            }
        }
    }

    fn enqueue(self: &Arc<Self>, mut state: Locked<'_>, claim: Claim, permits: usize) {
        let task = claim.unclaim(self.id);
        if let Some(launcher) = &self.launcher {
            state.admitted_directly += 1;
            return launcher.launch_or_queue(self, state, task);
        }
        self.channel.send_and_grant(task, permits);
        if self.wakeups.call_queued() && !state.paused {
            state.wake_one_worker();
        }
    }

    /// Locks for a new call of this thread's. `None` if it is too late for one.
    pub(in crate::engine) fn enter(&self) -> Option<Locked<'_>> {
        loop {
            let state = self.lock_exclusively();
            let door = live::door();
            if door == Door::Open {
                return (!state.is_closed()).then_some(state);
            }
            drop(state);
            match door {
                Door::Open | Door::Shut => return None,
                Door::Undecided => std::thread::sleep(Duration::from_millis(1)),
                Door::Holds => live::hold_caller_forever(),
            }
        }
    }
}

impl Locked<'_> {
    /// Spring's order: a core worker, the queue, a surplus worker.
    pub(super) fn vacancy(&self, load: Load, stretch: Stretch) -> Option<Vacancy> {
        let may_recruit = self.may_recruit();
        if may_recruit && (self.lacks_core_workers() || self.config.grow_first && load.free <= load.waiting) {
            Some(Vacancy::NewWorker)
        } else if self.room(load) > 0 {
            Some(Vacancy::Queue)
        } else if may_recruit {
            Some(Vacancy::NewWorker)
        } else {
            let excess = load.waiting - self.queue_limit() - load.free;
            (excess < stretch.calls()).then_some(Vacancy::Queue)
        }
    }

    pub(in crate::engine) fn has_vacancy(&self) -> bool {
        self.vacancy(self.load(), Stretch::None).is_some()
    }

    /// How many calls after this one would surely be queued too.
    fn spare_permits(&self, load: Load) -> usize {
        let needs_lock = !self.engine.is_pool() || self.paused || self.lacks_core_workers();
        if needs_lock || live::stage() != Stage::Running {
            return 0;
        }
        let would_grow = self.config.grow_first && self.workers.len() < self.max_places();
        let room = if would_grow { load.free.saturating_sub(load.waiting) } else { self.room(load) };
        room.saturating_sub(1)
    }
}
