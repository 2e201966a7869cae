//! The measured work, through offhand.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use offhand::{BoxError, Executor, ExecutorBuilder, async_task, executor};

use crate::{CALLS, PAYLOAD_BYTES, Results, SLOW_CALLS, SLOW_TASK};

static RUNS: AtomicU32 = AtomicU32::new(0);

#[executor("bench")]
fn bench() -> ExecutorBuilder {
    Executor::builder()
}

#[async_task("bench", remote = "measure")]
fn measure(text: &str) -> usize {
    RUNS.fetch_add(1, Ordering::Relaxed);
    text.len()
}

#[async_task("bench", remote = "slow")]
fn slow() {
    thread::sleep(SLOW_TASK);
}

pub fn run(results: Results) -> Result<Duration, BoxError> {
    let _guard = offhand::builder().start()?;
    offhand::start_background()?;
    let text = "x".repeat(PAYLOAD_BYTES);
    measure(&text).join()?;

    let started = Instant::now();
    let calls = (0..CALLS).map(|_| measure(&text));
    match results {
        Results::Awaited => {
            for handle in calls.collect::<Vec<_>>() {
                assert_eq!(handle.join()?, PAYLOAD_BYTES);
            }
        }
        Results::Dropped => {
            calls.for_each(drop);
            while RUNS.load(Ordering::Relaxed) <= CALLS {
                thread::sleep(Duration::from_millis(5));
            }
            offhand::drain();
        }
    }
    Ok(started.elapsed())
}

pub fn call_slow_tasks() -> Result<Duration, BoxError> {
    let _guard = offhand::builder().start()?;
    slow().join()?;
    let started = Instant::now();
    for handle in (0..SLOW_CALLS).map(|_| slow()).collect::<Vec<_>>() {
        handle.join()?;
    }
    Ok(started.elapsed())
}

pub fn work() -> Result<(), BoxError> {
    let _guard = offhand::builder().start()?;
    offhand::start_background()?;
    io::read_to_string(io::stdin())?;
    Ok(())
}
