//! Which workloads there are, who runs them, and their targets.

use offhand::{ExecutorBuilder, RejectionPolicy};

use crate::call_options::{self as o, After, SpawnAndSleep};
use crate::features as f;
use crate::pools::{
    BareChannel, Offhand, OffhandClosures, Pool, Qubit, Rayon, RustyPool, SpawnBlocking, Threadpool, TokioSpawn,
};
use crate::service::{self as s, Context};
use crate::workloads::{self as w, CALLS, WORKERS};

#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// The fastest published peer's figure divided by ours.
    Ratio(f64),
    AtMost(f64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Table {
    Headline,
    Wide,
}

pub type Contender = (&'static str, fn() -> f64);

/// Lower is better in every row. The first contender is offhand.
pub struct Row {
    pub table: Table,
    pub name: &'static str,
    pub about: &'static str,
    pub target: Target,
    pub contenders: Vec<Contender>,
}

/// `$ours`, and then `$workload` with `P` standing for each peer.
macro_rules! field {
    ($workload:expr) => { field!({ type P = Offhand; $workload }, $workload) };
    ($ours:expr, $workload:expr) => {
        field!($ours, $workload, [SpawnBlocking, TokioSpawn, Rayon, Threadpool, RustyPool, Qubit, BareChannel])
    };
    ($ours:expr, $workload:expr, [$($peer:ty),*]) => {
        vec![(Offhand::NAME, (|| $ours) as fn() -> f64) $(, (<$peer>::NAME, || { #[allow(dead_code)] type P = $peer; $workload }))*]
    };
}

macro_rules! alone {
    ($ours:expr) => {
        field!($ours, (), [])
    };
}

#[rustfmt::skip]
pub fn all() -> Vec<Row> {
    use Target::{AtMost, Ratio};
    let headline = |name, about, target, contenders| Row { table: Table::Headline, name, about, target, contenders };
    let wide = |name, about, target, contenders| Row { table: Table::Wide, name, about, target, contenders };
    let (level, none) = (Ratio(1.0), Target::None);
    vec![
        headline("method", "a method on `&Arc<Self>` with two short `&str`, from a tokio task", Ratio(2.5),
            field!(s::annotated(Context::Bare), s::by_hand::<P>(Context::Bare))),
        headline("service", "the same in a request's span; the peers make the child span by hand", Ratio(1.4),
            field!(s::annotated(Context::Request), s::by_hand::<P>(Context::Request))),
        headline("fire", "400,000 calls, handles dropped, until all ran", Ratio(2.0), field!(w::fire::<P>(WORKERS, 1))),
        headline("fire4", "the same from 4 callers", Ratio(1.5), field!(w::fire::<P>(WORKERS, 4))),
        headline("wide", "`fire` on 64 workers", Ratio(2.0), field!(w::fire::<P>(64, 1))),
        headline("gather", "call 1,000, join all", Ratio(2.0), field!(w::gather::<P>(1_000, CALLS))),
        headline("roundtrip", "call, join", Ratio(3.0), field!(w::gather::<P>(1, 10_000))),
        headline("sparse", "one call a millisecond; process CPU a call", Ratio(0.8), field!(w::sparse::<P>(WORKERS))),
        headline("sleep", "1 ms tasks on 64 workers", Ratio(0.98), field!(w::sleeping::<P>())),
        headline("bytes", "bytes a call, with 1,000,000 queued", AtMost(160.0),
            field!(w::bytes_queued(f::configured(f::two_workers().unbounded_queue())), w::bytes_queued(w::warm::<P>(WORKERS)))),

        wide("execute", "`fire` through `execute`", level, field!(w::fire::<OffhandClosures>(WORKERS, 1), w::fire::<P>(WORKERS, 1))),
        wide("submit", "call 37, join all, through `submit`", level,
            field!(w::gather::<OffhandClosures>(37, 74_000), w::gather::<P>(37, 74_000))),
        wide("gather-large", "call 50,000, join all", level, field!(w::gather::<P>(50_000, CALLS))),
        wide("arg-8", "`fire` with 8 bytes", level, field!(w::fire_sized::<P, 1>(CALLS))),
        wide("arg-320", "`fire` with 320 bytes", level, field!(w::fire_sized::<P, 40>(CALLS))),
        wide("arg-64k", "`fire` with 64 KiB", level, field!(w::fire_sized::<P, 8192>(5_000))),
        wide("fire16", "`fire` from 16 callers", level, field!(w::fire::<P>(WORKERS, 16))),
        wide("separate", "4 callers, each with a pool of its own", level,
            field!(w::separate_pools::<OffhandClosures>(), w::separate_pools::<P>())),
        wide("await", "call, `.await`, in a tokio task", level, field!(f::awaited(1), f::awaited_spawn_blocking(1), [SpawnBlocking])),
        wide("await-many", "call 200, `.await` all", level, field!(f::awaited(200), f::awaited_spawn_blocking(200), [SpawnBlocking])),
        wide("async-fn", "`fire` with an `async fn`", level, field!(f::async_fn(f::two_workers()), w::fire::<P>(WORKERS, 1), [TokioSpawn])),
        wide("lightweight", "the same on `lightweight()`", none,
            field!(f::async_fn(ExecutorBuilder::lightweight().core_size(WORKERS)), w::fire::<P>(WORKERS, 1), [TokioSpawn])),
        wide("block-16", "`fire` through a queue of 16", level, field!(f::bounded(16), f::bounded_channel(16), [BareChannel])),
        wide("block-500", "`fire` through a queue of 500", level, field!(f::bounded(500), f::bounded_channel(500), [BareChannel])),
        wide("abort", "a call to a full pool under `Abort`", none, alone!(f::on_full_pool(RejectionPolicy::Abort))),
        wide("discard", "under `Discard`", none, alone!(f::on_full_pool(RejectionPolicy::Discard))),
        wide("discard-oldest", "under `DiscardOldest`", none, alone!(f::on_full_pool(RejectionPolicy::DiscardOldest))),
        wide("caller-runs", "under `CallerRuns`", none, alone!(f::on_full_pool(RejectionPolicy::CallerRuns))),
        wide("elastic", "bursts of 50 µs sleeps on a pool that grows to 8 and shrinks to 1", none,
            field!(f::elastic(), f::elastic_rusty_pool(), [RustyPool])),
        wide("nested", "parallel `fib(20)` with nested joins", none, field!(f::nested_join(), f::nested_join_rayon(), [Rayon])),
        wide("cancel", "call and cancel, behind busy workers", level, field!(f::cancel(), f::cancel_spawn_blocking(), [SpawnBlocking])),
        wide("tracing", "`fire` in a span, with a subscriber; the peers make the child span by hand", level, field!(f::traced(), f::traced_by_hand::<P>())),
        wide("delayed", "a million calls delayed by up to a second; process CPU a call", Ratio(3.0),
            field!(o::delayed::<After>(), o::delayed::<SpawnAndSleep>(), [TokioSpawn])),
        wide("delayed-bytes", "bytes a call, with a million delayed", AtMost(160.0),
            field!(o::bytes_delayed::<After>(), o::bytes_delayed::<SpawnAndSleep>(), [TokioSpawn])),
        wide("lateness", "µs from a delayed call's time to its start, at p99", level,
            field!(o::lateness::<After>(), o::lateness::<SpawnAndSleep>(), [TokioSpawn])),
        wide("retry-ok", "`retry` on a call that succeeds; the peer uses backon", Ratio(2.0), field!(o::retry_ok(), o::retry_ok_backon(), [TokioSpawn])),
        wide("timeout-ok", "`timeout` on a call that ends at once", Ratio(2.0), field!(o::timeout_ok(), o::timeout_ok_tokio(), [TokioSpawn])),
        wide("keyed", "1,000 keys; the peer has a map of mutexes", Ratio(2.0), field!(o::keyed(1000), o::keyed_mutexes(1000), [TokioSpawn])),
        wide("keyed-new", "a new key for each call", Ratio(2.0), field!(o::keyed(u64::MAX), o::keyed_mutexes(u64::MAX), [TokioSpawn])),
        wide("decorator", "`fire`, carrying a thread-local", none, alone!(f::decorated())),
        wide("timing", "`fire` with `timing(true)`", none, alone!(f::timed())),
        wide("metrics", "`fire` with metrics going to the Prometheus exporter", none, alone!(f::with_metrics())),
        wide("caller-p50", "the caller's own time, median, with two clock readings", level, field!(w::caller_time::<P>(0.5))),
        wide("caller-p99.9", "the same at p99.9", level, field!(w::caller_time::<P>(0.999))),
        wide("cpu-bound", "arithmetic on every core", Ratio(0.97), field!(w::cpu_bound::<P>())),
        wide("cpu-bound-1", "the same, confined to one core", Ratio(0.97), field!(w::on_one_core(w::cpu_bound::<P>))),
        wide("fire-1", "`fire`, confined to one core", Ratio(0.97), field!(w::on_one_core(|| w::fire::<P>(WORKERS, 1)))),
        wide("sparse-8", "`sparse` on 8 workers", Ratio(0.8), field!(w::sparse::<P>(8))),
        wide("idle", "µs of CPU in an idle second, the measuring thread's included", none, field!(w::idle::<Offhand>(), w::idle::<P>(), [BareChannel])),
        wide("start-1", "µs to start, run one call and exit", none, alone!(f::start_and_exit(1))),
        wide("start-100", "the same with 100 executors", none, alone!(f::start_and_exit(100))),
        wide("fire-x10", "`fire` with 4,000,000 calls", level, field!(w::fire_sized::<P, 3>(10 * CALLS))),
        wide("memory", "peak MiB of the process in `fire`", none, alone!(f::peak_memory(CALLS))),
        wide("memory-x10", "the same with 4,000,000 calls", none, alone!(f::peak_memory(10 * CALLS))),
        wide("kept", "bytes a kept handle, with one in a hundred kept", AtMost(1024.0), alone!(f::bytes_per_kept_handle())),
    ]
}
