//! How calls move between the queue and the held calls.

use std::task::Waker;
use std::time::Duration;

use super::{Change, Load, Phase, State};
use crate::engine::waiters::Condition;
use crate::refusal::Refusal;
use crate::task::{Arrival, Claim, Header, Hold, Status, TaskRef};
use crate::time::{Due, Timestamp};

const MAX_DELAYED_CALLS: usize = 1_000_000;
const DEFAULT_DRAIN_WINDOW: Duration = Duration::from_secs(10);
/// So many calls are released before callers and workers get the lock again.
const RELEASE_BATCH: usize = 256;

/// Questions.
impl State {
    /// Whether the rate limit keeps the next call from starting.
    #[inline]
    pub(crate) fn is_throttled(&self) -> bool {
        self.deferred.starts_left() == 0
    }

    /// Whether time alone will let some call start, and so free room in the end.
    pub(crate) fn has_paused_calls(&self) -> bool {
        self.is_throttled() || self.deferred.count(Hold::Retry).all > 0
    }

    /// Whether delayed calls are due, and wait for room.
    pub(crate) fn has_overdue_calls(&self) -> bool {
        self.overdue.is_some()
    }

    /// Whether early work waits for a retry, a delay or the rate limit.
    pub(crate) fn has_early_pause(&self) -> bool {
        self.deferred.has_early_pause() || self.end_of_throttle().is_some() && self.load().early_progress().is_some()
    }

    pub(crate) fn drain_window(&self) -> Duration {
        self.config.shutdown_timeout.unwrap_or(DEFAULT_DRAIN_WINDOW)
    }

    pub(crate) fn may_retry_after(&self, pause: Duration) -> bool {
        self.phase < Phase::Stopped && self.deferred.waits_for_pause(pause)
    }

    /// Tombstones wait for nothing. An executor may terminate with some, and nobody moves its window afterwards.
    fn end_of_throttle(&self) -> Option<Timestamp> {
        let is_short = self.deferred.is_rate_limited() && self.deferred.starts_left() <= self.queue.reservations();
        self.deferred.next_start().filter(|_| is_short && self.queue.has_entries() && self.load().waiting > 0)
    }
}

/// Changes.
impl State {
    /// Gives the call back if the executor cannot wait for it.
    pub(crate) fn hold_for_delay(&mut self, claim: Claim, arrival: Arrival, due: Due) -> Result<(), (Claim, Refusal)> {
        if !self.deferred.waits_for_delay(due) {
            return Err((claim, Refusal::NotDue));
        } else if self.deferred.count(Hold::Delay).all >= MAX_DELAYED_CALLS {
            return Err((claim, Refusal::TooManyDelayed));
        }
        claim.assign(self.id, arrival);
        self.queue.count_unqueued(arrival);
        self.deferred.hold_for_delay(claim, due);
        self.note_new_pause();
        Ok(())
    }

    /// The attempt's slot has to be freed under the same lock. Gives the call back if it gets no retry.
    pub(crate) fn hold_for_retry(
        &mut self,
        claim: Claim,
        pause: Duration,
        counts_as_completed: bool,
    ) -> Result<(), Claim> {
        if !self.may_retry_after(pause) {
            return Err(claim);
        }
        self.deferred.hold_for_retry(claim, pause)?;
        self.attempts_before_retries += u64::from(counts_as_completed);
        self.note_new_pause();
        Ok(())
    }

    /// Gives an admitted call back, unless it has to wait for its key.
    #[inline]
    pub(crate) fn enter_line(&mut self, claim: Claim) -> Option<Claim> {
        let arrival = claim.arrival();
        let first = self.deferred.enter_line(claim);
        if first.is_none() {
            self.queue.count_unqueued(arrival);
        }
        first
    }

    /// Ends `call`'s turn for its key. Returns whether that has queued another call.
    pub(crate) fn leave_line(&mut self, call: &Header) -> bool {
        self.deferred.leave_line(call).map(|next| self.release(next)).is_some()
    }

    /// Takes a call out, if it is queued or held here.
    pub(crate) fn remove(&mut self, task: &TaskRef) -> Option<Claim> {
        // A call changes executor only while it is claimed, so the status has to be read first.
        let is_ours = matches!(task.status(), Status::Queued | Status::Held(_)) && task.executor_id() == self.id;
        is_ours.then(|| self.queue.remove(task).or_else(|| self.deferred.remove(task)))?
    }

    /// Takes out every call that waits. Delayed calls stay, unless the executor has stopped.
    pub(crate) fn remove_all(&mut self) -> Vec<Claim> {
        let mut claims = self.queue.remove_all();
        claims.extend(self.deferred.remove_all_but_delayed());
        if self.phase >= Phase::Stopped {
            claims.extend(self.deferred.remove_delayed());
        }
        claims
    }

    /// Takes out the held calls that the drain will not wait for.
    pub(crate) fn open_drain_window(&mut self) -> Vec<Claim> {
        self.deferred.open_drain_window(self.drain_window())
    }

    /// Counts an attempt against the rate limit.
    #[inline]
    pub(crate) fn note_start(&mut self) {
        self.deferred.note_start();
        if self.is_throttled() {
            self.note_new_pause();
        }
    }

    /// Queues the calls that are due. Returns whether there may be more.
    pub(in crate::engine) fn release_due(&mut self) -> bool {
        let (now, was_throttled) = (self.deferred.clock().now(), self.is_throttled());
        self.queue.revoke_permits();
        self.alarm.reset(now);
        self.deferred.expire_starts(now);
        if was_throttled {
            self.change = self.change.max(Change::CallReleased);
        }
        while let Some(claim) = self.deferred.pop_due_retry(now) {
            self.release(claim);
        }
        let room = self.spare_capacity(self.load());
        for _ in 0..room.min(RELEASE_BATCH) {
            let Some(claim) = self.deferred.pop_due_delay(now) else { break };
            self.release_delayed(claim);
        }
        let has_more = self.deferred.has_due_delay();
        self.set_overdue(has_more && room <= RELEASE_BATCH);
        has_more && self.overdue.is_none()
    }

    /// Lets the call that has been due longest pass the bound, for a task that lends it a slot in exchange.
    pub(crate) fn release_overdue(&mut self) -> Option<TaskRef> {
        self.queue.revoke_permits();
        let claim = self.deferred.pop_due_delay(self.deferred.clock().now());
        self.set_overdue(self.deferred.has_due_delay());
        let call = claim.as_ref().map(Claim::share);
        claim.into_iter().for_each(|claim| self.release_delayed(claim));
        call
    }

    fn release_delayed(&mut self, claim: Claim) {
        match self.deferred.enter_line(claim) {
            Some(first) => self.release(first),
            None => self.change = self.change.max(Change::DueCallWaits),
        }
    }

    /// Due calls that find no room wait in line for it, ahead of every caller.
    fn set_overdue(&mut self, is_overdue: bool) {
        if is_overdue && self.overdue.is_none() {
            self.change = self.change.max(Change::DueCallWaits);
        }
        self.overdue = is_overdue.then(|| self.overdue.unwrap_or_default());
        if is_overdue {
            self.waiters.insert_only(Condition::RoomForDue, self.alarm.waker().clone());
        }
    }

    /// How many more calls the executor may hold, if it starts all its workers.
    pub(super) fn spare_capacity(&self, load: Load) -> usize {
        let slots = if self.paused { 0 } else { self.max_slots().saturating_sub(load.occupied) };
        self.queue_limit().saturating_add(slots).saturating_sub(load.waiting + load.held)
    }

    fn release(&mut self, claim: Claim) {
        self.queue.push(claim, 0);
        self.change = self.change.max(Change::CallReleased);
        self.note_new_pause();
    }

    /// When the pause ends that keeps `call` from starting, if there is one. Otherwise `waker` fires when there may be.
    pub(crate) fn end_of_pause_before(&mut self, call: &Header, waker: &mut Option<Waker>) -> Option<Timestamp> {
        let first = self.deferred.first_in_line_of(call).filter(|_| call.status() == Status::Held(Hold::Key));
        let first = first.map_or(call, |first| first);
        let end = match first.status() {
            Status::Held(Hold::Retry) => first.options().map(|options| options.retry_due()),
            Status::Queued => self.end_of_throttle(),
            _ => None,
        };
        if end.is_none() && (call.options().is_some() || self.deferred.is_rate_limited()) {
            self.pause_watchers.extend(waker.take());
        }
        end
    }

    /// When the first of the pauses ends that a drain waits for. If there is none, `waker` fires when there may be.
    pub(crate) fn end_of_next_pause(&mut self, waker: &Waker) -> Option<Timestamp> {
        let delay = self.deferred.next_delay().filter(|_| self.deferred.has_drain_window() && self.overdue.is_none());
        let end = [self.deferred.next_retry(), self.end_of_throttle(), delay].into_iter().flatten().min();
        if end.is_none() && !self.pause_watchers.iter().any(|watcher| watcher.will_wake(waker)) {
            self.pause_watchers.push(waker.clone());
        }
        end
    }

    pub(super) fn note_new_pause(&mut self) {
        self.woken.append(&mut self.pause_watchers);
    }

    /// Has the timer come back for whatever falls due first.
    #[inline]
    pub(super) fn set_alarm(&mut self) {
        let delay = if self.overdue.is_some() { None } else { self.deferred.next_look_at_delays() };
        if let Some(time) = [self.deferred.next_retry(), self.end_of_throttle(), delay].into_iter().flatten().min() {
            self.alarm.ring_by(time, self.deferred.clock());
        }
    }
}
