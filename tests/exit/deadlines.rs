//! `shutdown_timeout` and `wait_for_tasks_on_shutdown`.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use offhand::{AsyncConfigurer, TaskFailure, enable_async, is_cancelled};

use crate::harness::{cases, run};
use crate::support::{Gate, eventually};
use crate::tasks::*;

const SHORT: Duration = Duration::from_millis(200);

cases! {
    ignored: false;
    what_is_left_is_reported_by_name,
    a_deadline_holds_in_the_exit_hook,
    a_deadline_is_waited_out,
    a_deadline_is_not_waited_for_when_the_work_is_done,
    deadlines_run_side_by_side,
    a_deadline_cuts_only_its_own_executor_short,
    an_executor_that_does_not_wait_ends_its_running_call_and_reports_the_queued,
    a_deadline_holds_though_the_handler_needs_a_lock_of_the_stuck_task,
}

fn what_is_left_is_reported_by_name() {
    #[enable_async]
    fn main() {
        stuck(pool("mail").shutdown_timeout(SHORT));
    }
    let outcome = run(main);
    outcome.assert_success().assert_never_says("a queued call ran");
    outcome.assert_stderr("giving up on executor `mail`, as its shutdown_timeout has passed");
    outcome.assert_stderr("2 queued, 1 running").assert_stderr("tasks.rs:");
    assert_eq!(outcome.stderr.matches(GIVING_UP).count(), 1, "{outcome}");
    assert_eq!(outcome.stderr.matches("shut down while the call was queued").count(), 2, "{outcome}");
}

fn a_deadline_holds_in_the_exit_hook() {
    fn main() {
        stuck(pool("mail").shutdown_timeout(SHORT));
        std::process::exit(3);
    }
    run(main).assert_code(3).assert_stderr("`mail`, as its shutdown_timeout has passed");
}

fn a_deadline_is_waited_out() {
    fn main() {
        let guard = offhand::builder().start().unwrap();
        stuck(pool("mail").shutdown_timeout(SHORT));
        let began = Instant::now();
        drop(guard);
        assert!(began.elapsed() >= SHORT);
    }
    run(main).assert_success();
}

fn a_deadline_is_not_waited_for_when_the_work_is_done() {
    #[enable_async]
    fn main() {
        for timeout in [Duration::from_secs(3600), Duration::MAX] {
            pool("mail").shutdown_timeout(timeout).build().unwrap().execute(flush_slowly);
        }
    }
    run(main).assert_success().assert_stdout("flushed\nflushed");
}

fn deadlines_run_side_by_side() {
    // One after the other they would take longer than the judge waits.
    const EXECUTORS: usize = 200;
    #[enable_async]
    fn main() {
        (0..EXECUTORS).for_each(|_| drop(stuck(pool("mail").shutdown_timeout(Duration::from_secs(1)))));
    }
    let outcome = run(main);
    assert_eq!(outcome.assert_success().stderr.matches(GIVING_UP).count(), EXECUTORS, "{outcome}");
}

fn a_deadline_cuts_only_its_own_executor_short() {
    #[enable_async]
    fn main() {
        let given_up = Gate::new();
        let patient = pool("patient").build().unwrap();
        patient.execute(given_up.task());
        patient.execute(flush_slowly);
        pool("hasty").shutdown_timeout(SHORT).build().unwrap().execute(move || {
            eventually("the task is asked to stop", is_cancelled);
            given_up.open();
        });
    }
    run(main).assert_success().assert_stdout("flushed").assert_stderr("`hasty`").assert_never_says("panicked");
}

fn an_executor_that_does_not_wait_ends_its_running_call_and_reports_the_queued() {
    #[enable_async]
    fn main() {
        let executor = pool("cache").wait_for_tasks_on_shutdown(false).build().unwrap();
        executor.execute(|| {
            eventually("the task is asked to stop", is_cancelled);
            flush_slowly();
        });
        (0..3).for_each(|_| drop(executor.execute(|| println!("a queued call ran"))));
        keep(executor);
    }
    let outcome = run(main);
    outcome.assert_success().assert_stdout("flushed").assert_never_says("a queued call ran");
    assert_eq!(outcome.stderr.matches("shut down while the call was queued").count(), 3, "{outcome}");
}

fn a_deadline_holds_though_the_handler_needs_a_lock_of_the_stuck_task() {
    static LOG: Mutex<()> = Mutex::new(());
    struct Logger;
    impl AsyncConfigurer for Logger {
        fn on_failure(&self, _: &TaskFailure) {
            drop(LOG.lock());
        }
    }
    fn main() {
        let _guard = offhand::builder().configurer(Logger).start().unwrap();
        let executor = pool("mail").shutdown_timeout(SHORT).build().unwrap();
        executor.execute(|| {
            let _log = LOG.lock();
            forever();
        });
        executor.execute(|| ());
        eventually("the task has the lock", || LOG.try_lock().is_err());
    }
    run(main).assert_success().assert_stderr("`mail`, as its shutdown_timeout has passed");
}
