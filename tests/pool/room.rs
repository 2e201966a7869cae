//! A call is refused only when there is no room, and memory stops growing when there is none.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Waker};

use offhand::{Executor, RejectionPolicy, TaskErrorKind};

use crate::fixtures::*;
use crate::support::*;

#[test]
fn a_worker_is_free_before_its_handle_shows_the_result() {
    let pool = aborting(sized(1, 1, 0));
    watchdog(move || {
        for n in 0..10_000 {
            let handle = pool.submit(move || n);
            while n % 2 == 0 && !handle.is_finished() {
                std::thread::yield_now();
            }
            assert_eq!(handle.join().unwrap(), n);
            assert_eq!((pool.stats().active, pool.stats().completed), (0, n + 1));
        }
    });
}

#[test]
fn callers_that_fit_are_never_refused() {
    for builder in [sized(4, 4, 0), sized(0, 4, 0), sized(1, 2, 2), sized(1, 2, 2).grow_first(true)] {
        let pool = aborting(builder.keep_alive(std::time::Duration::from_micros(50)));
        let callers = [(); 4]
            .map(|()| pool.clone())
            .map(|pool| background(move || (0..1_000).for_each(|_| pool.execute(|| ()).join().unwrap())));
        callers.into_iter().for_each(Background::join);
    }
}

#[test]
fn racing_callers_get_exactly_the_room_there_is() {
    for (core, max, queue) in [(1, 1, 0), (0, 3, 5), (2, 4, 50), (3, 3, 1)] {
        for grow_first in [false, true] {
            let pool = aborting(sized(core, max, queue).grow_first(grow_first));
            // Later rounds find the workers warm.
            for _ in 0..10 {
                let gate = Gate::new();
                let callers = [(); 4].map(|()| (pool.clone(), gate.clone())).map(|(pool, gate)| {
                    background(move || Vec::from_iter((0..30).flat_map(|_| pool.execute(gate.task()).accepted())))
                });
                let accepted: Vec<_> = callers.into_iter().flat_map(Background::join).collect();
                gate.await_arrivals(max);
                assert_eq!((accepted.len(), gauges(&pool)), (max + queue, (max, max, queue)));
                gate.open();
                accepted.into_iter().for_each(value);
            }
        }
    }
}

#[test]
fn a_caller_that_retries_gets_every_call_through() {
    let (pool, runs) = (aborting(sized(1, 30, 30)), Arc::new(AtomicUsize::new(0)));
    for _ in 0..1_000 {
        eventually("the call is accepted", || {
            let runs = runs.clone();
            pool.submit(move || runs.fetch_add(1, SeqCst)).accepted().is_ok()
        });
    }
    terminate(&pool);
    assert_eq!(runs.load(SeqCst), 1_000);
}

#[test]
fn an_unconfigured_pool_stops_a_flood_at_its_bound() {
    const CALLS: usize = 100_000;
    let pool = Executor::builder().build().unwrap();
    let workers = pool.config().max_size;
    let (gate, returned) = (hold(&pool, workers), Arc::new(AtomicUsize::new(0)));
    let (theirs, count) = (pool.clone(), returned.clone());
    let flood = background(move || {
        for _ in 0..CALLS {
            let payload = vec![1_u8; 1024];
            theirs.execute(move || drop(payload));
            count.fetch_add(1, SeqCst);
        }
    });
    eventually_eq(|| returned.load(SeqCst), 65_536);
    std::thread::sleep(SHORT);
    assert_eq!((returned.load(SeqCst), gauges(&pool)), (65_536, (workers, workers, 65_536)));
    gate.open();
    flood.join();
    terminate(&pool);
    assert_eq!(pool.stats().completed, (CALLS + workers) as u64);
}

#[test]
fn ready_waits_until_there_is_room() {
    let Full { pool, gate, .. } = full(RejectionPolicy::Abort);
    let mut ready = Box::pin(pool.ready());
    assert!(ready.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    gate.open();
    block_on(ready);
    value(pool.execute(|| ()));
}

#[test]
fn every_call_is_counted_once_under_every_policy() {
    for policy in every_policy() {
        let pool = sized(1, 2, 2).rejection_policy(policy.clone()).build().unwrap();
        let (runs, arguments) = (Arc::new(AtomicUsize::new(0)), DropCounter::new());
        let call = |pool: &Executor, runs: Arc<AtomicUsize>, argument: DropToken| {
            pool.execute(move || drop((runs.fetch_add(1, SeqCst), argument)))
        };
        let callers =
            [(); 3].map(|()| (pool.clone(), runs.clone(), arguments.clone())).map(|(pool, runs, arguments)| {
                let cancel_some =
                    |(n, handle): (usize, offhand::TaskHandle<()>)| (n % 7 == 0 && handle.cancel(), handle);
                background(move || {
                    let calls = (0..1_000).map(|_| call(&pool, runs.clone(), arguments.token()));
                    calls.enumerate().map(cancel_some).collect::<Vec<_>>()
                })
            });
        let mut succeeded = 0;
        for (cancelled, handle) in callers.into_iter().flat_map(Background::join) {
            let kind = outcome(handle).err().map(|error| error.kind());
            assert_eq!(cancelled, kind == Some(TaskErrorKind::Cancelled));
            succeeded += u64::from(kind.is_none());
        }
        let stats = pool.stats();
        assert_eq!((runs.load(SeqCst) as u64, stats.completed + stats.ran_on_caller), (succeeded, succeeded));
        assert_eq!(succeeded + stats.rejected + stats.discarded + stats.cancelled, 3_000, "{policy:?}");
        assert_eq!(arguments.dropped(), 3_000, "{policy:?}");
    }
}
