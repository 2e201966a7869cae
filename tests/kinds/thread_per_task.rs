//! A new thread for each call.

use std::collections::BTreeSet;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use offhand::{ExecutorBuilder, RejectionPolicy, TaskErrorKind, is_cancelled};

use crate::support::{Gate, background, eventually, in_child, thread_name, watchdog};

#[test]
fn without_a_limit_every_call_runs_at_once() {
    let (executor, gate) = (ExecutorBuilder::thread_per_task().build().unwrap(), Gate::new());
    let handles: Vec<_> = (0..100).map(|_| executor.execute(gate.task())).collect();
    gate.await_arrivals(100);
    let stats = executor.stats();
    assert_eq!((stats.pool_size, stats.active, stats.queued), (100, 100, 0));
    gate.open();
    handles.into_iter().for_each(|handle| handle.join().unwrap());
    assert_eq!((executor.stats().pool_size, executor.stats().largest_pool_size), (0, 100));
}

#[test]
fn no_thread_is_used_twice() {
    let executor = ExecutorBuilder::thread_per_task().thread_name_prefix("chuck#").build().unwrap();
    let names: Vec<_> = (0..3).map(|_| executor.submit(thread_name).join().unwrap()).collect();
    assert_eq!(names, ["chuck#1", "chuck#2", "chuck#3"]);
}

#[test]
fn a_factory_names_the_threads() {
    let builder =
        ExecutorBuilder::thread_per_task().thread_factory(|thread, body| thread.name("own".into()).spawn(body));
    assert_eq!(builder.build().unwrap().submit(thread_name).join().unwrap(), "own");
}

#[test]
fn at_the_limit_the_caller_waits() {
    let (executor, gate) = (ExecutorBuilder::thread_per_task().max_size(2).build().unwrap(), Gate::new());
    let (shared, held) = (executor.clone(), gate.clone());
    let caller = background(move || (0..5).map(|_| shared.execute(held.task())).collect::<Vec<_>>());
    gate.await_arrivals(2);
    assert!(!caller.is_finished());
    gate.open();
    caller.join().into_iter().for_each(|handle| handle.join().unwrap());
    assert_eq!(executor.stats().largest_pool_size, 2);
}

#[test]
fn at_the_limit_abort_rejects() {
    let builder = ExecutorBuilder::thread_per_task().max_size(1).rejection_policy(RejectionPolicy::Abort);
    let (executor, gate) = (builder.build().unwrap(), Gate::new());
    executor.execute(gate.task());
    assert_eq!(executor.execute(|| ()).join().unwrap_err().kind(), TaskErrorKind::Rejected);
    gate.open();
}

#[test]
fn a_shutdown_lets_a_waiting_caller_go() {
    let (executor, gate) = (ExecutorBuilder::thread_per_task().max_size(1).build().unwrap(), Gate::new());
    executor.execute(gate.task());
    let shared = executor.clone();
    let caller = background(move || shared.execute(|| ()).join());
    assert!(!executor.is_shut_down());
    executor.shutdown();
    assert_eq!(caller.join().unwrap_err().kind(), TaskErrorKind::ShutDown);
    gate.open();
}

#[test]
fn a_limit_of_zero_is_refused() {
    let error = ExecutorBuilder::thread_per_task().max_size(0).build().unwrap_err();
    assert!(error.to_string().contains("max_size is 0"), "{error}");
}

#[test]
fn a_thread_that_fails_to_start_gives_its_place_back() {
    let has_failed = AtomicBool::new(false);
    let builder = ExecutorBuilder::thread_per_task().max_size(1).thread_factory(move |thread, body| {
        if has_failed.swap(true, SeqCst) { thread.spawn(body) } else { Err(io::Error::other("out of threads")) }
    });
    let executor = builder.build().unwrap();
    let error = executor.execute(|| ()).join().unwrap_err();
    assert!(error.kind() == TaskErrorKind::Unavailable && error.to_string().contains("out of threads"), "{error}");
    assert_eq!(executor.stats().spawn_failures, 1);
    watchdog(move || executor.execute(|| ()).join().unwrap());
}

#[test]
fn a_call_whose_thread_begins_only_after_shutdown_now_never_runs() {
    let gate = Gate::new();
    let held = gate.clone();
    let builder = ExecutorBuilder::thread_per_task().thread_factory(move |thread, body| {
        let pass = held.task();
        thread.spawn(|| {
            pass();
            body();
        })
    });
    let executor = builder.build().unwrap();
    let handle = executor.execute(|| panic!("it ran"));
    executor.shutdown_now();
    gate.open();
    assert_eq!(handle.join().unwrap_err().kind(), TaskErrorKind::ShutDown);
}

#[test]
fn the_exit_waits_for_the_threads_until_the_timeout_and_then_cancels() {
    let outcome = in_child(|| {
        let guard = offhand::builder().start().unwrap();
        let start = |timeout| ExecutorBuilder::thread_per_task().shutdown_timeout(timeout).build().unwrap();
        let (patient, hasty) = (start(Duration::from_secs(600)), start(Duration::from_millis(10)));
        let finishes = patient.submit(|| {
            eventually("the drain begins", offhand::is_shutting_down);
            is_cancelled()
        });
        let gate = Gate::new();
        let pass = gate.task();
        let overruns = hasty.submit(|| {
            pass();
            is_cancelled()
        });
        gate.await_arrivals(1);
        drop(guard);
        assert!(finishes.is_finished() && !finishes.join().unwrap());
        gate.open();
        assert!(overruns.join().unwrap());
    });
    outcome.assert_success().assert_stderr("shutdown_timeout");
}

#[test]
fn a_long_queue_is_worked_off_on_fresh_threads() {
    let executor = ExecutorBuilder::thread_per_task().max_size(3).unbounded_queue().build().unwrap();
    let names = offhand::join_all((0..300).map(|_| executor.submit(thread_name)), None);
    assert_eq!(names.into_iter().map(Result::unwrap).collect::<BTreeSet<_>>().len(), 300);
    assert!(executor.stats().largest_pool_size <= 3);
}
