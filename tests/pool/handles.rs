//! Reading a call's outcome.

use std::io;
use std::time::{Duration, Instant};

use offhand::{BoxError, RejectionPolicy, TaskError, TaskErrorKind, TaskHandle};

use crate::fixtures::*;
use crate::support::*;

#[test]
fn handles_and_errors_cross_threads() {
    fn shareable<T: Send + Sync + Unpin + 'static>(value: T) -> T {
        value
    }
    let handle: TaskHandle<()> = shareable(shareable(fixed(1)).execute(|| panic!("lost")));
    let error: TaskError = shareable(watchdog(|| handle.join()).unwrap_err());
    assert_mentions(BoxError::from(error), &["panicked: lost"]);
}

#[test]
fn a_value_arrives_by_join_and_by_await() {
    let pool = fixed(1);
    let gate = hold(&pool, 1);
    let [joined, awaited] = [1, 2].map(|n| pool.submit(move || n));
    let waiters = [background(|| joined.join()), background(|| block_on(awaited))];
    gate.open();
    assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [1, 2]);
}

#[test]
fn results_of_any_size_and_alignment_arrive_whole() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(256))]
    struct Aligned([u8; 5_000]);
    let (pool, sent) = (fixed(2), Aligned([7; 5_000]));
    for n in 0..200_u8 {
        let (large, small) = (pool.submit(move || ((&raw const sent).addr() % 256, sent)), pool.submit(move || n));
        assert_eq!((value(large), value(small)), ((0, sent), n));
    }
}

#[test]
fn a_wait_that_times_out_leaves_the_call_alone() {
    let (pool, gate) = (fixed(1), Gate::new());
    let handle = pool.execute(gate.task());
    assert!(!handle.wait_timeout(Duration::ZERO));
    let began = Instant::now();
    assert!(!handle.wait_timeout(SHORT));
    assert!(began.elapsed() >= SHORT && !handle.is_finished());
    gate.open();
    value(handle);
}

#[test]
fn many_threads_wait_on_one_handle() {
    let (pool, gate) = (fixed(1), Gate::new());
    let handle = std::sync::Arc::new(pool.execute(gate.task()));
    let waiters = [(); 4].map(|()| handle.clone()).map(|handle| background(move || handle.wait_timeout(2 * GIVE_UP)));
    assert!(!handle.wait_timeout(SHORT));
    gate.open();
    assert_eq!(waiters.map(Background::join), [true; 4]);
}

#[test]
fn dropping_the_handle_lets_the_call_go_on_and_drops_its_result_once() {
    let (pool, results) = (fixed(1), DropCounter::new());
    let gate = hold(&pool, 1);
    let [early, late] = [(); 2].map(|()| results.clone()).map(|results| pool.submit(move || results.token()));
    drop(early);
    gate.open();
    terminate(&pool);
    assert_eq!(results.dropped(), 1);
    drop(late);
    assert_eq!(results.dropped(), 2);
}

#[test]
fn a_panic_comes_back_with_its_payload() {
    let error = outcome(fixed(1).execute(|| std::panic::panic_any(42_u8))).unwrap_err();
    assert_eq!(error.kind(), TaskErrorKind::Panicked);
    assert_eq!(error.try_into_panic().unwrap().downcast_ref(), Some(&42_u8));
}

#[test]
fn another_error_holds_no_panic() {
    let pool = fixed(1);
    pool.shutdown();
    let error = outcome(pool.execute(|| ())).unwrap_err();
    assert_eq!(error.try_into_panic().unwrap_err().kind(), TaskErrorKind::ShutDown);
}

#[test]
fn flatten_gives_one_result() {
    let pool = fixed(1);
    assert_eq!(block_on(pool.execute(|| io::Result::Ok(7)).flatten()).unwrap(), 7);
    let own = pool.execute(|| Err::<(), _>(io::Error::from(io::ErrorKind::NotFound))).flatten();
    assert_eq!(watchdog(|| own.join()).unwrap_err().kind(), io::ErrorKind::NotFound);
    pool.shutdown();
    let refused = pool.execute(|| io::Result::Ok(())).flatten().join().unwrap_err();
    assert_eq!(refused.downcast::<TaskError>().unwrap().kind(), TaskErrorKind::ShutDown);
}

#[test]
fn a_flattened_handle_can_be_checked_and_cancelled() {
    let pool = fixed(1);
    pool.pause();
    let queued = pool.execute(|| io::Result::Ok(())).flatten();
    assert!(!queued.is_finished() && queued.cancel() && queued.is_finished());
    assert_eq!(queued.join().unwrap_err().downcast::<TaskError>().unwrap().kind(), TaskErrorKind::Cancelled);
}

#[test]
fn an_error_names_its_executor_even_after_that_has_ended() {
    let pool = fixed(1);
    let name = pool.name().to_owned();
    let failed = pool.execute(|| Err::<(), _>("no"));
    terminate(&pool);
    let refused = pool.execute(|| Ok::<(), &str>(()));
    drop(pool);
    let [failed, refused] = [failed, refused].map(|handle| outcome(handle).unwrap_err());
    assert_eq!((failed.executor(), failed.returned()), (&*name, Some(&"no")));
    assert_eq!((refused.executor(), refused.returned()), (&*name, None));
    let refused = refused.into_returned().unwrap_err();
    assert_eq!((refused.executor(), refused.kind()), (&*name, TaskErrorKind::ShutDown));
}

#[test]
fn a_handle_and_its_error_are_one_pointer_each() {
    assert_eq!(size_of::<offhand::TaskHandle<[u64; 9], [u64; 9]>>(), size_of::<usize>());
    assert_eq!(size_of::<Result<(), TaskError<[u64; 9]>>>(), size_of::<usize>());
}

#[test]
fn accepted_neither_waits_nor_takes_the_bodys_failure() {
    let Full { pool, gate, queued } = full(RejectionPolicy::CallerRuns);
    assert!(!queued.accepted().unwrap().is_finished());
    assert_eq!(error_kind(pool.execute(|| panic!("ran")).accepted().unwrap()), TaskErrorKind::Panicked);
    gate.open();
}

#[test]
fn a_call_that_a_panicking_policy_dropped_was_not_accepted() {
    let Full { pool, gate, .. } = full(RejectionPolicy::custom(|_| panic!("the policy")));
    let answer = pool.execute(|| ()).accepted();
    gate.open();
    assert_eq!(answer.unwrap_err().kind(), TaskErrorKind::Panicked);
}
