//! An async caller that outruns its executor: first a burst, then a wait, and never a frozen server.

use std::time::{Duration, Instant};

use offhand::{Executor, ExecutorBuilder, TaskErrorKind, TaskHandle};
use tokio::runtime::Builder;

use crate::callers::Caller;
use crate::support::{Gate, alone, background, eventually, eventually_eq, in_child};

const BURST: usize = 1024;
const CAPACITY: usize = 100;

/// A pool whose one worker stands at the gate.
fn held_pool() -> (Executor, Gate) {
    let (pool, gate) = (ExecutorBuilder::fixed(1).name("mail").queue_capacity(CAPACITY).build().unwrap(), Gate::new());
    pool.execute(gate.task());
    gate.await_arrivals(1);
    (pool, gate)
}

fn fill_with_a_burst(pool: &Executor) {
    (0..CAPACITY + BURST).for_each(|_| drop(pool.execute(|| ()).accepted().unwrap()));
}

fn kind(handle: TaskHandle<()>) -> Result<(), TaskErrorKind> {
    handle.accepted().map(drop).map_err(|error| error.kind())
}

#[test]
fn past_the_burst_the_caller_waits_and_loses_nothing() {
    const CALLS: u64 = 5000;
    let outcome = in_child(|| {
        let (pool, gate) = held_pool();
        for caller in
            [Caller::MultiThreadTask, Caller::CurrentThreadMain, Caller::CurrentThreadTask, Caller::LocalSetTask]
        {
            let called = pool.clone();
            let longest_queue = background(move || {
                caller.run(async move { (0..CALLS).map(|_| (called.execute(|| ()), called.stats().queued).1).max() })
            });
            if caller == Caller::MultiThreadTask {
                eventually_eq(|| pool.stats().queued, CAPACITY + BURST);
                std::thread::sleep(Duration::from_millis(100));
                gate.open();
            }
            // The worker's slot is free for a moment between two calls, and then counts as room too.
            assert!(longest_queue.join().unwrap() <= CAPACITY + BURST + 1);
        }
        eventually_eq(|| pool.stats().completed, 1 + 4 * CALLS);
    });
    assert_eq!(outcome.assert_success().stderr.matches("executor `mail` is full").count(), 1, "{outcome}");
}

#[test]
fn a_lightweight_body_waits_too_and_its_siblings_go_on() {
    let ((pool, gate), callers) = (held_pool(), ExecutorBuilder::lightweight().core_size(1).build().unwrap());
    let called = pool.clone();
    let producer = callers.spawn(async move { (0..2 * BURST).for_each(|_| drop(called.execute(|| ()))) });
    eventually_eq(|| pool.stats().queued, CAPACITY + BURST);
    callers.spawn(async {}).join().unwrap();
    assert!(!producer.is_finished());
    gate.open();
    eventually_eq(|| pool.stats().completed, 1 + 2 * BURST as u64);
}

#[test]
fn at_most_256_callers_wait_and_the_runtime_goes_on() {
    alone(|| {
        let ((pool, gate), runtime) = (held_pool(), Builder::new_multi_thread().worker_threads(1).build().unwrap());
        let filled = pool.clone();
        runtime.block_on(runtime.spawn(async move { fill_with_a_burst(&filled) })).unwrap();
        let handlers: Vec<_> = vec![pool.clone(); 300]
            .into_iter()
            .map(|pool| runtime.spawn(async move { kind(pool.execute(|| ())) }))
            .collect();
        eventually_eq(|| pool.stats().rejected, 300 - 256);
        assert_eq!(runtime.block_on(runtime.spawn(async { "healthy" })).unwrap(), "healthy");
        gate.open();
        let outcomes = runtime.block_on(futures::future::try_join_all(handlers)).unwrap();
        assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 256);
    });
}

#[test]
fn a_caller_that_stalls_its_runtime_is_rejected_after_five_seconds_without_progress() {
    let stalled = [Caller::CurrentThreadMain, Caller::LocalSetTask].map(|caller| {
        background(move || {
            caller.run(async {
                let (pool, gate) = held_pool();
                fill_with_a_burst(&pool);
                let began = Instant::now();
                assert_eq!(kind(pool.execute(|| ())), Err(TaskErrorKind::Rejected));
                assert!(began.elapsed() >= Duration::from_secs(5));
                // If each of these waited too, the test would give up.
                (0..100).for_each(|_| assert_eq!(kind(pool.execute(|| ())), Err(TaskErrorKind::Rejected)));
                gate.open();
                eventually("there is room", || pool.stats().queued < CAPACITY + BURST);
                pool.execute(|| ()).await.unwrap();
            })
        })
    });
    stalled.into_iter().for_each(|caller| caller.join());
}
