//! `task_decorator` and `carry`.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use offhand::{ExecutorBuilder, RejectionPolicy, Task, TaskErrorKind, carry};

use crate::subject::{BODIES, Body, Subject, Way};
use crate::support::{DropCounter, PanicOnDrop, Record, thread_name};

thread_local!(static REQUEST: RefCell<u32> = const { RefCell::new(0) });

fn request() -> u32 {
    REQUEST.with_borrow(|id| *id)
}

in_every_way!(
    the_last_decorator_is_outermost,
    a_carried_value_reaches_the_body_and_stays_there,
    a_value_is_carried_while_the_caller_borrows_it,
    a_panic_in_the_capture_fails_the_call,
    a_panic_before_the_body_fails_the_call,
    a_panic_after_the_body_is_reported_and_the_result_kept,
    a_panic_in_a_decorators_destructor_costs_nothing,
    a_decorator_that_skips_its_task_rejects_the_call,
);

fn the_last_decorator_is_outermost(way: Way) {
    let steps = Record::new();
    let noting = |name: &'static str| {
        let (steps, caller) = (steps.clone(), thread_name());
        move || {
            assert_eq!(thread_name(), caller);
            steps.push(format!("capture {name}"));
            let steps = steps.clone();
            move |task: Task| {
                steps.push(format!("enter {name}"));
                task.run();
                steps.push(format!("leave {name}"));
            }
        }
    };
    let _subject = way.start_with(|builder| builder.task_decorator(noting("a")).task_decorator(noting("b")));
    for body in BODIES {
        let (earlier, noted) = (steps.len(), steps.clone());
        body.call(move || noted.push("body".into())).join().unwrap();
        let mut expected = vec!["capture a", "capture b"];
        if way == Way::Lightweight && matches!(body, Body::Future) {
            expected.extend(["enter b", "enter a", "leave a", "leave b"]);
        }
        expected.extend(["enter b", "enter a", "body", "leave a", "leave b"]);
        assert_eq!(steps.entries()[earlier..], expected);
    }
}

fn a_carried_value_reaches_the_body_and_stays_there(way: Way) {
    let outside = Record::new();
    let seen = outside.clone();
    let look_outside = move || {
        let seen = seen.clone();
        move |task: Task| {
            let before = request();
            task.run();
            seen.push((before, request()));
        }
    };
    let _subject = way.start_with(|builder| builder.task_decorator(|| carry(&REQUEST)).task_decorator(look_outside));
    for body in BODIES {
        REQUEST.set(7);
        assert_eq!(body.call(|| REQUEST.replace(8)).join().unwrap(), 7);
        assert_eq!(request(), 7);
        let change_and_panic = || panic!("in the body of request {}", REQUEST.replace(9));
        assert!(body.call(change_and_panic).join().unwrap_err().to_string().contains("request 7"));
        assert_eq!(request(), 7);
    }
    let own_value = if matches!(way, Way::Inline | Way::CallerRuns) { 7 } else { 0 };
    assert!(outside.await_entries(4).iter().all(|seen| *seen == (own_value, own_value)));
}

fn a_value_is_carried_while_the_caller_borrows_it(way: Way) {
    let _subject = way.start_with(|builder| builder.task_decorator(|| carry(&REQUEST)));
    REQUEST.set(7);
    for body in BODIES {
        assert_eq!(REQUEST.with_borrow(|_| body.call(request)).join().unwrap(), 7);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    PanicInCapture,
    PanicBefore,
    PanicAfter,
    PanicInDrop,
    Skip,
}

/// An executor with two faulty decorators, inside a sound one that must always get to clean up.
struct Faulty {
    subject: Subject,
    is_armed: Arc<AtomicBool>,
    outer_steps: Record<i32>,
}

impl Faulty {
    fn start(way: Way, fault: Fault) -> Self {
        let (is_armed, outer_steps) = (Arc::new(AtomicBool::new(true)), Record::new());
        let (armed, steps) = (is_armed.clone(), outer_steps.clone());
        let faulty = move || {
            let fault = armed.load(SeqCst).then_some(fault);
            assert!(fault != Some(Fault::PanicInCapture), "in the decorator");
            let bomb = (fault == Some(Fault::PanicInDrop)).then(|| PanicOnDrop);
            move |task: Task| {
                let _owned = &bomb;
                assert!(fault != Some(Fault::PanicBefore), "in the decorator");
                if fault != Some(Fault::Skip) {
                    task.run();
                }
                assert!(fault != Some(Fault::PanicAfter), "in the decorator");
            }
        };
        let sound = move || {
            let steps = steps.clone();
            move |task: Task| {
                steps.push(1);
                task.run();
                steps.push(-1);
            }
        };
        let decorate = |builder: ExecutorBuilder| {
            builder.task_decorator(faulty.clone()).task_decorator(faulty).task_decorator(sound)
        };
        Self { subject: way.start_with(decorate), is_armed, outer_steps }
    }

    /// Each body is dropped unrun, and fails through its handle or else the handler.
    fn assert_refuses(&self, kind: TaskErrorKind, reason: &str) {
        let arguments = DropCounter::new();
        for body in BODIES {
            let token = arguments.token();
            let error = body.call(move || unreachable!("{token:?}")).join().unwrap_err();
            assert_eq!(error.kind(), kind);
            assert!(error.to_string().contains(reason), "{error}");
            drop(body.call(|| ()));
        }
        assert_eq!(arguments.dropped(), 2);
        self.assert_reports_then_recovers(2, reason);
    }

    fn assert_reports_then_recovers(&self, count: usize, reason: &str) {
        let failures = self.subject.failures();
        assert_eq!(failures.len(), count, "{failures:?}");
        assert!(failures.iter().all(|failure| failure.contains(reason)), "{failures:?}");
        assert_eq!(self.outer_steps.entries().iter().sum::<i32>(), 0);
        self.is_armed.store(false, SeqCst);
        BODIES.into_iter().for_each(|body| assert_eq!(body.call(|| 7).join().unwrap(), 7));
        let stats = self.subject.executor.stats();
        assert_eq!((stats.active, stats.queued), (0, 0));
    }
}

fn a_panic_in_the_capture_fails_the_call(way: Way) {
    Faulty::start(way, Fault::PanicInCapture).assert_refuses(TaskErrorKind::Panicked, "in the decorator");
}

fn a_panic_before_the_body_fails_the_call(way: Way) {
    Faulty::start(way, Fault::PanicBefore).assert_refuses(TaskErrorKind::Panicked, "in the decorator");
}

fn a_decorator_that_skips_its_task_rejects_the_call(way: Way) {
    Faulty::start(way, Fault::Skip).assert_refuses(TaskErrorKind::Rejected, "did not run the task");
}

fn a_panic_after_the_body_is_reported_and_the_result_kept(way: Way) {
    let faulty = Faulty::start(way, Fault::PanicAfter);
    assert_eq!(Body::Closure.call(|| 7).join().unwrap(), 7);
    let future = Body::Future.call(|| 7).join().map_err(|error| error.kind());
    // There the decorator panics after the first poll, when there is no result yet.
    let (expected, reports) = if way == Way::Lightweight { (Err(TaskErrorKind::Panicked), 1) } else { (Ok(7), 2) };
    assert_eq!(future, expected);
    faulty.assert_reports_then_recovers(reports, "a task decorator panicked");
}

fn a_panic_in_a_decorators_destructor_costs_nothing(way: Way) {
    let faulty = Faulty::start(way, Fault::PanicInDrop);
    BODIES.into_iter().for_each(|body| assert_eq!(body.call(|| 7).join().unwrap(), 7));
    faulty.assert_reports_then_recovers(0, "");
}

#[test]
fn a_refused_call_is_captured_and_what_was_captured_is_dropped() {
    let captured = DropCounter::new();
    let counter = captured.clone();
    let builder = ExecutorBuilder::fixed(1).queue_capacity(1).rejection_policy(RejectionPolicy::Abort);
    let builder = builder.task_decorator(move || {
        let owned = (counter.token(), PanicOnDrop);
        move |_: Task| unreachable!("{owned:?}")
    });
    let pool = builder.build().unwrap();
    pool.pause();
    let queued = pool.execute(|| ());
    assert_eq!(pool.execute(|| ()).join().unwrap_err().kind(), TaskErrorKind::Rejected);
    assert_eq!(captured.dropped(), 1);
    assert!(queued.cancel());
    assert_eq!(captured.dropped(), 2);
}

mod a_task_local_follows_the_call_and_stays_with_it {
    use offhand::carry_task_local;

    use crate::subject::BODIES;
    use crate::support::alone;

    tokio::task_local!(static TENANT: u32);

    for_every_way!(|way| alone(|| {
        let _subject = way.start_with(|builder| builder.task_decorator(|| carry_task_local(&TENANT)));
        for body in BODIES {
            let look = || body.call(|| TENANT.try_with(|tenant| *tenant).ok());
            assert_eq!(TENANT.sync_scope(7, look).join().unwrap(), Some(7));
            assert_eq!(look().join().unwrap(), None);
        }
    }));
}
