//! `ready().await`.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use offhand::{Executor, ExecutorBuilder, QueueCapacity, RejectionPolicy};

use crate::callers::Caller;
use crate::support::{Gate, eventually};

/// One worker at the gate, and one call in a queue of one.
fn full_pool() -> (Executor, Gate) {
    let (pool, gate) = (ExecutorBuilder::fixed(1).queue_capacity(1).build().unwrap(), Gate::new());
    pool.execute(gate.task());
    pool.execute(|| ());
    (pool, gate)
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A `ready()` that has been polled once, and found no room.
struct Waiter<'a> {
    future: Pin<Box<dyn Future<Output = ()> + 'a>>,
    woken: Arc<Woken>,
}

impl<'a> Waiter<'a> {
    fn on(executor: &'a Executor) -> Self {
        let (mut future, woken) = (Box::pin(executor.ready()), Arc::<Woken>::default());
        assert!(future.as_mut().poll(&mut Context::from_waker(&Waker::from(woken.clone()))).is_pending());
        Self { future, woken }
    }

    fn await_wake_up(&self) {
        eventually("the waiter is woken", || self.woken.0.load(SeqCst));
    }

    fn assert_ends(self) {
        self.await_wake_up();
        assert!(self.future.now_or_never().is_some());
    }
}

#[test]
fn it_ends_at_once_when_there_is_room() {
    assert!(ExecutorBuilder::fixed(1).queue_capacity(0).build().unwrap().ready().now_or_never().is_some());
}

#[test]
fn every_source_of_room_and_a_shutdown_end_it() {
    let causes: [fn(&Executor, &Gate); 5] = [
        |_, gate| gate.open(),
        |pool, _| pool.resize(2, 2).unwrap(),
        |pool, _| pool.set_queue_capacity(QueueCapacity::Bounded(2)).unwrap(),
        |pool, _| pool.shutdown(),
        |pool, _| pool.shutdown_now(),
    ];
    for cause in causes {
        let (pool, gate) = full_pool();
        let waiter = Waiter::on(&pool);
        cause(&pool, &gate);
        waiter.assert_ends();
        gate.open();
    }
}

#[test]
fn a_cancel_ends_it() {
    let pool = ExecutorBuilder::fixed(1).queue_capacity(1).build().unwrap();
    pool.pause();
    let queued = pool.execute(|| ());
    let waiter = Waiter::on(&pool);
    assert!(queued.cancel());
    waiter.assert_ends();
}

#[test]
fn waiters_that_make_no_call_pass_the_turn_on() {
    let (pool, gate) = full_pool();
    let waiters: Vec<_> = (0..1000).map(|_| Waiter::on(&pool)).collect();
    gate.open();
    waiters.into_iter().for_each(Waiter::assert_ends);
}

#[test]
fn dropped_waiters_hold_nobody_up() {
    let pool = ExecutorBuilder::fixed(1).queue_capacity(1).build().unwrap();
    pool.pause();
    let only_room = pool.execute(|| ());
    let [dropped_early, dropped_when_woken, last] = [(); 3].map(|()| Waiter::on(&pool));
    drop(dropped_early);
    only_room.cancel();
    dropped_when_woken.await_wake_up();
    drop(dropped_when_woken);
    last.assert_ends();
}

#[test]
fn a_lone_producer_that_paces_itself_is_never_rejected() {
    for caller in Caller::ALL {
        let builder = ExecutorBuilder::fixed(2).queue_capacity(2).rejection_policy(RejectionPolicy::Abort);
        let pool = builder.build().unwrap();
        caller.run(async move {
            for _ in 0..500 {
                pool.ready().await;
                pool.execute(|| ()).accepted().unwrap();
            }
        });
    }
}

#[test]
fn many_producers_all_finish_within_the_bound() {
    const CAPACITY: usize = 4;
    for caller in Caller::DRIVERS {
        let pool = ExecutorBuilder::fixed(1).queue_capacity(CAPACITY).build().unwrap();
        let produce = |pool: Executor| async move {
            let mut handles = Vec::new();
            for _ in 0..10 {
                pool.ready().await;
                handles.push(pool.execute(|| ()));
                // The runtime has one thread, so nobody takes the room in between.
                assert!(pool.stats().queued <= CAPACITY);
            }
            futures::future::try_join_all(handles).await.unwrap();
        };
        let shared = pool.clone();
        let producers =
            async move { futures::future::try_join_all((0..200).map(|_| tokio::spawn(produce(shared.clone())))).await };
        caller.run(producers).unwrap();
        assert_eq!(pool.stats().completed, 2000);
    }
}
