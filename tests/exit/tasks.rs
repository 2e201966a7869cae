//! What the programs share.

use std::sync::Mutex;
use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, async_task, executor, is_shutting_down};

use crate::support::{Outcome, eventually};

pub const JOBS: usize = 20;
pub const GIVING_UP: &str = "giving up";

#[executor("single")]
fn single() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1)
}

/// It cannot end before the drain has begun, so only a drain gets its line printed.
#[async_task("single")]
pub fn job(number: usize) {
    await_drain();
    println!("job {number} done");
}

pub fn queue_jobs() {
    (0..JOBS).for_each(|number| drop(job(number)));
}

#[track_caller]
pub fn assert_jobs_done(outcome: &Outcome) {
    let done: Vec<_> = outcome.stdout.lines().filter(|line| line.starts_with("job ")).collect();
    assert_eq!(done, (0..JOBS).map(|number| format!("job {number} done")).collect::<Vec<_>>(), "{outcome}");
    outcome.assert_never_says(GIVING_UP);
}

pub fn pool(name: &str) -> ExecutorBuilder {
    ExecutorBuilder::fixed(1).name(name)
}

/// An executor whose one worker never ends its task, and behind which two calls are queued.
pub fn stuck(builder: ExecutorBuilder) -> Executor {
    let executor = builder.build().unwrap();
    executor.execute(forever);
    executor.execute(|| println!("a queued call ran"));
    executor.execute(|| println!("a queued call ran"));
    executor
}

/// Keeps an executor open, as dropping it would shut it down and end its pause.
pub fn keep(executor: Executor) {
    static KEPT: Mutex<Vec<Executor>> = Mutex::new(Vec::new());
    KEPT.lock().unwrap().push(executor);
}

pub fn await_drain() {
    eventually("the drain begins", is_shutting_down);
}

/// Blocks until the judge closes our input.
pub fn await_judge() {
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).unwrap();
}

/// As `mem::forget`, but a leak check can still reach the value.
pub fn keep_for_ever(value: impl Send + 'static) {
    static KEPT: std::sync::Mutex<Vec<Box<dyn Send>>> = std::sync::Mutex::new(Vec::new());
    KEPT.lock().unwrap().push(Box::new(value));
}

pub fn forever() {
    loop {
        std::thread::sleep(Duration::from_secs(1000));
    }
}

/// Runs `action` when this thread's thread-locals are destroyed.
pub fn at_thread_end(action: fn()) {
    struct Last(fn());
    impl Drop for Last {
        fn drop(&mut self) {
            (self.0)();
        }
    }
    thread_local!(static LAST: std::cell::Cell<Option<Last>> = const { std::cell::Cell::new(None) });
    LAST.set(Some(Last(action)));
}

/// Slow enough that a process which does not join this thread is gone first.
pub fn flush_slowly() {
    std::thread::sleep(Duration::from_millis(200));
    println!("flushed");
}
