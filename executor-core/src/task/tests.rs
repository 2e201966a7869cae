//! Each way in which a cell's owners can end. These tests use nothing but memory, so Miri can run them.

use std::future::pending;
use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::thread;

use super::{Claim, CurrentCall, JoinRef, Stage, Status, TaskRef, new_async, new_plain, test_call};
use crate::error::{TaskError, TaskErrorKind};
use crate::error_view::{ErrorView, no_error};
use crate::failure::{Reporter, TaskFailure};
use crate::ids::ExecutorId;
use crate::origin::Origin;

const ORIGIN: Origin = Origin { nested_item: || "test", location: Location::caller() };
const ROUNDS: usize = if cfg!(miri) { 20 } else { 2000 };

fn run(task: TaskRef) -> Claim {
    let mut claim = task.claim().unwrap();
    assert!(claim.step(Waker::noop(), &CurrentCall::default()).is_ok());
    claim
}

fn cancelled() -> TaskError {
    TaskError::new(TaskErrorKind::Cancelled, &"test".into(), "it was cancelled")
}

fn failing_call() -> (TaskRef, JoinRef<Result<(), String>>) {
    fn view(error: &impl std::fmt::Display) -> ErrorView<'_> {
        ErrorView::Display(error)
    }
    new_plain(ORIGIN, ExecutorId(0), || Err("refused".to_owned()), view)
}

fn recording_reporter() -> (Arc<Reporter>, Arc<Mutex<Vec<String>>>) {
    let reports = Arc::new(Mutex::new(Vec::new()));
    let recorded = reports.clone();
    let handler =
        move |failure: TaskFailure| recorded.lock().unwrap().extend(failure.downcast_ref::<String>().cloned());
    (Arc::new(Reporter { executor: "test".into(), handler: Arc::new(handler) }), reports)
}

#[test]
fn the_output_reaches_the_handle_for_every_size_and_alignment_of_body() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(256))]
    struct Aligned(u8);

    fn round_trip<T: Copy + PartialEq + std::fmt::Debug + Send + 'static>(value: T) {
        let (task, call) = test_call(move || value);
        run(task).publish();
        assert_eq!(call.take().unwrap().unwrap(), value);
    }
    round_trip(());
    round_trip(7_u8);
    round_trip([7_u64; 20]);
    round_trip([7_u8; 20_000]);
    round_trip(Aligned(7));
}

#[test]
fn a_body_can_be_claimed_once_unless_it_is_given_back() {
    let (task, call) = test_call(|| 7);
    let (second, third) = (task.clone(), task.clone());
    let claim = task.claim().unwrap();
    assert!(second.claim().is_none());
    drop(claim.unclaim());
    assert_eq!(call.status(), Status::Queued);
    run(third).publish();
    assert_eq!(call.take().unwrap().unwrap(), 7);
}

#[test]
fn a_dropped_claim_fails_its_call_and_drops_the_arguments() {
    let argument = Arc::new(());
    let held = argument.clone();
    let (task, call) = test_call(move || drop(held));
    drop(task.claim());
    assert_eq!(Arc::strong_count(&argument), 1);
    assert_eq!(call.take().unwrap().unwrap_err().kind(), TaskErrorKind::Unavailable);
}

#[test]
fn a_suspended_future_is_dropped_before_its_outcome_is_published() {
    let argument = Arc::new(());
    let held = argument.clone();
    let body = async move {
        let borrowed = &held;
        pending::<()>().await;
        Ok(Arc::strong_count(borrowed))
    };
    let (task, call) = new_async(ORIGIN, ExecutorId(0), body, no_error);
    let mut claim = run(task);
    assert_eq!(claim.stage(), Stage::Suspended);
    claim.fail(cancelled());
    assert_eq!((Arc::strong_count(&argument), call.status()), (1, Status::Running));
    claim.publish();
    assert_eq!(call.take().unwrap().unwrap_err().kind(), TaskErrorKind::Cancelled);
}

#[test]
fn an_output_is_dropped_once_whichever_owner_ends_last() {
    let output = Arc::new(());
    for _ in 0..ROUNDS {
        let returned = output.clone();
        let (task, call) = test_call(move || returned);
        let watcher = task.clone().watch(Waker::noop().clone());
        thread::scope(|scope| {
            scope.spawn(|| run(task).publish());
            scope.spawn(|| drop(watcher));
            drop(call);
        });
        assert_eq!(Arc::strong_count(&output), 1);
    }
}

#[test]
fn an_error_is_reported_only_if_nobody_reads_it() {
    let (reporter, reports) = recording_reporter();
    let fail = |task| {
        let mut claim = run(task);
        claim.report_if_unread(&reporter);
        claim.publish();
    };
    let (task, call) = failing_call();
    fail(task);
    assert_eq!(call.take().unwrap().unwrap_err().returned().unwrap(), "refused");
    assert!(reports.lock().unwrap().is_empty());

    for _ in 0..ROUNDS {
        let (task, call) = failing_call();
        thread::scope(|scope| {
            scope.spawn(|| fail(task));
            drop(call);
        });
    }
    assert_eq!(*reports.lock().unwrap(), vec!["refused"; ROUNDS]);
}
