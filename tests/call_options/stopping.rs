//! What a shutdown does with held calls.

use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, TaskErrorKind, after, async_task, test_scope};

use crate::subject::*;
use crate::support::{GIVE_UP, Process, Record, child_command, eventually_eq, in_child};

#[test]
fn an_executor_that_is_shut_down_finishes_its_held_calls() {
    on_every_kind(|task, executor, scope| {
        let ran = Record::new();
        (task.keyed)("a", failing_until(2, &ran));
        (task.keyed)("a", noting(&ran, 3));
        after(5 * HOUR, || (task.plain)(noting(&ran, 4)));
        executor.shutdown();
        offhand::drain();
        assert!(!executor.await_termination(A_WHILE));
        scope.advance(5 * HOUR);
        assert!(executor.await_termination(GIVE_UP));
        assert_eq!(ran.entries(), [1, 2, 3, 4]);
    });
}

#[test]
fn shutdown_now_ends_a_retry_with_its_last_error_and_the_others_as_shut_down() {
    on_every_kind(|task, executor, _| {
        let retried = (task.keyed)("a", failing_until(2, &Record::new()));
        let others = [(task.keyed)("a", body(|| Ok(0))), after(HOUR, || (task.plain)(body(|| Ok(0))))];
        eventually_eq(|| executor.stats().awaiting_retry, 1);
        executor.shutdown_now();
        assert_eq!(retried.join().unwrap_err().returned().unwrap(), "attempt 1");
        assert_eq!(others.map(kind), [TaskErrorKind::ShutDown; 2]);
        assert!(executor.await_termination(GIVE_UP));
        let stats = executor.stats();
        assert_eq!((stats.completed, stats.failed, stats.discarded), (1, 1, 2));
    });
}

#[async_task(retry(delay = "100ms", multiplier = 1000), key = name)]
fn flaky(name: &str, succeeding: u32) -> Result<(), String> {
    println!("{name}, attempt {}", offhand::attempt());
    if offhand::attempt() < succeeding { Err(format!("{name} is down")) } else { Ok(()) }
}

#[test]
fn the_exit_waits_for_the_pauses_that_fit_its_window_and_reports_the_rest() {
    let outcome = in_child(|| {
        flaky("soon", 2);
        flaky("late", 3);
        flaky("late", 0);
        (POOL.retried)(failing_until(2, &Record::new()));
        eventually_eq(|| Executor::named("pool").unwrap().stats().awaiting_retry, 1);
        after(Duration::from_millis(200), || flaky("due", 0));
        after(Duration::from_secs(11), || flaky("not due", 0));
    });
    outcome.assert_success().assert_stdout("soon, attempt 2").assert_stdout("due, attempt 1");
    outcome.assert_never_says("late, attempt 3").assert_never_says("not due, attempt");
    assert_eq!(outcome.stdout.matches("late, attempt 1").count(), 2, "{outcome}");
    for report in ["late is down", "error: attempt 1", "before the delayed call was due"] {
        assert_eq!(outcome.stderr.matches(report).count(), 1, "{outcome}");
    }
    assert_eq!(outcome.stderr.lines().count(), 3, "{outcome}");
}

#[test]
fn a_task_that_delays_itself_again_and_again_does_not_hold_up_the_exit() {
    fn poll(pool: Executor) {
        after(Duration::from_millis(300), || drop(pool.clone().execute(|| poll(pool))));
    }
    let outcome =
        in_child(|| poll(ExecutorBuilder::fixed(1).shutdown_timeout(Duration::from_secs(1)).build().unwrap()));
    outcome.assert_success().assert_stderr("before the delayed call was due").assert_never_says("giving up");
}

#[test]
fn held_calls_show_in_the_progress_line_the_report_and_the_snapshot() {
    let outcome = in_child(|| {
        after(Duration::from_secs(4), || flaky("due", 0));
        after(HOUR, || flaky("not due", 0));
        (0..2).for_each(|_| drop((POOL.keyed)("a", failing_until(2, &Record::new()))));
        eventually_eq(|| Executor::named("pool").unwrap().stats().awaiting_retry, 1);
        offhand::snapshot().iter().for_each(|executor| println!("{executor}"));
        println!("{}", offhand::shutdown());
    });
    outcome.assert_stdout("0 active, 0 queued, 1 awaiting a retry, 1 awaiting a key\n");
    outcome.assert_stdout("executor `default`: 0 queued, 2 delayed, 0 running");
    outcome.assert_stderr("waiting for executor `default`: 0 queued, 1 delayed, 0 running");
}

#[test]
fn a_scope_ends_without_waiting_for_pauses_and_without_failing_for_a_reminder() {
    let ran = Record::new();
    let scope = test_scope();
    after(Duration::from_secs(9), || (POOL.plain)(noting(&ran, 1)));
    after(HOUR, || (POOL.plain)(noting(&ran, 2)));
    drop(scope);
    assert_eq!(ran.entries(), [1]);
}

#[test]
#[ignore = "it waits out the 30 s limit"]
fn a_wait_for_the_rate_limit_is_no_stall() {
    let outcome = in_child(|| {
        let pool = ExecutorBuilder::fixed(1).rate_limit(1, Duration::from_secs(32)).build().unwrap();
        (0..2).for_each(|number| drop(pool.execute(move || println!("ran {number}"))));
    });
    outcome.assert_stdout("ran 1").assert_never_says("giving up");
}

#[test]
#[ignore = "it waits out the 30 s limit"]
fn a_pause_that_fits_a_long_window_is_no_stall() {
    let mut child = child_command(|| {
        let pool = ExecutorBuilder::fixed(1).shutdown_timeout(Duration::from_secs(60)).build().unwrap();
        after(Duration::from_secs(32), || pool.execute(|| println!("it ran")));
        pool.execute(|| -> () { std::process::exit(0) });
        std::thread::sleep(3 * GIVE_UP);
    });
    let outcome = Process::spawn(&mut child).finish_within(3 * GIVE_UP);
    outcome.assert_stdout("it ran").assert_never_says("giving up");
}
