//! The drains that give up after 30 s without progress, and those that must not.
//!
//! Run them side by side: `cargo test --test exit -- --ignored --test-threads 16`.

use std::process::exit;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use offhand::{AsyncConfigurer, Executor, TaskFailure, enable_async};

use crate::harness::{cases, run, start};
#[cfg(unix)]
use crate::signals::{assert_died_of, ready, signal_when_ready};
use crate::tasks::*;

const LIMIT: Duration = Duration::from_secs(30);
const PAST_THE_LIMIT: Duration = Duration::from_secs(35);
const STALLED: &str = "as no task has finished for 30s";

cases! {
    ignored: true;
    the_hook_gives_up_with_a_report,
    the_hook_waits_while_tasks_finish,
    the_hook_gives_up_though_traffic_goes_on,
    the_hook_accepts_other_threads_calls_while_early_tasks_finish,
    the_end_of_main_has_no_limit,
    exit_with_the_stdout_lock_held,
    exit_with_the_stderr_lock_held,
    exit_with_a_lock_held_that_the_handler_needs,
    exit_with_a_lock_held_that_a_thread_local_destructor_needs,
    #[cfg(unix)]
    a_signal_drain_has_no_limit_though_main_returns,
    #[cfg(unix)]
    a_held_caller_has_a_lock_that_a_task_needs,
    #[cfg(unix)]
    exit_during_a_signal_drain_with_a_lock_that_a_task_needs,
}

fn the_hook_gives_up_with_a_report() {
    let began = Instant::now();
    let outcome = run(|| drop(stuck(pool("mail"))));
    outcome.assert_success().assert_stderr(&format!("`mail`, {STALLED}; left unfinished: 2 queued, 1 running"));
    assert!(began.elapsed() >= LIMIT);
}

fn the_hook_waits_while_tasks_finish() {
    fn main() {
        for _ in 0..5 {
            Executor::named("single").unwrap().execute(|| sleep(PAST_THE_LIMIT / 5));
        }
        queue_jobs();
    }
    assert_jobs_done(run(main).assert_success());
}

fn one_long_task() {
    Executor::named("single").unwrap().execute(|| sleep(PAST_THE_LIMIT));
    queue_jobs();
}

fn the_end_of_main_has_no_limit() {
    #[enable_async]
    fn main() {
        one_long_task();
    }
    assert_jobs_done(run(main).assert_success());
}

fn exit_with_the_stdout_lock_held() {
    #[enable_async]
    fn main() {
        queue_jobs();
        let _stdout = std::io::stdout().lock();
        exit(3);
    }
    run(main).assert_code(3).assert_stderr(STALLED).assert_stderr("19 queued, 1 running");
}

fn exit_with_the_stderr_lock_held() {
    fn main() {
        let _stderr = std::io::stderr().lock();
        pool("noisy").build().unwrap().execute(|| eprintln!("never"));
        exit(3);
    }
    run(main).assert_code(3).assert_stderr(STALLED);
}

fn exit_with_a_lock_held_that_the_handler_needs() {
    struct Printer;
    impl AsyncConfigurer for Printer {
        fn on_failure(&self, failure: &TaskFailure) {
            println!("{failure}");
        }
    }
    fn main() {
        let _guard = offhand::builder().configurer(Printer).start().unwrap();
        queue_jobs();
        let _stdout = std::io::stdout().lock();
        exit(3);
    }
    run(main).assert_code(3).assert_stderr(STALLED);
}

fn exit_with_a_lock_held_that_a_thread_local_destructor_needs() {
    fn main() {
        Executor::named("single").unwrap().execute(|| at_thread_end(flush_slowly));
        let _stdout = std::io::stdout().lock();
        exit(3);
    }
    run(main).assert_code(3).assert_stderr("giving up on threads");
}

#[cfg(unix)]
fn a_signal_drain_has_no_limit_though_main_returns() {
    #[enable_async]
    fn main() {
        one_long_task();
        ready();
        await_drain();
    }
    assert_jobs_done(assert_died_of(&signal_when_ready(start(main), "TERM").finish(), libc::SIGTERM));
}

/// Once a signal has come, does `last_act` while it holds a lock that a task needs.
#[cfg(unix)]
fn stall_a_signal_drain(last_act: fn()) {
    static ACCOUNTS: Mutex<()> = Mutex::new(());
    let _guard = offhand::builder().start().unwrap();
    let _accounts = ACCOUNTS.lock();
    Executor::named("single").unwrap().execute(|| drop(ACCOUNTS.lock()));
    ready();
    await_drain();
    last_act();
}

#[cfg(unix)]
fn a_held_caller_has_a_lock_that_a_task_needs() {
    let program = start(|| stall_a_signal_drain(|| (0..usize::MAX).for_each(|number| drop(job(number)))));
    assert_died_of(&signal_when_ready(program, "TERM").finish(), libc::SIGTERM).assert_stderr(STALLED);
}

#[cfg(unix)]
fn exit_during_a_signal_drain_with_a_lock_that_a_task_needs() {
    let program = start(|| stall_a_signal_drain(|| exit(3)));
    assert_died_of(&signal_when_ready(program, "TERM").finish(), libc::SIGTERM).assert_stderr(STALLED);
}

fn the_hook_gives_up_though_traffic_goes_on() {
    fn main() {
        keep(stuck(pool("mail")));
        std::thread::spawn(|| {
            loop {
                drop(Executor::named("default").unwrap().execute(|| ()).join());
                sleep(Duration::from_millis(1));
            }
        });
        exit(3);
    }
    start(main).finish_within(3 * LIMIT).assert_code(3).assert_stderr(&format!("`mail`, {STALLED}"));
}

fn the_hook_accepts_other_threads_calls_while_early_tasks_finish() {
    fn main() {
        let single = Executor::named("single").unwrap();
        for _ in 0..5 {
            single.execute(|| sleep(PAST_THE_LIMIT / 5));
        }
        single.execute(|| std::thread::spawn(queue_jobs).join().unwrap());
    }
    assert_jobs_done(start(main).finish_within(3 * LIMIT).assert_success());
}
