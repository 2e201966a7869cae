//! One suite, run on every kind. Each executor has one place and a queue of two, but for the
//! inline one, which can have neither.

use std::time::Duration;

use offhand::{Executor, RejectionPolicy, TaskErrorKind, TaskHandle, TestScope, is_cancelled, is_shutting_down};

use crate::support::{DropCounter, GIVE_UP, Gate, Record, block_on, eventually};

type Body = Box<dyn FnOnce() -> Result<u32, String> + Send>;

/// An executor in a scope of its own, and an annotated function that runs a body on it.
struct Subject {
    executor: Executor,
    function: fn(Body) -> Handle,
    scope: TestScope,
}

type Handle = TaskHandle<u32, String>;

impl Subject {
    fn call(&self, body: impl FnOnce() -> Result<u32, String> + Send + 'static) -> Handle {
        (self.function)(Box::new(body))
    }

    /// Takes the one place, with a call that then gives `answer()`.
    fn occupy(&self, answer: fn() -> bool) -> (Gate, Handle) {
        let gate = Gate::new();
        let pass = gate.task();
        let handle = self.call(move || {
            pass();
            Ok(answer().into())
        });
        gate.await_arrivals(1);
        (gate, handle)
    }
}

fn value(handle: Handle) -> u32 {
    block_on(handle).unwrap()
}

fn error(handle: Handle) -> TaskErrorKind {
    block_on(handle).unwrap_err().kind()
}

fn handles_give_results(subject: &Subject) {
    assert_eq!(subject.call(|| Ok(1)).join().unwrap(), 1);
    let failed = block_on(subject.call(|| Err("no".into()))).unwrap_err();
    assert_eq!((failed.kind(), failed.executor()), (TaskErrorKind::Failed, subject.executor.name()));
    assert_eq!(failed.into_returned().unwrap(), "no");
    let panic = subject.call(|| std::panic::panic_any(7_u8)).join().unwrap_err().try_into_panic().unwrap();
    assert_eq!(panic.downcast_ref(), Some(&7_u8));
    let last = subject.call(|| Ok(2));
    assert!(last.wait_timeout(GIVE_UP) && last.is_finished() && !last.cancel());
    assert_eq!(value(last), 2);

    let stats = subject.executor.stats();
    assert_eq!((stats.completed, stats.failed, stats.active, stats.queued, stats.ran_on_caller), (4, 2, 0, 0, 0));
}

fn unread_failures_are_reported_once(subject: &Subject) {
    subject.call(|| Err("no".into()));
    subject.call(|| panic!("broken"));
    subject.call(|| Ok(0));
    let failures = subject.scope.take_failures();
    let mut causes: Vec<_> = failures.iter().map(|failure| failure.cause().to_string()).collect();
    causes.sort();
    assert_eq!(causes, ["it returned an error: no", "the task panicked: broken"]);
    assert!(failures.iter().all(|it| it.executor() == subject.executor.name() && it.function().ends_with("::run")));
}

fn spawn_runs_a_future(subject: &Subject) {
    assert_eq!(block_on(subject.executor.spawn(async { "7".parse::<u8>() })).unwrap(), 7);
    assert_eq!(error(subject.executor.spawn(async { Err("read".to_owned()) })), TaskErrorKind::Failed);
    subject.executor.spawn(async {}).join().unwrap();
    let line = line!() + 1;
    subject.executor.spawn(async { Err::<u8, _>("unread") });
    let [failure] = &subject.scope.take_failures()[..] else { panic!("not one failure") };
    assert_eq!((failure.function(), failure.location().line()), ("kinds::alike::spawn_runs_a_future", line));
    assert_eq!(failure.downcast_ref(), Some(&"unread"));
}

fn calls_after_shutdown_are_refused(subject: &Subject) {
    assert_eq!(value(subject.call(|| Ok(1))), 1);
    subject.executor.shutdown();
    assert_eq!(error(subject.call(|| Ok(1))), TaskErrorKind::ShutDown);
    assert!(subject.executor.await_termination(GIVE_UP));
    assert_eq!(subject.executor.stats().rejected, 1);
}

fn a_paused_executor_begins_nothing(subject: &Subject) {
    subject.executor.set_rejection_policy(RejectionPolicy::BlockFor(Duration::from_millis(1))).unwrap();
    subject.executor.pause();
    let (ran, capacity) = (Record::new(), subject.executor.stats().remaining_capacity.unwrap());
    for number in 0..capacity {
        let ran = ran.clone();
        subject.call(move || {
            ran.push(number);
            Ok(0)
        });
    }
    assert_eq!(error(subject.call(|| Ok(0))), TaskErrorKind::Rejected);
    assert!(ran.is_empty());
    subject.executor.resume();
    assert_eq!(ran.await_entries(capacity), Vec::from_iter(0..capacity));
    assert_eq!(value(subject.call(|| Ok(1))), 1);
}

fn room_is_exact(subject: &Subject) {
    subject.executor.set_rejection_policy(RejectionPolicy::Abort).unwrap();
    let (gate, _running) = subject.occupy(|| true);
    let queued = [subject.call(|| Ok(1)), subject.call(|| Ok(2))];
    assert_eq!(error(subject.call(|| Ok(3))), TaskErrorKind::Rejected);
    let stats = subject.executor.stats();
    assert_eq!((stats.active, stats.queued, stats.remaining_capacity, stats.rejected), (1, 2, Some(0), 1));
    gate.open();
    assert_eq!(queued.map(value), [1, 2]);

    subject.executor.set_queue_capacity(offhand::QueueCapacity::Bounded(0)).unwrap();
    (0..200).for_each(|number| assert_eq!(value(subject.call(move || Ok(number))), number));
}

fn policies_apply(subject: &Subject) {
    let (gate, _running) = subject.occupy(|| true);
    let (oldest, second) = (subject.call(|| Ok(1)), subject.call(|| Ok(2)));
    let call_under = |policy| {
        subject.executor.set_rejection_policy(policy).unwrap();
        subject.call(|| Ok(3))
    };
    assert_eq!(error(call_under(RejectionPolicy::Discard)), TaskErrorKind::Discarded);
    assert!(call_under(RejectionPolicy::CallerRuns).is_finished());
    let newest = call_under(RejectionPolicy::DiscardOldest);
    assert_eq!(error(oldest), TaskErrorKind::Discarded);
    gate.open();
    assert_eq!([second, newest].map(value), [2, 3]);
    let stats = subject.executor.stats();
    assert_eq!((stats.completed, stats.discarded, stats.ran_on_caller), (3, 2, 1));
}

fn cancel_frees_a_queued_call_and_asks_a_running_one(subject: &Subject) {
    let (gate, running) = subject.occupy(is_cancelled);
    let drops = DropCounter::new();
    let token = drops.token();
    let queued = subject.call(move || panic!("it ran with {token:?}"));
    assert!(queued.cancel() && !running.cancel());
    assert_eq!((drops.dropped(), subject.executor.stats().queued), (1, 0));
    let next = subject.call(|| Ok(is_cancelled().into()));
    gate.open();
    assert_eq!((value(running), error(queued), value(next)), (1, TaskErrorKind::Cancelled, 0));
    assert_eq!(subject.executor.stats().cancelled, 1);
}

fn shutdown_runs_the_queue(subject: &Subject) {
    let (gate, running) = subject.occupy(|| is_shutting_down() && !is_cancelled());
    let queued = subject.call(|| Ok(2));
    subject.executor.shutdown();
    assert!(!subject.executor.await_termination(Duration::from_millis(1)));
    gate.open();
    assert!(subject.executor.await_termination(GIVE_UP));
    assert_eq!([running, queued].map(value), [1, 2]);
}

fn shutdown_now_abandons_the_queue(subject: &Subject) {
    let (gate, running) = subject.occupy(is_cancelled);
    let queued = subject.call(|| Ok(2));
    subject.executor.shutdown_now();
    assert_eq!(error(queued), TaskErrorKind::ShutDown);
    gate.open();
    assert_eq!(value(running), 1);
    assert!(subject.executor.await_termination(GIVE_UP));
}

fn a_higher_limit_starts_what_is_queued(subject: &Subject) {
    let (gate, _running) = subject.occupy(|| true);
    let queued = subject.call(|| Ok(2));
    let config = subject.executor.config();
    subject.executor.resize(if config.kind == offhand::Kind::Pool { 2 } else { config.core_size }, 2).unwrap();
    eventually("the queued call ends", || queued.is_finished());
    gate.open();
}

fn joining_a_call_on_the_same_executor_ends(subject: &Subject) {
    fn count_down(function: fn(Body) -> Handle, left: u32) -> Handle {
        function(Box::new(
            move || if left == 0 { Ok(0) } else { Ok(1 + count_down(function, left - 1).join().unwrap()) },
        ))
    }
    assert_eq!(value(count_down(subject.function, 10)), 10);
}

fn a_body_that_fills_its_own_queue_ends(subject: &Subject) {
    let function = subject.function;
    let fill = move || {
        (0..20).for_each(|_| drop(function(Box::new(|| Ok(0)))));
        Ok(0)
    };
    value(subject.call(fill));
    block_on(offhand::drain_async());
    assert_eq!(subject.executor.stats().completed, 21);
}

macro_rules! tests {
    ($($case:ident)*) => {
        $(#[test]
        fn $case() {
            let scope = offhand::test_scope();
            super::$case(&super::Subject { executor: offhand::Executor::named(NAME).unwrap(), function: run, scope });
        })*
    };
}

macro_rules! kind {
    ($module:ident, $name:literal, [$($asyncness:tt)?], $builder:expr $(, $more:ident)?) => {
        mod $module {
            use offhand::ExecutorBuilder;

            const NAME: &str = $name;

            #[offhand::executor($name)]
            fn executor() -> ExecutorBuilder {
                $builder
            }

            #[offhand::async_task($name)]
            $($asyncness)? fn run(body: super::Body) -> Result<u32, String> {
                body()
            }

            tests! {
                handles_give_results
                unread_failures_are_reported_once spawn_runs_a_future
                calls_after_shutdown_are_refused
                a_paused_executor_begins_nothing
                joining_a_call_on_the_same_executor_ends
                a_body_that_fills_its_own_queue_ends
            }
            $($more!();)?
        }
    };
}

macro_rules! with_a_queue {
    () => {
        tests! {
            room_is_exact
            policies_apply
            cancel_frees_a_queued_call_and_asks_a_running_one
            shutdown_runs_the_queue
            shutdown_now_abandons_the_queue
            a_higher_limit_starts_what_is_queued
        }
    };
}

fn narrow(builder: offhand::ExecutorBuilder) -> offhand::ExecutorBuilder {
    builder.max_size(1).queue_capacity(2)
}

kind!(pool, "pool", [], super::narrow(ExecutorBuilder::fixed(1)), with_a_queue);
kind!(async_pool, "async-pool", [async], super::narrow(ExecutorBuilder::fixed(1)), with_a_queue);
kind!(thread_per_task, "threads", [], super::narrow(ExecutorBuilder::thread_per_task()), with_a_queue);
kind!(on_rayon, "rayon", [], super::narrow(crate::adapter::on_rayon(2)), with_a_queue);
kind!(on_tokio, "blocking", [async], super::narrow(crate::adapter::on_spawn_blocking(2)), with_a_queue);
kind!(lightweight, "fibers", [async], super::narrow(ExecutorBuilder::lightweight().core_size(2)), with_a_queue);
kind!(inline, "inline", [], ExecutorBuilder::inline());
