//! Calls that a foreign executor runs.

use std::sync::mpsc::{Receiver, channel};

use offhand::{Executor, ExecutorBuilder, Job, RejectionPolicy, TaskErrorKind, test_scope};
use tokio::runtime::Runtime;

use crate::support::{DropCounter, GIVE_UP, Gate, block_on, thread_name};

pub fn on_rayon(threads: usize) -> ExecutorBuilder {
    // Every test scope makes every executor, and most never use this one.
    let pool = std::sync::LazyLock::new(move || {
        rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "foreign".into()).build().unwrap()
    });
    ExecutorBuilder::adapter(move |job| pool.spawn(|| job.run()))
}

fn tokio_runtime(threads: usize) -> Runtime {
    tokio::runtime::Builder::new_current_thread().max_blocking_threads(threads).thread_name("foreign").build().unwrap()
}

pub fn on_spawn_blocking(threads: usize) -> ExecutorBuilder {
    // Leaked, since the executor may end on one of the runtime's own threads.
    let runtime = std::sync::LazyLock::new(move || &*Box::leak(Box::new(tokio_runtime(threads))));
    ExecutorBuilder::adapter(move |job| drop(runtime.spawn_blocking(|| job.run())))
}

fn with_one_foreign_thread() -> [Executor; 2] {
    [on_rayon(1), on_spawn_blocking(1)].map(|builder| builder.build().unwrap())
}

/// An executor whose jobs the test runs, or does not.
fn by_hand(configure: fn(ExecutorBuilder) -> ExecutorBuilder) -> (Executor, Receiver<Job>) {
    let (sender, jobs) = channel();
    (configure(ExecutorBuilder::adapter(move |job| drop(sender.send(job)))).build().unwrap(), jobs)
}

#[test]
fn bodies_run_on_the_foreign_threads() {
    for executor in with_one_foreign_thread() {
        assert_eq!(block_on(executor.submit(thread_name)).unwrap(), "foreign");
    }
}

#[test]
fn a_panic_does_not_reach_the_foreign_executor() {
    for executor in with_one_foreign_thread() {
        assert_eq!(block_on(executor.execute(|| panic!("broken"))).unwrap_err().kind(), TaskErrorKind::Panicked);
        block_on(executor.execute(|| ())).unwrap();
    }
}

#[test]
fn a_body_can_join_a_call_that_waits_for_the_only_foreign_thread() {
    for executor in with_one_foreign_thread() {
        let same = executor.clone();
        assert_eq!(block_on(executor.submit(move || same.submit(|| 7).join().unwrap())).unwrap(), 7);
    }
}

#[test]
fn a_call_in_the_foreign_queue_can_be_cancelled() {
    for executor in with_one_foreign_thread() {
        let (gate, drops) = (Gate::new(), DropCounter::new());
        executor.execute(gate.task());
        gate.await_arrivals(1);
        let token = drops.token();
        let queued = executor.execute(move || panic!("it ran with {token:?}"));
        assert!(queued.cancel());
        assert_eq!(drops.dropped(), 1);
        assert_eq!(queued.join().unwrap_err().kind(), TaskErrorKind::Cancelled);
        gate.open();
        block_on(executor.execute(|| ())).unwrap();
        assert_eq!((executor.stats().completed, executor.stats().cancelled), (2, 1));
    }
}

#[test]
fn a_runtime_that_has_shut_down_drops_the_job_and_the_call_resolves() {
    let handle = tokio_runtime(1).handle().clone();
    let executor = ExecutorBuilder::adapter(move |job| drop(handle.spawn_blocking(|| job.run()))).build().unwrap();
    assert_eq!(block_on(executor.execute(|| ())).unwrap_err().kind(), TaskErrorKind::Unavailable);
}

#[test]
fn a_dropped_job_is_reported_and_gives_its_place_to_the_next() {
    let scope = test_scope();
    let (executor, jobs) = by_hand(|builder| builder.max_size(1).queue_capacity(1));
    executor.execute(|| ());
    let next = executor.execute(|| ());
    drop(jobs.try_recv().unwrap());
    jobs.try_recv().unwrap().run();
    next.join().unwrap();
    let [failure] = &scope.take_failures()[..] else { panic!("not exactly one failure") };
    assert!(failure.to_string().contains("dropped by the executor"), "{failure}");
}

#[test]
fn a_long_backlog_of_jobs_that_end_at_once_needs_no_deep_stack() {
    for hand_over in [drop, Job::run] {
        let executor = ExecutorBuilder::adapter(hand_over).max_size(1).unbounded_queue().build().unwrap();
        executor.pause();
        let handles: Vec<_> = (0..20_000).map(|_| executor.execute(|| ())).collect();
        executor.resume();
        assert!(handles.iter().all(offhand::TaskHandle::is_finished));
        offhand::join_all(handles, None);
    }
}

#[test]
fn an_adapter_that_panics_costs_only_that_call() {
    let executor = ExecutorBuilder::adapter(|_job| panic!("broken")).max_size(1).build().unwrap();
    for _ in 0..2 {
        assert_eq!(executor.execute(|| ()).join().unwrap_err().kind(), TaskErrorKind::Unavailable);
    }
}

#[test]
fn the_limit_counts_jobs_that_have_not_begun() {
    let (executor, jobs) = by_hand(|builder| builder.max_size(2).rejection_policy(RejectionPolicy::Abort));
    let [first, _second] = [(); 2].map(|()| executor.execute(|| ()).accepted().unwrap());
    assert_eq!(executor.execute(|| ()).join().unwrap_err().kind(), TaskErrorKind::Rejected);
    first.cancel();
    let third = executor.execute(|| ()).accepted().unwrap();
    jobs.try_iter().for_each(Job::run);
    assert!(third.is_finished());
}

#[test]
fn jobs_that_come_up_during_a_pause_wait_for_its_end_and_keep_their_order() {
    let (executor, jobs) = by_hand(|builder| builder);
    let order = crate::support::Record::new();
    for number in 0..3 {
        let order = order.clone();
        executor.execute(move || order.push(number));
    }
    executor.pause();
    jobs.try_iter().for_each(Job::run);
    assert!(order.is_empty());
    executor.resume();
    jobs.try_iter().for_each(Job::run);
    assert_eq!(order.entries(), [0, 1, 2]);
}

#[test]
fn shutdown_now_does_not_wait_for_the_foreign_queue() {
    let (executor, jobs) = by_hand(|builder| builder);
    let handle = executor.execute(|| panic!("it ran"));
    executor.shutdown_now();
    assert!(executor.await_termination(GIVE_UP));
    jobs.try_recv().unwrap().run();
    assert_eq!(handle.join().unwrap_err().kind(), TaskErrorKind::ShutDown);
}
