//! The defaults, the effect of each setting that shapes a thread, and what is impossible.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::thread;
use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, QueueCapacity, RejectionPolicy, Task};

use crate::fixtures::*;
use crate::support::*;

fn default_core_size() -> usize {
    thread::available_parallelism().unwrap().get().max(8)
}

#[test]
fn the_defaults_lose_nothing_and_bound_memory() {
    let pool = Executor::builder().build().unwrap();
    let config = pool.config();
    assert_eq!((config.core_size, config.max_size), (default_core_size(), default_core_size()));
    assert_eq!(config.queue_capacity, QueueCapacity::Bounded(65_536));
    assert_eq!(config.rejection_policy, RejectionPolicy::Block);
    assert_eq!((config.keep_alive, config.allow_core_thread_timeout), (Duration::from_secs(60), false));
    assert_eq!((config.wait_for_tasks_on_shutdown, config.shutdown_timeout), (true, None));
    assert_eq!((gauges(&pool), pool.stats().remaining_capacity), ((0, 0, 0), Some(65_536)));
}

#[test]
fn one_size_implies_the_other() {
    let sizes = |builder: ExecutorBuilder| {
        let config = builder.build().unwrap().config();
        (config.core_size, config.max_size)
    };
    assert_eq!(sizes(Executor::builder().core_size(3)), (3, 3));
    assert_eq!(sizes(Executor::builder().max_size(2)), (2, 2));
    assert_eq!(sizes(Executor::builder().max_size(5000)), (default_core_size(), 5000));
    assert_eq!(sizes(ExecutorBuilder::fixed(5)), (5, 5));
}

#[test]
fn impossible_settings_say_what_to_change() {
    let pool = Executor::builder;
    for (builder, advice) in [
        (pool().max_size(0), "max_size is 0"),
        (ExecutorBuilder::fixed(0), "1 or more"),
        (pool().core_size(0), "max_size"),
        (sized(2, 1, 10), "lower core_size or raise max_size"),
        (ExecutorBuilder::fixed(usize::MAX), "above the limit"),
        (sized(1, 8, 1).unbounded_queue().grow_first(false), "max_size 8 can never be reached"),
        (pool().allow_core_thread_timeout(true).keep_alive(Duration::ZERO), "keep_alive above zero"),
        (sized(1, 1, 0).rejection_policy(RejectionPolicy::DiscardOldest), "set a capacity"),
        (pool().thread_name_prefix("a\0b"), "NUL"),
    ] {
        assert_mentions(builder.name("images").build().unwrap_err(), &["`images`", advice]);
    }
}

#[test]
fn all_faults_of_a_builder_come_at_once() {
    let builder = sized(2, 1, 0).rejection_policy(RejectionPolicy::DiscardOldest);
    assert_eq!(builder.build().unwrap_err().problems().len(), 2);
}

#[test]
fn the_largest_values_do_not_overflow() {
    let builder = sized(1, usize::MAX, usize::MAX).keep_alive(Duration::MAX).allow_core_thread_timeout(true);
    let pool = builder.rejection_policy(RejectionPolicy::BlockFor(Duration::MAX)).build().unwrap();
    let gate = hold(&pool, 1);
    let handles: Vec<_> = (0..100).map(|n| pool.submit(move || n)).collect();
    assert_eq!(pool.stats().remaining_capacity, Some(usize::MAX - 100));
    gate.open();
    watchdog(move || {
        assert!(handles.iter().all(|handle| handle.wait_timeout(Duration::MAX)));
        pool.shutdown();
        assert!(pool.await_termination(Duration::MAX));
    });
}

#[test]
fn an_unbounded_queue_takes_more_than_the_default_one() {
    let pool = aborting(ExecutorBuilder::fixed(1).unbounded_queue());
    let gate = hold(&pool, 1);
    (0..70_000).for_each(|_| drop(pool.execute(|| ())));
    assert_eq!((pool.stats().queued, pool.stats().remaining_capacity), (70_000, None));
    gate.open();
    terminate(&pool);
    assert_eq!(pool.stats().completed, 70_001);
}

#[test]
fn prestart_starts_the_core_threads_and_no_more() {
    let started = Gate::new();
    started.open();
    let counter = started.clone();
    let factory = move |thread: thread::Builder, body| {
        counter.pass();
        thread.spawn(body)
    };
    let pool = sized(2, 6, 10).prestart(true).thread_factory(factory).build().unwrap();
    assert_eq!((gauges(&pool), started.arrivals()), ((2, 0, 0), 2));
    meet(&pool, 2);
    assert_eq!(started.arrivals(), 2);
}

/// What `look` gives on each worker of a fixed pool.
fn on_each_worker(builder: ExecutorBuilder, look: fn() -> String) -> BTreeSet<String> {
    let pool = builder.build().unwrap();
    let handles: Vec<_> = (0..pool.config().core_size).map(|_| pool.submit(look)).collect();
    handles.into_iter().map(value).collect()
}

#[test]
fn threads_are_numbered_from_one_after_the_name_or_the_prefix() {
    let mail = ExecutorBuilder::fixed(2).name("mail");
    assert_eq!(on_each_worker(mail.clone(), thread_name), ["mail-1".into(), "mail-2".into()].into());
    assert_eq!(on_each_worker(mail.thread_name_prefix("out#"), thread_name), ["out#1".into(), "out#2".into()].into());
}

#[test]
fn a_thread_number_is_never_used_again() {
    let pool = sized(0, 1, 1).name("brief").keep_alive(Duration::ZERO).build().unwrap();
    for name in ["brief-1", "brief-2", "brief-3"] {
        assert_eq!(value(pool.submit(thread_name)), name);
        eventually_eq(|| pool.stats().pool_size, 0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_system_shows_distinct_names_however_long_the_prefix() {
    let shown = || std::fs::read_to_string("/proc/thread-self/comm").unwrap().trim_end().to_owned();
    assert_eq!(on_each_worker(ExecutorBuilder::fixed(1).name("mail"), shown), ["mail-1".into()].into());
    for name in ["thirteen-long", "fourteen-bytes", "customer-notification-bus", "通知通知通知通知"] {
        let names = on_each_worker(ExecutorBuilder::fixed(12).name(name), shown);
        let numbers: BTreeSet<u32> =
            names.iter().map(|name| name.rsplit('-').next().unwrap().parse().unwrap()).collect();
        assert_eq!(numbers, (1..=12).collect(), "{names:?}");
        assert!(names.iter().all(|shown| shown.starts_with(&name[..9])), "{names:?}");
    }
}

#[test]
fn stack_size_makes_room_for_a_deep_body() {
    fn descend(frames: usize) -> usize {
        let frame = black_box([0_u8; 64 << 10]);
        if frames == 0 { 0 } else { descend(frames - 1) + usize::from(black_box(&frame)[0]) + 1 }
    }
    // In a child, since a stack that is too small aborts the process.
    alone(|| {
        let pool = ExecutorBuilder::fixed(1).stack_size(64 << 20).build().unwrap();
        assert_eq!(value(pool.submit(|| descend(128))), 128);
    });
}

#[test]
fn a_factory_sets_up_each_thread() {
    thread_local!(static IS_SET_UP: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let builder = ExecutorBuilder::fixed(1).name("own").thread_factory(|thread, body| {
        thread.spawn(|| {
            IS_SET_UP.set(true);
            body();
        })
    });
    let seen = value(builder.build().unwrap().submit(|| (thread_name(), IS_SET_UP.get())));
    assert_eq!(seen, ("own-1".into(), true));
}

#[test]
fn a_factory_may_choose_the_name() {
    let builder = ExecutorBuilder::fixed(1).thread_factory(|thread, body| thread.name("chosen".into()).spawn(body));
    assert_eq!(on_each_worker(builder, thread_name), ["chosen".into()].into());
}

#[test]
fn a_decorator_runs_around_the_body() {
    let steps = Record::new();
    let (around, inside) = (steps.clone(), steps.clone());
    let builder = ExecutorBuilder::fixed(1).task_decorator(move || {
        let steps = around.clone();
        move |task: Task| {
            steps.push("before");
            task.run();
            steps.push("after");
        }
    });
    builder.build().unwrap().execute(move || inside.push("body"));
    assert_eq!(steps.await_entries(3), ["before", "body", "after"]);
}
