//! What the executor's lock guards, and the rules that span its parts.
//!
//! Every method that takes room away revokes the permits itself, so no caller has to remember to.

mod holds;

use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use super::alarm::Alarm;
use super::slots::{Activity, CallFrame, Excuse, Role, RunKey, RunningCall, Slots};
use super::waiters::{Condition, Ticket, Waiters};
use super::worker_stats::{Progress, WorkerStats};
use crate::config::{Config, Kind};
use crate::deferred::Deferred;
use crate::exit_state::{self, OutsideCall};
use crate::ids::ExecutorId;
use crate::policy::RejectionPolicy;
use crate::queue::Queue;
use crate::sync::WorkerFlags;
use crate::sys::os::OsThread;
use crate::task::{Arrival, Claim, Hold};
use crate::time::Clock;

/// An executor's life cycle. It moves forward only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum Phase {
    Open,
    /// A drain has begun. The executor still accepts calls, and cannot be paused.
    Draining,
    /// It refuses new calls, and runs the queued ones.
    Closed,
    /// It also refuses the queued ones, and running bodies see `is_cancelled()`.
    Stopped,
    /// It also drops running `async` bodies.
    Aborted,
    /// A drain has reported what is left, and no drain waits for it again.
    GivenUp,
}

/// How far past its bound a call may fill the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overflow {
    None,
    /// The caller is async, and a short burst should not stall it.
    Burst,
    /// Waiting would be a deadlock, or the caller bounds its own calls.
    Unlimited,
}

impl Overflow {
    pub(crate) const BURST: usize = 1024;
}

/// Who asks for a call to be admitted.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    /// The arrival of the task that makes the call. `None` for a call from outside.
    pub(crate) from_task: Option<Arrival>,
    pub(crate) overflow: Overflow,
}

pub(crate) struct NotAdmitted {
    pub(crate) claim: Claim,
    pub(crate) denial: Denial,
}

pub(crate) struct Admitted {
    /// It is `None` if the call waits for its key, and so is not the backend's business yet.
    pub(crate) claim: Option<Claim>,
    pub(crate) load: Load,
    /// The call that `DiscardOldest` took out of the queue for this one.
    pub(crate) evicted: Option<Claim>,
}

pub(crate) enum Denial {
    Full(RejectionPolicy),
    ShutDown,
    /// The caller is the main thread, and a signal's drain has begun.
    Hold,
    /// Another thread is in the middle of a step, after which there will be room.
    TryAgain,
}

/// One reading of how busy an executor is. Calls may be admitted and finish meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub(crate) admitted: u64,
    pub(crate) late_admitted: u64,
    pub(crate) completed: u64,
    /// Of the completed calls, those that held a slot of their own.
    pub(crate) completed_in_slots: u64,
    /// The calls that are admitted and have not begun, whether queued or on their way to a thread.
    pub(crate) waiting: usize,
    /// The calls that wait for a retry or for their key. They take room, as the waiting calls do.
    pub(crate) held: usize,
    /// The slots in which a body runs.
    pub(crate) occupied: usize,
    /// The slots that can take a waiting call now.
    pub(crate) free: usize,
    /// All that has begun and is not quite over.
    busy: usize,
    /// The delayed calls, if a drain waits for them.
    delayed: usize,
    /// The part of the unfinished work that came during a drain.
    late: usize,
}

impl Load {
    fn unfinished(self) -> usize {
        self.waiting + self.held + self.delayed + self.busy
    }

    /// How much early work has ended, or `None` if there is no more.
    pub(crate) fn early_progress(self) -> Option<u64> {
        let left = self.unfinished().saturating_sub(self.late) as u64;
        (left > 0).then(|| (self.admitted - self.late_admitted).saturating_sub(left))
    }
}

pub(super) enum WakeWorkers {
    None,
    One,
    All,
}

/// What has to happen once the lock is released.
pub(super) struct Wakes {
    pub(super) wakers: Vec<Waker>,
    pub(super) workers: WakeWorkers,
    pub(super) may_close_cycle: bool,
    pub(super) has_terminated: bool,
}

/// How much has changed since the state was last settled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    CallsOnly,
    /// A held or throttled call may start.
    CallReleased,
    /// A due call has to wait for its key or for room.
    DueCallWaits,
    WorkerLeft,
    /// Something that sleeping workers and blocked callers have based a decision on.
    Rules,
}

pub(crate) struct State {
    id: ExecutorId,
    config: Config,
    phase: Phase,
    paused: bool,
    terminated: bool,
    queue: Queue,
    deferred: Deferred,
    alarm: Alarm,
    /// It is set while due calls wait for room, and counts the calls of bursts that have gone ahead of them.
    overdue: Option<usize>,
    /// The attempts that the slots count as completed, although their call went on.
    attempts_before_retries: u64,
    slots: Slots,
    waiters: Waiters,
    /// In a test scope, those who wait for a call, and would skip a pause before it.
    pause_watchers: Vec<Waker>,
    woken: Vec<Waker>,
    /// The running tasks that have had to make room on this, their own executor. The starvation
    /// monitor adds one while spawned work waits for a stalled executor.
    feeders: usize,
    change: Change,
}

/// Questions.
impl State {
    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn phase(&self) -> Phase {
        self.phase
    }

    pub(crate) fn queue(&self) -> &Queue {
        &self.queue
    }

    pub(crate) fn deferred(&self) -> &Deferred {
        &self.deferred
    }

    /// The calls that have ended after running in a slot or on a stand-in.
    pub(crate) fn completed_calls(&self, load: Load) -> u64 {
        load.completed - self.attempts_before_retries
    }

    pub(crate) fn slots(&self) -> &Slots {
        &self.slots
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.paused
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.phase >= Phase::Closed
    }

    /// Whether no call may begin.
    pub(crate) fn is_halted(&self) -> bool {
        self.paused || self.phase >= Phase::Stopped
    }

    /// Whether the next queued call may begin now.
    pub(crate) fn may_start(&self) -> bool {
        !self.is_halted() && !self.is_throttled()
    }

    pub(crate) fn is_terminated(&self) -> bool {
        self.terminated
    }

    pub(crate) fn has_feeders(&self) -> bool {
        self.feeders > 0
    }

    /// `max_size`, and a replacement for each task that a drain does not wait for.
    pub(crate) fn max_slots(&self) -> usize {
        self.config.max_size + self.slots.excused_slots()
    }

    pub(crate) fn has_surplus_workers(&self) -> bool {
        self.slots.workers() > self.max_slots()
    }

    pub(crate) fn queue_limit(&self) -> usize {
        self.config.queue_capacity.limit().unwrap_or(usize::MAX)
    }

    pub(crate) fn load(&self) -> Load {
        let slots = self.slots.counts();
        let queue = self.queue.counts(slots.started_by_workers);
        let threads = if self.config.kind == Kind::Pool { self.slots.workers() } else { usize::MAX };
        let [retry, key, delay] = [Hold::Retry, Hold::Key, Hold::Delay].map(|hold| self.deferred.count(hold));
        let delay = if self.deferred.has_drain_window() { delay } else { Default::default() };
        Load {
            held: retry.all + key.all,
            delayed: delay.all,
            admitted: queue.admitted,
            late_admitted: queue.late_admitted,
            completed: slots.completed,
            completed_in_slots: slots.completed_in_slots,
            waiting: queue.waiting,
            occupied: slots.occupied,
            free: if self.paused { 0 } else { threads.min(self.max_slots()).saturating_sub(slots.occupied) },
            busy: slots.busy,
            late: queue.late_waiting + slots.late_busy + retry.late + key.late + delay.late,
        }
    }

    /// How many more calls fit without another worker.
    pub(crate) fn room(&self, load: Load) -> usize {
        self.queue_limit().saturating_add(load.free).saturating_sub(load.waiting + load.held)
    }

    /// How many calls wait beyond the queue's bound.
    pub(crate) fn excess(&self, load: Load) -> usize {
        (load.waiting + load.held).saturating_sub(self.queue_limit().saturating_add(load.free))
    }

    /// A call beyond the capacity that has a free slot belongs to that slot, and not to the queue.
    pub(crate) fn active_and_queued(&self, load: Load) -> (usize, usize) {
        let free = if self.is_throttled() { 0 } else { load.free };
        let handed_off = load.waiting.saturating_sub(self.queue_limit()).min(free);
        (load.occupied + handed_off, load.waiting - handed_off)
    }

    /// `None` for an unbounded queue.
    pub(crate) fn remaining_capacity(&self, load: Load) -> Option<usize> {
        let left = self.config.queue_capacity.limit()?.saturating_sub(self.active_and_queued(load).1);
        Some(if load.held == 0 { left } else { left.min(self.spare_capacity(load)) })
    }

    pub(crate) fn has_room(&self, load: Load, overflow: Overflow, can_add_worker: bool) -> bool {
        // A held call starts no worker, so the chance to add one is room only up to the executor's capacity.
        let can_grow = || can_add_worker && (load.held == 0 || self.spare_capacity(load) > 0);
        match overflow {
            Overflow::None => self.overdue.is_none() && (self.room(load) > 0 || can_grow()),
            Overflow::Burst => {
                self.overdue.is_none_or(|ahead| ahead < Overflow::BURST)
                    && (self.excess(load) < Overflow::BURST || can_grow())
            }
            Overflow::Unlimited => true,
        }
    }

    /// Whether calls may skip the lock. During a drain each one has to be told early from late.
    pub(crate) fn may_grant_permits(&self) -> bool {
        let is_plain = !self.paused && self.overdue.is_none() && !self.deferred.is_rate_limited();
        is_plain && self.phase == Phase::Open && !exit_state::phase().is_draining()
    }

    pub(crate) fn holds(&self, condition: Condition, load: Load, can_add_worker: bool) -> bool {
        let (exiting, draining) = (self.slots.excused(Excuse::Exiting), self.slots.excused(Excuse::Draining));
        let has_room = |overflow| self.is_closed() || self.has_room(load, overflow, can_add_worker);
        let is_idle =
            |excused| load.unfinished() == load.busy && load.busy <= excused && !self.deferred.has_due_delay();
        match condition {
            Condition::RoomForDue => self.spare_capacity(load) > 0,
            Condition::Room | Condition::RoomForFuture => has_room(Overflow::None),
            Condition::RoomForBurst => has_room(Overflow::Burst),
            Condition::Idle => is_idle(exiting),
            Condition::IdleButForDrains => is_idle(exiting + draining),
            Condition::EarlyWorkDone => load.unfinished() <= load.late + exiting + draining,
            Condition::Terminated => self.terminated,
            Condition::CallReleased => self.change >= Change::CallReleased && load.free == 0,
            Condition::Quiet => load.busy <= exiting + draining && (load.waiting == 0 || self.is_throttled()),
            Condition::MayStart => !self.paused && !self.is_throttled(),
        }
    }

    pub(super) fn is_blocked_by(&self, waiting_tasks: usize) -> bool {
        let has_entries = self.queue.has_entries();
        // With nothing in the queue, a retry will free room by itself, and an idle worker cannot.
        let holders = match self.deferred.count(Hold::Key).all {
            _ if !has_entries && self.has_paused_calls() => return false,
            1.. if !has_entries => self.load().occupied + self.queue.reservations(),
            _ => self.slots.workers() + self.slots.held_off_worker() + self.queue.reservations(),
        };
        let is_wanted = has_entries || self.waiters.any_wants_room();
        self.may_start() && waiting_tasks + self.slots.excused_slots() >= holders && is_wanted
    }

    /// Whether a waiter is in line, and has not been woken.
    pub(crate) fn is_enlisted(&self, ticket: Ticket) -> bool {
        self.waiters.contains(ticket)
    }
}

/// Changes.
impl State {
    /// `release_due` has to make the engine call [`release_due`](Self::release_due).
    pub(super) fn new(id: ExecutorId, config: Config, clock: Clock, release_due: Waker) -> Self {
        Self {
            id,
            deferred: Deferred::new(clock, config.rate_limit),
            alarm: Alarm::new(release_due),
            overdue: None,
            attempts_before_retries: 0,
            pause_watchers: Vec::new(),
            woken: Vec::new(),
            config,
            phase: Phase::Open,
            paused: false,
            terminated: false,
            queue: Queue::new(),
            slots: Slots::default(),
            waiters: Waiters::default(),
            feeders: 0,
            change: Change::CallsOnly,
        }
    }

    pub(crate) fn queue_mut(&mut self) -> &mut Queue {
        &mut self.queue
    }

    /// Whether new work may begin, and whether it then counts as early or late.
    pub(crate) fn accept(&mut self, from_task: Option<Arrival>) -> Result<Arrival, Denial> {
        self.queue.revoke_permits();
        let arrival = match from_task.ok_or_else(exit_state::outside_call) {
            Ok(inherited) => inherited,
            Err(OutsideCall::Accept(_)) if self.phase >= Phase::Draining => Arrival::Late,
            Err(OutsideCall::Accept(arrival)) => arrival,
            Err(OutsideCall::Refuse) => return Err(Denial::ShutDown),
            Err(OutsideCall::Hold) => return Err(Denial::Hold),
        };
        if self.is_closed() { Err(Denial::ShutDown) } else { Ok(arrival) }
    }

    /// Decides on a call. If it is admitted, the backend must queue or start it under the same lock.
    pub(crate) fn admit(
        &mut self,
        claim: Claim,
        request: Request,
        can_add_worker: bool,
    ) -> Result<Admitted, NotAdmitted> {
        let decision = self.accept(request.from_task).and_then(|arrival| {
            let load = self.load();
            let has_room = self.has_room(load, request.overflow, can_add_worker);
            Ok((arrival, load, if has_room { None } else { Some(self.evict_for(&claim, load)?) }))
        });
        let (arrival, load, evicted) = match decision {
            Ok(decision) => decision,
            Err(denial) => return Err(NotAdmitted { claim, denial }),
        };
        self.overdue = self.overdue.map(|ahead| ahead + 1);
        claim.assign(self.id, arrival);
        Ok(Admitted { claim: self.enter_line(claim), load, evicted })
    }

    /// For a call that finds no room. Only `DiscardOldest` makes some.
    fn evict_for(&mut self, claim: &Claim, load: Load) -> Result<Claim, Denial> {
        let is_past_capacity =
            load.occupied + load.waiting + load.held > self.queue_limit().saturating_add(self.max_slots());
        match &self.config.rejection_policy {
            RejectionPolicy::DiscardOldest => {
                // With nothing held and nothing to evict, a worker is just taking the last call.
                let is_momentary = load.held == 0 && self.overdue.is_none();
                let denial = if is_momentary { Denial::TryAgain } else { Denial::Full(RejectionPolicy::Discard) };
                self.queue.evict_oldest().ok_or(denial)
            }
            // On its caller, the call would overtake those with its key.
            RejectionPolicy::CallerRuns if self.deferred.first_in_line_of(claim).is_some() => {
                Err(Denial::Full(RejectionPolicy::Block))
            }
            // A call that fails on its caller is kept for its retry, so an outage would pile them up.
            RejectionPolicy::CallerRuns if claim.has_retry() && is_past_capacity => {
                Err(Denial::Full(RejectionPolicy::Block))
            }
            policy => Err(Denial::Full(policy.clone())),
        }
    }

    /// Returns the settings from before, whose policy is user code and must drop outside the lock.
    pub(crate) fn set_config(&mut self, config: Config) -> Config {
        self.change_rules();
        self.deferred.set_rate_limit(config.rate_limit);
        self.note_new_pause();
        std::mem::replace(&mut self.config, config)
    }

    pub(crate) fn set_paused(&mut self, paused: bool) {
        self.change_rules();
        self.paused = paused && self.phase == Phase::Open;
    }

    pub(crate) fn advance_to(&mut self, phase: Phase) {
        self.change_rules();
        (self.phase, self.paused) = (self.phase.max(phase), false);
    }

    /// Has every sleeping worker and blocked caller look again.
    pub(crate) fn change_rules(&mut self) {
        self.queue.revoke_permits(); // The closer's revocation.
        self.change = Change::Rules;
    }

    /// `first_call`, which must have been admitted, counts as running from now on.
    pub(crate) fn add_worker(&mut self, first_call: Option<&Claim>) -> Arc<WorkerStats> {
        let worker = self.slots.add_worker(self.config.timing);
        if let Some(claim) = first_call {
            self.queue.count_handoff(claim.arrival());
            worker.begin(0, claim.origin(), claim.arrival());
        }
        worker
    }

    pub(crate) fn remove_worker(&mut self, worker: &Arc<WorkerStats>) {
        self.queue.revoke_permits();
        self.slots.remove_worker(worker);
        self.change = self.change.max(Change::WorkerLeft);
    }

    /// Removes an idle worker, unless a call waits that it might be needed for.
    pub(crate) fn try_retire_worker(&mut self, worker: &Arc<WorkerStats>) -> bool {
        self.queue.revoke_permits(); // The leaver's revocation.
        let nothing_waits = self.load().waiting == 0; // The leaver's count.
        // A resume, or the end of a throttle, starts workers for whatever waits.
        let may_leave = nothing_waits || self.paused || self.is_throttled() || self.has_surplus_workers();
        if may_leave {
            self.remove_worker(worker);
        }
        may_leave
    }

    /// Records a call that runs anywhere but on a worker.
    pub(crate) fn begin_call(&mut self, claim: &Claim, frame: &CallFrame, thread: Option<OsThread>) -> RunKey {
        if frame.role == Role::OnCaller {
            self.queue.count_unqueued(claim.arrival());
        }
        self.note_start();
        self.slots.begin_call(RunningCall {
            role: frame.role,
            arrival: claim.arrival(),
            progress: Progress::Running,
            origin: claim.origin(),
            began: self.config.timing.then(Instant::now),
            thread,
            outer: frame.outer.clone(),
        })
    }

    pub(crate) fn attach_to_this_thread(&mut self, key: &RunKey) {
        self.slots.attach_to_this_thread(key);
    }

    pub(crate) fn advance_call(&mut self, key: &RunKey, progress: Progress) {
        self.slots.advance_call(key, progress);
    }

    pub(super) fn begin_activity(&mut self, activity: Activity, arrival: Arrival) {
        self.queue.count_unqueued(arrival);
        self.slots.begin_activity(activity, arrival);
    }

    pub(super) fn end_activity(&mut self, activity: Activity, arrival: Arrival) {
        self.slots.end_activity(activity, arrival);
    }

    pub(super) fn count_excused(&mut self, role: Role, excuse: Excuse, step: fn(&mut usize)) {
        self.change_rules();
        self.slots.count_excused(role, excuse, step);
    }

    pub(crate) fn add_feeder(&mut self) {
        if self.feeders == 0 {
            self.change_rules();
        }
        self.feeders += 1;
    }

    pub(crate) fn remove_feeder(&mut self) {
        self.feeders -= 1;
    }

    /// Returns the waker that was there before.
    pub(super) fn enlist(&mut self, condition: Condition, ticket: &mut Option<Ticket>, waker: Waker) -> Option<Waker> {
        let ticket = *ticket.get_or_insert_with(|| self.waiters.new_ticket(condition));
        self.waiters.insert(ticket, waker)
    }

    pub(super) fn delist(&mut self, ticket: Ticket) -> Option<Waker> {
        self.waiters.remove(ticket)
    }

    /// Ends every update: publishes the workers' flags, and finds whoever can now go on.
    pub(super) fn settle(&mut self, can_add_worker: impl FnOnce(&Self) -> bool) -> Wakes {
        let change = self.change;
        let mut wakers = std::mem::take(&mut self.woken);
        if change == Change::Rules {
            self.waiters.take_room_waiters(&mut wakers);
        }
        self.publish_flags();
        self.set_alarm();

        let may_terminate = self.is_closed() && self.slots.workers() == 0 && !self.terminated;
        let mut has_terminated = false;
        if may_terminate || !self.waiters.is_empty() {
            let (load, can_add_worker) = (self.load(), can_add_worker(self));
            has_terminated = may_terminate && load.unfinished() == 0 && self.deferred.count(Hold::Delay).all == 0;
            self.terminated |= has_terminated;
            let mut waiters = std::mem::take(&mut self.waiters);
            waiters.take_ready(|condition| self.holds(condition, load, can_add_worker), &mut wakers);
            self.waiters = waiters;
            self.publish_flags();
        }

        let workers = match self.slots.workers() {
            0 => WakeWorkers::None,
            _ if change == Change::Rules => WakeWorkers::All,
            _ if self.may_start() && self.queue.has_entries() => WakeWorkers::One,
            _ => WakeWorkers::None,
        };
        // A task that waits for room may be the only one whose end could let a key's line move.
        let waits_behind_keys = self.deferred.count(Hold::Key).all > 0 && self.waiters.any_wants_room();
        let may_close_cycle = match change {
            Change::CallsOnly => waits_behind_keys && !self.queue.has_entries(),
            Change::CallReleased => waits_behind_keys || self.load().free == 0,
            Change::DueCallWaits | Change::WorkerLeft | Change::Rules => true,
        };
        self.change = Change::CallsOnly;
        Wakes { wakers, workers, may_close_cycle, has_terminated }
    }

    fn publish_flags(&self) {
        let is_restricted = self.is_halted() || self.deferred.is_rate_limited() || self.has_surplus_workers();
        let flags = WorkerFlags::NONE
            .with(WorkerFlags::POP_LOCKED, is_restricted || self.queue.needs_lock())
            .with(WorkerFlags::ROOM_WANTED, self.waiters.any_wants_room());
        self.queue.injector().flags().set(flags);
    }
}
