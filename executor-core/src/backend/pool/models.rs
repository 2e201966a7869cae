//! Loom models of a real engine and its workers, each named for one race. A lost call shows as a
//! deadlock or as a failed assertion. `.ci/steps/loom.sh` runs them, and checks that they fail when
//! a line that the proof relies on is taken out.
//!
//! Time does not pass in a model, so a worker that retires is one whose keep-alive is zero.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use loom::thread::{self, JoinHandle};

use super::Pool;
use super::worker::WorkerThread;
use crate::backend::threads::ThreadSpawner;
use crate::config::{Options, QueueCapacity};
use crate::current::{CurrentTask, ThreadUse};
use crate::engine::{CallFrame, Condition, Engine, EngineSpec, Overflow, Phase, Request, Role, Waiter, WorkerStats};
use crate::failure::Reporter;
use crate::ids::ExecutorId;
use crate::run::run_to_end;
use crate::sync::shim::{Parker, SENDING, model, park_until};
use crate::sys::park::Deadline;
use crate::task::{Claim, test_call};

const ID: ExecutorId = ExecutorId(0);

/// A pool at its full size, so that it starts no real thread. The model runs the workers.
fn pool<const WORKERS: usize>() -> (Arc<Engine>, [Arc<WorkerStats>; WORKERS]) {
    let options = Options { core_size: Some(WORKERS), max_size: Some(WORKERS), ..Options::default() };
    let config = options.resolve("model").ok().unwrap();
    let backend = Box::new(Pool::new(Arc::new(ThreadSpawner::new(ID, &config, None))));
    let reporter = Arc::new(Reporter { executor: "model".into(), handler: Arc::new(|failure| panic!("{failure}")) });
    let engine = Engine::new(ID, EngineSpec { config, reporter, decorators: Vec::new(), scope: None }, backend);
    let workers = std::array::from_fn(|_| engine.update(|state| state.add_worker(None)));
    (engine, workers)
}

/// Makes a call under the lock, which leaves a permit for the next.
fn call_locked(engine: &Arc<Engine>) {
    let request = Request { from_task: None, overflow: Overflow::None };
    assert!(engine.backend().offer(engine, test_call(|| ()).0.claim().unwrap(), request).is_ok());
}

/// Makes a call without the lock. The result is false if there was no permit.
fn spawn_caller(engine: &Arc<Engine>) -> JoinHandle<bool> {
    let (engine, task) = (engine.clone(), test_call(|| ()).0);
    thread::spawn(move || {
        let _sending = SENDING.lock();
        engine.injector().try_push(task).is_ok()
    })
}

fn run(engine: &Arc<Engine>, worker: &mut WorkerThread<'_>, mut claim: Claim) {
    let task = CurrentTask::new(engine, CallFrame::new(ID, Role::Slot, None).into(), ThreadUse::Exclusive);
    run_to_end(engine, &mut claim, &task);
    worker.finish_call(claim, &task);
}

/// A worker that has run the pool's first call, so that there is one permit.
fn started_worker(engine: &Arc<Engine>, stats: Arc<WorkerStats>) -> WorkerThread<'_> {
    let mut worker = WorkerThread::new(engine, stats);
    call_locked(engine);
    let claim = worker.next_call().unwrap();
    run(engine, &mut worker, claim);
    worker
}

#[test]
fn a_call_wakes_the_last_worker_going_idle() {
    model(|| {
        let (engine, [stats]) = pool();
        let mut worker = started_worker(&engine, stats);
        let caller = spawn_caller(&engine);
        assert!(worker.next_call().is_some());
        assert!(caller.join().unwrap());
    });
}

/// Each worker takes one call and never comes back, as if the two met at a barrier.
#[test]
fn two_calls_that_block_get_two_workers() {
    model(|| {
        let (engine, workers) = pool::<2>();
        let workers = workers.map(|stats| {
            let engine = engine.clone();
            thread::spawn(move || WorkerThread::new(&engine, stats).next_call().is_some())
        });
        let sending = SENDING.lock();
        call_locked(&engine);
        assert!(engine.injector().try_push(test_call(|| ()).0).is_ok());
        drop(sending);
        assert!(workers.into_iter().all(|worker| worker.join().unwrap()));
    });
}

#[test]
fn a_call_is_not_left_behind_by_the_last_worker_retiring() {
    model(|| {
        let (engine, [stats]) = pool();
        engine.update(|state| {
            let mut config = state.config().clone();
            (config.allow_core_thread_timeout, config.keep_alive) = (true, Duration::ZERO);
            state.set_config(config)
        });
        let mut worker = started_worker(&engine, stats);
        let caller = spawn_caller(&engine);
        // Without a permit the caller would ask under the lock, and start a worker.
        assert_eq!(worker.next_call().is_some(), caller.join().unwrap());
    });
}

#[test]
fn a_call_is_run_or_refused_at_shutdown() {
    model(|| {
        let (engine, [stats]) = pool();
        let mut worker = started_worker(&engine, stats);
        let caller = spawn_caller(&engine);
        let closer = thread::spawn({
            let engine = engine.clone();
            move || {
                engine.update(|state| {
                    state.advance_to(Phase::Closed);
                    state.load().admitted
                })
            }
        });
        let has_run = worker.next_call().is_some();
        let was_queued = caller.join().unwrap();
        assert_eq!(has_run, was_queued);
        assert_eq!(closer.join().unwrap(), 1 + u64::from(was_queued), "a call got in after the shutdown");
    });
}

#[test]
fn a_caller_waiting_for_room_sees_a_finish_or_is_seen() {
    model(|| {
        let (engine, [stats]) = pool();
        engine.update(|state| {
            let mut config = state.config().clone();
            config.queue_capacity = QueueCapacity::Bounded(0);
            state.set_config(config)
        });
        let mut worker = WorkerThread::new(&engine, stats);
        call_locked(&engine);
        let claim = worker.next_call().unwrap();
        let mut room = Waiter::new(&engine, Condition::Room);
        let caller = thread::spawn(move || {
            let parker = Parker::new();
            let waker = Waker::from(Arc::new(parker.unparker()));
            while room.poll(&waker).is_none() {
                park_until(&parker, Deadline::Never);
            }
        });
        run(&engine, &mut worker, claim);
        caller.join().unwrap();
    });
}
