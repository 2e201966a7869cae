//! How an error that nobody reads is printed.

use std::error::Error;
use std::{fmt, io};

use offhand::{BoxError, Executor, TaskHandle, async_task, test_scope};

use crate::error_handling::{MailError, refused};
use crate::support::{child_command, run};

const WITH_SOURCE: &str = "the mail was refused: mailbox full";

/// The error's part of the line that the default handler would log.
fn logged<T, E>(call: impl FnOnce() -> TaskHandle<T, E>) -> String {
    let scope = test_scope();
    drop(call());
    let [failure] = &scope.take_failures()[..] else { panic!("not one failure") };
    failure.to_string().split_once("it returned an error: ").unwrap().1.to_owned()
}

/// What is logged for a task that returns this error.
macro_rules! logged {
    ($error:ty = $make:expr) => {{
        #[async_task]
        fn fail() -> Result<(), $error> {
            Err($make)
        }
        logged(fail)
    }};
}

fn pool() -> Executor {
    Executor::named("default").unwrap()
}

#[test]
fn a_task_logs_the_display_text_and_the_sources() {
    assert_eq!(logged!(MailError = refused()), WITH_SOURCE);
    assert_eq!(logged!(anyhow::Error = refused().into()), WITH_SOURCE);
    assert_eq!(logged!(BoxError = refused().into()), WITH_SOURCE);
    assert_eq!(logged!(Box<dyn Error + Send> = Box::new(refused())), WITH_SOURCE);
    assert_eq!(logged!(io::Error = io::Error::other(refused())), WITH_SOURCE);
    assert_eq!(logged!(String = "one\ntwo".to_owned()), r"one\ntwo");
}

#[test]
fn a_source_that_the_text_already_ends_with_is_not_repeated() {
    #[derive(Debug, thiserror::Error)]
    #[error("no welcome: {0}")]
    struct Welcome(#[source] MailError);

    assert_eq!(logged!(Welcome = Welcome(refused())), format!("no welcome: {WITH_SOURCE}"));
}

#[test]
fn an_error_that_is_its_own_source_is_still_logged() {
    #[derive(Debug)]
    struct Endless;

    impl fmt::Display for Endless {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("again")
        }
    }

    impl Error for Endless {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(self)
        }
    }

    assert_eq!(logged!(Endless = Endless), "again");
}

#[test]
fn execute_and_spawn_know_the_standard_error_types() {
    assert_eq!(logged(|| pool().execute(|| Err::<(), BoxError>(refused().into()))), WITH_SOURCE);
    assert_eq!(logged(|| pool().spawn(async { Err::<(), _>(io::Error::other(refused())) })), WITH_SOURCE);
    assert_eq!(logged(|| pool().execute(|| Err::<(), _>("text".to_owned()))), "text");
    assert!(logged(|| pool().execute(|| Err::<(), _>(refused()))).starts_with("Refused("));
}

#[test]
fn the_text_of_a_spawned_anyhow_error_keeps_its_sources() {
    let error = pool().spawn(async { Err::<(), _>(anyhow::Error::from(refused())) }).join().unwrap_err();
    assert_eq!(error.to_string(), WITH_SOURCE);
}

#[test]
fn an_anyhow_backtrace_is_left_out() {
    let mut child = child_command(|| {
        assert!(format!("{:?}", anyhow::Error::from(refused())).contains("Stack backtrace"));
        assert_eq!(logged!(anyhow::Error = refused().into()), WITH_SOURCE);
        let executed = logged(|| pool().execute(|| Err::<(), _>(anyhow::Error::from(refused()))));
        assert_eq!(executed, r"the mail was refused\n\nCaused by:\n    mailbox full");
    });
    run(child.env("RUST_LIB_BACKTRACE", "1")).assert_success().assert_stdout("running 1 test");
}
