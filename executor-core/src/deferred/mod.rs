//! The calls that an executor has accepted and that may not start yet.
//!
//! Such a call is *held*: it waits for its delay, for the pause before a retry, or for its key. It
//! stays claimed meanwhile, so no worker can take it. A rate limit holds no call, and only says
//! whether the next queued one may start.

mod keys;
mod rate;
mod timers;

use std::time::Duration;

use keys::KeyLines;
use rate::RateWindow;
use timers::Timers;

use crate::config::RateLimit;
use crate::task::{Arrival, Claim, Header, Hold, Status, TaskRef};
use crate::time::{Clock, Due, Timestamp, WALL_CLOCK_CHECK};

#[derive(Clone, Copy, Default)]
pub(crate) struct HeldCount {
    pub(crate) all: usize,
    /// Those that came during a drain.
    pub(crate) late: usize,
}

/// How long the last drain waits for pauses.
#[derive(Clone, Copy)]
struct DrainWindow {
    length: Duration,
    end: Timestamp,
    end_on_wall: Timestamp,
}

/// It lives under the executor's lock.
#[derive(Default)]
pub(crate) struct Deferred {
    clock: Clock,
    delays: Timers,
    wall_delays: Timers,
    /// Each entry has the length of its pause.
    retries: Timers<Duration>,
    lines: KeyLines,
    rate: RateWindow,
    /// It is indexed by `Hold`.
    counts: [HeldCount; 3],
    window: Option<DrainWindow>,
}

/// Questions.
impl Deferred {
    pub(crate) fn clock(&self) -> &Clock {
        &self.clock
    }

    #[inline]
    pub(crate) fn count(&self, hold: Hold) -> HeldCount {
        self.counts[hold as usize]
    }

    /// Whether a drain has begun, which waits for the delayed calls that are left.
    pub(crate) fn has_drain_window(&self) -> bool {
        self.window.is_some()
    }

    #[inline]
    pub(crate) fn is_rate_limited(&self) -> bool {
        self.rate.is_limited()
    }

    #[inline]
    pub(crate) fn starts_left(&self) -> usize {
        self.rate.starts_left()
    }

    pub(crate) fn next_start(&self) -> Option<Timestamp> {
        self.rate.next_expiry()
    }

    pub(crate) fn next_retry(&self) -> Option<Timestamp> {
        self.retries.next_due()
    }

    #[inline]
    pub(crate) fn next_delay(&self) -> Option<Timestamp> {
        let on_wall = self.wall_delays.next_due().map(|due| self.clock.estimate(Due::Wall(due)));
        self.delays.next_due().into_iter().chain(on_wall).min()
    }

    /// When to look at the delayed calls again.
    #[inline]
    pub(crate) fn next_look_at_delays(&self) -> Option<Timestamp> {
        let check = self.wall_delays.next_due().map(|_| self.clock.now() + WALL_CLOCK_CHECK);
        self.next_delay().into_iter().chain(check).min()
    }

    pub(crate) fn has_due_delay(&self) -> bool {
        self.next_delay().is_some_and(|due| due <= self.clock.now())
    }

    /// Whether early work sits out a pause before a retry, or a delay.
    pub(crate) fn has_early_pause(&self) -> bool {
        let has_early = |hold| self.count(hold).all > self.count(hold).late;
        has_early(Hold::Retry) || has_early(Hold::Delay) && !self.has_due_delay()
    }

    /// The call that has the turn of `call`'s key. It may be `call` itself.
    pub(crate) fn first_in_line_of(&self, call: &Header) -> Option<&TaskRef> {
        self.lines.first_in_line_of(call)
    }

    pub(crate) fn waits_for_pause(&self, pause: Duration) -> bool {
        self.window.is_none_or(|window| pause <= window.length)
    }

    pub(crate) fn waits_for_delay(&self, due: Due) -> bool {
        self.window.is_none_or(|window| match due {
            Due::Monotonic(due) => due <= window.end,
            Due::Wall(due) => due <= window.end_on_wall,
        })
    }

    /// Whether a drain whose window has this length would end a call at once.
    pub(crate) fn has_calls_beyond(&self, length: Duration) -> bool {
        let window = self.window_of(length);
        self.delays.any(|due, ()| due > window.end)
            || self.wall_delays.any(|due, ()| due > window.end_on_wall)
            || self.retries.any(|_, pause| *pause > window.length)
    }

    fn window_of(&self, length: Duration) -> DrainWindow {
        let new = || DrainWindow { length, end: self.clock.now() + length, end_on_wall: self.clock.wall() + length };
        self.window.unwrap_or_else(new)
    }
}

/// Changes.
impl Deferred {
    pub(crate) fn new(clock: Clock, limit: Option<RateLimit>) -> Self {
        let mut deferred = Self { clock, ..Self::default() };
        deferred.set_rate_limit(limit);
        deferred
    }

    pub(crate) fn set_rate_limit(&mut self, limit: Option<RateLimit>) {
        self.rate.set_limit(limit);
    }

    #[inline]
    pub(crate) fn note_start(&mut self) {
        if self.rate.is_limited() {
            self.rate.note_start(self.clock.now());
        }
    }

    pub(crate) fn expire_starts(&mut self, now: Timestamp) {
        self.rate.expire(now);
    }

    pub(crate) fn hold_for_delay(&mut self, claim: Claim, due: Due) {
        let task = self.hold(claim, Hold::Delay);
        match due {
            Due::Monotonic(due) => self.delays.push(due, task, ()),
            Due::Wall(due) => self.wall_delays.push(due, task, ()),
        }
    }

    /// Gives the call back if it has been asked to stop.
    pub(crate) fn hold_for_retry(&mut self, claim: Claim, pause: Duration) -> Result<(), Claim> {
        let due = self.clock.now() + pause;
        claim.options().into_iter().for_each(|options| options.set_retry_due(due));
        let task = self.hold(claim, Hold::Retry);
        // `cancel` sets its flag and then looks for a held call, so one of the two sees the other.
        if task.is_cancel_requested() {
            return self.unhold(task).map_or(Ok(()), Err);
        }
        self.retries.push(due, task, pause);
        Ok(())
    }

    /// Gives the call back, unless it has to wait for its key.
    #[inline]
    pub(crate) fn enter_line(&mut self, claim: Claim) -> Option<Claim> {
        if claim.key().is_none_or(|key| self.lines.enter(key, claim.share())) {
            return Some(claim);
        }
        drop(self.hold(claim, Hold::Key));
        None
    }

    /// If `call` has its key's turn, this ends it, and gives the next call of the line.
    pub(crate) fn leave_line(&mut self, call: &Header) -> Option<Claim> {
        let next = self.lines.leave(call)?;
        self.unhold(next)
    }

    pub(crate) fn pop_due_retry(&mut self, now: Timestamp) -> Option<Claim> {
        let task = self.retries.next_due().filter(|due| *due <= now).and_then(|_| self.retries.pop())?;
        self.remove(&task)
    }

    /// The delayed call that has been due longest.
    pub(crate) fn pop_due_delay(&mut self, now: Timestamp) -> Option<Claim> {
        let overdue = |due: Timestamp, now: Timestamp| (due <= now).then(|| now.since(due));
        let monotonic = self.delays.next_due().and_then(|due| overdue(due, now));
        let on_wall = self.wall_delays.next_due().and_then(|due| overdue(due, self.clock.wall()));
        monotonic.or(on_wall)?;
        let task = if on_wall > monotonic { self.wall_delays.pop() } else { self.delays.pop() }?;
        self.remove(&task)
    }

    /// Takes a call out, wherever it is held. `None` if it is not held.
    pub(crate) fn remove(&mut self, task: &TaskRef) -> Option<Claim> {
        let Status::Held(hold) = task.status() else { return None };
        let claim = self.unhold(task.clone())?;
        let live = self.count(hold).all;
        match hold {
            Hold::Delay => {
                [&mut self.delays, &mut self.wall_delays].into_iter().for_each(|it| it.forget_cancelled(live))
            }
            Hold::Retry => self.retries.forget_cancelled(live),
            Hold::Key => self.lines.note_cancelled(&claim),
        }
        Some(claim)
    }

    /// Takes out the calls that wait for a retry or for their key.
    pub(crate) fn remove_all_but_delayed(&mut self) -> Vec<Claim> {
        let tasks = [self.retries.extract(|_, _| true), self.lines.take_all_behind()];
        self.unhold_all(tasks)
    }

    pub(crate) fn remove_delayed(&mut self) -> Vec<Claim> {
        let tasks = [self.delays.extract(|_, ()| true), self.wall_delays.extract(|_, ()| true)];
        self.unhold_all(tasks)
    }

    /// Takes out the calls that a drain does not wait for. Only the first drain's window counts.
    pub(crate) fn open_drain_window(&mut self, length: Duration) -> Vec<Claim> {
        let window = *self.window.insert(self.window_of(length));
        let tasks = [
            self.retries.extract(|_, pause| *pause > window.length),
            self.delays.extract(|due, ()| due > window.end),
            self.wall_delays.extract(|due, ()| due > window.end_on_wall),
        ];
        self.unhold_all(tasks)
    }

    fn hold(&mut self, claim: Claim, hold: Hold) -> TaskRef {
        let count = &mut self.counts[hold as usize];
        count.all += 1;
        count.late += usize::from(claim.arrival() == Arrival::Late);
        claim.hold(hold)
    }

    fn unhold(&mut self, task: TaskRef) -> Option<Claim> {
        let (claim, hold) = task.unhold()?;
        let count = &mut self.counts[hold as usize];
        count.all -= 1;
        count.late -= usize::from(claim.arrival() == Arrival::Late);
        Some(claim)
    }

    fn unhold_all(&mut self, tasks: impl IntoIterator<Item = Vec<TaskRef>>) -> Vec<Claim> {
        tasks.into_iter().flatten().filter_map(|task| self.unhold(task)).collect()
    }
}
