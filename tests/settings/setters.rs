//! Changing a running executor from code.

use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, QueueCapacity, RejectionPolicy, TaskErrorKind};

use crate::support::{Gate, background, eventually};

/// An executor whose one worker waits at the gate.
fn held(builder: ExecutorBuilder) -> (Executor, Gate) {
    let (executor, gate) = (builder.core_size(1).max_size(1).build().unwrap(), Gate::new());
    executor.execute(gate.task());
    gate.await_arrivals(1);
    (executor, gate)
}

#[test]
fn a_larger_size_starts_queued_calls() {
    let (executor, gate) = held(Executor::builder());
    (0..5).for_each(|_| drop(executor.execute(gate.task())));
    executor.resize(4, 4).unwrap();
    gate.await_arrivals(4);
    assert_eq!((executor.stats().pool_size, executor.stats().queued), (4, 2));
    gate.open();
}

#[test]
fn a_smaller_size_retires_threads_and_loses_no_call() {
    let (executor, gate) = (ExecutorBuilder::fixed(4).build().unwrap(), Gate::new());
    let calls: Vec<_> = (0..20).map(|_| executor.submit(gate.task())).collect();
    gate.await_arrivals(4);
    executor.resize(1, 1).unwrap();
    gate.open();
    calls.into_iter().for_each(|call| call.join().unwrap());
    eventually("one thread is left", || executor.stats().pool_size == 1);
}

#[test]
fn impossible_sizes_change_nothing() {
    let executor = ExecutorBuilder::fixed(2).build().unwrap();
    assert!(executor.resize(3, 1).is_err());
    assert_eq!((executor.config().core_size, executor.config().max_size), (2, 2));
}

#[test]
fn a_smaller_queue_keeps_its_calls_and_refuses_new_ones() {
    let (executor, gate) = held(Executor::builder().queue_capacity(5).rejection_policy(RejectionPolicy::Abort));
    let queued: Vec<_> = (0..4).map(|n| executor.submit(move || n)).collect();
    executor.set_queue_capacity(QueueCapacity::Bounded(1)).unwrap();
    assert_eq!(executor.submit(|| ()).join().unwrap_err().kind(), TaskErrorKind::Rejected);
    gate.open();
    assert_eq!(queued.into_iter().map(|call| call.join().unwrap()).collect::<Vec<_>>(), [0, 1, 2, 3]);
}

#[test]
fn a_larger_queue_lets_a_blocked_caller_in() {
    let (executor, gate) = held(Executor::builder().queue_capacity(0));
    let caller = executor.clone();
    let blocked = background(move || caller.submit(|| 7));
    executor.set_queue_capacity(QueueCapacity::Bounded(1)).unwrap();
    let call = blocked.join();
    gate.open();
    assert_eq!(call.join().unwrap(), 7);
}

#[test]
fn a_new_policy_meets_the_next_call() {
    let (executor, gate) = held(Executor::builder().queue_capacity(0));
    executor.set_rejection_policy(RejectionPolicy::Discard).unwrap();
    assert_eq!(executor.submit(|| ()).join().unwrap_err().kind(), TaskErrorKind::Discarded);
    gate.open();
}

#[test]
fn a_shorter_keep_alive_reaches_threads_that_already_idle() {
    let executor = Executor::builder().core_size(1).max_size(3).keep_alive(Duration::from_secs(3600)).build().unwrap();
    let gate = Gate::new();
    let calls: Vec<_> = (0..3).map(|_| executor.submit(gate.task())).collect();
    gate.await_arrivals(3);
    gate.open();
    calls.into_iter().for_each(|call| call.join().unwrap());
    assert_eq!(executor.stats().pool_size, 3);
    executor.set_keep_alive(Duration::from_millis(1)).unwrap();
    eventually("the surplus has left", || executor.stats().pool_size == 1);
}
