//! Threads as Linux shows them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use offhand::ExecutorBuilder;

use crate::support::{Gate, alone, eventually};

/// The folder under `/proc` and the name of each thread.
fn threads() -> Vec<(PathBuf, String)> {
    let folders = fs::read_dir("/proc/self/task").unwrap().map(|entry| entry.unwrap().path());
    let name_in = |folder: &PathBuf| Some(fs::read_to_string(folder.join("comm")).ok()?.trim_end().to_owned());
    folders.filter_map(|folder| name_in(&folder).map(|name| (folder, name))).collect()
}

/// Waits until the thread `name` sleeps through the whole of `quiet`.
pub fn assert_falls_asleep(name: &str, quiet: Duration) {
    let find = || threads().into_iter().find(|thread| thread.1 == name);
    eventually("the thread exists", || find().is_some());
    let status = find().unwrap().0.join("status");
    let switches = || -> Vec<String> {
        let status = fs::read_to_string(&status).unwrap();
        status.lines().filter(|line| line.contains("ctxt_switches")).map(Into::into).collect()
    };
    eventually("the thread stays asleep", || {
        let before = switches();
        assert!(!before.is_empty());
        thread::sleep(quiet);
        switches() == before
    });
}

#[test]
fn an_idle_executor_does_not_wake_the_timer() {
    alone(|| {
        let pool = ExecutorBuilder::fixed(1).warn_after(Duration::from_millis(20)).build().unwrap();
        pool.execute(|| ()).join().unwrap();
        assert_falls_asleep("offhand-timer", Duration::from_secs(1));
    });
}

#[test]
fn no_thread_watches_an_executor_without_a_limit() {
    alone(|| {
        let pool = ExecutorBuilder::fixed(1).timing(true).build().unwrap();
        pool.execute(|| ()).join().unwrap();
        assert!(!threads().iter().any(|(_, name)| name == "offhand-timer" || name == "offhand-metrics"));
    });
}

#[test]
fn workers_of_a_pool_with_a_long_name_can_be_told_apart() {
    alone(|| {
        let (gate, pool) = (Gate::new(), ExecutorBuilder::fixed(12).name("notifications-for-tenants").build().unwrap());
        (0..12).for_each(|_| drop(pool.execute(gate.task())));
        gate.await_arrivals(12);
        let names: BTreeSet<_> = threads().into_iter().map(|(_, name)| name).collect();
        assert_eq!(names.iter().filter(|name| name.starts_with("notification")).count(), 12, "{names:?}");
        gate.open();
    });
}
