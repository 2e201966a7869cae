//! Stopping one executor.

use std::time::{Duration, Instant};

use offhand::TaskErrorKind::ShutDown;
use offhand::{Executor, RejectionPolicy};

use crate::fixtures::*;
use crate::support::*;

const WAYS_TO_STOP: [fn(&Executor); 2] = [Executor::shutdown, Executor::shutdown_now];

#[test]
fn an_unused_pool_terminates_at_once() {
    for stop in WAYS_TO_STOP {
        let pool = fixed(2);
        assert!(!pool.is_shut_down());
        stop(&pool);
        stop(&pool);
        assert!(pool.is_shut_down() && pool.await_termination(Duration::ZERO));
    }
}

#[test]
fn await_termination_takes_its_full_time_and_begins_nothing() {
    let pool = fixed(1);
    assert!(!pool.await_termination(Duration::ZERO));
    let began = Instant::now();
    assert!(!pool.await_termination(SHORT));
    assert!(began.elapsed() >= SHORT);
    value(pool.execute(|| ()));
}

#[test]
fn shutdown_finishes_the_running_and_the_queued() {
    let pool = fixed(3);
    let gate = hold(&pool, 3);
    let queued: Vec<_> =
        (0..4).map(|_| pool.submit(|| (offhand::is_shutting_down(), offhand::is_cancelled()))).collect();
    pool.shutdown();
    assert!(!pool.await_termination(SHORT));
    gate.open();
    assert!(pool.await_termination(GIVE_UP));
    assert!(queued.into_iter().all(|handle| handle.is_finished() && value(handle) == (true, false)));
    assert_eq!((gauges(&pool), pool.stats().largest_pool_size, pool.stats().completed), ((0, 0, 0), 3, 7));
}

#[test]
fn shutdown_now_ends_the_queued_and_tells_the_running() {
    let (pool, gate, arguments) = (fixed(1), Gate::new(), DropCounter::new());
    let pass = gate.task();
    let running = pool.submit(move || {
        pass();
        offhand::is_cancelled()
    });
    gate.await_arrivals(1);
    let queued = [(); 3].map(|()| arguments.token()).map(|argument| pool.submit(move || argument));
    pool.shutdown();
    pool.shutdown_now();
    assert_eq!((arguments.dropped(), gauges(&pool)), (3, (1, 1, 0)));
    assert_eq!(queued.map(refusal), [ShutDown; 3]);
    assert!(!pool.await_termination(Duration::ZERO));
    gate.open();
    assert!(value(running));
    assert!(pool.await_termination(GIVE_UP));
    assert_eq!((pool.stats().completed, pool.stats().discarded), (1, 3));
}

#[test]
fn shutdown_now_wakes_those_who_join_and_await() {
    let pool = fixed(1);
    let gate = hold(&pool, 1);
    let [joined, awaited] = [(); 2].map(|()| pool.execute(|| ()));
    assert!(!joined.wait_timeout(Duration::ZERO));
    let waiters = [background(|| joined.join()), background(|| block_on(awaited))];
    assert!(!pool.await_termination(SHORT));
    pool.shutdown_now();
    assert_eq!(waiters.map(|waiter| waiter.join().unwrap_err().kind()), [ShutDown; 2]);
    gate.open();
}

#[test]
fn without_wait_for_tasks_shutdown_drops_the_queue() {
    let pool = sized(1, 1, 5).wait_for_tasks_on_shutdown(false).build().unwrap();
    let gate = hold(&pool, 1);
    let queued = pool.execute(|| ());
    pool.shutdown();
    assert_eq!(refusal(queued), ShutDown);
    gate.open();
}

#[test]
fn shutdown_timeout_limits_the_drain() {
    let outcome = in_child(|| {
        let guard = offhand::builder().executor("slow", sized(1, 1, 1).shutdown_timeout(SHORT)).start().unwrap();
        hold(&Executor::named("slow").unwrap(), 1);
        watchdog(move || drop(guard));
    });
    outcome.assert_success().assert_stderr("`slow`").assert_stderr("1 running");
}

#[test]
fn later_calls_get_shut_down_under_every_policy() {
    for (policy, stop) in every_policy().into_iter().flat_map(|policy| WAYS_TO_STOP.map(|stop| (policy.clone(), stop)))
    {
        let Full { pool, gate, queued } = full(policy.clone());
        stop(&pool);
        assert_eq!(refusal(pool.execute(|| ())), ShutDown, "{policy:?}, while draining");
        gate.open();
        assert!(pool.await_termination(GIVE_UP));
        assert_eq!(refusal(pool.execute(|| ())), ShutDown, "{policy:?}, once terminated");
        assert!(outcome(queued).err().is_none_or(|error| error.kind() == ShutDown), "{policy:?}");
    }
}

#[test]
fn a_blocked_caller_is_let_go() {
    for stop in WAYS_TO_STOP {
        let Full { pool, gate, queued } = full(RejectionPolicy::Block);
        let caller = blocked_call(&pool);
        stop(&pool);
        assert_eq!(refusal(caller.join()), ShutDown);
        gate.open();
        assert!(outcome(queued).err().is_none_or(|error| error.kind() == ShutDown));
    }
}

#[test]
fn a_task_may_stop_its_own_executor() {
    for stop in WAYS_TO_STOP {
        let pool = fixed(1);
        let own = pool.clone();
        let seen = pool.submit(move || {
            stop(&own);
            (refusal(own.execute(|| ())), own.await_termination(SHORT))
        });
        assert_eq!(value(seen), (ShutDown, false));
        assert!(pool.await_termination(GIVE_UP));
    }
}

#[test]
fn a_call_that_races_with_shutdown_runs_or_says_so() {
    for round in 0..200 {
        let pool = sized(round % 3, 2, 1 << (round % 12)).build().unwrap();
        let theirs = pool.clone();
        let caller = background(move || Vec::from_iter((0..200).map(|_| theirs.execute(|| ()))));
        while pool.stats().completed < round as u64 / 4 && !caller.is_finished() {
            std::thread::yield_now();
        }
        WAYS_TO_STOP[round % 2](&pool);
        assert!(pool.await_termination(GIVE_UP));
        let completed = pool.stats().completed;
        let errors: Vec<_> = caller.join().into_iter().filter_map(|handle| outcome(handle).err()).collect();
        assert!(errors.iter().all(|error| error.kind() == ShutDown));
        assert_eq!(completed + errors.len() as u64, 200);
    }
}

#[test]
fn dropping_the_executor_loses_nothing_and_ends_its_threads() {
    let threads = DropCounter::new();
    let tokens = threads.clone();
    let builder = sized(1, 1, 5).wait_for_tasks_on_shutdown(false).thread_factory(move |thread, body| {
        let token = tokens.token();
        thread.spawn(move || {
            body();
            drop(token);
        })
    });
    let pool = builder.build().unwrap();
    let (gate, queued) = (hold(&pool, 1), pool.submit(|| 7));
    watchdog(move || drop(pool));
    gate.open();
    assert_eq!(value(queued), 7);
    eventually_eq(|| threads.dropped(), 1);
}
