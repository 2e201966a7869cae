//! The workloads that every pool can run.

use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::meters::{confine_to_one_core, count, cpu_time, memory, nanos_each, nap, time_calls, until_all_ran};
use crate::pools::Pool;

pub const WORKERS: usize = 2;
pub const CALLS: usize = 400_000;
const MILLISECOND: Duration = Duration::from_millis(1);

/// A pool whose threads have all started, and gone to sleep.
pub fn warm<P: Pool>(workers: usize) -> &'static P {
    warmed(P::new(workers), workers)
}

pub fn warmed<P: Pool>(pool: P, workers: usize) -> &'static P {
    let pool = Box::leak(Box::new(pool));
    time_calls(4 * workers, 1, |_| pool.fire(|| nap(MILLISECOND)));
    sleep(10 * MILLISECOND);
    pool
}

/// Calls that carry `WORDS` times eight bytes.
pub fn fire_on<const WORDS: usize>(pool: &impl Pool, calls: usize, callers: usize) -> f64 {
    time_calls(calls, callers, |n| {
        let argument = [n; WORDS];
        pool.fire(move || count(argument));
    })
}

pub fn fire<P: Pool>(workers: usize, callers: usize) -> f64 {
    fire_on::<3>(warm::<P>(workers), CALLS, callers)
}

pub fn fire_sized<P: Pool, const WORDS: usize>(calls: usize) -> f64 {
    fire_on::<WORDS>(warm::<P>(WORKERS), calls, 1)
}

/// Makes `batch` calls, joins them all, and starts over.
pub fn gather<P: Pool>(batch: usize, calls: usize) -> f64 {
    let pool = warm::<P>(WORKERS);
    let mut joiners = Vec::with_capacity(batch);
    nanos_each(calls, || {
        for _ in 0..calls / batch {
            joiners.extend((0..batch as u64).map(|n| [n; 3]).map(|argument| pool.call(move || black_box(argument)[0])));
            assert_eq!(joiners.drain(..).map(|join| join()).sum::<u64>(), (0..batch as u64).sum::<u64>());
        }
    })
}

pub fn sparse<P: Pool>(workers: usize) -> f64 {
    const CALLS: usize = 500;
    let pool = warm::<P>(workers);
    let call = |n| {
        pool.fire(move || count([n; 3]));
        sleep(MILLISECOND);
    };
    cpu_time(|| until_all_ran(CALLS, || (0..CALLS).for_each(call))).as_nanos() as f64 / CALLS as f64
}

pub fn sleeping<P: Pool>() -> f64 {
    let pool = warm::<P>(64);
    time_calls(19_200, 1, |_| pool.fire(|| nap(MILLISECOND)))
}

/// Keeps every worker busy until the returned function is called.
pub fn hold(pool: &impl Pool, workers: usize) -> impl FnOnce() {
    let barrier = Arc::new(Barrier::new(workers + 1));
    for barrier in vec![barrier.clone(); workers] {
        pool.fire(move || {
            barrier.wait();
            barrier.wait();
        });
    }
    barrier.wait();
    move || {
        barrier.wait();
    }
}

pub fn bytes_queued(pool: &impl Pool) -> f64 {
    const CALLS: usize = 1_000_000;
    let release = hold(pool, WORKERS);
    let before = memory("VmRSS");
    let mut bytes = 0.0;
    until_all_ran(CALLS, || {
        (0..CALLS as u64).map(|n| [n; 3]).for_each(|argument| pool.fire(move || count(argument)));
        bytes = memory("VmRSS") - before;
        release();
    });
    bytes / CALLS as f64
}

/// The caller's own time for a call, at this quantile, with two microseconds between calls.
pub fn caller_time<P: Pool>(quantile: f64) -> f64 {
    const CALLS: usize = 100_000;
    let pool = warm::<P>(WORKERS);
    let mut times = Vec::with_capacity(CALLS);
    until_all_ran(CALLS, || {
        for argument in (0..CALLS as u64).map(|n| [n; 3]) {
            let began = Instant::now();
            pool.fire(move || count(argument));
            let took = began.elapsed();
            times.push(took);
            while began.elapsed() < took + Duration::from_micros(2) {}
        }
    });
    times.sort();
    times[(CALLS as f64 * quantile) as usize].as_nanos() as f64
}

/// Tasks of some tens of microseconds of arithmetic, on a worker for each core.
pub fn cpu_bound<P: Pool>() -> f64 {
    let pool = warm::<P>(std::thread::available_parallelism().unwrap().get().max(WORKERS));
    let churn = |seed| (0..30_000).fold(seed, |x: u64, _| (x ^ x >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    time_calls(8_000, 1, |n| pool.fire(move || count(churn(black_box(n)))))
}

pub fn on_one_core(workload: impl FnOnce() -> f64) -> f64 {
    confine_to_one_core();
    workload()
}

/// Microseconds of CPU in an idle second.
pub fn idle<P: Pool>() -> f64 {
    warm::<P>(8);
    cpu_time(|| sleep(Duration::from_secs(1))).as_secs_f64() * 1e6
}

/// Four callers, each with a one-worker pool of its own.
pub fn separate_pools<P: Pool>() -> f64 {
    let pools: Vec<_> = (0..4).map(|_| warm::<P>(1)).collect();
    let feed = |pool: &P| (0..CALLS as u64 / 4).map(|n| [n; 3]).for_each(|argument| pool.fire(move || count(argument)));
    nanos_each(CALLS, || {
        until_all_ran(CALLS, || {
            std::thread::scope(|scope| pools.iter().for_each(|pool| drop(scope.spawn(|| feed(pool)))))
        });
    })
}
