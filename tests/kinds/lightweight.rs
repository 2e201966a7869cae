//! Many async calls on few threads.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use offhand::{Executor, ExecutorBuilder, RejectionPolicy, TaskErrorKind, async_task, executor, test_scope};

use crate::support::{GIVE_UP, Gate, alone, block_on, eventually, eventually_eq, process_status, thread_name};

#[executor("many")]
fn many() -> ExecutorBuilder {
    ExecutorBuilder::lightweight()
}

thread_local!(static TENANT: RefCell<u32> = const { RefCell::new(0) });

#[executor("single")]
fn single() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().core_size(1).task_decorator(|| offhand::carry(&TENANT))
}

#[executor("bounded")]
fn bounded() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().max_size(100).rejection_policy(RejectionPolicy::Abort)
}

const CALLS: usize = 100_000;
static ASLEEP: AtomicUsize = AtomicUsize::new(0);

/// Sleeps a second, and again if a slow machine has not yet put all the others to sleep.
async fn sleep_with_the_others() {
    ASLEEP.fetch_add(1, SeqCst);
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if ASLEEP.load(SeqCst) == CALLS {
            return;
        }
    }
}

#[async_task("many")]
async fn sleeper() {
    sleep_with_the_others().await;
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn a_hundred_thousand_calls_sleep_at_once_in_under_a_kibibyte_each() {
    let outcome = crate::support::in_child(|| {
        let executor = Executor::named("many").unwrap();
        let (kibibytes_before, began) = (process_status("VmRSS:"), Instant::now());
        let handles: Vec<_> = (0..CALLS).map(|_| sleeper()).collect();
        eventually_eq(|| ASLEEP.load(SeqCst), CALLS);
        assert_eq!(executor.stats().pool_size, executor.config().core_size);
        handles.into_iter().for_each(|handle| handle.join().unwrap());

        let (took, future) = (began.elapsed(), size_of_val(&sleep_with_the_others()));
        let overhead = (process_status("VmHWM:") - kibibytes_before) * 1024 / CALLS - future;
        println!("{CALLS} calls took {took:.2?}, and {overhead} bytes each beyond the future's {future}");
        assert!(overhead < 1024);
    });
    println!("{}", outcome.assert_success().stdout);
}

#[async_task("bounded")]
async fn wait_for(signal: oneshot::Receiver<()>) {
    signal.await.unwrap();
}

#[test]
fn the_limit_counts_calls_in_progress() {
    let _scope = test_scope();
    let call = || {
        let (signal, receiver) = oneshot::channel();
        (signal, wait_for(receiver))
    };
    let mut calls: Vec<_> = (0..100).map(|_| call()).collect();
    assert_eq!(call().1.join().unwrap_err().kind(), TaskErrorKind::Rejected);
    let finish = |(signal, handle): (oneshot::Sender<()>, offhand::TaskHandle<()>)| {
        signal.send(()).unwrap();
        block_on(handle).unwrap();
    };
    finish(calls.pop().unwrap());
    calls.push(call());
    calls.into_iter().for_each(finish);
}

#[test]
fn the_default_limit_is_a_million() {
    assert_eq!(ExecutorBuilder::lightweight().build().unwrap().config().max_size, 1_000_000);
}

#[async_task("single")]
async fn yield_and_look() -> (String, u32) {
    for _ in 0..3 {
        tokio::task::yield_now().await;
    }
    (thread_name(), TENANT.with_borrow(|tenant| *tenant))
}

#[test]
fn calls_share_a_thread_and_each_keeps_its_context() {
    let _scope = test_scope();
    let call = |tenant| {
        TENANT.set(tenant);
        yield_and_look()
    };
    let seen = offhand::join_all((0..100).map(call), GIVE_UP.into());
    let (threads, tenants): (BTreeSet<_>, Vec<_>) = seen.into_iter().map(Result::unwrap).unzip();
    assert_eq!(threads, ["single-1".to_owned()].into());
    assert_eq!(tenants, Vec::from_iter(0..100));
}

#[test]
fn a_closure_that_blocks_stalls_no_future() {
    let _scope = test_scope();
    let (executor, gate) = (Executor::named("single").unwrap(), Gate::new());
    (0..3).for_each(|_| drop(executor.execute(gate.task())));
    gate.await_arrivals(3);
    block_on(yield_and_look()).unwrap();
    gate.open();
}

#[async_task]
fn plain_on_the_default_executor() {}

#[test]
fn a_plain_function_is_a_start_up_error() {
    alone(|| {
        let error = offhand::builder().executor("default", ExecutorBuilder::lightweight()).start().unwrap_err();
        let message = error.to_string();
        assert!(message.contains("plain_on_the_default_executor") && message.contains("`async fn`"), "{message}");
        plain_on_the_default_executor().join().unwrap();
    });
}

#[async_task("single")]
async fn join_blocking(elsewhere: Gate) {
    plain_at(elsewhere).join().unwrap();
    yield_and_look().join().unwrap();
}

#[async_task]
fn plain_at(gate: Gate) {
    gate.pass();
}

#[test]
fn a_blocking_join_stalls_no_other_future() {
    let _scope = test_scope();
    let gate = Gate::new();
    let blocked = [(); 3].map(|()| join_blocking(gate.clone()));
    gate.await_arrivals(3);
    block_on(yield_and_look()).unwrap();
    gate.open();
    blocked.into_iter().for_each(|handle| block_on(handle).unwrap());
    eventually_eq(|| Executor::named("single").unwrap().stats().pool_size, 1);
}

#[async_task("single")]
async fn never_woken() {
    std::future::pending::<()>().await;
}

#[test]
fn a_call_that_nothing_can_wake_resolves() {
    let _scope = test_scope();
    assert_eq!(block_on(never_woken()).unwrap_err().kind(), TaskErrorKind::Unavailable);
}

#[async_task("single")]
async fn until_cancelled(begun: Gate) {
    begun.pass();
    while !offhand::is_cancelled() {
        tokio::task::yield_now().await;
    }
}

#[test]
fn a_cancel_reaches_only_its_own_call() {
    let _scope = test_scope();
    let begun = Gate::new();
    begun.open();
    let [first, second] = [(); 2].map(|()| until_cancelled(begun.clone()));
    begun.await_arrivals(2);
    first.cancel();
    block_on(first).unwrap();
    block_on(yield_and_look()).unwrap();
    assert!(!second.is_finished());
    second.cancel();
}

#[async_task("many")]
async fn chain(left: u32) -> u32 {
    if left == 0 { 0 } else { 1 + chain(left - 1).await.unwrap() }
}

#[test]
fn a_long_chain_of_awaits_needs_no_thread_and_no_stack() {
    let _scope = test_scope();
    assert_eq!(block_on(chain(50_000)).unwrap(), 50_000);
    let executor = Executor::named("many").unwrap();
    assert!(executor.stats().largest_pool_size <= executor.config().core_size);
}

#[async_task("single")]
async fn pass_the_baton(left: u32) {
    if left > 0 {
        // One poll lends the place; the next runner goes on alone.
        futures::future::poll_immediate(pass_the_baton(left - 1)).await;
    }
}

#[test]
fn a_long_relay_of_calls_that_end_before_their_children_needs_no_stack() {
    let _scope = test_scope();
    pass_the_baton(50_000);
    block_on(offhand::drain_async());
    assert_eq!(Executor::named("single").unwrap().stats().completed, 50_001);
}

#[test]
fn its_threads_end_with_it() {
    let _scope = test_scope();
    block_on(yield_and_look()).unwrap();
    let executor = Executor::named("single").unwrap();
    executor.shutdown();
    assert!(executor.await_termination(GIVE_UP));
    eventually("the thread has left", || executor.stats().pool_size == 0);
}
