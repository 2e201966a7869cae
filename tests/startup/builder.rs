//! `offhand::builder()`, beside what the attributes declare.

use std::time::Duration;

use offhand::{AsyncConfigurer, Executor, ExecutorBuilder, TaskErrorKind, TaskFailure};

use crate::support::*;
use crate::{on_default, on_mail};

#[derive(Clone, Default)]
struct Listener(Record<String>);

impl AsyncConfigurer for Listener {
    fn on_failure(&self, failure: &TaskFailure) {
        self.0.push(failure.executor().into());
    }
}

pub struct Renamer;

impl AsyncConfigurer for Renamer {
    fn default_executor(&self) -> ExecutorBuilder {
        ExecutorBuilder::fixed(1).thread_name_prefix("Custom-")
    }
}

#[test]
fn executors_made_at_run_time_join_the_declared_ones() {
    alone(|| {
        let add = |setup: offhand::Builder, n| setup.executor(format!("shard{n}"), ExecutorBuilder::fixed(1));
        let _guard = (0..3).fold(offhand::builder(), add).start().unwrap();
        assert_eq!(Executor::named("shard2").unwrap().submit(thread_name).join().unwrap(), "shard2-1");
        assert_eq!([on_mail(), on_default()].map(|call| call.join().unwrap()), ["mail-1", "task-1"]);
    });
}

#[test]
fn dropping_the_guard_drains_and_closes() {
    alone(|| {
        let guard = offhand::builder().start().unwrap();
        let mail = Executor::named("mail").unwrap();
        (0..20).for_each(|_| drop(mail.execute(|| std::thread::sleep(Duration::from_millis(2)))));
        drop(guard);
        assert_eq!((mail.stats().completed, mail.stats().pool_size), (20, 0));
        assert_eq!(on_mail().join().unwrap_err().kind(), TaskErrorKind::ShutDown);
    });
}

#[test]
fn a_configurer_with_only_an_executor_keeps_the_default_handler() {
    let outcome = in_child(|| {
        let _guard = offhand::builder().configurer(Renamer).start().unwrap();
        assert_eq!([on_mail(), on_default()].map(|call| call.join().unwrap()), ["mail-1", "Custom-1"]);
        Executor::named("mail").unwrap().execute(|| Err::<(), _>("no such host"));
    });
    let report = outcome.assert_success().stderr.trim_end();
    assert_mentions(report, &["keeps_the_default_handler", file!(), "executor `mail`", "no such host"]);
    assert_eq!(report.lines().count(), 1);
}

#[test]
fn a_configurer_with_only_a_handler_hears_from_every_executor() {
    let outcome = in_child(|| {
        let older = ExecutorBuilder::fixed(1).name("older").build().unwrap();
        let (listener, inline) = (Listener::default(), ExecutorBuilder::inline());
        let _guard = offhand::builder().configurer(listener.clone()).executor("here", inline).start().unwrap();
        assert_eq!(on_default().join().unwrap(), "task-1");
        for executor in
            ["default", "mail", "here"].map(|name| Executor::named(name).unwrap()).into_iter().chain([older])
        {
            executor.execute(|| Err::<(), _>("no such host"));
            offhand::drain();
        }
        assert_eq!(listener.0.entries(), ["default", "mail", "here", "older"]);
    });
    outcome.assert_success().assert_never_says("no such host");
}

#[test]
fn the_default_executor_can_be_defined_by_name() {
    alone(|| {
        let _guard = offhand::builder().executor("default", ExecutorBuilder::fixed(2)).start().unwrap();
        assert_eq!(on_default().join().unwrap(), "task-1");
        assert_eq!(Executor::named("default").unwrap().config().max_size, 2);
    });
}

#[test]
fn every_problem_comes_at_once_and_a_corrected_set_up_then_starts() {
    alone(|| {
        let one = || ExecutorBuilder::fixed(1);
        let error = offhand::builder()
            .executor("mail", one())
            .executor(" ", one())
            .executor("images", one().core_size(2))
            .executor("default", one())
            .configurer(Renamer)
            .configurer(Listener::default())
            .start()
            .unwrap_err();
        assert_eq!(error.problems().len(), 5, "{error}");
        error.problems().iter().for_each(|problem| assert_mentions(problem, &[concat!(file!(), ":")]));
        let causes =
            ["`mail` is defined twice", "empty name", "above max_size", "`default` is defined twice", "2 configurers"];
        assert_mentions(error, &causes);

        let _guard = offhand::builder().start().unwrap();
        assert_eq!(on_mail().join().unwrap(), "mail-1");
    });
}

#[test]
fn a_configurer_that_panics_is_a_problem() {
    struct Broken;
    impl AsyncConfigurer for Broken {
        fn default_executor(&self) -> ExecutorBuilder {
            panic!("no size")
        }
    }
    alone(|| assert_mentions(offhand::builder().configurer(Broken).start().unwrap_err(), &["Broken", "no size"]));
}

#[test]
fn set_up_code_cannot_call_a_task_or_start_again() {
    struct Eager;
    impl AsyncConfigurer for Eager {
        fn default_executor(&self) -> ExecutorBuilder {
            let error = on_mail().join().unwrap_err();
            assert_eq!(error.kind(), TaskErrorKind::Unavailable);
            assert_mentions(error, &["being set up"]);
            assert_mentions(offhand::builder().start().unwrap_err(), &["being set up"]);
            Renamer.default_executor()
        }
    }
    alone(|| {
        let _guard = offhand::builder().configurer(Eager).start().unwrap();
        assert_eq!([on_mail(), on_default()].map(|call| call.join().unwrap()), ["mail-1", "Custom-1"]);
    });
}

#[test]
fn names_are_exact_and_a_near_miss_gets_a_hint() {
    alone(|| {
        for name in ["Mail", "mial"] {
            let error = Executor::named(name).unwrap_err();
            assert_eq!(error.kind(), TaskErrorKind::Unavailable);
            assert_mentions(error, &["Did you mean `mail`?", "`default`, `mail`"]);
        }
        assert!(!Executor::named("warehouse").unwrap_err().to_string().contains("Did you mean"));
    });
}
