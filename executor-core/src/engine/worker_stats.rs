//! What a worker tells the rest of the executor, in plain stores to a cache line of its own.

use std::panic::Location;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use crossbeam_utils::atomic::AtomicCell;

use crate::origin::Origin;
use crate::sync::shim::AtomicU64;
use crate::sys::os::OsThread;
use crate::task::Arrival;

/// Where a thread stands with its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Idle = 0,
    Running = 1,
    /// The call's slot is free, but its outcome may still have to be reported.
    Concluding = 2,
}

const PROGRESS_MASK: u64 = 0b11;
const LATE: u64 = 1 << 2;
const FINISHED_SHIFT: u32 = 3;

#[repr(align(128))]
pub(crate) struct WorkerStats {
    /// The fields of a `Reading`. They share one word, so that they always agree.
    word: AtomicU64,
    nested_item: AtomicCell<fn() -> &'static str>,
    location: AtomicCell<&'static Location<'static>>,
    /// When the running call began, in nanoseconds after `epoch`.
    began: std::sync::atomic::AtomicU64,
    /// It is set on an executor with timing.
    epoch: Option<Instant>,
    thread: OnceLock<OsThread>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Reading {
    pub(super) finished: u64,
    pub(super) progress: Progress,
    pub(super) arrival: Arrival,
}

impl Reading {
    pub(super) fn started(self) -> u64 {
        self.finished + u64::from(self.progress == Progress::Running)
    }
}

impl WorkerStats {
    pub(super) fn new(timed: bool) -> Self {
        Self {
            word: AtomicU64::new(0),
            nested_item: AtomicCell::new(|| ""),
            location: AtomicCell::new(Location::caller()),
            began: 0.into(),
            epoch: timed.then(Instant::now),
            thread: OnceLock::new(),
        }
    }

    pub(crate) fn attach_to_this_thread(&self) {
        self.thread.get_or_init(OsThread::current);
    }

    /// `None` until the worker's thread runs.
    pub(super) fn thread(&self) -> Option<OsThread> {
        self.thread.get().copied()
    }

    #[inline]
    pub(crate) fn begin(&self, finished: u64, origin: Origin, arrival: Arrival) {
        self.nested_item.store(origin.nested_item);
        self.location.store(origin.location);
        if let Some(epoch) = self.epoch {
            self.began.store(epoch.elapsed().as_nanos() as u64, Relaxed);
        }
        self.write(finished, Progress::Running, arrival);
    }

    #[inline]
    pub(crate) fn write(&self, finished: u64, progress: Progress, arrival: Arrival) {
        let late = if arrival == Arrival::Late { LATE } else { 0 };
        self.word.store(finished << FINISHED_SHIFT | late | progress as u64, Release);
    }

    pub(super) fn read(&self) -> Reading {
        let word = self.word.load(Acquire);
        Reading {
            finished: word >> FINISHED_SHIFT,
            progress: [Progress::Idle, Progress::Running, Progress::Concluding][(word & PROGRESS_MASK) as usize],
            arrival: if word & LATE == 0 { Arrival::Early } else { Arrival::Late },
        }
    }

    /// The worker's call and when it began. `None` if the worker is idle, or moves on while we look.
    pub(super) fn call(&self) -> Option<(Reading, Origin, Option<Instant>)> {
        let before = self.read();
        let origin = Origin { nested_item: self.nested_item.load(), location: self.location.load() };
        let began = self.epoch.map(|epoch| epoch + Duration::from_nanos(self.began.load(Acquire)));
        (before.progress != Progress::Idle && self.read() == before).then_some((before, origin, began))
    }
}
