//! The one timer of the process: a thread that sleeps until the next entry is due.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::task::{Poll, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::sys::park::Deadline;
use crate::sys::unwind::contain;
use crate::sys::{fork, lock};

/// The due time, and a serial number that tells equal times apart.
type Key = (Instant, u64);

struct Timer {
    entries: BTreeMap<Key, Waker>,
    last_serial: u64,
    thread: Option<Thread>,
    /// When the thread wakes by itself. An entry that is due later need not unpark it.
    next_wake: Option<Instant>,
}

static TIMER: Mutex<Timer> =
    Mutex::new(Timer { entries: BTreeMap::new(), last_serial: 0, thread: None, next_wake: None });

/// A wake-up at a set time. Dropping the entry cancels it.
#[must_use = "dropping the entry cancels it"]
pub(crate) struct TimerEntry(Option<Key>);

impl TimerEntry {
    /// `waker` fires on the timer's thread, so it should be quick.
    pub(crate) fn new(deadline: Deadline, waker: Waker) -> Self {
        let Deadline::At(due) = deadline else { return Self(None) };
        fork::note_use();
        let mut timer = lock(&TIMER);
        timer.last_serial += 1;
        let key = (due, timer.last_serial);
        timer.entries.insert(key, waker);
        if timer.thread.is_none() {
            // If the thread does not start, the next entry tries again.
            let started = thread::Builder::new().name("offhand-timer".into()).spawn(run);
            timer.thread = started.ok().map(|handle| handle.thread().clone());
        } else if timer.next_wake.is_none_or(|wake| due < wake) {
            timer.next_wake = Some(due);
            timer.thread.iter().for_each(Thread::unpark);
        }
        Self(Some(key))
    }

    /// Cancels the entry. If it is overdue, and the timer has yet to get to it, it fires here.
    pub(crate) fn fire_if_due(mut self, now: Instant) {
        let is_due = self.0.is_some_and(|(due, _)| due <= now);
        if let Some(waker) = self.remove().filter(|_| is_due) {
            waker.wake();
        }
    }

    fn remove(&mut self) -> Option<Waker> {
        let key = self.0.take()?;
        lock(&TIMER).entries.remove(&key)
    }
}

impl Drop for TimerEntry {
    fn drop(&mut self) {
        drop(self.remove());
    }
}

/// A future for any runtime, which ends at `deadline`.
pub(crate) fn sleep_until(deadline: Deadline) -> impl Future<Output = ()> {
    let mut entry = None;
    std::future::poll_fn(move |cx| {
        if deadline.has_passed() {
            return Poll::Ready(());
        }
        entry.replace(TimerEntry::new(deadline, cx.waker().clone()));
        if deadline != Deadline::Never && lock(&TIMER).thread.is_none() {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    })
}

fn run() {
    loop {
        let mut timer = lock(&TIMER);
        let now = Instant::now();
        if let Some(overdue) = timer.entries.first_entry().filter(|first| first.key().0 <= now) {
            let waker = overdue.remove();
            drop(timer);
            contain(|| waker.wake());
            continue;
        }
        // The wake-up for a cancelled entry is kept. Otherwise each short task would unpark this thread.
        let planned = timer.next_wake.filter(|wake| *wake > now);
        let next_wake = timer.entries.keys().next().map(|(due, _)| *due).or(planned);
        timer.next_wake = next_wake;
        drop(timer);
        next_wake.map_or_else(thread::park, |wake| thread::park_timeout(wake - now));
    }
}
