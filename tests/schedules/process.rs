//! Schedules in real time, and at the process's start and end.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use offhand::{is_shutting_down, scheduled, start_background};

use crate::harness::*;
use crate::support::{Process, child_command, eventually, example_with_features, process_status, run};

static RUNS: AtomicUsize = AtomicUsize::new(0);

#[scheduled(fixed_rate = "${tick:-}")]
fn tick() {
    if RUNS.fetch_add(1, SeqCst) == 3 {
        println!("in progress");
        eventually("the drain begins", is_shutting_down);
        std::thread::sleep(Duration::from_millis(100));
        println!("finished after {} runs", RUNS.load(SeqCst));
    }
    assert!(RUNS.load(SeqCst) <= 4);
}

#[cfg(unix)]
#[test]
fn a_signal_stops_the_schedules_and_waits_for_the_run_in_progress() {
    let program = Process::spawn(child_command(|| offhand::serve()).env("TICK", "1ms"));
    program.await_stdout("in progress");
    program.signal("TERM");
    assert_eq!(program.finish().assert_stdout("finished after 4 runs").stderr, "");
}

#[test]
fn the_exit_does_not_wait_for_a_run_that_is_due_soon() {
    let outcome = with(&[("TICK", "2s")], || {
        start_background().unwrap();
        offhand::shutdown();
        assert_eq!(RUNS.load(SeqCst), 1);
    });
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_program_that_does_not_start_its_schedules_is_told() {
    let mut command = child_command(|| {
        let _guard = offhand::builder().start().unwrap();
        std::io::read_to_string(std::io::stdin()).unwrap();
    });
    let warning = Process::spawn(command.env("TICK", "1h")).await_stderr("start_background");
    assert!(warning.contains("the schedule of `schedules::process::tick`"), "{warning}");
}

#[test]
fn a_schedule_on_an_inline_executor_is_a_mistake() {
    with(&[("TICK", "1h"), ("OFFHAND_EXECUTORS_DEFAULT_KIND", "inline")], || {
        assert!(offhand::builder().start().unwrap_err().to_string().contains("which is inline"));
    });
}

macro_rules! ten_times {
    ([] $($attribute:tt)*) => {
        $($attribute)*
        fn one_of_many() {
            RUNS.fetch_add(1, SeqCst);
        }
    };
    ([$_:tt $($levels:tt)*] $($attribute:tt)*) => {
        ten_times!(@each [$($levels)*] [$($attribute)*] 0 1 2 3 4 5 6 7 8 9);
    };
    (@each $levels:tt $attribute:tt $($_:tt)*) => {
        $(const _: () = { let _ = $_; ten_times!(@one $levels $attribute); };)*
    };
    (@one $levels:tt [$($attribute:tt)*]) => {
        ten_times!($levels $($attribute)*);
    };
}

ten_times!([* * *] #[scheduled(fixed_rate = "${many:-}")]);

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_schedules_take_no_thread_each_and_wake_none_between_runs() {
    let switches_of_our_threads = || {
        let statuses = std::fs::read_dir("/proc/self/task")
            .unwrap()
            .map(|task| std::fs::read_to_string(task.unwrap().path().join("status")).unwrap());
        let ours = statuses.filter(|status| status.starts_with("Name:\toffhand") || status.starts_with("Name:\ttask-"));
        ours.flat_map(|status| {
            status.lines().filter(|line| line.contains("ctxt_switches")).map(str::to_owned).collect::<Vec<_>>()
        })
        .collect::<Vec<_>>()
    };
    with(&[("MANY", "1h"), ("OFFHAND_EXECUTORS_DEFAULT_MAX_SIZE", "2")], || {
        start_background().unwrap();
        offhand::drain();
        assert_eq!((RUNS.load(SeqCst), schedules().len()), (1000, 1000));
        assert!(process_status("Threads:") <= 10);
        eventually("no thread wakes for half a second", || {
            let before = switches_of_our_threads();
            std::thread::sleep(Duration::from_millis(500));
            before.len() >= 4 && before == switches_of_our_threads()
        });
    });
}

#[test]
#[ignore = "it builds the example with the `cron` feature"]
fn the_example_runs_each_of_its_schedules() {
    let outcome = run(&mut example_with_features("schedules", "cron"));
    outcome
        .assert_success()
        .assert_stdout("refresh 3")
        .assert_stdout("heartbeat")
        .assert_stdout("nightly_report` on cron");
}
