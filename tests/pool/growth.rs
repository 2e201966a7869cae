//! When threads come and go.

use std::time::{Duration, Instant};

use offhand::{Executor, ExecutorBuilder, TaskErrorKind};

use crate::fixtures::*;
use crate::support::*;

/// The threads and the queue's length after each of `calls` calls that do not end.
fn growth(builder: ExecutorBuilder, calls: usize) -> Vec<(usize, usize)> {
    let (pool, gate) = (aborting(builder), Gate::new());
    let call = |_| {
        pool.execute(gate.task()).accepted().unwrap();
        (pool.stats().pool_size, pool.stats().queued)
    };
    let steps = (0..calls).map(call).collect();
    gate.open();
    steps
}

#[test]
fn with_a_capacity_the_queue_fills_before_the_pool_grows() {
    assert_eq!(growth(sized(1, 3, 2), 5), [(1, 0), (1, 1), (1, 2), (2, 2), (3, 2)]);
}

#[test]
fn without_a_capacity_the_pool_grows_first() {
    let builder = Executor::builder().core_size(1).max_size(3);
    for builder in [builder.clone(), builder.unbounded_queue()] {
        assert_eq!(growth(builder, 5), [(1, 0), (2, 0), (3, 0), (3, 1), (3, 2)]);
    }
}

#[test]
fn grow_first_overrides_either_default() {
    assert_eq!(growth(sized(1, 3, 2).grow_first(true), 5), [(1, 0), (2, 0), (3, 0), (3, 1), (3, 2)]);
    assert_eq!(growth(Executor::builder().core_size(1).max_size(3).grow_first(false), 3), [(1, 0), (1, 1), (1, 2)]);
}

#[test]
fn growing_first_uses_a_free_worker_before_a_new_one() {
    let pool = Executor::builder().core_size(1).max_size(8).build().unwrap();
    for _ in 0..2_000 {
        value(pool.execute(|| ()));
    }
    assert_eq!(pool.stats().largest_pool_size, 1);
}

#[test]
fn below_the_core_size_each_call_starts_a_thread() {
    let pool = fixed(3);
    for threads in [1, 2, 3, 3] {
        value(pool.execute(|| ()));
        assert_eq!(pool.stats().pool_size, threads);
    }
}

#[test]
fn a_pool_without_a_core_serves_its_queue_with_one_thread() {
    assert_eq!(growth(sized(0, 2, 2), 4), [(1, 0), (1, 1), (1, 2), (2, 2)]);
}

#[test]
fn hand_off_queues_nothing() {
    let pool = aborting(sized(1, 2, 0));
    let gate = hold(&pool, 2);
    assert_eq!(refusal(pool.execute(|| ())), TaskErrorKind::Rejected);
    assert_eq!((gauges(&pool), pool.stats().remaining_capacity), ((2, 2, 0), Some(0)));
    gate.open();
}

#[test]
fn queued_calls_begin_in_order() {
    let (pool, order) = (fixed(1), Record::new());
    for n in 0..5_000 {
        let order = order.clone();
        pool.execute(move || order.push(n));
    }
    assert_eq!(order.await_entries(5_000), Vec::from_iter(0..5_000));
}

#[test]
fn surplus_threads_leave_after_the_keep_alive_and_core_threads_stay() {
    let pool = sized(2, 5, 0).keep_alive(SHORT).build().unwrap();
    let gate = hold(&pool, 5);
    let freed = Instant::now();
    gate.open();
    eventually("a thread leaves", || pool.stats().pool_size < 5);
    assert!(freed.elapsed() >= SHORT);
    eventually_eq(|| pool.stats().pool_size, 2);
    std::thread::sleep(3 * SHORT);
    assert_eq!((pool.stats().pool_size, pool.stats().largest_pool_size), (2, 5));
}

#[test]
fn core_threads_time_out_if_allowed_and_come_back() {
    let pool = sized(2, 10, 10).keep_alive(SHORT).allow_core_thread_timeout(true).build().unwrap();
    for _ in 0..2 {
        meet(&pool, 2);
        eventually_eq(|| pool.stats().pool_size, 0);
    }
    assert_eq!(pool.stats().completed, 4);
}

#[test]
fn a_trickle_does_not_keep_surplus_threads() {
    let builder = Executor::builder().core_size(1).max_size(8).keep_alive(Duration::from_millis(500));
    for builder in [builder.clone(), builder.queue_capacity(0)] {
        let pool = builder.build().unwrap();
        meet(&pool, 8);
        // Taken in turns, these calls would keep all eight.
        let trickle = || {
            std::thread::sleep(Duration::from_millis(40));
            value(pool.execute(|| ()));
            pool.stats().pool_size
        };
        eventually_eq(trickle, 1);
    }
}

const PARTY: usize = 6;

/// Every way to allow `PARTY` calls at once.
fn parallel_pools() -> [ExecutorBuilder; 5] {
    let elastic = |core| Executor::builder().core_size(core).max_size(PARTY);
    let fixed = ExecutorBuilder::fixed(PARTY);
    [fixed.clone(), fixed.prestart(true), elastic(0), elastic(1).unbounded_queue(), sized(1, PARTY, 0)]
}

#[test]
fn as_many_calls_as_threads_meet_on_a_cold_pool() {
    for builder in parallel_pools() {
        for _ in 0..20 {
            meet(&aborting(builder.clone()), PARTY);
        }
    }
}

/// Meets again and again, after pauses that sweep from none to twice `longest`.
fn meet_after_pauses(pool: &Executor, longest: Duration) {
    for round in 0..100 {
        meet(pool, PARTY);
        std::thread::sleep(longest * round / 50);
    }
}

#[test]
fn as_many_calls_as_threads_meet_on_an_idle_pool() {
    for builder in parallel_pools() {
        meet_after_pauses(&aborting(builder), Duration::from_micros(200));
    }
}

#[test]
fn as_many_calls_as_threads_meet_on_a_pool_whose_threads_are_retiring() {
    let keep_alive = Duration::from_micros(500);
    for builder in parallel_pools() {
        meet_after_pauses(&aborting(builder.keep_alive(keep_alive).allow_core_thread_timeout(true)), keep_alive);
    }
}

#[test]
fn the_last_thread_leaves_no_call_behind() {
    let pool = sized(0, 1, 10).keep_alive(Duration::ZERO).build().unwrap();
    for n in 0..2_000 {
        assert_eq!(value(pool.submit(move || n)), n);
    }
}
