//! `drain()` and `drain_async()`. A test scope keeps each from waiting for the other tests.

use std::pin::pin;
use std::task::{Context, Waker};

use offhand::{Executor, ExecutorBuilder, async_task, drain, drain_async, executor, test_scope};

use crate::fixtures::*;
use crate::support::{DropCounter, Gate, Record, block_on, watchdog};

fn scoped(case: impl FnOnce() + Send + 'static) {
    watchdog(|| {
        let _scope = test_scope();
        case();
    });
}

fn relay(pools: [Executor; 2], hops: usize, log: Record<usize>) {
    pools[hops % 2].clone().execute(move || {
        log.push(hops);
        if hops > 0 {
            relay(pools, hops - 1, log);
        }
    });
}

#[test]
fn it_waits_for_follow_ups_that_cross_executors() {
    scoped(|| {
        let pools = [fixed(1), fixed(2)];
        for _ in 0..100 {
            let log = Record::new();
            relay(pools.clone(), 20, log.clone());
            drain();
            assert_eq!(log.len(), 21);
        }
    });
}

#[test]
fn it_closes_nothing() {
    scoped(|| {
        let pool = fixed(1);
        drain();
        assert_eq!(outcome(pool.submit(offhand::is_shutting_down)), Ok(false));
    });
}

#[test]
fn it_waits_until_arguments_and_unread_results_are_dropped() {
    scoped(|| {
        let drops = DropCounter::new();
        for (round, executor) in limited_kinds(2, 100).iter().enumerate() {
            for _ in 0..50 {
                let (argument, result) = (drops.token(), drops.token());
                drop(executor.submit(move || (argument, result).1));
            }
            drain();
            assert_eq!(drops.dropped(), 100 * (round + 1));
        }
    });
}

#[test]
fn it_waits_for_an_executor_that_was_dropped() {
    scoped(|| {
        let gate = occupy(&fixed(1), 1);
        let mut drained = pin!(drain_async());
        assert!(drained.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        gate.open();
        block_on(drained);
    });
}

#[test]
fn it_ends_no_pause() {
    scoped(|| {
        let pool = fixed(1);
        pool.pause();
        let queued = pool.execute(|| ());
        let mut drained = pin!(drain_async());
        assert!(drained.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        assert!(!queued.wait_timeout(A_WHILE));
        pool.resume();
        block_on(drained);
        assert!(queued.is_finished());
    });
}

#[test]
fn from_a_task_it_waits_for_the_calls_behind_that_task() {
    scoped(|| {
        for executor in limited_kinds(1, 1) {
            let draining = executor.clone().submit(move || {
                let behind = executor.execute(|| ());
                drain();
                behind.is_finished()
            });
            assert_eq!(outcome(draining), Ok(true));
        }
    });
}

#[test]
fn tasks_that_drain_do_not_wait_for_each_other() {
    scoped(|| {
        let (pool, gate) = (fixed(3), Gate::new());
        let draining = [(); 3].map(|()| gate.task()).map(|pass| {
            pool.execute(|| {
                pass();
                drain();
            })
        });
        gate.await_arrivals(3);
        gate.open();
        assert_eq!(draining.map(outcome), [Ok(()); 3]);
    });
}

#[test]
fn from_a_stand_in_it_does_not_wait_for_the_lender() {
    scoped(|| {
        let pool = fixed(1);
        assert_eq!(outcome(pool.clone().submit(move || pool.execute(drain).join().is_ok())), Ok(true));
    });
}

#[executor("one-fiber-thread")]
fn one_fiber_thread() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().core_size(1)
}

#[async_task("one-fiber-thread")]
async fn nothing() {}

#[async_task("one-fiber-thread")]
async fn call_and_drain(blocks: bool) -> bool {
    let behind = nothing();
    if blocks {
        drain()
    } else {
        drain_async().await
    }
    behind.is_finished()
}

#[test]
fn from_a_lightweight_task_it_leaves_the_others_a_thread() {
    scoped(|| {
        assert_eq!(outcome(call_and_drain(false)), Ok(true));
        assert_eq!(outcome(call_and_drain(true)), Ok(true));
    });
}
