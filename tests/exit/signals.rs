//! SIGTERM and SIGINT.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use libc::{SIGINT, SIGTERM};
use offhand::{Executor, Signals, enable_async, is_shutting_down};

use crate::harness::{cases, command, start};
use crate::support::{Gate, Outcome, Process, eventually};
use crate::tasks::*;

cases! {
    ignored: false;
    sigterm_drains_and_then_ends_the_process,
    sigint_drains_and_then_ends_the_process,
    an_idle_program_just_ends,
    paused_executors_and_follow_ups_are_drained_and_workers_joined,
    a_deadline_holds,
    the_signal_ends_the_process_though_main_returns_meanwhile,
    the_signal_ends_the_process_though_main_returns_at_once,
    the_signal_ends_the_process_though_a_task_exits_meanwhile,
    a_first_signal_does_not_cut_the_exit_drain_short,
    a_second_signal_straight_after_the_first_is_ignored,
    a_later_signal_of_either_kind_ends_it_at_once_and_says_what_is_left,
    a_call_from_the_main_thread_never_returns,
    every_call_that_was_accepted_has_run,
    without_the_attribute_signals_are_left_alone,
    the_attribute_can_opt_out,
    the_builder_can_opt_out,
    an_ignored_signal_stays_ignored_and_the_other_drains,
    an_earlier_handler_is_left_alone,
    a_later_handler_that_passes_the_signal_on_is_left_alone,
    a_later_handler_that_replaces_ours_is_left_alone,
    a_handler_that_insists_on_being_first_needs_the_opt_out,
    a_process_that_a_draining_task_starts_can_be_signalled,
    #[cfg(target_os = "linux")]
    as_process_one_the_status_is_128_plus_the_signal,
}

pub fn ready() {
    println!("ready");
}

pub fn signal_when_ready(program: Process, signal: &str) -> Process {
    program.await_stdout("ready");
    program.signal(signal);
    program
}

#[track_caller]
pub fn assert_died_of(outcome: &Outcome, signal: i32) -> &Outcome {
    assert_eq!(outcome.status.signal(), Some(signal), "{outcome}");
    outcome
}

fn serve() {
    queue_jobs();
    ready();
    forever();
}

mod server {
    #[offhand::enable_async]
    pub fn main() {
        super::serve();
    }
}

/// A task that says when the drain has begun, and ends when the judge lets it.
fn prolong_the_drain() {
    Executor::named("default").unwrap().execute(|| {
        await_drain();
        println!("draining");
        await_judge();
    });
}

fn sigterm_drains_and_then_ends_the_process() {
    assert_jobs_done(assert_died_of(&signal_when_ready(start(server::main), "TERM").finish(), SIGTERM));
}

fn sigint_drains_and_then_ends_the_process() {
    assert_jobs_done(assert_died_of(&signal_when_ready(start(server::main), "INT").finish(), SIGINT));
}

fn an_idle_program_just_ends() {
    #[enable_async]
    fn main() {
        ready();
        forever();
    }
    assert_eq!(assert_died_of(&signal_when_ready(start(main), "TERM").finish(), SIGTERM).stderr, "");
}

fn paused_executors_and_follow_ups_are_drained_and_workers_joined() {
    #[enable_async]
    fn main() {
        let paused = pool("paused").build().unwrap();
        paused.pause();
        paused.execute(|| {
            at_thread_end(flush_slowly);
            queue_jobs();
        });
        ready();
        forever();
    }
    let outcome = signal_when_ready(start(main), "TERM").finish();
    assert_jobs_done(assert_died_of(&outcome, SIGTERM).assert_stdout("flushed"));
}

fn a_deadline_holds() {
    #[enable_async]
    fn main() {
        stuck(pool("mail").shutdown_timeout(Duration::from_millis(200)));
        ready();
        forever();
    }
    let outcome = signal_when_ready(start(main), "TERM").finish();
    assert_died_of(&outcome, SIGTERM).assert_stderr("`mail`, as its shutdown_timeout has passed");
}

fn the_signal_ends_the_process_though_main_returns_meanwhile() {
    #[enable_async]
    fn main() {
        queue_jobs();
        ready();
        await_drain();
    }
    assert_jobs_done(assert_died_of(&signal_when_ready(start(main), "TERM").finish(), SIGTERM));
}

fn the_signal_ends_the_process_though_a_task_exits_meanwhile() {
    #[enable_async]
    fn main() {
        Executor::named("single").unwrap().execute(|| {
            await_drain();
            std::process::exit(3)
        });
        serve();
    }
    assert_jobs_done(assert_died_of(&signal_when_ready(start(main), "TERM").finish(), SIGTERM));
}

fn a_first_signal_does_not_cut_the_exit_drain_short() {
    #[enable_async]
    fn main() {
        prolong_the_drain();
        Executor::named("default").unwrap().execute(|| {
            await_judge();
            queue_jobs();
        });
    }
    let mut program = start(main);
    program.await_stdout("draining");
    program.signal("TERM");
    program.await_stderr("waiting for executor");
    program.close_stdin();
    assert_jobs_done(assert_died_of(&program.finish(), SIGTERM));
}

fn a_second_signal_straight_after_the_first_is_ignored() {
    #[enable_async]
    fn main() {
        Executor::named("single").unwrap().execute(|| {
            signal_hook::low_level::raise(SIGTERM).unwrap();
            await_drain();
            signal_hook::low_level::raise(SIGTERM).unwrap();
            flush_slowly();
        });
        serve();
    }
    assert_jobs_done(assert_died_of(&start(main).finish(), SIGTERM));
}

/// Waits until a signal no longer counts as a repeat of the last.
pub fn outwait_the_duplicate_window() {
    thread::sleep(Duration::from_millis(1100));
}

fn a_later_signal_of_either_kind_ends_it_at_once_and_says_what_is_left() {
    #[enable_async]
    fn main() {
        prolong_the_drain();
        ready();
        forever();
    }
    for (first, second, number) in [("TERM", "TERM", SIGTERM), ("TERM", "INT", SIGINT), ("INT", "TERM", SIGTERM)] {
        let program = signal_when_ready(start(main), first);
        program.await_stdout("draining");
        outwait_the_duplicate_window();
        program.signal(second);
        assert_died_of(&program.finish(), number).assert_stderr("abandoning executor `default`: 0 queued, 1 running");
    }
}

fn a_call_from_the_main_thread_never_returns() {
    #[enable_async]
    fn main() {
        prolong_the_drain();
        ready();
        await_drain();
        println!("calling");
        job(0);
        println!("the call returned");
    }
    let mut program = signal_when_ready(start(main), "TERM");
    program.await_stdout("calling");
    program.await_stderr("waiting for executor");
    program.close_stdin();
    assert_died_of(&program.finish(), SIGTERM).assert_never_says("the call returned").assert_never_says("job 0");
}

fn every_call_that_was_accepted_has_run() {
    #[enable_async]
    fn main() {
        for caller in 0..3 {
            let executor = pool("busy").queue_capacity([0, 8, 1000][caller]).build().unwrap();
            thread::spawn(move || {
                for call in 0.. {
                    if executor.execute(move || println!("ran {caller}-{call}")).accepted().is_err() {
                        return;
                    }
                    println!("handed over {caller}-{call}");
                }
            });
        }
        forever();
    }
    for _ in 0..5 {
        let program = start(main);
        program.await_stdout("handed over 0-20");
        program.signal("TERM");
        let outcome = program.finish();
        let calls = |prefix| outcome.stdout.lines().filter_map(move |line| line.strip_prefix(prefix));
        let ran: std::collections::HashSet<_> = calls("ran ").collect();
        assert_eq!(calls("handed over ").find(|call| !ran.contains(call)), None);
        assert_eq!(outcome.status.signal(), Some(SIGTERM));
    }
}

fn without_the_attribute_signals_are_left_alone() {
    assert_died_of(&signal_when_ready(start(serve), "TERM").finish(), SIGTERM).assert_never_says("job 0");
}

fn the_attribute_can_opt_out() {
    #[enable_async(signals = false)]
    fn main() {
        serve();
    }
    assert_died_of(&signal_when_ready(start(main), "TERM").finish(), SIGTERM).assert_never_says("job 0");
}

fn the_builder_can_opt_out() {
    fn main() {
        let _guard = offhand::builder().signals(Signals::LeaveAlone).start().unwrap();
        serve();
    }
    assert_died_of(&signal_when_ready(start(main), "TERM").finish(), SIGTERM).assert_never_says("job 0");
}

fn an_ignored_signal_stays_ignored_and_the_other_drains() {
    let ignoring = ["sh", "-c", "trap '' INT; exec \"$0\""];
    let program = signal_when_ready(Process::spawn(&mut command(&ignoring, server::main)), "INT");
    program.signal("TERM");
    assert_jobs_done(assert_died_of(&program.finish(), SIGTERM));
}

/// Works on after the program's own handler has had the signal, and then returns.
fn outlive(await_signal: impl FnOnce()) {
    ready();
    await_signal();
    // A drain that began by mistake has had time to show.
    thread::sleep(Duration::from_millis(200));
    assert!(!is_shutting_down());
    queue_jobs();
}

fn handle_with_signal_hook() -> impl FnOnce() {
    let has_come = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGTERM, has_come.clone()).unwrap();
    move || eventually("the signal comes", || has_come.load(SeqCst))
}

fn an_earlier_handler_is_left_alone() {
    fn main() {
        let await_signal = handle_with_signal_hook();
        let _guard = offhand::builder().start().unwrap();
        outlive(await_signal);
    }
    assert_jobs_done(signal_when_ready(start(main), "TERM").finish().assert_success());
}

fn a_later_handler_that_passes_the_signal_on_is_left_alone() {
    #[enable_async]
    fn main() {
        outlive(handle_with_signal_hook());
    }
    assert_jobs_done(signal_when_ready(start(main), "TERM").finish().assert_success());
}

fn a_later_handler_that_replaces_ours_is_left_alone() {
    #[enable_async]
    fn main() {
        let (sender, signals) = mpsc::channel();
        ctrlc::set_handler(move || sender.send(()).unwrap()).unwrap();
        outlive(|| signals.recv().unwrap());
    }
    assert_jobs_done(signal_when_ready(start(main), "INT").finish().assert_success());
}

fn a_handler_that_insists_on_being_first_needs_the_opt_out() {
    fn main() {
        let signals = if std::env::var_os("OPT_OUT").is_some() { Signals::LeaveAlone } else { Signals::Drain };
        let _guard = offhand::builder().signals(signals).start().unwrap();
        println!("installed: {}", ctrlc::try_set_handler(|| ()).is_ok());
    }
    start(main).finish().assert_stdout("installed: false");
    Process::spawn(command(&[], main).env("OPT_OUT", "1")).finish().assert_stdout("installed: true");
}

fn a_process_that_a_draining_task_starts_can_be_signalled() {
    #[enable_async]
    fn main() {
        let paused = pool("paused").build().unwrap();
        paused.pause();
        paused.execute(|| {
            let status = Command::new("sh").args(["-c", "kill -s TERM $$; exit 1"]).status().unwrap();
            println!("it died of {:?}", status.signal());
        });
        ready();
        Gate::new().pass();
    }
    signal_when_ready(start(main), "TERM").finish().assert_stdout("it died of Some(15)");
}

#[cfg(target_os = "linux")]
fn as_process_one_the_status_is_128_plus_the_signal() {
    const UNSHARE: [&str; 5] = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child"];
    #[enable_async]
    fn main() {
        assert_eq!(std::process::id(), 1);
        queue_jobs();
        Command::new("sh").args(["-c", "kill -s TERM 1"]).status().unwrap();
        forever();
    }
    let mut command = command(&UNSHARE, main);
    if !Command::new("env").args(UNSHARE).arg("true").output().unwrap().status.success() {
        return eprintln!("skipped: this machine does not permit `unshare`");
    }
    assert_jobs_done(Process::spawn(&mut command).finish().assert_code(128 + SIGTERM));
}

fn the_signal_ends_the_process_though_main_returns_at_once() {
    #[enable_async]
    fn main() {
        signal_hook::low_level::raise(SIGTERM).unwrap();
    }
    for _ in 0..300 {
        assert_died_of(&start(main).finish(), SIGTERM);
    }
}
