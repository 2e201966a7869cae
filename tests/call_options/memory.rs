//! Held calls take memory in proportion to their number, and leave none behind.

use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, TaskErrorKind, after, async_task, test_scope};

use crate::subject::*;
use crate::support::{alone, assert_flat_memory, eventually_eq, peak_kibibytes};

/// The full sizes need a release build.
const SCALE: u32 = if cfg!(debug_assertions) { 1 } else { 100 };

#[test]
fn a_million_delayed_calls_take_at_most_160_bytes_each_and_the_next_is_rejected() {
    #[async_task]
    fn remind(_cart: [u64; 3]) {}
    alone(|| {
        remind([0; 3]).join().unwrap();
        let before = peak_kibibytes();
        (0..1_000_000).for_each(|cart| drop(after(HOUR, || remind([cart; 3]))));
        let bytes = (peak_kibibytes() - before) * 1024 / 1_000_000;
        println!("{bytes} bytes a delayed call");
        assert!(bytes <= 160);
        assert_eq!(kind(after(HOUR, || remind([0; 3]))), TaskErrorKind::Rejected);
        // The exit would report each of them.
        #[allow(unsafe_code, reason = "std has no exit that skips the hooks")]
        // SAFETY: it only ends the process.
        unsafe {
            libc::_exit(0)
        };
    });
}

#[test]
fn cancelled_calls_leave_nothing_behind_a_live_one() {
    #[async_task(key = 1)]
    fn keyed() {}
    alone(|| {
        let executor = Executor::named("default").unwrap();
        executor.pause();
        let _live = (keyed(), keyed(), after(Duration::from_secs(600), keyed));
        assert_flat_memory(100_000 * SCALE.min(10), |rounds| {
            (0..rounds).for_each(|_| assert!(keyed().cancel() && after(HOUR, keyed).cancel()));
        });
    });
}

#[test]
fn distinct_keys_leave_nothing_behind() {
    #[offhand::executor("customers")]
    fn customers() -> ExecutorBuilder {
        ExecutorBuilder::fixed(2).queue_capacity(100)
    }
    #[async_task("customers", key = format!("a customer whose name does not fit inline: {number}"))]
    fn notify(number: u32) {
        let _ = number;
    }
    alone(|| {
        assert_flat_memory(100_000 * SCALE, |rounds| (0..rounds).for_each(|number| drop(notify(number))));
    });
}

#[test]
fn an_hours_outage_under_steady_calls_stays_within_the_bound() {
    #[async_task("pool", retry(max_retries = 1000, delay = "10s"))]
    fn notify() -> Result<(), ()> {
        Err(())
    }
    let (scope, pool) = (test_scope(), Executor::named("pool").unwrap());
    pool.set_rejection_policy(RejectionPolicy::Abort).unwrap();
    let mut accepted = Vec::new();
    for _ in 0..3600 {
        accepted.extend(notify().accepted());
        scope.advance(Duration::from_secs(1));
    }
    assert_eq!(accepted.len(), 6);
    accepted.iter().for_each(offhand::TaskHandle::abort);
    accepted.into_iter().for_each(|call| drop(call.join()));
}

#[test]
fn workers_that_feed_their_own_pool_wait_out_an_outage() {
    #[async_task("pool", retry(max_retries = 5, delay = "1ms"))]
    fn notify() -> Result<(), ()> {
        if offhand::attempt() <= 5 { Err(()) } else { Ok(()) }
    }
    let (_scope, pool) = (test_scope(), Executor::named("pool").unwrap());
    let feeders = [pool.clone(), pool.clone()].map(|own| {
        let held = move || [own.stats()].map(|stats| stats.queued + stats.awaiting_retry)[0];
        pool.submit(move || (0..100).map(|_| (notify(), held()).1).max().unwrap())
    });
    let most = feeders.map(|feeder| feeder.join().unwrap()).into_iter().max().unwrap();
    assert!(most <= 12, "{most} calls waited");
    eventually_eq(|| pool.stats().completed, 202);
}
