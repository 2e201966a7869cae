//! A call runs in a span of its own, whose parent is the caller's.

use std::time::Duration;

use offhand::{ExecutorBuilder, RejectionPolicy};
use tracing::span::Id;
use tracing::subscriber::{set_global_default, with_default};
use tracing::{Level, Span, Subscriber, info, info_span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::capture::Capture;
use crate::subject::{BODIES, Way, run_future, suspend};
use crate::support::{Gate, alone, eventually_eq};

in_every_way!(
    a_body_logs_in_its_callers_span_and_the_next_in_none,
    a_panic_leaves_no_span_behind,
    the_callers_span_is_not_entered_again,
    without_our_span_a_body_runs_in_the_callers,
    a_thread_local_subscriber_comes_along,
    a_thread_local_subscriber_outranks_the_global_one,
    a_failure_is_reported_in_the_callers_span,
    an_overrun_is_reported_in_the_callers_span,
    a_decorator_runs_in_the_span,
    a_subscriber_that_panics_costs_no_call,
);

fn a_body_logs_in_its_callers_span_and_the_next_in_none(way: Way) {
    let (capture, _subject) = (Capture::global(), way.start());
    for body in BODIES {
        info_span!("request").in_scope(|| {
            body.call(|| info_span!("step").in_scope(|| info!("in the body"))).join().unwrap();
            info!("back on the caller");
        });
        body.call(|| info!("the next task")).join().unwrap();
    }
    assert_eq!(capture.spans_of_events(), ["request/task/step", "request", ""].repeat(2));
    assert_eq!(capture.closed_spans.entries(), ["step", "task", "request"].repeat(2));
}

fn a_panic_leaves_no_span_behind(way: Way) {
    let (capture, _subject) = (Capture::global(), way.start());
    for body in BODIES {
        info_span!("request").in_scope(|| body.call(|| panic!("in the body")).join().unwrap_err());
        assert!(body.call(|| Span::current().is_none()).join().unwrap());
    }
    eventually_eq(|| capture.closed_spans.entries(), ["task", "request"].repeat(2));
}

/// OpenTelemetry takes the last exit from a span as the end of its request.
fn the_callers_span_is_not_entered_again(way: Way) {
    let (capture, _subject) = (Capture::global(), way.start());
    for body in BODIES {
        info_span!("request").in_scope(|| body.call(|| ())).join().unwrap();
    }
    assert_eq!(capture.entered_spans.entries().iter().filter(|name| **name == "request").count(), 2);
    let ours = capture.new_spans.entries().into_iter().filter(|span| span.starts_with("task"));
    let ours: Vec<_> = ours.collect();
    assert_eq!(ours.len(), 2);
    assert!(ours[1].ends_with(r#"function="observe::subject::run_future" executor="subject""#), "{ours:?}");
}

pub fn only_the_tests_spans() -> Targets {
    Targets::new().with_target("observe", Level::TRACE)
}

fn without_our_span_a_body_runs_in_the_callers(way: Way) {
    let capture = Capture::default();
    set_global_default(capture.subscriber().with(only_the_tests_spans())).unwrap();
    let _subject = way.start();
    for body in BODIES {
        info_span!("request").in_scope(|| body.call(|| info!("in the body"))).join().unwrap();
    }
    assert_eq!(capture.spans_of_events(), ["request"; 2]);
}

fn a_thread_local_subscriber_comes_along(way: Way) {
    let (capture, _subject) = (Capture::default(), way.start());
    for body in BODIES {
        with_default(capture.subscriber(), || {
            let call = || body.call(|| info!("in the body"));
            info_span!("server").in_scope(|| info_span!("request").in_scope(call)).join().unwrap();
        });
        body.call(|| info!("the next task, which has no subscriber")).join().unwrap();
    }
    assert_eq!(capture.spans_of_events(), ["server/request/task"; 2]);
    assert_eq!(capture.closed_spans.entries(), ["task", "request", "server"].repeat(2));
}

fn a_thread_local_subscriber_outranks_the_global_one(way: Way) {
    let global = Capture::global();
    a_thread_local_subscriber_comes_along(way);
    assert_eq!(global.spans_of_events(), ["", ""]);
}

fn a_failure_is_reported_in_the_callers_span(way: Way) {
    let (capture, subject) = (Capture::global(), way.start());
    for body in BODIES {
        let handle = info_span!("request").in_scope(|| body.call(|| panic!("in the body")));
        drop(handle);
    }
    assert_eq!(subject.failures().len(), 2);
    assert_eq!(capture.spans_of_events(), ["request/task"; 2]);
    eventually_eq(|| capture.closed_spans.len(), 4);
}

fn an_overrun_is_reported_in_the_callers_span(way: Way) {
    let capture = Capture::global();
    let _subject = way.start_with(|builder| builder.warn_after(Duration::from_millis(1)));
    for (earlier, body) in BODIES.into_iter().enumerate() {
        let events = capture.events.clone();
        info_span!("request").in_scope(|| body.call(move || events.await_entries(earlier + 1))).join().unwrap();
    }
    assert_eq!(capture.spans_of_events(), ["request/task"; 2]);
    assert!(capture.events.entries().iter().all(|event| event.level == tracing::Level::WARN));
}

fn a_decorator_runs_in_the_span(way: Way) {
    let capture = Capture::global();
    let decorate = || |task: offhand::Task| info_span!("decorator").in_scope(|| task.run());
    let _subject = way.start_with(|builder| builder.task_decorator(decorate));
    for body in BODIES {
        info_span!("request").in_scope(|| body.call(|| info!("in the body"))).join().unwrap();
    }
    assert_eq!(capture.spans_of_events(), ["request/task/decorator"; 2]);
}

fn a_subscriber_that_panics_costs_no_call(way: Way) {
    thread_local!(static IS_CALLERS_TURN: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    struct Faulty;
    impl<S: Subscriber> Layer<S> for Faulty {
        fn on_enter(&self, _: &Id, _: Context<'_, S>) {
            assert!(IS_CALLERS_TURN.take(), "in the subscriber");
        }
    }
    set_global_default(tracing_subscriber::registry().with(Faulty)).unwrap();
    let _subject = way.start();
    for body in BODIES {
        IS_CALLERS_TURN.set(true);
        assert_eq!(info_span!("request").in_scope(|| body.call(|| 7)).join().unwrap(), 7);
    }
}

#[test]
fn futures_that_share_a_thread_keep_their_own_spans() {
    alone(|| {
        let (capture, _subject) = (Capture::global(), Way::Lightweight.start());
        let (go_on, resumed) = tokio::sync::oneshot::channel();
        let first = info_span!("first").in_scope(|| {
            run_future(Box::pin(async {
                info!("before");
                resumed.await.unwrap();
                info!("after");
            }))
        });
        capture.events.await_entries(1);
        info_span!("second").in_scope(|| {
            run_future(Box::pin(async {
                suspend().await;
                info!("between");
                go_on.send(()).unwrap();
            }))
        });
        first.join().unwrap();
        assert_eq!(capture.spans_of_events(), ["first/task", "second/task", "first/task"]);
    });
}

#[test]
fn a_follow_up_on_a_stand_in_is_in_the_same_trace() {
    alone(|| {
        let (capture, pool) = (Capture::global(), ExecutorBuilder::fixed(1).build().unwrap());
        let same_pool = pool.clone();
        let outer = move || info_span!("outer").in_scope(|| same_pool.submit(|| info!("inner")).join());
        info_span!("request").in_scope(|| pool.submit(outer)).join().unwrap().unwrap();
        assert_eq!(capture.spans_of_events(), ["request/task/outer/task"]);
    });
}

#[test]
fn a_call_that_never_runs_lets_go_of_its_span() {
    alone(|| {
        let (capture, gate) = (Capture::global(), Gate::new());
        let builder = ExecutorBuilder::fixed(1).queue_capacity(1).rejection_policy(RejectionPolicy::Discard);
        let pool = builder.build().unwrap();
        pool.execute(gate.task());
        let queued = info_span!("cancelled").in_scope(|| pool.execute(|| ()));
        let _discarded = info_span!("discarded").in_scope(|| pool.execute(|| ()));
        assert!(queued.cancel());
        assert_eq!(capture.closed_spans.entries(), ["task", "discarded", "task", "cancelled"]);
        gate.open();
    });
}
