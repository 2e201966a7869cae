//! What became of each call of a round, and the audit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};

use offhand::{Stats, TaskError, TaskErrorKind};

/// What each party saw of one call.
#[derive(Debug, Default)]
pub struct Line {
    pub runs: AtomicU8,
    pub argument_drops: AtomicU8,
    pub errors_alive: AtomicU8,
    pub body_failed: AtomicBool,
    pub cancelled: AtomicBool,
    pub is_retried: AtomicBool,
    pub aborted: AtomicBool,
    pub read_success: AtomicBool,
    pub read_failure: AtomicBool,
    pub read_refusal: AtomicBool,
    pub failure_reports: AtomicU8,
}

impl Line {
    fn is_sound(&self) -> bool {
        let (ran, failed) = (self.runs.load(Relaxed) == 1, self.body_failed.load(Relaxed));
        let times_failure_was_seen = self.failure_reports.load(Relaxed) + u8::from(self.read_failure.load(Relaxed));
        self.runs.load(Relaxed) <= 1
            && self.argument_drops.load(Relaxed) == 1
            && self.errors_alive.load(Relaxed) == 0
            && times_failure_was_seen == u8::from(failed)
            && (!self.read_success.load(Relaxed) || ran && !failed)
            && !(ran && (self.read_refusal.load(Relaxed) || self.cancelled.load(Relaxed)))
    }
}

/// The refusals that a handle or the handler showed. The handler cannot tell whose they are.
#[derive(Debug, Default)]
struct Refusals {
    rejected: AtomicU64,
    abandoned: AtomicU64,
    discarded: AtomicU64,
    /// Those that must never be seen where they were.
    stray: AtomicU64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Witness {
    Handle { was_cancelled: bool },
    Handler,
}

pub struct Ledger {
    pub lines: Vec<Line>,
    /// Each running tokio helper holds a clone.
    pub helpers: Arc<()>,
    next: AtomicUsize,
    refusals: Refusals,
}

/// The executors' counts, summed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub ran: u64,
    pub failed: u64,
    pub rejected: u64,
    pub discarded: u64,
    pub cancelled: u64,
}

impl Totals {
    pub fn of(stats: &Stats) -> Self {
        let Stats { failed, rejected, discarded, cancelled, .. } = *stats;
        Self { ran: stats.completed + stats.ran_on_caller, failed, rejected, discarded, cancelled }
    }

    pub fn combine(self, other: Self, by: fn(u64, u64) -> u64) -> Self {
        Self {
            ran: by(self.ran, other.ran),
            failed: by(self.failed, other.failed),
            rejected: by(self.rejected, other.rejected),
            discarded: by(self.discarded, other.discarded),
            cancelled: by(self.cancelled, other.cancelled),
        }
    }
}

impl Ledger {
    pub fn new(calls: usize) -> Self {
        let lines = (0..calls).map(|_| Line::default()).collect();
        Self { lines, helpers: Arc::default(), next: AtomicUsize::new(0), refusals: Refusals::default() }
    }

    /// The number of a new call, until the round has had all its calls.
    pub fn open_line(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Relaxed)).filter(|number| *number < self.lines.len())
    }

    /// How much of the round is over; 1 or more at its end.
    pub fn progress(&self) -> f64 {
        self.next.load(Relaxed) as f64 / self.lines.len() as f64
    }

    pub fn note_refusal(&self, error: &TaskError, witness: Witness) {
        let Refusals { rejected, abandoned, discarded, stray } = &self.refusals;
        let count = match (error.kind(), witness) {
            (TaskErrorKind::Cancelled, Witness::Handle { was_cancelled: true }) => return,
            (_, Witness::Handle { was_cancelled: true }) => stray,
            (TaskErrorKind::ShutDown, _) if error.to_string().contains("while the call was queued") => abandoned,
            (TaskErrorKind::ShutDown | TaskErrorKind::Rejected | TaskErrorKind::Panicked, _) => rejected,
            (TaskErrorKind::Discarded, Witness::Handle { .. }) => discarded,
            _ => stray,
        };
        count.fetch_add(1, Relaxed);
    }

    /// A discard that nobody reads is seen by nobody, so with `may_discard` that count is a bound.
    pub fn audit(&self, counted: Totals, may_discard: bool) {
        if let Some((number, line)) = self.lines.iter().enumerate().find(|(_, line)| !line.is_sound()) {
            panic!("call {number}: {line:?}");
        }
        let lines_where = |applies: fn(&Line) -> bool| self.lines.iter().filter(|line| applies(line)).count() as u64;
        let refusals = &self.refusals;
        let ran = lines_where(|line| line.runs.load(Relaxed) == 1);
        let cancelled = lines_where(|line| line.cancelled.load(Relaxed));
        let rejected = refusals.rejected.load(Relaxed);
        let discarded = self.lines.len() as u64 - ran - cancelled - rejected;
        let failed = lines_where(|line| line.body_failed.load(Relaxed));
        assert_eq!(counted, Totals { ran, failed, rejected, discarded, cancelled }, "{refusals:?}");

        let seen = refusals.abandoned.load(Relaxed) + refusals.discarded.load(Relaxed);
        assert!(seen == discarded || may_discard && seen < discarded, "{discarded} discarded, but {refusals:?}");
        assert_eq!(refusals.stray.load(Relaxed), 0);
    }
}
