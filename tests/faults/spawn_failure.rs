//! Thread factories that fail.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Instant;

use offhand::TaskErrorKind::Unavailable;
use offhand::{Executor, ExecutorBuilder, async_task, executor, test_scope};

use crate::fixtures::*;
use crate::support::{DropCounter, GIVE_UP, background, eventually};

#[derive(Clone, Copy, Debug)]
enum Fault {
    ReturnsAnError,
    Panics,
    /// The thread starts, and ends without running its body.
    DropsTheBody,
}

const FAULTS: [Fault; 3] = [Fault::ReturnsAnError, Fault::Panics, Fault::DropsTheBody];

/// The threads that a factory may still start.
#[derive(Clone)]
struct Budget(Arc<AtomicUsize>);

fn failing(builder: ExecutorBuilder, threads: usize, fault: Fault) -> (Executor, Budget) {
    let budget = Budget(Arc::new(threads.into()));
    let left = budget.0.clone();
    let builder = builder.thread_factory(move |thread, body| {
        match (left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)), fault) {
            (Ok(_), _) => thread.spawn(body),
            (Err(_), Fault::ReturnsAnError) => Err(io::Error::other("out of threads")),
            (Err(_), Fault::Panics) => std::panic::resume_unwind(Box::new("out of threads")),
            (Err(_), Fault::DropsTheBody) => thread.spawn(|| drop(body)),
        }
    });
    (builder.build().unwrap(), budget)
}

#[test]
fn the_one_worker_runs_every_call_and_retries_are_few() {
    for fault in FAULTS {
        let (pool, _) = failing(ExecutorBuilder::fixed(4), 1, fault);
        let began = Instant::now();
        let calls: Vec<_> = (0..100).map(|number| pool.submit(move || number)).collect();
        assert!(calls.into_iter().map(outcome).eq((0..100).map(Ok)), "{fault:?}");
        let stats = pool.stats();
        // Each of the three missing workers may be tried for four times a second.
        let allowed = 3 * (1 + began.elapsed().as_millis() as u64 / 250);
        assert!((1..=allowed).contains(&stats.spawn_failures), "{fault:?}: {stats:?}");
        assert_eq!((stats.completed, stats.rejected), (100, 0));
    }
}

#[test]
fn without_any_thread_calls_are_unavailable_until_one_can_be_had() {
    for fault in FAULTS {
        for kind in [ExecutorBuilder::fixed(2).prestart(true), ExecutorBuilder::thread_per_task()] {
            let ((executor, budget), drops) = (failing(kind, 0, fault), DropCounter::new());
            for _ in 0..10 {
                let argument = drops.token();
                assert_eq!(outcome(executor.execute(|| drop(argument))), Err(Unavailable), "{fault:?}");
            }
            assert_eq!((drops.dropped(), executor.stats().rejected), (10, 10));
            budget.0.store(1, SeqCst);
            assert_eq!(outcome(executor.execute(|| ())), Ok(()), "{fault:?}");
            executor.shutdown();
            assert!(executor.await_termination(GIVE_UP));
        }
    }
}

#[test]
fn the_error_gives_the_cause_and_is_reported_if_unread() {
    let scope = test_scope();
    let (pool, _) = failing(ExecutorBuilder::fixed(1), 0, Fault::ReturnsAnError);
    pool.execute(|| ());
    let failures = scope.take_failures();
    assert_eq!(failures.len(), 1);
    assert!(failures[0].to_string().contains("no thread could be started: out of threads"), "{}", failures[0]);
}

#[test]
fn the_system_refuses_a_thread() {
    let pool = ExecutorBuilder::fixed(1).stack_size(1 << 60).build().unwrap();
    assert_eq!(outcome(pool.execute(|| ())), Err(Unavailable));
}

#[test]
fn calls_queued_during_a_pause_end_if_no_thread_can_be_had() {
    for fault in FAULTS {
        for end_pause in [Executor::resume, Executor::shutdown] {
            let (pool, _) = failing(ExecutorBuilder::fixed(2), 0, fault);
            pool.pause();
            let queued = [(); 5].map(|()| pool.execute(|| ()));
            end_pause(&pool);
            assert_eq!(queued.map(outcome), [Err(Unavailable); 5], "{fault:?}");
        }
    }
}

#[test]
fn racing_callers_all_get_an_answer() {
    for fault in FAULTS {
        let (pool, _) = failing(ExecutorBuilder::fixed(2).queue_capacity(1), 0, fault);
        let callers = [(); 4]
            .map(|()| pool.clone())
            .map(|pool| background(move || (0..100).all(|_| outcome(pool.execute(|| ())) == Err(Unavailable))));
        assert_eq!(callers.map(|caller| caller.join()), [true; 4], "{fault:?}");
        assert_eq!(pool.stats().rejected, 400);
    }
}

#[test]
fn a_pool_that_could_not_grow_grows_later() {
    let (pool, budget) = failing(ExecutorBuilder::fixed(2), 1, Fault::ReturnsAnError);
    let gate = occupy(&pool, 1);
    let queued = pool.execute(|| ());
    budget.0.store(1, SeqCst);
    eventually("a later call brings the second worker", || pool.execute(|| ()).wait_timeout(A_WHILE));
    assert_eq!(outcome(queued), Ok(()));
    gate.open();
}

#[test]
fn a_joined_call_without_a_stand_in_waits_for_a_worker_that_lives() {
    for fault in FAULTS {
        let (pool, _) = failing(ExecutorBuilder::fixed(2), 2, fault);
        let gate = occupy(&pool, 1);
        let own = pool.clone();
        let parent = pool.submit(move || own.execute(|| ()).join().is_ok());
        assert!(!parent.wait_timeout(A_WHILE), "{fault:?}");
        gate.open();
        assert_eq!(outcome(parent), Ok(true), "{fault:?}");
    }
}

#[test]
fn a_joined_call_that_nothing_can_run_is_unavailable_until_a_thread_can_be_had() {
    for fault in FAULTS {
        let (pool, budget) = failing(ExecutorBuilder::fixed(1), 1, fault);
        let parent = pool.clone().submit(move || {
            let join = || pool.execute(|| ()).join().map_err(|error| error.kind());
            let first = join();
            budget.0.store(1, SeqCst);
            (first, join())
        });
        assert_eq!(outcome(parent), Ok((Err(Unavailable), Ok(()))), "{fault:?}");
    }
}

#[test]
fn a_lightweight_call_without_a_thread_is_unavailable() {
    #[executor("threadless")]
    fn threadless() -> ExecutorBuilder {
        ExecutorBuilder::lightweight().thread_factory(|_, _| Err(io::Error::other("out of threads")))
    }
    #[async_task("threadless")]
    async fn nothing() {}
    assert_eq!([nothing(), nothing()].map(outcome), [Err(Unavailable); 2]);
}
