//! What the cases share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, TaskErrorKind, TaskHandle};

use crate::support::{GIVE_UP, Gate};

/// How long to watch for something that must not happen. Too short, it could only miss a fault.
pub const A_WHILE: Duration = Duration::from_millis(100);

pub fn fixed(threads: usize) -> Executor {
    ExecutorBuilder::fixed(threads).build().unwrap()
}

pub fn bounded(threads: usize, queue: usize) -> Executor {
    ExecutorBuilder::fixed(threads).queue_capacity(queue).build().unwrap()
}

/// The kinds that limit how many calls run at once, each with this limit and this queue.
pub fn limited_kinds(max: usize, queue: usize) -> [Executor; 4] {
    let adapter = ExecutorBuilder::adapter(|job| drop(std::thread::spawn(|| job.run())));
    [Executor::builder(), ExecutorBuilder::thread_per_task(), ExecutorBuilder::lightweight(), adapter]
        .map(|kind| kind.max_size(max).queue_capacity(queue).build().unwrap())
}

/// Keeps `workers` workers busy until the gate opens.
pub fn occupy(executor: &Executor, workers: usize) -> Gate {
    let gate = Gate::new();
    (0..workers).for_each(|_| drop(executor.execute(gate.task())));
    gate.await_arrivals(workers);
    gate
}

#[track_caller]
pub fn outcome<R>(handle: TaskHandle<R>) -> Result<R, TaskErrorKind> {
    assert!(handle.wait_timeout(GIVE_UP), "gave up waiting for {handle:?}");
    handle.join().map_err(|error| error.kind())
}

/// Counts what is going on at once.
#[derive(Clone, Default)]
pub struct Gauge(Arc<(AtomicUsize, AtomicUsize)>);

impl Gauge {
    pub fn during<R>(&self, work: impl FnOnce() -> R) -> R {
        let (now, peak) = &*self.0;
        peak.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        let result = work();
        now.fetch_sub(1, SeqCst);
        result
    }

    /// Steps out of `during` for the length of `wait`.
    pub fn except<R>(&self, wait: impl FnOnce() -> R) -> R {
        let (now, peak) = &*self.0;
        now.fetch_sub(1, SeqCst);
        let result = wait();
        peak.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        result
    }

    pub fn peak(&self) -> usize {
        self.0.1.load(SeqCst)
    }
}
