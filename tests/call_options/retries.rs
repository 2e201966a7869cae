//! `retry`.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, TaskErrorKind, async_task, executor, test_scope};

use crate::subject::*;
use crate::support::{DropCounter, Gate, Record, alone, block_on, eventually_eq};

#[test]
fn a_failed_call_runs_again_and_only_its_last_outcome_counts() {
    on_every_kind(|task, executor, _| {
        let attempts = Record::new();
        assert_eq!((task.retried)(failing_until(3, &attempts)).join().unwrap(), 3);
        assert_eq!(attempts.entries(), [1, 2, 3]);
        let stats = executor.stats();
        assert_eq!((stats.completed, stats.retried, stats.failed, stats.awaiting_retry), (1, 2, 0, 0));
    });
}

#[test]
fn the_last_failure_reaches_the_handle_or_the_handler() {
    on_every_kind(|task, executor, scope| {
        let always_failing = failing_until(u32::MAX, &Record::new());
        assert_eq!(block_on((task.retried)(always_failing.clone())).unwrap_err().returned().unwrap(), "attempt 4");
        (task.retried)(always_failing);
        let [failure] = &scope.take_failures()[..] else { panic!("not one failure") };
        assert_eq!((failure.attempts(), failure.downcast_ref::<String>().unwrap().as_str()), (4, "attempt 4"));
        assert_eq!((executor.stats().completed, executor.stats().failed), (2, 2));
    });
}

#[test]
fn a_pause_holds_no_slot_and_ends_no_sooner_than_its_delay() {
    on_every_kind(|task, executor, scope| {
        let attempts = Record::new();
        let calls = [(); 3].map(|()| (task.retried)(failing_until(2, &attempts)));
        eventually_eq(|| (executor.stats().awaiting_retry, executor.stats().active), (3, 0));
        (task.plain)(body(|| Ok(0))).join().unwrap();
        scope.advance(HOUR - Duration::from_secs(60));
        assert!(!calls[0].wait_timeout(A_WHILE));
        scope.advance(Duration::from_secs(60));
        assert_eq!(attempts.await_entries(6), [1, 1, 1, 2, 2, 2]);
    });
}

#[test]
fn calls_that_pause_take_room_and_are_never_rejected_later() {
    on_every_kind(|task, executor, _| {
        executor.set_rejection_policy(RejectionPolicy::Abort).unwrap();
        let failing = failing_until(4, &Record::new());
        let call = |paused| {
            let call = (task.retried)(failing.clone());
            eventually_eq(|| executor.stats().awaiting_retry, paused);
            call
        };
        let calls = [1, 2, 3, 4, 5, 6].map(call);
        assert_eq!(executor.stats().remaining_capacity, Some(0));
        assert_eq!(kind((task.plain)(failing.clone())), TaskErrorKind::Rejected);
        executor.set_rejection_policy(RejectionPolicy::DiscardOldest).unwrap();
        assert_eq!(kind((task.plain)(failing.clone())), TaskErrorKind::Discarded);
        assert_eq!(calls.map(|call| call.join().unwrap()), [4; 6]);
    });
}

#[test]
fn cancel_ends_a_pause_at_once_and_stops_a_running_call_from_being_retried() {
    on_every_kind(|task, executor, _| {
        let drops = DropCounter::new();
        let argument = drops.token();
        let paused = (task.retried)(body(move || Err(format!("{:p}", &argument))));
        eventually_eq(|| executor.stats().awaiting_retry, 1);
        assert!(paused.cancel());
        assert_eq!((drops.dropped(), executor.stats().awaiting_retry), (1, 0));
        assert_eq!(kind(paused), TaskErrorKind::Cancelled);

        let gate = Gate::new();
        let held = gate.clone();
        let running = (task.retried)(body(move || Err(format!("{:?}", held.pass()))));
        gate.await_arrivals(1);
        assert!(!running.cancel());
        gate.open();
        assert_eq!((kind(running), gate.arrivals()), (TaskErrorKind::Failed, 1));
        assert_eq!((executor.stats().completed, executor.stats().cancelled), (1, 1));
    });
}

#[test]
fn a_panic_is_not_retried() {
    on_every_kind(|task, executor, _| {
        assert_eq!(kind((task.retried)(body(|| panic!("broken")))), TaskErrorKind::Panicked);
        assert_eq!(executor.stats().retried, 0);
    });
}

/// Advances in steps of a minute, and gives the steps between the attempts.
fn pauses_of(call: fn(Body) -> Handle) -> Vec<u32> {
    let (scope, attempts) = (test_scope(), Record::new());
    let (executor, call) = (Executor::named("default").unwrap(), call(failing_until(u32::MAX, &attempts)));
    let mut pauses = Vec::new();
    loop {
        crate::support::eventually("the attempt ends", || call.is_finished() || executor.stats().awaiting_retry == 1);
        if call.is_finished() {
            return call.join().map_or(pauses, |_| unreachable!());
        }
        let (before, mut steps) = (attempts.len() as u64, 0);
        executor.pause();
        while executor.stats().awaiting_retry == 1 {
            scope.advance(Duration::from_secs(60));
            steps += 1;
        }
        executor.resume();
        eventually_eq(|| executor.stats().retried, before);
        pauses.push(steps);
    }
}

#[test]
fn the_pauses_follow_the_options() {
    #[async_task(retry(max_retries = 5, delay = "1m", multiplier = 2.0, max_delay = "6m"))]
    async fn growing(body: Body) -> Outcome {
        body().await
    }
    #[async_task(retry(max_retries = 0))]
    async fn never(body: Body) -> Outcome {
        body().await
    }
    #[async_task(retry(max_retries = 40, delay = "10m", jitter = "5m"))]
    async fn jittered(body: Body) -> Outcome {
        body().await
    }
    assert_eq!((pauses_of(growing), pauses_of(never)), (vec![1, 2, 4, 6, 6], vec![]));
    let pauses = pauses_of(jittered);
    assert!(pauses.iter().all(|pause| (10..=15).contains(pause)) && pauses.iter().any(|pause| *pause != pauses[0]));
}

#[test]
fn by_default_there_are_three_retries_a_second_apart_in_real_time() {
    #[async_task(retry)]
    fn send(times: Record<Instant>) -> Result<(), &'static str> {
        times.push(Instant::now());
        Err("down")
    }
    let times = Record::new();
    send(times.clone()).join().unwrap_err();
    let times = times.entries();
    assert!(times.len() == 4 && times.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_secs(1)));
}

#[test]
fn only_the_errors_that_when_accepts_are_retried() {
    fn is_transient(status: &u16) -> bool {
        *status >= 500
    }
    #[async_task(retry(when = is_transient))]
    fn fetch(statuses: &[u16]) -> Result<(), u16> {
        Err(statuses[offhand::attempt() as usize - 1])
    }
    let _scope = test_scope();
    assert_eq!(fetch(&[503, 500, 404, 500]).join().unwrap_err().returned(), Some(&404));
}

#[test]
fn every_attempt_has_the_callers_context_and_fresh_arguments() {
    thread_local!(static TENANT: RefCell<u32> = const { RefCell::new(0) });
    #[executor("decorated")]
    fn decorated() -> ExecutorBuilder {
        ExecutorBuilder::fixed(2).task_decorator(|| offhand::carry(&TENANT))
    }
    #[async_task("decorated", retry(delay = "1ms"))]
    async fn send(mut list: Vec<u32>, seen: Record<(u32, usize, bool)>) -> Result<(), ()> {
        list.push(0);
        seen.push((TENANT.with_borrow(u32::clone), list.len(), !tracing::Span::current().is_none()));
        Err(())
    }
    alone(|| {
        tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
        let seen = Record::new();
        TENANT.set(7);
        tracing::info_span!("request").in_scope(|| send(Vec::new(), seen.clone())).join().unwrap_err();
        assert_eq!(seen.entries(), [(7, 1, true); 4]);
    });
}

#[test]
fn an_inline_call_has_had_all_its_attempts_when_it_returns() {
    let (_scope, attempts) = (test_scope().inline(), Record::new());
    assert!((POOL.retried)(failing_until(4, &attempts)).is_finished());
    assert_eq!(attempts.entries(), [1, 2, 3, 4]);
    assert_eq!(kind((POOL.keyed)("a", failing_until(5, &attempts))), TaskErrorKind::Failed);
}

#[test]
fn a_call_that_failed_on_its_caller_is_retried_on_the_executor() {
    let (_scope, pool, threads) = (test_scope(), Executor::named("pool").unwrap(), Record::new());
    pool.set_rejection_policy(RejectionPolicy::CallerRuns).unwrap();
    pool.pause();
    (0..4).for_each(|_| drop(pool.execute(|| ())));
    let (record, caller) = (threads.clone(), std::thread::current().id());
    let call = (POOL.retried)(body(move || {
        record.push(std::thread::current().id() == caller);
        if record.len() == 1 { Err("down".into()) } else { Ok(0) }
    }));
    pool.resume();
    call.join().unwrap();
    assert_eq!(threads.entries(), [true, false]);
}

#[test]
fn calls_that_fail_on_their_caller_do_not_pile_up() {
    let (_scope, pool, attempts) = (test_scope(), Executor::named("pool").unwrap(), Record::new());
    pool.set_rejection_policy(RejectionPolicy::CallerRuns).unwrap();
    let failing = failing_until(2, &attempts);
    let caller = Executor::named("default")
        .unwrap()
        .submit(move || (0..100).map(|_| (POOL.retried)(failing.clone())).collect::<Vec<_>>());
    attempts.await_entries(6);
    assert!(!caller.wait_timeout(4 * A_WHILE), "{:?}", pool.stats());
    assert!(pool.stats().awaiting_retry <= 7, "{:?}", pool.stats());
    pool.shutdown_now();
    caller.join().unwrap().into_iter().for_each(|call| drop(call.join()));
}

#[test]
fn failed_attempts_do_not_keep_a_current_thread_runtime_waiting_for_room() {
    #[async_task("pool", retry(max_retries = 100_000, delay = "100ms"))]
    fn down() -> Result<(), String> {
        Err("down".into())
    }
    let _scope = test_scope();
    let (pool, runtime) = (Executor::named("pool").unwrap(), tokio::runtime::Builder::new_current_thread().build());
    pool.set_rate_limit(Some(offhand::RateLimit { calls: 10, period: Duration::from_millis(100) })).unwrap();
    let mut calls: Vec<_> = runtime.unwrap().block_on(async { (0..6 + 1024 + 1).map(|_| down()).collect() });
    assert_eq!(kind(calls.pop().unwrap()), TaskErrorKind::Rejected);
    pool.shutdown_now();
    calls.into_iter().for_each(|call| drop(call.join()));
}
