//! Prints one line of figures. `run.sh` builds it with each set of features.

use std::fs;
use std::time::Instant;

/// A figure from Linux's account of this process.
fn status(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok()).unwrap()
}

#[offhand::async_task]
fn nothing() {}

/// Threads, new descriptors, microseconds and resident KiB, after the process's first call.
fn first_call() {
    let open = || fs::read_dir("/proc/self/fd").unwrap().count();
    let (inherited, began) = (open(), Instant::now());
    nothing().join().unwrap();
    let took = began.elapsed().as_micros();
    let descriptors = open() - inherited;
    println!("{} {descriptors} {took} {}", status("Threads:"), status("VmRSS:"));
}

/// Milliseconds for all the calls, and peak bytes for each beyond its future.
#[cfg(feature = "full")]
fn sleepers(calls: usize) {
    #[offhand::executor("sleepers")]
    fn executor() -> offhand::ExecutorBuilder {
        offhand::ExecutorBuilder::lightweight()
    }

    async fn sleep() {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }

    #[offhand::async_task("sleepers")]
    async fn sleeper() {
        sleep().await;
    }

    let (before, began) = (status("VmRSS:"), Instant::now());
    let outcomes = offhand::join_all((0..calls).map(|_| sleeper()), None);
    let took = began.elapsed().as_millis();
    assert!(outcomes.iter().all(Result::is_ok));
    println!("{took} {}", (status("VmHWM:") - before) * 1024 / calls - size_of_val(&sleep()));
}

fn main() {
    match std::env::args().nth(1) {
        #[cfg(feature = "full")]
        Some(calls) => sleepers(calls.parse().unwrap()),
        _ => first_call(),
    }
}
