//! Workloads for what only offhand, or only one peer, can do.

use std::cell::RefCell;
use std::hint::black_box;
use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, async_task};

use crate::meters::{count, memory, nanos_each, nap, time_calls};
use crate::pools::{
    BareChannel, Offhand, Pool, Rayon, RustyPool, SpawnBlocking, annotated, start_default, tokio_runtime,
};
use crate::workloads::{CALLS, WORKERS, fire_on, hold, warm, warmed};

pub fn two_workers() -> ExecutorBuilder {
    ExecutorBuilder::fixed(WORKERS)
}

pub fn configured(builder: ExecutorBuilder) -> &'static Offhand {
    start_default(builder);
    warmed(Offhand, WORKERS)
}

/// A tokio task makes `batch` calls, awaits them all, and starts over.
fn await_from_task<F: Future + Send + 'static>(
    runtime: &tokio::runtime::Runtime,
    batch: usize,
    call: fn(u64) -> F,
) -> f64 {
    let calls = (batch * 5_000).min(200_000);
    let task = async move {
        for _ in 0..calls / batch {
            for handle in (0..batch as u64).map(call).collect::<Vec<_>>() {
                black_box(&handle.await);
            }
        }
    };
    nanos_each(calls, || runtime.block_on(runtime.spawn(task)).unwrap())
}

pub fn awaited(batch: usize) -> f64 {
    warm::<Offhand>(WORKERS);
    await_from_task(&tokio_runtime(1), batch, |n| annotated(move || n))
}

pub fn awaited_spawn_blocking(batch: usize) -> f64 {
    await_from_task(&warm::<SpawnBlocking>(WORKERS).0, batch, |n| tokio::task::spawn_blocking(move || n))
}

#[async_task("futures")]
async fn future_body(argument: [u64; 3]) {
    count(argument);
}

#[offhand::executor("futures")]
fn futures() -> ExecutorBuilder {
    FUTURES.take()
}

thread_local!(static FUTURES: RefCell<ExecutorBuilder> = RefCell::default());

pub fn async_fn(builder: ExecutorBuilder) -> f64 {
    FUTURES.set(builder);
    time_calls(100, 1, |n| drop(future_body([n; 3])));
    time_calls(CALLS, 1, |n| drop(future_body([n; 3])))
}

pub fn bounded(capacity: usize) -> f64 {
    fire_on::<3>(configured(two_workers().queue_capacity(capacity)), CALLS / 4, 1)
}

pub fn bounded_channel(capacity: usize) -> f64 {
    fire_on::<3>(warmed(BareChannel::serving(crossbeam_channel::bounded(capacity), WORKERS), WORKERS), CALLS / 4, 1)
}

pub fn on_full_pool(policy: RejectionPolicy) -> f64 {
    start_default(two_workers().queue_capacity(100).rejection_policy(policy));
    let release = hold(&Offhand, WORKERS);
    let nanos = nanos_each(CALLS, || (0..CALLS).for_each(|n| drop(annotated(move || n).accepted())));
    release();
    nanos
}

/// Bursts of 50 short sleeps, between which the pool shrinks from eight threads to one.
fn bursts(pool: &impl Pool) -> f64 {
    let burst = |_| {
        std::thread::sleep(Duration::from_millis(4));
        time_calls(50, 1, |_| pool.fire(|| nap(Duration::from_micros(50))))
    };
    (0..50).map(burst).sum::<f64>() / 50.0
}

const SHORT_KEEP_ALIVE: Duration = Duration::from_millis(1);

pub fn elastic() -> f64 {
    bursts(configured(Executor::builder().core_size(1).max_size(8).keep_alive(SHORT_KEEP_ALIVE)))
}

pub fn elastic_rusty_pool() -> f64 {
    bursts(&RustyPool(rusty_pool::ThreadPool::new(1, 8, SHORT_KEEP_ALIVE)))
}

#[async_task]
fn fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (left, right) = (fib(n - 1), fib(n - 2));
    left.join().unwrap() + right.join().unwrap()
}

/// The calls that `fib(20)` makes.
const FIB_CALLS: usize = 21_891;

pub fn nested_join() -> f64 {
    warm::<Offhand>(WORKERS);
    nanos_each(FIB_CALLS, || assert_eq!(fib(20).join().unwrap(), 6765))
}

pub fn nested_join_rayon() -> f64 {
    fn fib(n: u64) -> u64 {
        if n < 2 {
            return n;
        }
        let (left, right) = rayon::join(|| fib(n - 1), || fib(n - 2));
        left + right
    }
    let pool = &warm::<Rayon>(WORKERS).0;
    nanos_each(FIB_CALLS, || assert_eq!(pool.install(|| fib(black_box(20))), 6765))
}

fn while_held(pool: &impl Pool, call_and_cancel: impl Fn(usize)) -> f64 {
    let release = hold(pool, WORKERS);
    let nanos = nanos_each(CALLS, || (0..CALLS).for_each(call_and_cancel));
    release();
    nanos
}

pub fn cancel() -> f64 {
    while_held(warm::<Offhand>(WORKERS), |n| assert!(annotated(move || n).cancel()))
}

pub fn cancel_spawn_blocking() -> f64 {
    let pool = warm::<SpawnBlocking>(WORKERS);
    while_held(pool, |n| pool.0.spawn_blocking(move || n).abort())
}

fn in_span(workload: impl FnOnce() -> f64) -> f64 {
    tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
    tracing::info_span!("request").in_scope(workload)
}

pub fn traced() -> f64 {
    in_span(|| fire_on::<3>(warm::<Offhand>(WORKERS), CALLS, 1))
}

pub fn traced_by_hand<P: Pool>() -> f64 {
    let pool = warm::<P>(WORKERS);
    in_span(|| {
        time_calls(CALLS, 1, |n| {
            let (span, argument) = (tracing::info_span!("task", function = "count", executor = "bench"), [n; 3]);
            pool.fire(move || span.in_scope(|| count(argument)));
        })
    })
}

pub fn decorated() -> f64 {
    thread_local!(static REQUEST: RefCell<u64> = const { RefCell::new(7) });
    fire_on::<3>(configured(two_workers().task_decorator(|| offhand::carry(&REQUEST))), CALLS, 1)
}

pub fn timed() -> f64 {
    fire_on::<3>(configured(two_workers().timing(true)), CALLS, 1)
}

pub fn with_metrics() -> f64 {
    metrics_exporter_prometheus::PrometheusBuilder::new().install_recorder().unwrap();
    offhand::metrics::enable();
    fire_on::<3>(warm::<Offhand>(WORKERS), CALLS, 1)
}

/// Microseconds to start `executors`, run one call on each, and drain them as at exit.
pub fn start_and_exit(executors: usize) -> f64 {
    let names: Vec<_> = (0..executors).map(|n| format!("pool{n}")).collect();
    nanos_each(1000, || {
        let setup = names.iter().fold(offhand::builder(), |setup, name| setup.executor(name, Executor::builder()));
        let _guard = setup.start().unwrap();
        names.iter().for_each(|name| drop(Executor::named(name).unwrap().execute(|| ())));
    })
}

/// The process's peak memory in MiB, after `calls` calls at the default queue.
pub fn peak_memory(calls: usize) -> f64 {
    fire_on::<3>(warm::<Offhand>(WORKERS), calls, 1);
    memory("VmHWM") / f64::from(1 << 20)
}

pub fn bytes_per_kept_handle() -> f64 {
    const KEPT: usize = 100_000;
    warm::<Offhand>(WORKERS);
    let before = memory("VmRSS");
    let handles = (0..100 * KEPT as u64).map(|n| [n; 3]).map(|argument| annotated(move || argument[0]));
    let kept: Vec<_> = handles.enumerate().filter_map(|(n, handle)| (n % 100 == 0).then_some(handle)).collect();
    offhand::drain();
    (memory("VmRSS") - before) / black_box(kept).len() as f64
}
