//! `process::exit`, from wherever it may be called.

use std::process::exit;
use std::thread;

use offhand::{
    AsyncConfigurer, Executor, ExecutorBuilder, RejectionPolicy, TaskFailure, async_task, enable_async, executor,
};

use crate::harness::{cases, run};
use crate::support::Gate;
use crate::tasks::*;

cases! {
    ignored: false;
    from_main,
    from_main_without_the_attribute,
    from_another_thread,
    from_a_worker_with_calls_queued_behind_it,
    from_a_worker_while_main_drains,
    #[cfg(target_os = "linux")]
    from_a_worker_while_the_hook_runs,
    #[cfg(target_os = "linux")]
    from_a_stand_in_while_the_hook_runs,
    #[cfg(target_os = "linux")]
    from_many_workers_at_once,
    from_a_stand_in,
    from_a_call_that_runs_on_a_worker_of_another_executor,
    from_a_thread_per_task_executor_at_its_limit,
    from_a_lightweight_task_on_the_only_thread,
    #[cfg(target_os = "linux")]
    from_a_lightweight_task_while_the_hook_runs,
    from_the_panic_hook,
    from_the_failure_handler,
    from_the_handler_of_an_abandoned_call,
    from_a_thread_local_destructor_of_a_worker,
    with_the_stdout_lock_held_and_tasks_that_do_not_print,
    with_the_stderr_lock_held_failures_are_still_reported,
}

#[executor("fibers")]
fn fibers() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().core_size(1)
}

/// Has `last_act` run on the one worker, once the jobs are queued behind it.
fn ahead_of_jobs(last_act: fn()) {
    let single = Executor::named("single").unwrap();
    single.pause();
    single.execute(last_act);
    queue_jobs();
    single.resume();
}

fn from_main() {
    #[enable_async]
    fn main() {
        queue_jobs();
        exit(3);
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_main_without_the_attribute() {
    fn main() {
        queue_jobs();
        exit(3);
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_another_thread() {
    #[enable_async]
    fn main() {
        queue_jobs();
        thread::spawn(|| exit(3));
        forever();
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_a_worker_with_calls_queued_behind_it() {
    #[enable_async]
    fn main() {
        ahead_of_jobs(|| exit(3));
        forever();
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_a_worker_while_main_drains() {
    #[enable_async]
    fn main() {
        ahead_of_jobs(|| {
            await_drain();
            exit(3)
        });
    }
    assert_jobs_done(run(main).assert_code(3));
}

#[cfg(target_os = "linux")]
fn from_a_worker_while_the_hook_runs() {
    fn main() {
        ahead_of_jobs(|| {
            await_drain();
            exit(4)
        });
        exit(3);
    }
    assert_jobs_done(run(main).assert_code(3));
}

#[cfg(target_os = "linux")]
fn from_a_stand_in_while_the_hook_runs() {
    fn main() {
        ahead_of_jobs(|| {
            await_drain();
            let single = Executor::named("single").unwrap();
            single.execute(|| exit(4)).join().unwrap();
        });
        exit(3);
    }
    assert_jobs_done(run(main).assert_code(3));
}

#[cfg(target_os = "linux")]
fn from_many_workers_at_once() {
    #[enable_async]
    fn main() {
        let (four, gate) = (ExecutorBuilder::fixed(4).build().unwrap(), Gate::new());
        for pass in [(); 6].map(|()| gate.task()) {
            four.execute(|| {
                pass();
                exit(3)
            });
        }
        four.execute(queue_jobs);
        gate.open();
        forever();
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_a_stand_in() {
    fn main() {
        ahead_of_jobs(|| Executor::named("single").unwrap().execute(|| exit(3)).join().unwrap());
        forever();
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_a_call_that_runs_on_a_worker_of_another_executor() {
    fn main() {
        ahead_of_jobs(|| {
            let full = pool("full").queue_capacity(0).rejection_policy(RejectionPolicy::CallerRuns).build().unwrap();
            full.execute(await_drain);
            full.execute(|| exit(3));
        });
        forever();
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_a_thread_per_task_executor_at_its_limit() {
    fn main() {
        let limited = ExecutorBuilder::thread_per_task().max_size(1).queue_capacity(2).build().unwrap();
        limited.pause();
        limited.execute(|| exit(3));
        limited.execute(queue_jobs);
        limited.resume();
        forever();
    }
    assert_jobs_done(run(main).assert_code(3));
}

#[async_task("fibers")]
async fn on_fiber(body: fn()) {
    body();
}

#[async_task("fibers")]
async fn queue_jobs_after(permit: futures::channel::oneshot::Receiver<()>) {
    permit.await.unwrap();
    queue_jobs();
}

fn from_a_lightweight_task_on_the_only_thread() {
    fn main() {
        on_fiber(|| {
            on_fiber(queue_jobs);
            exit(3)
        });
        forever();
    }
    assert_jobs_done(run(main).assert_code(3));
}

#[cfg(target_os = "linux")]
fn from_a_lightweight_task_while_the_hook_runs() {
    fn main() {
        let (permit, permitted) = futures::channel::oneshot::channel();
        queue_jobs_after(permitted);
        on_fiber(|| {
            await_drain();
            exit(4)
        });
        // Long enough for the drain to take the suspended task for the one that called `exit`.
        thread::spawn(|| {
            await_drain();
            thread::sleep(std::time::Duration::from_secs(1));
            permit.send(())
        });
        exit(3);
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_the_panic_hook() {
    #[enable_async]
    fn main() {
        std::panic::set_hook(Box::new(|_| exit(3)));
        ahead_of_jobs(|| panic!("no disk"));
        forever();
    }
    assert_jobs_done(run(main).assert_code(3));
}

struct FailFast;

impl AsyncConfigurer for FailFast {
    fn on_failure(&self, _: &TaskFailure) {
        exit(3);
    }
}

fn from_the_failure_handler() {
    fn main() {
        let _guard = offhand::builder().configurer(FailFast).start().unwrap();
        ahead_of_jobs(|| panic!("no disk"));
        forever();
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_the_handler_of_an_abandoned_call() {
    fn main() {
        let _guard = offhand::builder().configurer(FailFast).start().unwrap();
        queue_jobs();
        let paused = pool("paused").build().unwrap();
        paused.pause();
        paused.execute(|| ());
        paused.shutdown_now();
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn from_a_thread_local_destructor_of_a_worker() {
    #[enable_async]
    fn main() {
        ahead_of_jobs(|| at_thread_end(|| exit(3)));
    }
    assert_jobs_done(run(main).assert_code(3));
}

fn with_the_stdout_lock_held_and_tasks_that_do_not_print() {
    fn main() {
        pool("quiet").build().unwrap().execute(|| {
            await_drain();
            eprintln!("the task ended");
        });
        let _stdout = std::io::stdout().lock();
        exit(3);
    }
    run(main).assert_code(3).assert_stderr("the task ended").assert_never_says(GIVING_UP);
}

fn with_the_stderr_lock_held_failures_are_still_reported() {
    fn main() {
        pool("quiet").build().unwrap().execute(|| {
            await_drain();
            Err::<(), _>("no disk")
        });
        let _stderr = std::io::stderr().lock();
        exit(3);
    }
    run(main).assert_code(3).assert_stderr("no disk").assert_never_says(GIVING_UP);
}
