//! `#[enable_async]` above `#[tokio::main]`: the runtime outlives the drain.

use std::time::Duration;

use offhand::{ExecutorBuilder, async_task, executor, is_shutting_down};

use crate::echo::Echo;
use crate::support::{Outcome, eventually};

const CALLS: u32 = 10;

#[executor("late")]
fn late() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1).queue_capacity(2 * CALLS as usize)
}

#[async_task("late")]
async fn ask_during_the_drain(echo: Echo, number: u32) {
    eventually("the drain begins", is_shutting_down);
    println!("answer {}", echo.round_trip(number).await);
}

async fn queue_calls() -> Echo {
    let echo = Echo::open().await;
    (0..CALLS).for_each(|number| drop(ask_during_the_drain(echo.clone(), number)));
    echo
}

fn assert_answers(outcome: &Outcome, count: u32) {
    let answers: Vec<u32> =
        outcome.stdout.lines().filter_map(|line| line.strip_prefix("answer ")?.parse().ok()).collect();
    assert_eq!(Vec::from_iter(0..count), answers, "{outcome}");
}

/// Keeps the drain going until a tokio task has made one more call, and prints that call's fate.
async fn call_from_a_tokio_task_during_the_drain(echo: Echo) {
    let (done, is_done) = std::sync::mpsc::channel::<()>();
    offhand::Executor::named("default").unwrap().execute(move || is_done.recv());
    tokio::spawn(async move {
        while !is_shutting_down() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let late = ask_during_the_drain(echo, CALLS).accepted();
        println!("late call: {:?}", late.map(drop).map_err(|error| error.kind()));
        done.send(()).unwrap();
    });
}

#[derive(Clone, Copy)]
enum Ending {
    Returns,
    Fails,
    Panics,
    ReturnsWhileATaskCalls,
    AwaitsASignal,
    ReturnsAfterASignal,
}

async fn program(ending: Ending) -> Result<(), String> {
    let echo = queue_calls().await;
    match ending {
        Ending::Returns => {}
        Ending::Fails => return Err("main failed".into()),
        Ending::Panics => panic!("main panicked"),
        Ending::ReturnsWhileATaskCalls => call_from_a_tokio_task_during_the_drain(echo).await,
        Ending::AwaitsASignal => {
            call_from_a_tokio_task_during_the_drain(echo).await;
            println!("serving");
            std::future::pending::<()>().await;
        }
        Ending::ReturnsAfterASignal => {
            println!("serving");
            while !is_shutting_down() {
                tokio::task::yield_now().await;
            }
        }
    }
    Ok(())
}

#[cfg(unix)]
fn terminate(main: impl FnOnce()) -> Outcome {
    use std::os::unix::process::ExitStatusExt;
    let process = crate::support::Process::spawn(&mut crate::support::child_command(main));
    process.await_stdout("serving");
    process.signal("TERM");
    let outcome = process.finish();
    assert_eq!(outcome.status.signal(), Some(15), "{outcome}");
    outcome
}

macro_rules! with_flavor {
    ($module:ident, $flavor:literal) => {
        mod $module {
            use super::*;
            use crate::support::in_child;

            fn run(ending: Ending) {
                thread_local!(static ENDING: std::cell::Cell<Ending> = const { std::cell::Cell::new(Ending::Returns) });

                #[offhand::enable_async]
                #[tokio::main(flavor = $flavor)]
                async fn main() -> Result<(), String> {
                    program(ENDING.get()).await
                }

                ENDING.set(ending);
                println!("main gave {:?}", main());
            }

            #[test]
            fn the_drain_comes_after_ok() {
                assert_answers(in_child(|| run(Ending::Returns)).assert_success().assert_stdout("9\nmain gave Ok"), CALLS);
            }

            #[test]
            fn the_drain_comes_after_err() {
                let outcome = in_child(|| run(Ending::Fails));
                assert_answers(outcome.assert_stdout("9\nmain gave Err(\"main failed\")"), CALLS);
            }

            #[test]
            fn the_drain_comes_after_a_panic() {
                let outcome = in_child(|| run(Ending::Panics));
                assert_answers(outcome.assert_code(101).assert_stderr("main panicked"), CALLS);
            }

            #[test]
            fn at_exit_a_tokio_tasks_call_is_drained_with_the_rest() {
                let outcome = in_child(|| run(Ending::ReturnsWhileATaskCalls));
                assert_answers(outcome.assert_success().assert_stdout("late call: Ok(())"), CALLS + 1);
            }

            #[cfg(unix)]
            #[test]
            fn at_sigterm_a_tokio_tasks_call_is_drained_with_the_rest() {
                let outcome = terminate(|| run(Ending::AwaitsASignal));
                assert_answers(outcome.assert_stdout("late call: Ok(())"), CALLS + 1);
            }

            #[cfg(unix)]
            #[test]
            fn the_runtime_outlives_a_main_that_returns_during_a_signal_drain() {
                assert_answers(&terminate(|| run(Ending::ReturnsAfterASignal)), CALLS);
            }
        }
    };
}

with_flavor!(current_thread, "current_thread");
with_flavor!(multi_thread, "multi_thread");
