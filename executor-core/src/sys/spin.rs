//! A few microseconds of looking again, which is cheaper than sleeping and being woken.
//!
//! What helps depends on who else wants this core, and the time that a yield takes tells:
//! - nobody: spinning catches the other thread's answer soonest;
//! - the thread that we wait for: spinning only delays it, and a yield runs it;
//! - unrelated work: a yield costs a whole time slice, whereas a sleeper is woken ahead of it.

use std::cell::Cell;
use std::time::{Duration, Instant};

const BUSY_ROUNDS: u8 = 4;
/// Looking more often would keep pulling away the cache line that the other thread is writing.
const HINTS_PER_ROUND: u8 = 8;
const YIELD_ROUNDS: u8 = 6;
/// A yield that takes this long has run another thread.
const THREAD_SWITCH: Duration = Duration::from_micros(1);
/// If the yield took less than this, the other thread did next to nothing.
const QUICK_ANSWER: Duration = Duration::from_micros(8);
/// Two threads that take turns on one core leave another idle. The kernel sees that only after many
/// milliseconds, or when it wakes one of them: so after this many turns, one sleeps.
const MAX_QUICK_YIELDS: u8 = 32;
const TIME_SLICE: Duration = Duration::from_micros(500);
/// A batch of calls that makes up for having waited a time slice.
const WORTHWHILE_BATCH: u64 = 64;
/// After a yield that cost a time slice, a thread stops yielding for this many times as long.
const YIELD_BACKOFF_FACTOR: u32 = 20;

#[derive(Clone, Copy)]
struct YieldHistory {
    last_yield: Duration,
    /// The yields in a row that only let another thread answer.
    quick_yields: u8,
    no_yield_until: Option<Instant>,
}

thread_local! {
    static HISTORY: Cell<YieldHistory> = const { Cell::new(YieldHistory { last_yield: Duration::ZERO, quick_yields: 0, no_yield_until: None }) };
}

pub(crate) struct Spin {
    round: u8,
}

impl Spin {
    pub(crate) fn new() -> Self {
        let shares_core = HISTORY.get().last_yield > THREAD_SWITCH || super::cores() == 1;
        Self { round: if shares_core { BUSY_ROUNDS } else { 0 } }
    }

    /// For a worker that has run `calls` since it last waited.
    pub(crate) fn after_batch_of(calls: u64) -> Self {
        if calls >= WORTHWHILE_BATCH {
            HISTORY.set(YieldHistory { no_yield_until: None, ..HISTORY.get() });
        }
        Self::new()
    }

    /// Waits a moment. False once it is time to sleep.
    pub(crate) fn pause(&mut self) -> bool {
        if self.round < BUSY_ROUNDS {
            (0..HINTS_PER_ROUND).for_each(|_| std::hint::spin_loop());
        } else if self.round == BUSY_ROUNDS + YIELD_ROUNDS || !try_yield() {
            return false;
        }
        self.round += 1;
        true
    }

    pub(crate) fn until(mut self, mut ready: impl FnMut() -> bool) -> bool {
        std::iter::from_fn(|| self.pause().then(&mut ready)).any(|is_ready| is_ready)
    }
}

fn try_yield() -> bool {
    let (began, before) = (Instant::now(), HISTORY.get());
    if before.quick_yields == MAX_QUICK_YIELDS || before.no_yield_until.is_some_and(|until| began < until) {
        HISTORY.set(YieldHistory { quick_yields: 0, ..before });
        return false;
    }
    std::thread::yield_now();
    let took = began.elapsed();
    let is_quick = (THREAD_SWITCH..QUICK_ANSWER).contains(&took) && super::cores() > 1;
    HISTORY.set(YieldHistory {
        last_yield: took,
        quick_yields: if is_quick { before.quick_yields + 1 } else { 0 },
        no_yield_until: (took > TIME_SLICE).then(|| began + took * YIELD_BACKOFF_FACTOR),
    });
    true
}
