//! Which jobs have run in this process, and when.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tokio::sync::Notify;

static LEDGER: OnceLock<Ledger> = OnceLock::new();

pub struct Ledger {
    starts: Box<[OnceLock<Instant>]>,
    started: AtomicUsize,
    repeats: AtomicUsize,
    awaited: AtomicUsize,
    reached: Notify,
}

/// Makes room for the ids below `jobs`.
pub fn open(jobs: usize) -> &'static Ledger {
    LEDGER.get_or_init(|| Ledger {
        starts: (0..jobs).map(|_| OnceLock::new()).collect(),
        started: AtomicUsize::new(0),
        repeats: AtomicUsize::new(0),
        awaited: AtomicUsize::new(0),
        reached: Notify::new(),
    })
}

pub fn get() -> &'static Ledger {
    LEDGER.get().expect("the ledger is opened before a worker starts")
}

impl Ledger {
    pub fn record(&self, id: usize) {
        if self.starts[id].set(Instant::now()).is_err() {
            self.repeats.fetch_add(1, Ordering::SeqCst);
        } else if self.started.fetch_add(1, Ordering::SeqCst) + 1 == self.awaited.load(Ordering::SeqCst) {
            self.reached.notify_one();
        }
    }

    /// Only the last job wakes the waiter, so that waiting takes no time from the contestant.
    pub async fn await_starts(&self, jobs: usize) {
        self.awaited.store(jobs, Ordering::SeqCst);
        while self.started.load(Ordering::SeqCst) < jobs {
            self.reached.notified().await;
        }
    }

    pub fn start_of(&self, id: usize) -> Result<Instant> {
        self.starts[id].get().copied().with_context(|| format!("job {id} did not run"))
    }

    pub fn check_each_ran_once(&self) -> Result<()> {
        let repeats = self.repeats.load(Ordering::SeqCst);
        ensure!(repeats == 0, "{repeats} runs repeated a job");
        (0..self.starts.len()).try_for_each(|id| self.start_of(id).map(drop))
    }
}
