//! A panic in the program's code costs no worker, no count and no other call.

use std::fmt;
use std::panic::panic_any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};

use offhand::TaskErrorKind::{Cancelled, Panicked};
use offhand::{Executor, ExecutorBuilder, RejectionPolicy, Task};

use crate::fixtures::*;
use crate::support::*;

/// Every call so far has ended and is counted, and the pool's first threads still all work.
#[track_caller]
fn assert_unharmed(pool: &Executor, completed: u64) {
    eventually_eq(|| (pool.stats().completed, pool.stats().active, pool.stats().queued), (completed, 0, 0));
    let workers = pool.config().max_size;
    meet(pool, workers);
    let number: usize = value(pool.submit(thread_name)).rsplit('-').next().unwrap().parse().unwrap();
    assert!(number <= workers, "a worker was replaced");
    terminate(pool);
}

#[test]
fn in_the_body() {
    let (pool, guards) = (fixed(2), DropCounter::new());
    let reports = reports_of(&pool);
    for _ in 0..100 {
        let guard = guards.token();
        pool.execute(move || {
            let _guard = guard;
            panic!("the body")
        });
    }
    assert_unharmed(&pool, 100);
    assert_eq!((guards.dropped(), reports.len(), pool.stats().failed), (100, 100, 100));
}

#[test]
fn in_the_handler() {
    let outcome = in_child(|| {
        let pool = fixed(2);
        on_failure_of(&pool, |_| panic_any(PanicOnDrop));
        (0..100).for_each(|_| drop(pool.execute(|| Err::<(), _>("not lost"))));
        assert_unharmed(&pool, 100);
        // This one is handled on the caller.
        pool.execute(|| ());
    });
    assert_eq!(outcome.assert_success().stderr.matches("not lost").count(), 100, "{outcome}");
}

#[test]
fn in_a_decorator() {
    #[derive(Clone, Copy, PartialEq)]
    enum Place {
        Capture,
        Before,
        After,
        Destructor,
    }
    for place in [Place::Capture, Place::Before, Place::After, Place::Destructor] {
        let is_armed = Arc::new(AtomicBool::new(true));
        let armed = is_armed.clone();
        let builder = ExecutorBuilder::fixed(2).task_decorator(move || {
            let place = armed.load(SeqCst).then_some(place);
            assert!(place != Some(Place::Capture));
            let bomb = (place == Some(Place::Destructor)).then(|| PanicOnDrop);
            move |task: Task| {
                let _held = &bomb;
                assert!(place != Some(Place::Before));
                task.run();
                assert!(place != Some(Place::After));
            }
        });
        let pool = builder.build().unwrap();
        let reports = reports_of(&pool);
        let body_runs = matches!(place, Place::After | Place::Destructor);
        for _ in 0..20 {
            let ended = outcome(pool.submit(|| 7)).map_err(|error| error.kind());
            assert_eq!(ended, if body_runs { Ok(7) } else { Err(Panicked) });
        }
        is_armed.store(false, SeqCst);
        assert_unharmed(&pool, if place == Place::Capture { 0 } else { 20 });
        assert_eq!(reports.len(), if place == Place::After { 20 } else { 0 });
    }
}

#[test]
fn in_the_policy() {
    let Full { pool, gate, .. } = full(RejectionPolicy::custom(|_| panic!("the policy")));
    for _ in 0..50 {
        assert_eq!(refusal(pool.execute(|| ())), Panicked);
    }
    gate.open();
    assert_unharmed(&pool, 2);
}

#[test]
fn in_the_results_destructor() {
    let pool = fixed(1);
    let gate = hold(&pool, 1);
    let [early, late, unwound] = [(); 3].map(|()| pool.submit(|| PanicOnDrop));
    drop(early);
    gate.open();
    assert!(unwound.wait_timeout(GIVE_UP));
    drop(late);
    let unwinding = std::panic::catch_unwind(move || {
        let _handle = unwound;
        panic_any(7_u8)
    });
    assert!(unwinding.unwrap_err().is::<u8>());
    assert_unharmed(&pool, 4);
}

#[test]
fn in_the_payloads_destructor() {
    let pool = fixed(1);
    let reports = reports_of(&pool);
    pool.execute(|| panic_any(PanicOnDrop));
    assert_eq!(error_kind(pool.execute(|| panic_any(PanicOnDrop))), Panicked);
    assert_unharmed(&pool, 2);
    assert_eq!(reports.len(), 1);
}

#[test]
fn in_the_destructor_of_an_argument_that_is_never_used() {
    let call = |pool: &Executor| {
        let argument = PanicOnDrop;
        pool.execute(move || drop(argument))
    };
    for policy in [RejectionPolicy::Abort, RejectionPolicy::Discard, RejectionPolicy::DiscardOldest] {
        let pool = sized(1, 1, 2).rejection_policy(policy).build().unwrap();
        let (reports, gate) = (reports_of(&pool), hold(&pool, 1));
        let cancelled = call(&pool);
        assert!(cancelled.cancel());
        assert_eq!(refusal(cancelled), Cancelled);
        let calls = [(); 4].map(|()| call(&pool));
        pool.shutdown_now();
        assert!(!calls.map(refusal).contains(&Panicked));
        gate.open();
        terminate(&pool);
        assert_eq!((pool.stats().completed, reports.len()), (1, 0));
    }
}

#[test]
fn in_the_errors_formatting() {
    struct Unprintable;
    impl fmt::Debug for Unprintable {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            panic!("the formatting")
        }
    }
    let pool = fixed(1);
    let reports = reports_of(&pool);
    let gate = hold(&pool, 1);
    let [early, late] = [(); 2].map(|()| pool.execute(|| Err::<(), _>(Unprintable)));
    drop(early);
    gate.open();
    assert_unharmed(&pool, 3);
    drop(late);
    assert_eq!(reports.len(), 2);
}

#[test]
fn in_a_waker() {
    struct Panics;
    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            panic!("the waker");
        }
    }
    let Full { pool, gate, mut queued } = full(RejectionPolicy::Abort);
    let waker = Waker::from(Arc::new(Panics));
    let mut ready = Box::pin(pool.ready());
    assert!(ready.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    assert!(std::pin::Pin::new(&mut queued).poll(&mut Context::from_waker(&waker)).is_pending());
    gate.open();
    value(queued);
    assert_unharmed(&pool, 2);
}
