//! Bodies that run on a tokio thread: inline, under caller-runs, or through an adapter.

use std::thread::{self, ThreadId};

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, TaskHandle, async_task, executor, test_scope};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use crate::callers::Caller;
use crate::echo::{Echo, use_tokio};
use crate::support::{Gate, alone, watchdog};

#[executor("inline")]
fn inline() -> ExecutorBuilder {
    ExecutorBuilder::inline()
}

#[executor("overfull")]
fn overfull() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1).queue_capacity(0).rejection_policy(RejectionPolicy::CallerRuns)
}

#[executor("direct")]
fn direct() -> ExecutorBuilder {
    ExecutorBuilder::adapter(offhand::Job::run)
}

/// Far more than tokio lets a task do before it forces a yield.
const OPERATIONS: u32 = 1000;

async fn busy_with_tokio() -> u32 {
    let (sender, mut receiver) = mpsc::channel(1);
    for number in 0..OPERATIONS {
        sender.send(number).await.unwrap();
        assert_eq!(receiver.recv().await, Some(number));
    }
    tokio::task::yield_now().await;
    use_tokio(7).await
}

#[async_task("inline")]
async fn busy_inline() -> u32 {
    busy_with_tokio().await
}

#[async_task("overfull")]
async fn busy_on_overfull() -> u32 {
    busy_with_tokio().await
}

#[async_task("direct")]
async fn busy_on_direct() -> u32 {
    busy_with_tokio().await
}

#[async_task("inline")]
fn busy_within_a_plain_body() -> u32 {
    busy_inline().join().unwrap()
}

fn assert_ends_in_the_call(call: fn() -> TaskHandle<u32>) {
    for caller in Caller::ALL {
        caller.run(async move {
            let handle = call();
            assert!(handle.is_finished());
            assert_eq!(handle.await.unwrap(), 7);
        });
    }
}

#[test]
fn an_inline_async_body_ends_on_any_caller() {
    assert_ends_in_the_call(busy_inline);
}

#[test]
fn a_caller_runs_async_body_ends_on_any_caller() {
    let (executor, gate) = (Executor::named("overfull").unwrap(), Gate::new());
    executor.execute(gate.task());
    assert_ends_in_the_call(busy_on_overfull);
    assert_eq!(executor.stats().ran_on_caller, Caller::ALL.len() as u64);
    gate.open();
}

#[test]
fn an_async_job_ends_wherever_an_adapter_runs_it() {
    assert_ends_in_the_call(busy_on_direct);
}

#[test]
fn an_inline_async_body_ends_within_an_inline_plain_one() {
    assert_ends_in_the_call(busy_within_a_plain_body);
}

#[test]
fn an_inline_async_body_does_not_stall_the_librarys_own_runtime() {
    // A failure would stall the timers of every other test.
    alone(|| {
        let pool = ExecutorBuilder::fixed(1).build().unwrap();
        let call = || Handle::current().block_on(tokio::spawn(async { busy_inline().await }));
        let number = watchdog(move || pool.submit(call).join());
        assert_eq!(number.unwrap().unwrap().unwrap(), 7);
    });
}

#[async_task("inline")]
fn plain_with_channels() -> ThreadId {
    assert_eq!(futures::executor::block_on(use_tokio(7)), 7);
    let (sender, mut receiver) = mpsc::channel(1);
    futures::executor::block_on(async {
        for number in 0..OPERATIONS {
            sender.send(number).await.unwrap();
            receiver.recv().await.unwrap();
        }
    });
    thread::current().id()
}

#[test]
fn a_plain_body_stays_on_its_callers_thread_and_can_block_on_tokio() {
    // The `futures` executor does not nest.
    for caller in Caller::ALL.into_iter().filter(|caller| ![Caller::NoRuntime, Caller::BlockingTask].contains(caller)) {
        caller.run(async { assert_eq!(plain_with_channels().await.unwrap(), thread::current().id()) });
    }
}

#[async_task("inline")]
fn plain_with_handle() -> u32 {
    Handle::current().block_on(use_tokio(7))
}

#[test]
fn a_plain_body_can_use_handle_block_on_where_the_thread_can_leave_its_runtime() {
    for caller in [Caller::NoRuntime, Caller::MultiThreadMain, Caller::MultiThreadTask, Caller::BlockingTask] {
        assert_eq!(caller.run(async { plain_with_handle().await }).unwrap(), 7);
    }
}

#[test]
fn elsewhere_tokio_refuses_that_and_only_the_call_fails() {
    for caller in [Caller::CurrentThreadMain, Caller::CurrentThreadTask, Caller::LocalSetMain, Caller::LocalSetTask] {
        let error = caller.run(async { plain_with_handle().await }).unwrap_err();
        assert!(error.to_string().contains("Cannot start a runtime from within a runtime"), "{error}");
    }
}

#[async_task("inline")]
async fn ask_inline(echo: Echo) -> u32 {
    echo.round_trip(7).await
}

#[test]
fn a_multi_thread_runtime_goes_on_while_its_worker_runs_a_body() {
    assert_eq!(Caller::MultiThreadTask.run(async { ask_inline(Echo::open().await).await }).unwrap(), 7);
}

#[test]
fn the_caller_has_its_own_runtime_afterwards() {
    Caller::CurrentThreadMain.run(async {
        busy_within_a_plain_body().await.unwrap();
        assert_eq!(tokio::spawn(async { thread::current().id() }).await.unwrap(), thread::current().id());
    });
}

#[async_task("inline")]
async fn overfill(executor: Executor) -> usize {
    executor.execute(|| ());
    executor.stats().queued
}

#[test]
fn a_body_on_a_tokio_thread_does_not_wait_for_room_either() {
    for caller in [Caller::CurrentThreadMain, Caller::CurrentThreadTask, Caller::LocalSetTask] {
        caller.run(async {
            let full = ExecutorBuilder::fixed(1).queue_capacity(0).build().unwrap();
            full.pause();
            let (inline, target) = (ExecutorBuilder::inline().build().unwrap(), full.clone());
            inline.execute(move || drop(target.execute(|| ()))).await.unwrap();
            assert_eq!(overfill(full).await.unwrap(), 2);
        });
    }
}

#[tokio::test]
async fn calls_that_a_pause_held_up_can_make_inline_calls() {
    let _scope = test_scope();
    let executor = Executor::named("inline").unwrap();
    executor.pause();
    let nested = executor.clone();
    let first = executor.submit(move || nested.submit(|| ()).is_finished());
    let second = executor.submit(|| ());
    executor.resume();
    assert!(first.await.unwrap());
    second.await.unwrap();
}

#[test]
fn every_call_of_one_poll_may_block_on_its_caller() {
    let full =
        ExecutorBuilder::fixed(1).queue_capacity(0).rejection_policy(RejectionPolicy::CallerRuns).build().unwrap();
    let gate = Gate::new();
    full.execute(gate.task());
    for executor in [full, ExecutorBuilder::inline().build().unwrap()] {
        let body = || tokio::runtime::Handle::current().block_on(async { 7 });
        let results = Caller::MultiThreadTask.run(async move { [(); 300].map(|()| executor.submit(body)) });
        assert_eq!(results.map(|result| result.join().unwrap()), [7; 300]);
    }
    gate.open();
}
