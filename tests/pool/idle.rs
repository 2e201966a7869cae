//! An idle executor costs nothing, by the kernel's own count.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use offhand::{Executor, ExecutorBuilder};

use crate::fixtures::*;
use crate::support::*;

#[derive(Debug, PartialEq)]
struct Activity {
    is_asleep: bool,
    context_switches: u64,
}

/// Every thread of the process but this one.
fn other_threads() -> BTreeMap<PathBuf, Activity> {
    let this = fs::canonicalize("/proc/thread-self").unwrap();
    let threads = fs::read_dir(this.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let activity = |thread: PathBuf| {
        let status = fs::read_to_string(thread.join("status")).ok()?;
        let counts = status.lines().filter_map(|line| line.split_once("ctxt_switches:"));
        let context_switches = counts.map(|(_, count)| count.trim().parse::<u64>().unwrap()).sum();
        Some((thread, Activity { is_asleep: status.contains("State:\tS"), context_switches }))
    };
    threads.filter(|thread| *thread != this).filter_map(activity).collect()
}

#[track_caller]
fn assert_no_thread_wakes() {
    let mut settled = BTreeMap::new();
    eventually("all threads are asleep", || {
        let before = other_threads();
        thread::sleep(Duration::from_millis(50));
        settled = other_threads();
        settled == before && settled.values().all(|thread| thread.is_asleep)
    });
    assert!(settled.values().all(|thread| thread.context_switches > 0), "the kernel does not count: {settled:?}");
    thread::sleep(Duration::from_millis(1_500));
    assert_eq!(other_threads(), settled);
}

#[test]
fn idle_executors_wake_no_thread() {
    alone(|| {
        let _guard = offhand::builder().start().unwrap();
        let pools = [
            ExecutorBuilder::fixed(4),
            Executor::builder().core_size(1).max_size(4),
            ExecutorBuilder::fixed(4).prestart(true).allow_core_thread_timeout(true),
            ExecutorBuilder::fixed(4).warn_after(Duration::from_millis(20)),
            ExecutorBuilder::thread_per_task(),
        ]
        .map(|builder| builder.build().unwrap());
        pools.iter().for_each(|pool| meet(pool, 4));
        assert_no_thread_wakes();
    });
}

#[test]
fn waiting_for_a_busy_executor_wakes_no_thread() {
    alone(|| {
        let Full { pool, gate, queued } = full(offhand::RejectionPolicy::Block);
        let (for_call, for_end) = (pool.clone(), pool.clone());
        let waiters = [
            background(move || queued.join().unwrap()),
            background(move || value(for_call.execute(|| ()))),
            background(move || assert!(for_end.await_termination(GIVE_UP))),
        ];
        assert_no_thread_wakes();
        gate.open();
        eventually_eq(|| pool.stats().completed, 3);
        pool.shutdown();
        waiters.into_iter().for_each(Background::join);
    });
}
