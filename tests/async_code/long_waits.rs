//! Waits that repeat for as long as a service lives leave nothing behind.
#![cfg(target_os = "linux")]

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Waker};

use futures::FutureExt;
use offhand::{Executor, ExecutorBuilder, drain_async};

use crate::support::{Gate, alone, assert_flat_memory, eventually_eq};

fn held_pool(workers: usize) -> (Executor, Gate) {
    let (pool, gate) = (ExecutorBuilder::fixed(workers).build().unwrap(), Gate::new());
    (0..workers).for_each(|_| drop(pool.execute(gate.task())));
    gate.await_arrivals(workers);
    (pool, gate)
}

#[test]
fn two_bodies_that_select_on_one_shared_handle() {
    alone(|| {
        let ((elsewhere, gate), pool) = (held_pool(1), ExecutorBuilder::fixed(2).build().unwrap());
        let stop = elsewhere.execute(|| ()).map(drop).shared();
        assert_flat_memory(200_000, |rounds| {
            let [(to_first, at_first), (to_second, at_second)] = [(); 2].map(|()| tokio::sync::mpsc::channel(1));
            to_first.try_send(()).unwrap();
            let players = [(at_first, to_second), (at_second, to_first)].map(|(mut inbox, other)| {
                let mut stop = stop.clone();
                pool.spawn(async move {
                    for _ in 0..rounds {
                        tokio::select! { biased; () = &mut stop => unreachable!(), _ = inbox.recv() => {} }
                        let _ = other.send(()).await;
                    }
                })
            });
            players.into_iter().for_each(|player| player.join().unwrap());
        });
        gate.open();
    });
}

#[test]
fn a_body_that_selects_on_one_long_child_and_many_short_ones() {
    alone(|| {
        let (pool, gate) = (ExecutorBuilder::fixed(3).build().unwrap(), Gate::new());
        assert_flat_memory(50_000, |rounds| {
            let (own, pass) = (pool.clone(), gate.task());
            let (elsewhere, held) = held_pool(1);
            let supervisor = pool.spawn(async move {
                // The long child is still queued when it is first polled.
                let mut listener = elsewhere.execute(pass);
                for _ in 0..rounds {
                    let data = [1_u8; 900];
                    tokio::select! { biased; _ = &mut listener => unreachable!(), _ = own.submit(move || data[0]) => {} }
                    held.open();
                }
            });
            supervisor.join().unwrap();
        });
        gate.open();
    });
}

#[test]
fn waits_for_a_drain_or_for_room_that_are_given_up() {
    alone(|| {
        let (pool, gate) = held_pool(1);
        pool.set_queue_capacity(offhand::QueueCapacity::Bounded(0)).unwrap();
        assert_flat_memory(50_000, |rounds| {
            for _ in 0..rounds {
                let cx = &mut Context::from_waker(Waker::noop());
                assert!(pin!(drain_async()).poll(cx).is_pending() && pin!(pool.ready()).poll(cx).is_pending());
            }
        });
        gate.open();
    });
}

/// Work that grew with the square of the length would take many minutes.
#[test]
fn fifty_thousand_lightweight_calls_that_each_await_the_one_before() {
    const CALLS: usize = 50_000;
    static BEGUN: AtomicUsize = AtomicUsize::new(0);
    let executor = ExecutorBuilder::lightweight().build().unwrap();
    let (start, started) = tokio::sync::oneshot::channel::<()>();
    let first = executor.spawn(async { started.await.map(|()| 1).map_err(drop) });
    let last = (1..CALLS).fold(first, |before, _| {
        executor.spawn(async {
            BEGUN.fetch_add(1, SeqCst);
            before.await.map(|count| count + 1).map_err(drop)
        })
    });
    eventually_eq(|| BEGUN.load(SeqCst), CALLS - 1);
    start.send(()).unwrap();
    assert_eq!(last.join().unwrap(), CALLS);
}
