//! `on_failure` runs in the span of the call that failed.

use crate::support::{GIVE_UP, Record, alone};
use offhand::{AsyncConfigurer, Executor, ExecutorBuilder, TaskFailure, async_task};
use tracing::{Span, info_span};
use tracing_subscriber::registry::{LookupSpan, Registry};

struct SpanNames(Record<&'static str>);

impl AsyncConfigurer for SpanNames {
    fn on_failure(&self, _: &TaskFailure) {
        let parent = Span::current()
            .with_subscriber(|(id, dispatch)| Some(dispatch.downcast_ref::<Registry>()?.span(id)?.parent()?.name()));
        self.0.push(parent.flatten().unwrap_or("no span"));
    }
}

#[async_task("subject")]
async fn fail(body: fn() -> Result<(), ()>) -> Result<(), ()> {
    body()
}

fn check(kind: ExecutorBuilder) {
    tracing_subscriber::fmt().init();
    let names = Record::new();
    let setup = offhand::builder().executor("subject", kind.queue_capacity(1)).configurer(SpanNames(names.clone()));
    let _guard = setup.start().unwrap();
    let executor = Executor::named("subject").unwrap();

    executor.pause();
    info_span!("dropped early").in_scope(|| fail(|| Err(())));
    executor.resume();
    offhand::drain();

    let panicked = info_span!("dropped late").in_scope(|| fail(|| panic!("on purpose")));
    assert!(panicked.wait_timeout(GIVE_UP));
    info_span!("bystander").in_scope(|| drop(panicked));

    executor.pause();
    info_span!("abandoned").in_scope(|| fail(|| Ok(())));
    executor.shutdown_now();
    assert_eq!(names.await_entries(3), ["dropped early", "dropped late", "abandoned"]);
}

#[test]
fn on_a_pool() {
    alone(|| check(ExecutorBuilder::fixed(1)));
}

#[test]
fn on_a_lightweight_executor() {
    alone(|| check(ExecutorBuilder::lightweight()));
}
