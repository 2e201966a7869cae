//! Who may call during a drain, so that every drain ends and no helper's call is lost.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use libc::SIGTERM;
use offhand::{
    AsyncConfigurer, Executor, ExecutorBuilder, TaskErrorKind, TaskFailure, async_task, enable_async, executor,
};

use crate::harness::{cases, run, start};
use crate::signals::{assert_died_of, ready, signal_when_ready};
use crate::support::{Gate, Outcome, eventually};
use crate::tasks::*;

cases! {
    ignored: false;
    a_signal_ends_a_multi_thread_runtime_whose_calls_overlap,
    a_signal_ends_a_current_thread_runtime_whose_calls_overlap,
    the_helpers_of_tasks_may_call_after_a_signal,
    the_helpers_of_tasks_may_call_after_main,
    other_threads_are_accepted_until_the_early_work_ends_and_then_refused,
    a_caller_that_is_still_blocked_when_the_early_work_ends_is_refused,
    refused_calls_whose_handles_are_held_do_not_prolong_the_last_reports,
}

/// Each call lasts until the next has been made, so the executor is never idle while calls are accepted.
async fn make_overlapping_calls() {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    #[async_task]
    fn work(number: usize) {
        eventually("another call is made", || MADE.load(SeqCst) > number + 1);
        println!("ran {number}");
    }
    for number in 0.. {
        work(number);
        println!("made {}", MADE.fetch_add(1, SeqCst));
        if number == 20 {
            ready();
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

#[track_caller]
fn assert_each_call_ran_or_was_reported(outcome: &Outcome) {
    assert_died_of(outcome, SIGTERM).assert_never_says(GIVING_UP);
    let (made, ran) = (outcome.stdout.matches("made ").count(), outcome.stdout.matches("ran ").count());
    let reported = outcome.stderr.matches("failed on executor `default`").count();
    // The process may end between the report of the last call and its line.
    assert!(ran > 20 && (made..=made + 1).contains(&(ran + reported)), "{outcome}");
}

fn a_signal_ends_a_multi_thread_runtime_whose_calls_overlap() {
    #[enable_async]
    #[tokio::main]
    async fn main() {
        tokio::spawn(make_overlapping_calls()).await.unwrap();
    }
    assert_each_call_ran_or_was_reported(&signal_when_ready(start(main), "TERM").finish());
}

fn a_signal_ends_a_current_thread_runtime_whose_calls_overlap() {
    #[enable_async]
    #[tokio::main(flavor = "current_thread")]
    async fn main() {
        make_overlapping_calls().await;
    }
    assert_each_call_ran_or_was_reported(&signal_when_ready(start(main), "TERM").finish());
}

#[executor("parents")]
fn parents() -> ExecutorBuilder {
    ExecutorBuilder::fixed(4)
}

#[async_task("parents")]
async fn call_through_a_helper(number: usize) {
    await_drain();
    let call = move || job(number).join().unwrap();
    match number % 4 {
        0 => thread::scope(|scope| scope.spawn(call).join()).unwrap(),
        1 => tokio::task::spawn_blocking(call).await.unwrap(),
        2 => tokio::spawn(async move { job(number).await.unwrap() }).await.unwrap(),
        _ => rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(call),
    }
}

#[track_caller]
fn assert_the_helpers_calls_ran(outcome: &Outcome) {
    assert_eq!(outcome.stdout.matches(" done").count(), JOBS, "{outcome}");
    outcome.assert_never_says("failed").assert_never_says(GIVING_UP);
}

fn the_helpers_of_tasks_may_call_after_a_signal() {
    #[enable_async]
    fn main() {
        (0..JOBS).for_each(|number| drop(call_through_a_helper(number)));
        ready();
        forever();
    }
    assert_the_helpers_calls_ran(assert_died_of(&signal_when_ready(start(main), "TERM").finish(), SIGTERM));
}

fn the_helpers_of_tasks_may_call_after_main() {
    #[enable_async]
    fn main() {
        (0..JOBS).for_each(|number| drop(call_through_a_helper(number)));
    }
    assert_the_helpers_calls_ran(run(main).assert_success());
}

fn other_threads_are_accepted_until_the_early_work_ends_and_then_refused() {
    #[enable_async]
    fn main() {
        let (early, late, executor) = (Gate::new(), Gate::new(), Executor::named("default").unwrap());
        executor.execute(early.task());
        thread::spawn(move || {
            await_drain();
            let pass = late.task();
            let call = executor.execute(move || {
                pass();
                queue_jobs();
            });
            call.accepted().unwrap();
            early.open();
            eventually("calls are refused", || executor.execute(|| ()).accepted().is_err());
            executor.execute(|| println!("a refused call ran"));
            late.open();
        });
    }
    let outcome = run(main);
    assert_jobs_done(outcome.assert_success().assert_never_says("a refused call ran").assert_never_says("panicked"));
    assert_eq!(outcome.stderr.matches("failed on executor `default`").count(), 1, "{outcome}");
}

fn a_caller_that_is_still_blocked_when_the_early_work_ends_is_refused() {
    #[enable_async]
    fn main() {
        let (early, late, full) = (Gate::new(), Gate::new(), pool("full").queue_capacity(0).build().unwrap());
        Executor::named("default").unwrap().execute(early.task());
        thread::spawn(move || {
            await_drain();
            full.execute(late.task());
            let blocked = thread::spawn(move || full.execute(|| ()).join().unwrap_err().kind());
            // The second call has had time to block. If it has not, it is refused all the same.
            thread::sleep(Duration::from_millis(100));
            early.open();
            assert_eq!(blocked.join().unwrap(), TaskErrorKind::ShutDown);
            println!("refused");
            late.open();
        });
    }
    run(main).assert_success().assert_stdout("refused");
}

fn refused_calls_whose_handles_are_held_do_not_prolong_the_last_reports() {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    /// It is slower than the traffic: two more calls are made during each report.
    struct Slow;
    impl AsyncConfigurer for Slow {
        fn on_failure(&self, failure: &TaskFailure) {
            failure.log();
            if thread::current().name() != Some("traffic") {
                let before = MADE.load(SeqCst);
                eventually("more calls are made", || MADE.load(SeqCst) > before + 2);
            }
        }
    }
    fn main() {
        let _guard = offhand::builder().configurer(Slow).start().unwrap();
        let executor = Executor::named("default").unwrap();
        let failed = executor.execute(|| Err::<(), _>("the first failure"));
        eventually("the call fails", || failed.is_finished());
        let traffic = move || {
            let mut handles = Vec::new();
            loop {
                handles.push(executor.execute(|| ()));
                MADE.fetch_add(1, SeqCst);
                thread::sleep(Duration::from_millis(1));
            }
        };
        thread::Builder::new().name("traffic".into()).spawn(traffic).unwrap();
        ready();
        forever();
    }
    assert_died_of(&signal_when_ready(start(main), "TERM").finish(), SIGTERM).assert_stderr("the first failure");
}
