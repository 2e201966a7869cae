//! Delays, retries, time-outs and keys, beside what a tokio user would write for each.

use std::collections::HashMap;
use std::hint::black_box;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use backon::{ConstantBuilder, Retryable};
use offhand::{after, async_task};
use tokio::runtime::Runtime;

use crate::meters::{count, cpu_time, memory, time_calls, until_all_ran};
use crate::pools::{Offhand, annotated};
use crate::workloads::{CALLS, WORKERS, warm};

const DELAYED_CALLS: usize = 1_000_000;
const TIMEOUT: Duration = Duration::from_secs(10);

fn runtime() -> &'static Runtime {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(WORKERS).enable_time().build().unwrap();
    runtime.block_on(runtime.spawn(async {})).unwrap();
    Box::leak(Box::new(runtime))
}

/// A way to run a closure after a delay.
pub trait Delayer {
    fn start() -> Self;
    fn delay(&self, delay: Duration, body: impl FnOnce() + Send + 'static);
}

pub struct After;

impl Delayer for After {
    fn start() -> Self {
        warm::<Offhand>(WORKERS);
        Self
    }

    fn delay(&self, delay: Duration, body: impl FnOnce() + Send + 'static) {
        after(delay, || annotated(body));
    }
}

pub struct SpawnAndSleep(&'static Runtime);

impl Delayer for SpawnAndSleep {
    fn start() -> Self {
        Self(runtime())
    }

    fn delay(&self, delay: Duration, body: impl FnOnce() + Send + 'static) {
        self.0.spawn(async move {
            tokio::time::sleep(delay).await;
            body();
        });
    }
}

/// CPU time a call. The delays are spread evenly over a second, in no order.
pub fn delayed<D: Delayer>() -> f64 {
    let delayer = D::start();
    let call = |n: u64| {
        let argument = [n; 3];
        delayer.delay(Duration::from_micros(n * 618_033 % 1_000_000), move || count(argument));
    };
    let time = cpu_time(|| until_all_ran(DELAYED_CALLS, || (0..DELAYED_CALLS as u64).for_each(call)));
    time.as_nanos() as f64 / DELAYED_CALLS as f64
}

pub fn bytes_delayed<D: Delayer>() -> f64 {
    let (delayer, before) = (D::start(), memory("VmRSS"));
    until_all_ran(DELAYED_CALLS, || {
        (0..DELAYED_CALLS as u64)
            .map(|n| [n; 3])
            .for_each(|argument| delayer.delay(Duration::from_secs(2), move || count(argument)));
    });
    (memory("VmHWM") - before) / DELAYED_CALLS as f64
}

/// Microseconds from a call's due time to its start, at p99.
pub fn lateness<D: Delayer>() -> f64 {
    const CALLS: usize = 400;
    let (delayer, mut lateness) = (D::start(), Vec::new());
    for n in 0..CALLS as u64 {
        let (delay, (sender, late)) = (Duration::from_micros(2000 + n * 37 % 1000), oneshot::channel());
        let due = Instant::now() + delay;
        delayer.delay(delay, move || sender.send(due.elapsed()).unwrap());
        lateness.push(late.recv().unwrap());
    }
    lateness.sort();
    lateness[CALLS * 99 / 100].as_secs_f64() * 1e6
}

async fn succeed(argument: [u64; 3]) -> Result<(), &'static str> {
    count(argument);
    black_box(Ok(()))
}

pub fn retry_ok() -> f64 {
    #[async_task(retry)]
    async fn send(argument: [u64; 3]) -> Result<(), &'static str> {
        succeed(argument).await
    }
    warm::<Offhand>(WORKERS);
    time_calls(CALLS, 1, |n| drop(send([n; 3])))
}

pub fn retry_ok_backon() -> f64 {
    let runtime = runtime();
    time_calls(CALLS, 1, |n| {
        let argument = [n; 3];
        runtime.spawn((move || succeed(argument)).retry(ConstantBuilder::default()));
    })
}

pub fn timeout_ok() -> f64 {
    #[async_task(timeout = "10s")]
    async fn send(argument: [u64; 3]) -> Result<(), &'static str> {
        succeed(argument).await
    }
    warm::<Offhand>(WORKERS);
    time_calls(CALLS, 1, |n| drop(send([n; 3])))
}

pub fn timeout_ok_tokio() -> f64 {
    let runtime = runtime();
    time_calls(CALLS, 1, |n| {
        let argument = [n; 3];
        runtime.spawn(async move { tokio::time::timeout(TIMEOUT, succeed(argument)).await });
    })
}

pub fn keyed(keys: u64) -> f64 {
    #[async_task(key = customer)]
    async fn send(customer: u64, argument: [u64; 3]) {
        count((customer, argument));
    }
    warm::<Offhand>(WORKERS);
    time_calls(CALLS, 1, |n| drop(send(n % keys, [n; 3])))
}

/// It keeps calls with one key apart, though not in order. A key's last user removes it, so that the map stays small.
pub fn keyed_mutexes(keys: u64) -> f64 {
    let runtime = runtime();
    let locks: &Mutex<HashMap<u64, Arc<tokio::sync::Mutex<()>>>> = Box::leak(Box::default());
    time_calls(CALLS, 1, |n| {
        let (customer, argument) = (n % keys, [n; 3]);
        let lock = locks.lock().unwrap().entry(customer).or_default().clone();
        runtime.spawn(async move {
            let turn = lock.lock_owned().await;
            count((customer, argument));
            drop(turn);
            let mut locks = locks.lock().unwrap();
            if locks.get(&customer).is_some_and(|lock| Arc::strong_count(lock) == 1) {
                locks.remove(&customer);
            }
        });
    })
}
