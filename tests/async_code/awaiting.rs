//! Handles and drains, awaited from every kind of caller.

use std::io;
use std::time::Duration;

use futures::FutureExt;
use offhand::{ExecutorBuilder, TaskErrorKind, async_task, drain_async, test_scope};

use crate::callers::Caller;
use crate::support::{GIVE_UP, Gate, Record, block_on};

#[async_task]
fn double_after(gate: Gate, number: u32) -> u32 {
    gate.pass();
    2 * number
}

#[async_task]
fn relay(gate: Gate, hops: u32, arrived: Record<u32>) {
    gate.pass();
    arrived.push(hops);
    if hops > 0 {
        relay(gate, hops - 1, arrived);
    }
}

#[test]
fn a_pending_handle_wakes_any_caller() {
    for caller in Caller::ALL {
        let doubled = caller.run(async {
            let gate = Gate::new();
            let mut handle = double_after(gate.clone(), 21);
            assert!(futures::future::poll_immediate(&mut handle).await.is_none());
            gate.open();
            handle.await
        });
        assert_eq!(doubled.unwrap(), 42);
    }
}

#[test]
fn awaiting_leaves_the_runtime_free() {
    for caller in Caller::DRIVERS {
        caller.run(async {
            let gate = Gate::new();
            let handle = double_after(gate.clone(), 1);
            tokio::spawn(async move { gate.open() });
            assert_eq!(handle.await.unwrap(), 2);
        });
    }
}

#[test]
fn a_handle_wakes_whoever_polled_it_last() {
    let gate = Gate::new();
    let mut handle = double_after(gate.clone(), 2);
    assert!((&mut handle).now_or_never().is_none());
    let (doubled, ()) = block_on(futures::future::join(handle, async { gate.open() }));
    assert_eq!(doubled.unwrap(), 4);
}

#[tokio::test]
async fn a_timeout_leaves_the_call_running_and_the_handle_usable() {
    let gate = Gate::new();
    let mut handle = double_after(gate.clone(), 3);
    assert!(tokio::time::timeout(Duration::from_millis(5), &mut handle).await.is_err());
    gate.open();
    assert_eq!(handle.await.unwrap(), 6);
}

#[tokio::test]
async fn failures_arrive_through_await() {
    let pool = ExecutorBuilder::fixed(1).build().unwrap();
    assert_eq!(pool.execute(|| panic!("broken")).await.unwrap_err().kind(), TaskErrorKind::Panicked);
    let returned = pool.execute(|| Err::<(), _>(io::Error::from(io::ErrorKind::NotFound))).flatten().await;
    assert_eq!(returned.unwrap_err().kind(), io::ErrorKind::NotFound);
    pool.shutdown();
    assert_eq!(pool.execute(|| ()).await.unwrap_err().kind(), TaskErrorKind::ShutDown);
}

#[tokio::test]
async fn many_handles_can_be_awaited_in_a_spawned_task() {
    let pool = ExecutorBuilder::fixed(2).build().unwrap();
    let request = tokio::spawn(async move {
        let texts = ["x".to_owned(), "7".to_owned()];
        let parse = |text: &String| pool.spawn(std::future::ready(text.parse::<u8>()));
        let all = offhand::join_all_async(texts.iter().map(parse), Some(GIVE_UP)).await;
        let first = offhand::first_success_async(texts.iter().map(parse), Some(GIVE_UP)).await;
        (all.into_iter().map(Result::ok).collect::<Vec<_>>(), first.unwrap())
    });
    assert_eq!(request.await.unwrap(), (vec![None, Some(7)], 7));
}

#[tokio::test]
async fn drain_async_waits_for_follow_ups_and_closes_nothing() {
    let _scope = test_scope();
    let (gate, arrived) = (Gate::new(), Record::new());
    relay(gate.clone(), 3, arrived.clone());
    // It runs only if the drain leaves this runtime's one thread free.
    let opener = gate.clone();
    tokio::spawn(async move { opener.open() });
    tokio::spawn(drain_async()).await.unwrap();
    assert_eq!(arrived.entries(), [3, 2, 1, 0]);
    assert_eq!(double_after(gate, 4).await.unwrap(), 8);
}

#[test]
fn a_dropped_drain_does_not_disturb_another() {
    let _scope = test_scope();
    let gate = Gate::new();
    let handle = double_after(gate.clone(), 5);
    assert!(drain_async().now_or_never().is_none());
    block_on(futures::future::join(drain_async(), async { gate.open() }));
    assert!(handle.is_finished());
}

#[async_task]
async fn drain_from_within(gate: Gate, arrived: Record<u32>) -> Vec<u32> {
    relay(gate.clone(), 1, arrived.clone());
    futures::future::join(drain_async(), async { gate.open() }).await;
    arrived.entries()
}

#[test]
fn a_body_that_awaits_a_drain_does_not_wait_for_itself() {
    let _scope = test_scope();
    assert_eq!(block_on(drain_from_within(Gate::new(), Record::new())).unwrap(), [1, 0]);
}
