//! Changing a pool while it runs.

use std::time::Duration;

use offhand::{Executor, QueueCapacity, RejectionPolicy, TaskErrorKind};

use crate::fixtures::*;
use crate::support::*;

fn sizes(pool: &Executor) -> (usize, usize) {
    (pool.config().core_size, pool.config().max_size)
}

#[test]
fn both_sizes_change_in_one_step_or_not_at_all() {
    let pool = sized(2, 4, 10).build().unwrap();
    for (core, max) in [(8, 16), (0, 1), (2, 4)] {
        pool.resize(core, max).unwrap();
        assert_eq!(sizes(&pool), (core, max));
    }
    assert_mentions(pool.resize(9, 3).unwrap_err(), &[pool.name(), "core_size 9 is above max_size 3"]);
    assert_mentions(pool.resize(0, 0).unwrap_err(), &["max_size is 0"]);
    assert_eq!(sizes(&pool), (2, 4));
}

#[test]
fn a_higher_core_starts_threads_only_for_queued_calls() {
    let pool = sized(1, 1, 10).build().unwrap();
    let gate = hold(&pool, 1);
    pool.execute(gate.task());
    pool.execute(gate.task());
    pool.resize(6, 6).unwrap();
    gate.await_arrivals(3);
    assert_eq!(gauges(&pool), (3, 3, 0));
    gate.open();
}

#[test]
fn a_higher_max_waits_for_the_next_call_unless_the_pool_grows_first() {
    for (grow_first, expected) in [(false, (1, 1, 1)), (true, (2, 2, 0))] {
        let pool = sized(1, 1, 1).grow_first(grow_first).build().unwrap();
        let gate = hold(&pool, 1);
        pool.execute(gate.task());
        pool.resize(1, 4).unwrap();
        eventually_eq(|| gauges(&pool), expected);
        gate.open();
    }
}

#[test]
fn a_lower_max_sheds_threads_even_with_a_backlog() {
    let (pool, backlog) = (fixed(4), Gate::new());
    let gate = hold(&pool, 4);
    (0..5).for_each(|_| drop(pool.execute(backlog.task())));
    pool.resize(1, 1).unwrap();
    assert_eq!(gauges(&pool), (4, 4, 5));
    gate.open();
    backlog.await_arrivals(1);
    eventually_eq(|| gauges(&pool), (1, 1, 4));
    backlog.open();
}

#[test]
fn a_lower_core_sheds_idle_threads_after_the_keep_alive() {
    let pool = sized(4, 4, 10).keep_alive(SHORT).build().unwrap();
    meet(&pool, 4);
    pool.resize(1, 4).unwrap();
    eventually_eq(|| pool.stats().pool_size, 1);
}

#[test]
fn a_shorter_keep_alive_reaches_threads_that_are_idle() {
    let pool = sized(1, 3, 0).keep_alive(Duration::from_secs(3600)).build().unwrap();
    meet(&pool, 3);
    pool.set_keep_alive(SHORT).unwrap();
    eventually_eq(|| pool.stats().pool_size, 1);
}

#[test]
fn each_change_that_makes_room_frees_a_blocked_caller() {
    let changes: [fn(&Executor); 3] = [
        |pool| pool.resize(1, 2).unwrap(),
        |pool| pool.set_queue_capacity(QueueCapacity::Bounded(2)).unwrap(),
        |pool| pool.set_rejection_policy(RejectionPolicy::CallerRuns).unwrap(),
    ];
    for change in changes {
        let Full { pool, gate, .. } = full(RejectionPolicy::Block);
        let caller = blocked_call(&pool);
        change(&pool);
        let handle = caller.join();
        gate.open();
        value(handle);
    }
}

#[test]
fn a_smaller_queue_keeps_its_calls_and_takes_no_more() {
    let pool = aborting(sized(1, 1, 100));
    let gate = hold(&pool, 1);
    let queued: Vec<_> = (0..5).map(|_| pool.execute(|| ())).collect();
    pool.set_queue_capacity(QueueCapacity::Bounded(2)).unwrap();
    assert_eq!((gauges(&pool), pool.stats().remaining_capacity), ((1, 1, 5), Some(0)));
    assert_eq!(refusal(pool.execute(|| ())), TaskErrorKind::Rejected);
    gate.open();
    queued.into_iter().for_each(value);
}

#[test]
fn resizing_under_load_loses_no_call() {
    let pool = sized(1, 2, 4).keep_alive(Duration::from_micros(100)).build().unwrap();
    let theirs = pool.clone();
    let caller = background(move || (0..5_000).for_each(|_| drop(theirs.execute(|| ()))));
    let mut shapes = [(0, 1), (4, 8), (1, 1), (2, 6)].into_iter().cycle();
    eventually("the caller is done", || {
        let (core, max) = shapes.next().unwrap();
        pool.resize(core, max).unwrap();
        caller.is_finished()
    });
    terminate(&pool);
    assert_eq!(pool.stats().completed, 5_000);
}
