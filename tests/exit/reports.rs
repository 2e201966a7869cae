//! Failures and progress lines reach somebody, however the process ends.

use std::io::Write;
use std::process::{Stdio, exit};
use std::time::Duration;

use libc::SIGTERM;
use offhand::{TaskHandle, async_task, enable_async};

use crate::harness::{cases, command, run, start};
use crate::signals::{assert_died_of, ready, signal_when_ready};
use crate::support::{Outcome, eventually};
use crate::tasks::*;

const FAILURES: usize = 101;

cases! {
    ignored: false;
    failures_of_held_handles_are_reported_after_a_signal,
    failures_of_held_handles_are_reported_at_exit,
    a_stuck_handler_does_not_hide_the_failures_of_held_handles,
    failures_of_handles_that_main_drops_last_are_reported_once,
    a_failure_that_is_read_after_shutdown_is_not_reported,
    a_first_signal_does_not_cut_the_last_report_short,
    a_deadline_holds_though_stderr_is_a_full_pipe,
    a_failure_reaches_stderr_once_the_log_writer_is_gone,
    progress_and_giving_up_are_events_too,
}

#[async_task]
fn import(row: usize) -> Result<(), String> {
    Err(format!("row {row} is bad"))
}

fn failed_batch() -> Vec<TaskHandle<(), String>> {
    let handles: Vec<_> = (0..FAILURES).map(import).collect();
    eventually("the calls fail", || handles.iter().all(TaskHandle::is_finished));
    handles
}

#[track_caller]
fn assert_each_failure_is_reported_once(outcome: &Outcome) {
    let reports = |row| outcome.stderr.matches(&format!("row {row} is bad")).count();
    assert!((0..FAILURES).all(|row| reports(row) == 1), "{outcome}");
}

fn failures_of_held_handles_are_reported_after_a_signal() {
    #[enable_async]
    fn main() {
        let _handles = failed_batch();
        ready();
        forever();
    }
    assert_each_failure_is_reported_once(assert_died_of(&signal_when_ready(start(main), "TERM").finish(), SIGTERM));
}

fn failures_of_held_handles_are_reported_at_exit() {
    #[enable_async]
    fn main() {
        let _handles = failed_batch();
        exit(3);
    }
    assert_each_failure_is_reported_once(run(main).assert_code(3));
}

fn failures_of_handles_that_main_drops_last_are_reported_once() {
    fn main() {
        let guard = offhand::builder().start().unwrap();
        let mut handles = failed_batch();
        drop(guard);
        keep_for_ever(handles.split_off(FAILURES / 2));
    }
    assert_each_failure_is_reported_once(run(main).assert_success());
}

fn a_failure_that_is_read_after_shutdown_is_not_reported() {
    #[enable_async]
    fn main() {
        let handles = failed_batch();
        offhand::shutdown();
        assert!(handles.into_iter().all(|handle| handle.join().is_err()));
    }
    assert_eq!(run(main).assert_success().stderr, "");
}

fn a_deadline_holds_though_stderr_is_a_full_pipe() {
    #[enable_async]
    fn main() {
        std::thread::spawn(|| std::io::stderr().write_all(&vec![b'.'; 1 << 20]));
        // This outlasts the first progress line.
        stuck(pool("mail").shutdown_timeout(Duration::from_secs(4)));
    }
    let mut program = command(&[], main).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the program ends", || program.try_wait().unwrap().is_some());
    assert!(program.wait().unwrap().success());
}

fn a_failure_reaches_stderr_once_the_log_writer_is_gone() {
    #[async_task]
    fn fail_during_the_drain() -> Result<(), &'static str> {
        await_drain();
        Err("no disk")
    }
    #[enable_async]
    fn main() {
        let (writer, _guard) = tracing_appender::non_blocking(std::io::stdout());
        tracing_subscriber::fmt().with_writer(writer).init();
        fail_during_the_drain();
    }
    let outcome = run(main);
    assert_eq!(outcome.assert_success().stderr.matches("no disk").count(), 1, "{outcome}");
}

fn progress_and_giving_up_are_events_too() {
    #[enable_async]
    fn main() {
        tracing_subscriber::fmt().json().init();
        stuck(pool("mail").shutdown_timeout(Duration::from_secs(4)));
    }
    let outcome = run(main);
    for message in ["waiting for executor `mail`", "giving up on executor `mail`"] {
        outcome.assert_stdout(&format!(r#""level":"WARN","fields":{{"message":"{message}"#)).assert_stderr(message);
    }
}

fn a_stuck_handler_does_not_hide_the_failures_of_held_handles() {
    #[enable_async]
    fn main() {
        tracing_subscriber::fmt().init();
        let _handles = failed_batch();
        let _stdout = std::io::stdout().lock();
        exit(3);
    }
    assert_each_failure_is_reported_once(run(main).assert_code(3));
}

fn a_first_signal_does_not_cut_the_last_report_short() {
    struct Slow;
    impl offhand::AsyncConfigurer for Slow {
        fn on_failure(&self, _: &offhand::TaskFailure) {
            signal_hook::low_level::raise(SIGTERM).unwrap();
            flush_slowly();
        }
    }
    fn main() {
        let _guard = offhand::builder().configurer(Slow).start().unwrap();
        let handle = import(0);
        eventually("the call fails", || handle.is_finished());
        exit(3);
    }
    assert_died_of(&run(main), SIGTERM).assert_stdout("flushed");
}
