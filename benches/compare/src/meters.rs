//! Clocks, memory, and knowing when the tasks have run.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// Nanoseconds for each of `count` things that `work` does.
pub fn nanos_each(count: usize, work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_nanos() as f64 / count as f64
}

/// The CPU time, of all threads together, that `work` takes.
pub fn cpu_time(work: impl FnOnce()) -> Duration {
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let before = now();
    work();
    now() - before
}

/// A figure of the process's from `/proc`, in bytes: `VmRSS`, or its peak, `VmHWM`.
pub fn memory(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0
}

pub fn confine_to_one_core() {
    let mut one = rustix::thread::CpuSet::new();
    one.set(rustix::thread::sched_getcpu());
    rustix::thread::sched_setaffinity(None, &one).unwrap();
}

/// Aligned so that no contender's own data shares its cache line.
#[repr(align(128))]
struct Countdown(AtomicUsize);

static LEFT: Countdown = Countdown(AtomicUsize::new(0));
static ALL_RAN: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

/// What a task does: it uses its argument, and counts itself.
#[inline]
pub fn count<T>(argument: T) {
    black_box(&argument);
    if LEFT.0.fetch_sub(1, Ordering::AcqRel) == 1 {
        drop(ALL_RAN.0.lock());
        ALL_RAN.1.notify_all();
    }
}

/// A task that sleeps, and counts itself.
pub fn nap(duration: Duration) {
    std::thread::sleep(duration);
    count(());
}

/// Runs `make_calls`, and waits until `calls` tasks have called [`count`].
pub fn until_all_ran(calls: usize, make_calls: impl FnOnce()) {
    LEFT.0.store(calls, Ordering::Release);
    make_calls();
    drop(ALL_RAN.1.wait_while(ALL_RAN.0.lock().unwrap(), |()| LEFT.0.load(Ordering::Acquire) > 0));
}

/// Nanoseconds a call, for `calls` calls of `call` from `callers` threads, until all have run.
pub fn time_calls(calls: usize, callers: usize, call: impl Fn(u64) + Sync) -> f64 {
    let share = || (0..(calls / callers) as u64).for_each(&call);
    nanos_each(calls, || {
        until_all_ran(calls, || {
            std::thread::scope(|scope| {
                (1..callers).for_each(|_| drop(scope.spawn(share)));
                share();
            });
        });
    })
}
