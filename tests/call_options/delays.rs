//! `after` and `at`.

use std::time::{Duration, Instant, SystemTime};

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, TaskErrorKind, after, at, drain, test_scope};

use crate::subject::*;
use crate::support::{DropCounter, Gate, Record, background, eventually_eq};

#[test]
fn delayed_calls_run_in_the_order_of_their_times_and_drain_does_not_wait_for_them() {
    on_every_kind(|task, executor, scope| {
        let ran = Record::new();
        after(3 * HOUR, || (task.plain)(noting(&ran, 3)));
        at(SystemTime::now() + 2 * HOUR, || (task.plain)(noting(&ran, 2)));
        after(HOUR, || (task.plain)(noting(&ran, 1)));
        at(SystemTime::UNIX_EPOCH, || (task.plain)(noting(&ran, 0)));
        for hours in 0..=3 {
            drain();
            assert!(ran.entries().into_iter().eq(0..=hours));
            assert_eq!(executor.stats().delayed, 3 - hours as usize);
            scope.advance(HOUR);
        }
    });
}

#[test]
fn in_real_time_no_call_starts_early() {
    let pool = ExecutorBuilder::fixed(2).build().unwrap();
    let call = |millis| {
        let (delay, now, wall) = (Duration::from_millis(millis), Instant::now(), SystemTime::now());
        [
            after(delay, || pool.submit(move || now.elapsed() >= delay)),
            at(wall + delay, || pool.submit(move || SystemTime::now() >= wall + delay)),
        ]
    };
    let calls: Vec<_> = (0..60).rev().flat_map(call).collect();
    drop(pool);
    assert!(calls.into_iter().all(|call| call.join().unwrap()));
}

#[test]
fn nested_delays_take_the_later_and_a_delay_ends_with_its_closure() {
    let (scope, ran) = (test_scope(), Record::new());
    let record = ran.clone();
    let with_follow_up = body(move || (POOL.plain)(noting(&record, 1)).join().map_err(|error| error.to_string()));
    after(HOUR, || {
        after(2 * HOUR, || (POOL.plain)(noting(&ran, 2)));
        after(Duration::ZERO, || (POOL.plain)(with_follow_up));
    });
    let _ = std::panic::catch_unwind(|| after::<()>(HOUR, || panic!("broken")));
    (POOL.plain)(noting(&ran, 0));
    for hours in 0..=2 {
        drain();
        assert!(ran.entries().into_iter().eq(0..=hours));
        scope.advance(HOUR);
    }
}

#[test]
fn delayed_calls_take_no_room_and_meet_no_policy() {
    on_every_kind(|task, executor, scope| {
        executor.set_rejection_policy(RejectionPolicy::Abort).unwrap();
        let (ran, record) = (Record::new(), Record::new());
        executor.pause();
        after(HOUR, || (0..1000).for_each(|number| drop((task.plain)(noting(&ran, number)))));
        (task.plain)(noting(&record, 0)).accepted().unwrap();
        scope.advance(HOUR);
        assert_eq!((executor.stats().queued, executor.stats().delayed), (4, 997));
        executor.resume();
        drain();
        assert_eq!((ran.len(), executor.stats().rejected), (1000, 0));
    });
}

#[test]
fn due_calls_get_room_ahead_of_blocked_callers() {
    let (scope, gate, ran) = (test_scope(), Gate::new(), Record::new());
    let pool = ExecutorBuilder::fixed(1).queue_capacity(1).build().unwrap();
    let note = |pool: &Executor, ran: Record<u32>, number| drop(pool.execute(move || ran.push(number)));
    pool.execute(gate.task());
    note(&pool, ran.clone(), 0);
    let (called, record) = (pool.clone(), ran.clone());
    let blocked = background(move || note(&called, record, 50));
    after(HOUR, || (1..50).for_each(|number| note(&pool, ran.clone(), number)));
    scope.advance(HOUR);
    gate.open();
    blocked.join();
    assert!(ran.await_entries(51).is_sorted());
}

#[test]
fn cancel_frees_a_delayed_call_at_once() {
    let (_scope, pool, drops) = (test_scope(), Executor::named("pool").unwrap(), DropCounter::new());
    let argument = drops.token();
    let call = after(HOUR, || pool.execute(|| drop(argument)));
    assert!(call.cancel());
    assert_eq!((drops.dropped(), pool.stats().delayed, kind(call)), (1, 0, TaskErrorKind::Cancelled));
}

#[test]
fn a_delayed_call_joins_its_keys_line_when_it_falls_due() {
    let (scope, pool, ran) = (test_scope(), Executor::named("pool").unwrap(), Record::new());
    pool.pause();
    after(HOUR, || (POOL.keyed)("a", noting(&ran, 1)));
    (POOL.keyed)("a", noting(&ran, 0));
    scope.advance(HOUR);
    (POOL.keyed)("a", noting(&ran, 2));
    pool.resume();
    eventually_eq(|| ran.entries(), vec![0, 1, 2]);
}

#[test]
fn an_inline_executor_cannot_delay() {
    let inline = ExecutorBuilder::inline().build().unwrap();
    assert_eq!(kind(after(Duration::ZERO, || inline.execute(|| ()))), TaskErrorKind::Unavailable);
}
