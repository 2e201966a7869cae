//! Variables that the program sets itself, as it does when it loads a `.env` file.

use offhand::{Executor, TaskError, TaskErrorKind, async_task, enable_async};

use crate::case::{Case, assert_effective, assert_says, properties, start, variable};
use crate::support::in_child;

#[async_task]
fn on_default() {}

/// An empty value removes the variable.
#[allow(unsafe_code, reason = "std has no safe way to change the environment")]
fn set(name: &str, value: &str) {
    // SAFETY: Each case has a process of its own, in which only std reads the environment, under its lock.
    unsafe { if value.is_empty() { std::env::remove_var(name) } else { std::env::set_var(name, value) } }
}

#[track_caller]
fn assert_too_late<T: std::fmt::Debug>(outcome: Result<T, TaskError>, variable: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), TaskErrorKind::Unavailable);
    assert_says(&error.to_string(), &[variable, "#[enable_async(before = "]);
    assert!(!error.to_string().contains("UNRELATED"), "{error}");
}

#[test]
fn variables_that_before_sets_apply() {
    fn load_env() {
        set("OFFHAND_CONFIG", "late.properties");
        set("OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", "3");
    }

    #[enable_async(before = load_env)]
    fn main() {
        on_default().join().unwrap();
        assert_effective(&["default core-size=3", "default max-size=5"]);
    }

    Case::default().beside("late.properties", "offhand.executors.default.max-size=5").run(main);
}

#[test]
fn before_runs_ahead_of_the_tokio_runtime() {
    fn load_env() -> std::io::Result<&'static str> {
        assert!(tokio::runtime::Handle::try_current().is_err());
        set("TOKIO_WORKER_THREADS", "5");
        set("OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", "3");
        Ok(".env")
    }

    /// A doc comment stays on the function that the program has.
    #[enable_async(before = load_env)]
    #[tokio::main]
    async fn main() -> Result<(), TaskError> {
        assert_eq!(tokio::runtime::Handle::current().metrics().num_workers(), 5);
        assert_effective(&["default core-size=3"]);
        on_default().await
    }

    Case::default().run(|| main().unwrap());
}

#[test]
fn an_error_from_before_is_printed_with_its_source_and_ends_the_program() {
    #[derive(Debug)]
    struct Unreadable(std::io::Error);

    impl std::fmt::Display for Unreadable {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("cannot read .env")
        }
    }

    impl std::error::Error for Unreadable {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&self.0)
        }
    }

    fn load_env() -> Result<(), Box<dyn std::error::Error>> {
        Err(Unreadable(std::io::Error::other("it is locked")).into())
    }

    #[enable_async(before = load_env)]
    fn main() {
        println!("the body ran");
    }

    in_child(main)
        .assert_code(1)
        .assert_stderr("cannot start: `load_env` failed: cannot read .env: it is locked")
        .assert_never_says("the body ran");
}

#[test]
fn a_late_variable_makes_only_its_executor_unavailable() {
    let profile = || properties("").beside("app-prod.properties", "offhand.executors.default.core-size=3");
    for (case, name, value) in [
        (Case::default(), "OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", "3"),
        (Case::default(), "OFFHAND_EXECUTORS_DEFAULT_CORE_SIEZ", "3"),
        (Case::default(), "OFFHAND_EXECUTORS_DEFAULT_BROKER", "amqp://ann:hunter2@localhost"),
        (Case::default(), "SPRING_TASK_EXECUTION_POOL_CORESIZE", "3"),
        (variable("OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", "2"), "OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", "3"),
        (variable("OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", "2"), "OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", ""),
        (properties("offhand.executors.default.core-size=${THREADS:2}"), "THREADS", "3"),
        (profile(), "SPRING_PROFILES_ACTIVE", "prod"),
    ] {
        case.run(|| {
            let _guard = start();
            set("UNRELATED", "hunter2");
            set(name, value);
            assert_too_late(on_default().join(), name);
            assert_too_late(on_default().join(), name);
            assert_too_late(Executor::named("default"), name);
            Executor::named("mail").unwrap().submit(|| ()).join().unwrap();
        });
    }
}

#[test]
fn a_late_variable_that_an_executor_function_read_counts_too() {
    Case::default().run(|| {
        let _guard = start();
        set("SIZED_THREADS", "3");
        assert_too_late(Executor::named("sized"), "SIZED_THREADS");
        on_default().join().unwrap();
    });
}

#[test]
fn a_file_that_is_named_late_stops_every_executor() {
    Case::default().run(|| {
        let _guard = start();
        set("OFFHAND_CONFIG", "hunter2.toml");
        assert_too_late(on_default().join(), "OFFHAND_CONFIG");
        assert_too_late(Executor::named("mail"), "OFFHAND_CONFIG");
    });
}

#[test]
fn a_late_variable_that_matches_no_executor_draws_one_warning() {
    let outcome = Case::default().run(|| {
        let _guard = start();
        set("OFFHAND_EXECUTORS_MIAL_CORE_SIZE", "3");
        on_default().join().unwrap();
        Executor::named("mail").unwrap();
    });
    assert_eq!(outcome.unwrap().stderr.matches("no executor matches `MIAL`").count(), 1);
}

#[test]
fn an_executor_that_has_had_a_call_keeps_working() {
    Case::default().run(|| {
        let _guard = start();
        on_default().join().unwrap();
        set("OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", "3");
        on_default().join().unwrap();
        Executor::named("default").unwrap();
    });
}

#[test]
fn a_file_that_changed_since_start_up_is_no_late_variable() {
    properties("offhand.executors.default.core-size=2").run(|| {
        let _guard = start();
        std::fs::write("app.properties", "offhand.executors.default.core-size=3").unwrap();
        set("UNRELATED", "1");
        on_default().join().unwrap();
    });
}

#[cfg(any(feature = "amqp", feature = "postgres"))]
mod remote {
    use super::*;

    const BROKER: &str = "OFFHAND_EXECUTORS_DEFAULT_BROKER";
    const SCHEME: &str = if cfg!(feature = "amqp") { "amqp" } else { "postgres" };

    #[async_task(remote = "send")]
    fn send() {}

    #[test]
    fn a_task_whose_broker_came_late_does_not_run_in_memory() {
        Case::default().run(|| {
            let _guard = start();
            set(BROKER, &format!("{SCHEME}://ann:hunter2@localhost"));
            assert_too_late(send().join(), BROKER);
        });
    }

    #[test]
    fn a_task_whose_broker_changed_does_not_go_to_the_old_one() {
        let silent_broker = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        variable(BROKER, &format!("{SCHEME}://ann:hunter2@{}", silent_broker.local_addr().unwrap()))
            .variable("OFFHAND_EXECUTORS_DEFAULT_ROLE", "caller")
            .variable("OFFHAND_EXECUTORS_DEFAULT_CONFIRM_TIMEOUT", "1s")
            .run(|| {
                // This starts the executors without waiting for the broker's answer.
                offhand::settings::current().unwrap();
                set(BROKER, &format!("{SCHEME}://ann:hunter2@localhost"));
                assert_too_late(send().join(), BROKER);
            });
    }

    #[test]
    fn a_worker_whose_broker_came_late_does_not_serve() {
        let outcome = in_child(|| {
            let _guard = start();
            set(BROKER, &format!("{SCHEME}://ann:hunter2@localhost"));
            offhand::remote::serve()
        });
        assert_says(&outcome.assert_code(1).stderr, &[BROKER, "before"]);
    }
}
