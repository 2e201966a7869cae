//! Annotated calls reach the executor that they name, and no other.

use std::sync::Arc;

use offhand::{Cause, Executor, ExecutorBuilder, RejectionPolicy, TaskErrorKind, async_task, executor};

use crate::fixtures::*;
use crate::support::*;

#[executor("mail")]
fn mail() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1)
}

#[executor("reports")]
fn reports() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1).thread_name_prefix("pdf-")
}

#[executor("tight")]
fn tight() -> ExecutorBuilder {
    sized(1, 1, 0).rejection_policy(RejectionPolicy::Abort)
}

#[executor("logins")]
fn logins() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1)
}

#[async_task]
fn on_default() -> String {
    thread_name()
}

#[async_task("mail")]
fn on_mail() -> String {
    thread_name()
}

#[async_task("tight")]
fn on_tight() {}

const LOG_IN_LINES: std::ops::Range<u32> = line!()..line!() + 4;
#[async_task("logins")]
fn log_in(password: &str) -> Result<(), &'static str> {
    if password.is_empty() { Ok(()) } else { Err("refused") }
}

struct Billing;

impl Billing {
    #[async_task("mail")]
    fn invoice(self: &Arc<Self>) -> [String; 2] {
        [thread_name(), value(self.render())]
    }

    #[async_task("reports")]
    fn render(self: &Arc<Self>) -> String {
        thread_name()
    }
}

#[test]
fn a_named_call_and_a_closure_share_the_named_executor() {
    assert_eq!(value(on_mail()), "mail-1");
    assert_eq!(value(Executor::named("mail").unwrap().submit(thread_name)), "mail-1");
}

#[test]
fn bare_calls_go_to_the_configurers_executor_whatever_else_exists() {
    let handles: Vec<_> = (0..1_000).map(|_| on_default()).collect();
    assert!(handles.into_iter().map(value).all(|name| name.starts_with("Custom-")));
    let stats = Executor::named("default").unwrap().stats();
    assert_eq!((stats.largest_pool_size, stats.remaining_capacity, stats.completed), (3, Some(50), 1_000));
}

#[test]
fn a_method_that_calls_its_own_type_still_changes_executor() {
    assert_eq!(value(Arc::new(Billing).invoice()), ["mail-1", "pdf-1"]);
}

#[test]
fn a_rejection_is_a_typed_error_that_the_caller_can_check_at_once() {
    let gate = hold(&Executor::named("tight").unwrap(), 1);
    let error = on_tight().accepted().unwrap_err();
    gate.open();
    assert_eq!(error.kind(), TaskErrorKind::Rejected);
    assert_mentions(error, &["`tight`"]);
}

#[test]
fn the_handler_learns_the_function_the_place_and_the_error_but_no_argument() {
    let seen = Record::new();
    let sink = seen.clone();
    on_failure_of(&Executor::named("logins").unwrap(), move |failure| {
        let returned = matches!(failure.cause(), Cause::Returned(error) if error == "refused");
        sink.push((failure.function().to_owned(), failure.location(), returned, format!("{failure} {failure:?}")));
    });
    log_in("");
    log_in("hunter2");
    let (function, location, returned, text) = seen.await_entries(1).remove(0);
    assert_eq!((function.as_str(), location.file(), returned), ("pool::annotated::log_in", file!(), true));
    assert!(LOG_IN_LINES.contains(&location.line()));
    assert!(!text.contains("hunter2"));
}
