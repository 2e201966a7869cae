//! Warns of tasks that outrun `warn_after`, from one thread that sleeps until the next is due.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread::{self, Thread};
use std::time::Instant;

use super::origin::Origin;
use super::stopwatch::Limit;
use super::trace::Trace;
use crate::support::unwind::contain;
use crate::support::{lock, log};

/// The warning that a running task would draw. Whoever takes it off the schedule owns it, so it is
/// given at most once.
pub(super) struct Overrun {
    pub(super) origin: Origin,
    pub(super) limit: Limit,
    pub(super) trace: Trace,
}

/// A warning's place in the schedule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Alarm {
    due: Instant,
    serial: u64,
}

struct Schedule {
    pending: BTreeMap<Alarm, Overrun>,
    last_serial: u64,
    watchdog: Option<Thread>,
    /// When the watchdog will look of its own accord. Later alarms need not wake it.
    next_look: Option<Instant>,
}

static SCHEDULE: Mutex<Schedule> =
    Mutex::new(Schedule { pending: BTreeMap::new(), last_serial: 0, watchdog: None, next_look: None });

impl Overrun {
    /// `None` for a limit beyond the end of the clock.
    pub(super) fn arm(self, began: Instant) -> Option<Alarm> {
        let due = began.checked_add(self.limit.warn_after)?;
        let mut schedule = lock(&SCHEDULE);
        schedule.last_serial += 1;
        let alarm = Alarm { due, serial: schedule.last_serial };
        schedule.pending.insert(alarm, self);
        if schedule.watchdog.is_none() {
            // If it does not start, the next task tries again, and `disarm` gives this warning late.
            let started = thread::Builder::new().name("offhand-overrun".into()).spawn(watch);
            schedule.watchdog = started.ok().map(|handle| handle.thread().clone());
        } else if schedule.next_look.is_none_or(|look| due < look) {
            schedule.next_look = Some(due);
            schedule.watchdog.iter().for_each(Thread::unpark);
        }
        Some(alarm)
    }

    fn warn(&self) {
        let Self { origin, limit: Limit { executor, warn_after }, trace } = self;
        trace.within(&mut || {
            log::warn(format_args!("{origin} has run for more than {warn_after:?} on executor `{executor}`"));
        });
    }
}

impl Alarm {
    pub(super) fn disarm(self, now: Instant) {
        let Some(overrun) = lock(&SCHEDULE).pending.remove(&self) else { return };
        contain(move || {
            if now >= self.due {
                overrun.warn();
            }
        });
    }
}

fn watch() {
    loop {
        let mut schedule = lock(&SCHEDULE);
        let now = Instant::now();
        if let Some(overdue) = schedule.pending.first_entry().filter(|first| first.key().due <= now) {
            let overrun = overdue.remove();
            drop(schedule);
            contain(move || overrun.warn());
            continue;
        }
        // A look that was promised is kept though its task has ended, or each short task would wake us.
        let promised = schedule.next_look.filter(|look| *look > now);
        let next_look = schedule.pending.keys().next().map(|alarm| alarm.due).or(promised);
        schedule.next_look = next_look;
        drop(schedule);
        next_look.map_or_else(thread::park, |look| thread::park_timeout(look - now));
    }
}
