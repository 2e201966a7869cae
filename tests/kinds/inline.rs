//! Bodies that run on their caller.

use std::cell::RefCell;
use std::thread;

use offhand::{ExecutorBuilder, TaskErrorKind};

use crate::support::{Gate, background};

#[test]
fn the_body_has_run_on_this_thread_when_the_call_returns() {
    let handle = ExecutorBuilder::inline().build().unwrap().submit(|| thread::current().id());
    assert!(handle.is_finished());
    assert_eq!(handle.join().unwrap(), thread::current().id());
}

#[test]
fn a_panic_goes_to_the_handle_and_not_to_the_caller() {
    let handle = ExecutorBuilder::inline().build().unwrap().execute(|| panic!("broken"));
    assert_eq!(handle.join().unwrap_err().kind(), TaskErrorKind::Panicked);
}

#[test]
fn callers_do_not_wait_for_each_other() {
    let (executor, gate) = (ExecutorBuilder::inline().build().unwrap(), Gate::new());
    let callers = [(); 3].map(|()| {
        let (executor, body) = (executor.clone(), gate.task());
        background(move || executor.execute(body).is_finished())
    });
    gate.await_arrivals(3);
    assert_eq!(executor.stats().active, 3);
    gate.open();
    assert_eq!(callers.map(|caller| caller.join()), [true; 3]);
}

#[test]
fn a_decorator_leaves_the_callers_context_as_it_was() {
    thread_local!(static TENANT: RefCell<&'static str> = const { RefCell::new("caller") });
    let executor = ExecutorBuilder::inline().task_decorator(|| offhand::carry(&TENANT)).build().unwrap();
    assert_eq!(executor.submit(|| TENANT.replace("body")).join().unwrap(), "caller");
    assert_eq!(TENANT.take(), "caller");
}

#[test]
fn a_thread_locals_destructor_can_make_a_call() {
    struct CallsOnDrop(Gate);

    impl Drop for CallsOnDrop {
        fn drop(&mut self) {
            ExecutorBuilder::inline().build().unwrap().execute(self.0.task());
        }
    }

    thread_local!(static LAST: RefCell<Option<CallsOnDrop>> = const { RefCell::new(None) });
    let gate = Gate::new();
    gate.open();
    let local = CallsOnDrop(gate.clone());
    let caller = thread::spawn(|| {
        // Set before the first call, so that it outlives the thread-locals which that call makes.
        LAST.set(Some(local));
        ExecutorBuilder::inline().build().unwrap().execute(|| ());
    });
    caller.join().unwrap();
    assert_eq!(gate.arrivals(), 1);
}

#[test]
fn a_limit_or_a_queue_is_refused() {
    for builder in [ExecutorBuilder::inline().max_size(1), ExecutorBuilder::inline().queue_capacity(1)] {
        let error = builder.build().unwrap_err();
        assert!(error.to_string().contains("an inline executor has neither"), "{error}");
    }
}
