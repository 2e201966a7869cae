//! Failures that a test does not read.

use std::panic::catch_unwind;

use offhand::{Executor, ExecutorBuilder, async_task, is_cancelled, is_shutting_down, test_scope};

use crate::program::{SEEN, fail, mail_stats};
use crate::support::{Gate, background, eventually, watchdog};

fn panic_of(test: fn()) -> String {
    *watchdog(move || catch_unwind(test)).unwrap_err().downcast().unwrap()
}

#[async_task]
fn fail_later() {
    fail("in a follow-up");
}

#[test]
fn the_drop_panics_with_every_unread_failure() {
    let message = panic_of(|| {
        let _scope = test_scope();
        fail("no such user");
        fail_later();
    });
    for part in ["program::fail", "program.rs", "no such user", "in a follow-up", "take_failures"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn so_does_that_of_an_inline_scope() {
    let message = panic_of(|| {
        let _scope = test_scope().inline();
        fail("inline");
    });
    assert!(message.contains("error: inline"), "{message}");
}

#[test]
fn a_failure_on_an_executor_built_within_the_scope_counts() {
    let message = panic_of(|| {
        let _scope = test_scope();
        ExecutorBuilder::fixed(1).build().unwrap().execute(|| {
            eventually("the executor is dropped", is_shutting_down);
            Err::<(), _>("on a built one")
        });
    });
    assert!(message.contains("on a built one"), "{message}");
}

#[test]
fn what_was_read_taken_or_cancelled_does_not_count() {
    let scope = test_scope();
    fail("read").join().unwrap_err();
    fail("taken");
    assert_eq!(scope.take_failures().len(), 1);
    assert!(scope.take_failures().is_empty());
    Executor::named("mail").unwrap().pause();
    assert!(fail("cancelled").cancel());
}

#[test]
fn the_configurer_sees_the_failure_and_its_calls_stay_in_the_scope() {
    let scope = test_scope();
    fail("raise the alarm");
    assert_eq!(scope.take_failures().len(), 1);
    assert_eq!(mail_stats().completed, 2);
}

#[test]
fn a_failure_belongs_to_its_scope_wherever_the_handle_is_dropped() {
    let scope = test_scope();
    let handle = fail("dropped elsewhere");
    offhand::drain();
    let other = background(move || {
        let _other = test_scope();
        drop(handle);
    });
    other.join();
    assert_eq!(scope.take_failures().len(), 1);
}

#[test]
fn a_failure_that_outlives_its_scope_still_reaches_the_configurer() {
    let scope = test_scope();
    let handle = fail("outlives");
    drop(scope);
    drop(handle);
    assert_eq!(SEEN.entries().iter().filter(|failure| failure.contains("outlives")).count(), 1);
}

#[test]
fn a_failing_test_keeps_its_own_panic_and_cancels_its_tasks() {
    let message = panic_of(|| {
        let _scope = test_scope();
        fail("unread");
        let begun = Gate::new();
        let pass = begun.task();
        Executor::named("default").unwrap().execute(|| {
            pass();
            eventually("it is cancelled", is_cancelled);
        });
        begun.open();
        begun.await_arrivals(1);
        std::panic::panic_any("the test's own".to_owned());
    });
    assert_eq!(message, "the test's own");
}

#[test]
#[ignore = "it waits out the 30 s limit"]
#[should_panic(expected = "never_returns")]
fn a_task_that_is_stuck_when_the_scope_ends_fails_the_test_by_name() {
    #[offhand::async_task]
    async fn never_returns() {
        std::future::pending::<()>().await;
    }
    let _scope = test_scope();
    never_returns();
}

#[test]
fn shutdown_in_a_scope_concerns_only_that_scope() {
    let outside = offhand::ExecutorBuilder::fixed(1).build().unwrap();
    let _scope = test_scope();
    let inside = offhand::Executor::named("default").unwrap();
    inside.execute(|| crate::support::eventually("the drain begins", offhand::is_shutting_down));
    assert!(offhand::shutdown().is_complete());
    assert!(inside.is_shut_down() && !outside.is_shut_down());
}
