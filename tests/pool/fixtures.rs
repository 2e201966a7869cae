//! Pools in known states, and the configurer that shows each test its own failures.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use offhand::{
    AsyncConfigurer, Executor, ExecutorBuilder, RejectionPolicy, TaskError, TaskErrorKind, TaskFailure, TaskHandle,
    async_configurer,
};

use crate::support::{Background, GIVE_UP, Gate, Record, background, eventually};

/// For timeouts that are meant to run out.
pub const SHORT: Duration = Duration::from_millis(30);

type Handler = Arc<dyn Fn(&TaskFailure) + Send + Sync>;

static HANDLERS: Mutex<BTreeMap<String, Handler>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct ByExecutor;

#[async_configurer]
impl AsyncConfigurer for ByExecutor {
    fn default_executor(&self) -> ExecutorBuilder {
        ExecutorBuilder::fixed(3).queue_capacity(50).thread_name_prefix("Custom-")
    }

    fn on_failure(&self, failure: &TaskFailure) {
        let handler = HANDLERS.lock().unwrap().get(failure.executor()).cloned();
        handler.map_or_else(|| failure.log(), |handler| handler(failure));
    }
}

pub fn on_failure_of(pool: &Executor, handler: impl Fn(&TaskFailure) + Send + Sync + 'static) {
    HANDLERS.lock().unwrap().insert(pool.name().into(), Arc::new(handler));
}

/// The text of each failure that is reported for `pool` from now on.
pub fn reports_of(pool: &Executor) -> Record<String> {
    let reports = Record::new();
    let sink = reports.clone();
    on_failure_of(pool, move |failure| sink.push(failure.to_string()));
    reports
}

pub fn sized(core: usize, max: usize, queue: usize) -> ExecutorBuilder {
    Executor::builder().core_size(core).max_size(max).queue_capacity(queue)
}

pub fn fixed(threads: usize) -> Executor {
    ExecutorBuilder::fixed(threads).build().unwrap()
}

pub fn aborting(builder: ExecutorBuilder) -> Executor {
    builder.rejection_policy(RejectionPolicy::Abort).build().unwrap()
}

pub fn every_policy() -> [RejectionPolicy; 7] {
    use RejectionPolicy::{Abort, Block, BlockFor, CallerRuns, Discard, DiscardOldest};
    [Block, BlockFor(GIVE_UP), Abort, CallerRuns, Discard, DiscardOldest, RejectionPolicy::custom(|call| call.run())]
}

/// Occupies `workers` workers until the gate is opened.
#[track_caller]
pub fn hold(pool: &Executor, workers: usize) -> Gate {
    let gate = Gate::new();
    for _ in 0..workers {
        pool.execute(gate.task());
    }
    gate.await_arrivals(workers);
    gate
}

/// One worker held at the gate, and one call in a queue of one.
pub struct Full {
    pub pool: Executor,
    pub gate: Gate,
    pub queued: TaskHandle<()>,
}

pub fn full(policy: RejectionPolicy) -> Full {
    let pool = sized(1, 1, 1).rejection_policy(policy).build().unwrap();
    let gate = hold(&pool, 1);
    Full { queued: pool.execute(|| ()), pool, gate }
}

#[track_caller]
pub fn outcome<T, E>(handle: TaskHandle<T, E>) -> Result<T, TaskError<E>> {
    assert!(handle.wait_timeout(GIVE_UP), "gave up waiting for {handle:?}");
    handle.join()
}

#[track_caller]
pub fn value<R>(handle: TaskHandle<R>) -> R {
    outcome(handle).unwrap()
}

#[track_caller]
pub fn error_kind<R>(handle: TaskHandle<R>) -> TaskErrorKind {
    outcome(handle).err().expect("the call should have failed").kind()
}

/// The error of a call that must have ended already.
#[track_caller]
pub fn refusal<R>(handle: TaskHandle<R>) -> TaskErrorKind {
    assert!(handle.is_finished(), "the call should have ended at once");
    error_kind(handle)
}

/// Proves that `count` calls run at the same time.
#[track_caller]
pub fn meet(pool: &Executor, count: usize) {
    let arrived = Arc::new(AtomicUsize::new(0));
    let attend = |_| {
        let arrived = arrived.clone();
        pool.execute(move || {
            arrived.fetch_add(1, SeqCst);
            eventually("all the calls run at once", || arrived.load(SeqCst) == count);
        })
    };
    (0..count).map(attend).collect::<Vec<_>>().into_iter().for_each(value);
}

/// After this, nothing more can run or be reported.
#[track_caller]
pub fn terminate(pool: &Executor) {
    pool.shutdown();
    assert!(pool.await_termination(GIVE_UP), "gave up waiting for {pool:?} to terminate");
}

/// Threads, active calls and queued calls.
pub fn gauges(pool: &Executor) -> (usize, usize, usize) {
    let stats = pool.stats();
    (stats.pool_size, stats.active, stats.queued)
}

/// Calls a full pool from another thread, and checks that the call does not return.
#[track_caller]
pub fn blocked_call(pool: &Executor) -> Background<TaskHandle<()>> {
    let (pool, calling) = (pool.clone(), Gate::new());
    let announce = calling.task();
    calling.open();
    let caller = background(move || {
        announce();
        pool.execute(|| ())
    });
    calling.await_arrivals(1);
    // Nothing shows that a caller is blocked. A pause that is too short only weakens the test.
    std::thread::sleep(SHORT);
    assert!(!caller.is_finished(), "the caller should be waiting for room");
    caller
}
