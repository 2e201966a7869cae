//! What a worker tells the rest of the executor, in plain stores to a cache line of its own.

use std::panic::Location;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use crossbeam_utils::atomic::AtomicCell;

use crate::engine::run::Progress;
use crate::origin::Origin;

const PROGRESS_BITS: u32 = 2;

pub(in crate::engine) struct Tally {
    /// The calls finished, then the `Progress`: one word, so that the two always agree.
    word: AtomicU64,
    nested_item: AtomicCell<fn() -> &'static str>,
    location: AtomicCell<&'static Location<'static>>,
    /// When the running call began, in nanoseconds after `epoch`, on an executor with timing.
    began: AtomicU64,
    epoch: Option<Instant>,
}

impl Tally {
    pub(super) fn new(timed: bool) -> Self {
        Self {
            word: AtomicU64::new(0),
            nested_item: AtomicCell::new(|| ""),
            location: AtomicCell::new(Location::caller()),
            began: AtomicU64::new(0),
            epoch: timed.then(Instant::now),
        }
    }

    #[inline]
    pub(super) fn begin(&self, finished: u64, origin: Origin) {
        self.nested_item.store(origin.nested_item);
        self.location.store(origin.location);
        if let Some(epoch) = self.epoch {
            self.began.store(epoch.elapsed().as_nanos() as u64, Relaxed);
        }
        self.write(finished, Progress::Running);
    }

    #[inline]
    pub(super) fn write(&self, finished: u64, progress: Progress) {
        self.word.store(finished << PROGRESS_BITS | progress as u64, Release);
    }

    pub(in crate::engine) fn read(&self) -> (u64, Progress) {
        let word = self.word.load(Acquire);
        let progress = [Progress::Idle, Progress::Running, Progress::Settling][word as usize % (1 << PROGRESS_BITS)];
        (word >> PROGRESS_BITS, progress)
    }

    /// The running call and when it began. `None` also if it ends while we look.
    pub(in crate::engine) fn running(&self) -> Option<(Origin, Option<Instant>)> {
        let before = self.read();
        let origin = Origin { nested_item: self.nested_item.load(), location: self.location.load() };
        let began = self.epoch.map(|epoch| epoch + Duration::from_nanos(self.began.load(Acquire)));
        (before.1 == Progress::Running && self.read() == before).then_some((origin, began))
    }
}
