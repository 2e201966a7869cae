//! `main` ends, with and without `#[enable_async]`.

use std::process::ExitCode;
use std::thread;

use offhand::{Executor, ExecutorBuilder, async_task, enable_async, is_shutting_down};

use crate::harness::{cases, run, start};
use crate::support::Gate;
use crate::tasks::*;

cases! {
    ignored: false;
    main_returns,
    main_returns_an_error,
    main_returns_a_status,
    main_panics,
    main_returns_without_the_attribute,
    main_panics_without_the_attribute,
    the_guard_drains_before_its_drop_returns,
    an_executor_built_after_the_guard_is_drained_too,
    every_kind_is_drained_even_if_paused,
    a_task_cannot_pause_the_drain,
    a_dropped_executor_loses_nothing_and_does_not_block,
    executors_drain_together,
    follow_ups_cross_executors,
    follow_ups_cross_executors_without_the_attribute,
    a_task_that_resubmits_itself_can_tell_when_to_stop,
    a_failure_during_the_drain_is_reported,
    workers_are_joined,
    workers_and_stand_ins_are_joined_without_the_attribute,
    a_long_drain_says_what_is_left,
    an_idle_program_ends_without_a_word,
}

fn main_returns() {
    #[enable_async]
    fn main() {
        queue_jobs();
    }
    let outcome = run(main);
    assert_jobs_done(outcome.assert_success());
}

fn main_returns_an_error() {
    #[enable_async]
    fn main() -> Result<(), &'static str> {
        queue_jobs();
        Err("no disk")
    }
    assert_jobs_done(run(main).assert_code(1).assert_stderr("no disk"));
}

fn main_returns_a_status() {
    #[enable_async]
    fn main() -> ExitCode {
        queue_jobs();
        ExitCode::from(7)
    }
    assert_jobs_done(run(main).assert_code(7));
}

fn main_panics() {
    #[enable_async]
    fn main() {
        queue_jobs();
        panic!("no disk");
    }
    assert_jobs_done(run(main).assert_code(101).assert_stderr("no disk"));
}

fn main_returns_without_the_attribute() {
    assert_jobs_done(run(queue_jobs).assert_success());
}

fn main_panics_without_the_attribute() {
    fn main() {
        queue_jobs();
        panic!("no disk");
    }
    assert_jobs_done(run(main).assert_code(101));
}

fn the_guard_drains_before_its_drop_returns() {
    fn main() {
        let guard = offhand::builder().start().unwrap();
        queue_jobs();
        drop(guard);
        println!("then {:?}", job(99).join().unwrap_err().kind());
    }
    assert_jobs_done(run(main).assert_stdout("job 19 done\nthen ShutDown"));
}

fn an_executor_built_after_the_guard_is_drained_too() {
    fn main() {
        drop(offhand::builder().start().unwrap());
        pool("late").build().unwrap().execute(flush_slowly);
    }
    run(main).assert_success().assert_stdout("flushed");
}

fn every_kind_is_drained_even_if_paused() {
    #[enable_async]
    fn main() {
        let adapter = ExecutorBuilder::adapter(|job| drop(thread::spawn(|| job.run())));
        for kind in [pool("pool"), ExecutorBuilder::thread_per_task(), ExecutorBuilder::lightweight(), adapter] {
            let executor = kind.queue_capacity(1).build().unwrap();
            executor.pause();
            executor.execute(|| println!("ran while draining: {}", is_shutting_down()));
            keep(executor);
        }
        Executor::named("single").unwrap().pause();
        queue_jobs();
    }
    let outcome = run(main);
    assert_jobs_done(outcome.assert_success());
    assert_eq!(outcome.stdout.matches("ran while draining: true").count(), 4, "{outcome}");
}

fn a_task_cannot_pause_the_drain() {
    #[enable_async]
    fn main() {
        let single = Executor::named("single").unwrap();
        single.clone().execute(move || {
            await_drain();
            single.pause();
        });
        queue_jobs();
    }
    assert_jobs_done(run(main).assert_success());
}

fn a_dropped_executor_loses_nothing_and_does_not_block() {
    fn main() {
        let executor = pool("dropped").build().unwrap();
        executor.execute(await_drain);
        executor.execute(|| println!("the queued call ran"));
        drop(executor);
        println!("dropped");
    }
    run(main).assert_success().assert_stdout("dropped\nthe queued call ran");
}

fn executors_drain_together() {
    #[enable_async]
    fn main() {
        // Whichever a drain began with would wait for the other, which is paused.
        let gate = Gate::new();
        for name in ["first", "second"] {
            let (executor, gate) = (pool(name).build().unwrap(), gate.clone());
            executor.pause();
            executor.execute(move || {
                thread::spawn(gate.task());
                gate.await_arrivals(2);
                println!("{name} met the other");
            });
            keep(executor);
        }
    }
    run(main).assert_success().assert_stdout("first met").assert_stdout("second met");
}

#[async_task]
fn ping(hops: u32) {
    await_drain();
    match hops {
        0 => pool("new").build().unwrap().execute(|| println!("the last hop ran")),
        _ => pong(hops - 1),
    };
}

#[async_task("single")]
fn pong(hops: u32) {
    ping(hops);
}

fn follow_ups_cross_executors() {
    #[enable_async]
    fn main() {
        ping(2000);
    }
    run(main).assert_success().assert_stdout("the last hop ran").assert_never_says("failed");
}

fn follow_ups_cross_executors_without_the_attribute() {
    run(|| drop(ping(2000))).assert_success().assert_stdout("the last hop ran").assert_never_says("failed");
}

fn a_task_that_resubmits_itself_can_tell_when_to_stop() {
    #[async_task]
    fn poll() {
        if is_shutting_down() { println!("stopped") } else { drop(poll()) }
    }
    #[enable_async]
    fn main() {
        poll();
    }
    run(main).assert_success().assert_stdout("stopped");
}

fn a_failure_during_the_drain_is_reported() {
    #[async_task]
    fn fail() -> Result<(), &'static str> {
        await_drain();
        Err("no disk")
    }
    let outcome = run(|| drop(fail()));
    assert_eq!(outcome.assert_success().stderr.matches("no disk").count(), 1, "{outcome}");
}

fn workers_are_joined() {
    #[enable_async]
    fn main() {
        Executor::named("single").unwrap().execute(|| at_thread_end(flush_slowly));
    }
    run(main).assert_success().assert_stdout("flushed");
}

fn workers_and_stand_ins_are_joined_without_the_attribute() {
    fn main() {
        let single = Executor::named("single").unwrap();
        single.clone().execute(move || {
            at_thread_end(flush_slowly);
            single.execute(|| at_thread_end(flush_slowly)).join()
        });
    }
    run(main).assert_success().assert_stdout("flushed\nflushed");
}

fn a_long_drain_says_what_is_left() {
    #[async_task("single")]
    fn upload() {
        await_judge();
    }
    #[enable_async]
    fn main() {
        upload();
        queue_jobs();
    }
    let mut program = start(main);
    let line = program.await_stderr("waiting for executor `single`: 20 queued, 1 running");
    assert!(line.contains("::upload") && line.contains("returning.rs:"), "{line}");
    program.close_stdin();
    assert_jobs_done(program.finish().assert_success().assert_never_says("`default`"));
}

fn an_idle_program_ends_without_a_word() {
    #[enable_async]
    fn main() {
        Executor::named("single").unwrap().execute(|| ()).join().unwrap();
    }
    assert_eq!(run(main).assert_success().stderr, "");
}
