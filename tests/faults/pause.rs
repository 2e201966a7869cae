//! `pause()` and `resume()`.

use std::time::Duration;

use offhand::{ExecutorBuilder, RejectionPolicy, TaskErrorKind};

use crate::fixtures::*;
use crate::support::{GIVE_UP, Record, background, eventually_eq};

#[test]
fn running_calls_finish_and_no_other_begins() {
    for executor in limited_kinds(1, 10) {
        let gate = occupy(&executor, 1);
        let log = Record::new();
        executor.pause();
        let queued =
            [0, 1, 2].map(|number| (number, log.clone())).map(|(n, log)| executor.execute(move || log.push(n)));
        gate.open();
        eventually_eq(|| executor.stats().completed, 1);
        assert!(!queued[0].wait_timeout(A_WHILE));
        assert_eq!((executor.stats().active, executor.stats().queued), (0, 3));

        executor.resume();
        assert_eq!(queued.map(outcome), [Ok(()); 3]);
        assert_eq!(log.entries(), [0, 1, 2]);
    }
}

#[test]
fn a_call_made_after_pause_never_slips_through_to_a_searching_worker() {
    let pool = fixed(2);
    for _ in 0..2000 {
        pool.pause();
        let queued = pool.execute(|| ());
        std::thread::yield_now();
        assert!(queued.cancel());
        pool.resume();
        outcome(pool.execute(|| ())).unwrap();
    }
}

#[test]
fn the_queue_fills_and_then_the_policy_applies() {
    let pool = ExecutorBuilder::fixed(2).queue_capacity(3).rejection_policy(RejectionPolicy::Abort).build().unwrap();
    pool.pause();
    let queued = [(); 3].map(|()| pool.execute(|| ()));
    assert_eq!(outcome(pool.execute(|| ())), Err(TaskErrorKind::Rejected));
    pool.resume();
    assert_eq!(queued.map(outcome), [Ok(()); 3]);
}

#[test]
fn resuming_starts_all_the_workers_that_the_queue_calls_for() {
    let (pool, gate) = (fixed(4), crate::support::Gate::new());
    pool.pause();
    let queued = [(); 4].map(|()| pool.execute(gate.task()));
    assert_eq!(pool.stats().pool_size, 0);
    pool.resume();
    gate.await_arrivals(4);
    gate.open();
    assert_eq!(queued.map(outcome), [Ok(()); 4]);
}

#[test]
fn resuming_lets_a_blocked_caller_in() {
    for executor in limited_kinds(1, 0) {
        executor.pause();
        let called = executor.clone();
        let caller = background(move || outcome(called.execute(|| ())));
        std::thread::sleep(A_WHILE);
        assert!(!caller.is_finished());
        executor.resume();
        assert_eq!(caller.join(), Ok(()));
    }
}

#[test]
fn workers_that_time_out_during_a_pause_are_replaced() {
    let builder = ExecutorBuilder::fixed(1).allow_core_thread_timeout(true).keep_alive(Duration::from_millis(1));
    let pool = builder.build().unwrap();
    let gate = occupy(&pool, 1);
    let queued = pool.execute(|| ());
    pool.pause();
    gate.open();
    eventually_eq(|| pool.stats().pool_size, 0);
    pool.resume();
    assert_eq!(outcome(queued), Ok(()));
}

#[test]
fn a_shutdown_ends_the_pause_for_good() {
    for executor in limited_kinds(1, 2) {
        executor.pause();
        let queued = [(); 2].map(|()| executor.execute(|| ()));
        executor.shutdown();
        executor.pause();
        assert!(executor.await_termination(GIVE_UP));
        assert_eq!(queued.map(outcome), [Ok(()); 2]);
    }
}

#[test]
fn dropping_a_paused_executor_loses_nothing() {
    for executor in limited_kinds(1, 1) {
        executor.pause();
        let queued = executor.execute(|| ());
        drop(executor);
        assert_eq!(outcome(queued), Ok(()));
    }
}
