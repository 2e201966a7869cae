//! Loom models of the cell's state word, each named for one race. `.ci/steps/loom.sh` runs them.

use std::sync::Arc;
use std::task::Waker;

use loom::sync::atomic::AtomicU32;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread;

use super::{CurrentCall, Status, TaskRef, test_call};
use crate::sync::shim::{Parker, model, park_until};
use crate::sys::park::Deadline;

/// Returns whether this thread got the body.
fn run(task: TaskRef) -> bool {
    let Some(mut claim) = task.claim() else { return false };
    assert!(claim.step(Waker::noop(), &CurrentCall::default()).is_ok());
    claim.publish();
    true
}

#[test]
fn an_awaiter_is_woken_and_sees_what_the_body_wrote() {
    model(|| {
        let written = Arc::new(AtomicU32::new(0));
        let (task, call) = test_call({
            let written = written.clone();
            move || written.store(7, Relaxed)
        });
        let worker = thread::spawn(move || run(task));
        let parker = Parker::new();
        let waker = Waker::from(Arc::new(parker.unparker()));
        while call.status() != Status::Done && !call.poll_done(&waker) {
            park_until(&parker, Deadline::Never);
        }
        assert_eq!(written.load(Relaxed), 7);
        assert!(call.take().unwrap().is_ok());
        worker.join().unwrap();
    });
}

#[test]
fn an_output_is_dropped_once_when_the_handle_is_dropped_as_the_call_ends() {
    model(|| {
        let output = Arc::new(());
        let (task, call) = test_call({
            let output = output.clone();
            move || output
        });
        // This reference keeps a mutant from freeing the cell under the model.
        let _kept = task.clone();
        let worker = thread::spawn(move || run(task));
        drop(call);
        worker.join().unwrap();
        assert_eq!(Arc::strong_count(&output), 1);
    });
}

#[test]
fn one_of_two_threads_gets_the_body() {
    model(|| {
        let (task, call) = test_call(|| ());
        drop(call);
        let other = task.clone();
        let rival = thread::spawn(move || other.claim());
        let claims = [task.claim(), rival.join().unwrap()];
        if claims.iter().flatten().count() != 1 {
            std::mem::forget(claims);
            panic!("the body was not claimed exactly once");
        }
    });
}

#[test]
fn the_last_owner_frees_what_another_put_in_the_cell() {
    model(|| {
        let (task, call) = test_call(|| ());
        let (first, second) = (task.clone(), task.clone());
        drop(call);
        run(task);
        let in_trailer = Arc::new(Parker::new());
        let waker = Waker::from(in_trailer.clone());
        let writer = thread::spawn(move || first.join_state().awaiter = Some(waker));
        drop(second);
        writer.join().unwrap();
        assert_eq!(Arc::strong_count(&in_trailer), 1);
    });
}
