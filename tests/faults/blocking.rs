//! Workers that meet a full queue under `Block`.

use std::sync::{Arc, Barrier};
use std::task::{Context, Waker};

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, TaskErrorKind, TaskHandle};

use crate::fixtures::*;
use crate::support::{Gate, background};

/// A task on `from` that makes one call to `to`, and gives back its handle.
fn call_from(from: &Executor, to: &Executor) -> TaskHandle<TaskHandle<()>> {
    let to = to.clone();
    from.submit(move || to.execute(|| ()))
}

#[track_caller]
fn assert_both_end(outer: TaskHandle<TaskHandle<()>>) {
    assert_eq!(outcome(outer).and_then(outcome), Ok(()));
}

#[test]
fn the_only_worker_is_let_through() {
    for executor in limited_kinds(1, 0) {
        assert_both_end(call_from(&executor, &executor));
    }
}

#[test]
fn a_call_that_is_let_through_queues_and_does_not_run_on_its_caller() {
    let pool = bounded(1, 2);
    let own = pool.clone();
    let parent = pool.submit(move || {
        let calls: Vec<_> = (0..100).map(|_| own.execute(|| ())).collect();
        (calls.iter().any(TaskHandle::is_finished), own.stats().queued)
    });
    assert_eq!(outcome(parent), Ok((false, 100)));
}

#[test]
fn a_worker_blocks_while_another_can_go_on() {
    let pool = bounded(2, 0);
    let gate = occupy(&pool, 1);
    let blocked = call_from(&pool, &pool);
    assert!(!blocked.wait_timeout(A_WHILE));
    assert_eq!(pool.stats().queued, 0);
    gate.open();
    assert_both_end(blocked);
}

#[test]
fn a_worker_blocks_while_another_joins_a_call_that_can_go_on() {
    let (pool, elsewhere, gate) = (bounded(2, 0), fixed(1), Gate::new());
    let running = elsewhere.execute(gate.task());
    pool.execute(|| running.join());
    let blocked = call_from(&pool, &pool);
    assert!(!blocked.wait_timeout(A_WHILE));
    gate.open();
    assert_both_end(blocked);
}

#[test]
fn a_worker_blocks_on_another_executor_that_can_go_on() {
    let (home, full) = (fixed(1), bounded(1, 0));
    let gate = occupy(&full, 1);
    let blocked = call_from(&home, &full);
    assert!(!blocked.wait_timeout(A_WHILE));
    gate.open();
    assert_both_end(blocked);
}

#[test]
fn an_outside_caller_is_not_let_through_with_the_worker() {
    let (pool, gate) = (bounded(1, 0), Gate::new());
    let (own, pass) = (pool.clone(), gate.task());
    pool.execute(move || drop(own.execute(pass)));
    gate.await_arrivals(1);
    let outside = background(move || outcome(pool.execute(|| ())));
    std::thread::sleep(A_WHILE);
    assert!(!outside.is_finished());
    gate.open();
    assert_eq!(outside.join(), Ok(()));
}

#[test]
fn a_paused_executor_lets_its_worker_through_only_after_it_resumes() {
    let pool = bounded(1, 0);
    let own = pool.clone();
    let gate = Gate::new();
    let pass = gate.task();
    let blocked = pool.submit(move || {
        pass();
        own.execute(|| ())
    });
    gate.await_arrivals(1);
    pool.pause();
    gate.open();
    assert!(!blocked.wait_timeout(A_WHILE));
    pool.resume();
    assert_both_end(blocked);
}

#[test]
fn block_for_times_out_instead() {
    let pool = ExecutorBuilder::fixed(1).queue_capacity(0).rejection_policy(RejectionPolicy::BlockFor(A_WHILE));
    let pool = pool.build().unwrap();
    assert_eq!(outcome(call_from(&pool, &pool)).and_then(outcome), Err(TaskErrorKind::Rejected));
}

#[test]
fn all_workers_of_a_cycle_of_executors_block_at_once() {
    for length in 1..=3 {
        let ring: Vec<_> = (0..length).map(|_| bounded(2, 0)).collect();
        for _ in 0..50 {
            let all_here = Arc::new(Barrier::new(2 * length));
            let parent = |index: usize| {
                let (next, all_here) = (ring[(index + 1) % length].clone(), all_here.clone());
                ring[index % length].submit(move || {
                    all_here.wait();
                    next.execute(|| ())
                })
            };
            (0..2 * length).map(parent).collect::<Vec<_>>().into_iter().for_each(assert_both_end);
        }
    }
}

#[test]
fn one_worker_joins_the_other_which_blocks() {
    let pool = bounded(2, 0);
    for _ in 0..100 {
        let both_here = Arc::new(Barrier::new(2));
        let (own, here) = (pool.clone(), both_here.clone());
        let blocker = pool.submit(move || {
            here.wait();
            own.execute(|| ())
        });
        assert_both_end(pool.submit(move || {
            both_here.wait();
            blocker.join().unwrap()
        }));
    }
}

#[test]
fn room_that_an_outside_caller_takes_does_not_hide_the_deadlock() {
    let (pool, to_block, to_join) = (bounded(2, 1), Gate::new(), Gate::new());
    let (own, pass) = (pool.clone(), to_block.task());
    let blocker = pool.submit(move || {
        pass();
        own.execute(|| ())
    });
    let pass = to_join.task();
    let joiner = pool.submit(move || {
        pass();
        blocker.join().unwrap()
    });
    let queued = pool.execute(|| ());
    let mut first_in_line = Box::pin(pool.ready());
    assert!(first_in_line.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    to_block.open();
    assert!(!joiner.wait_timeout(A_WHILE));

    // The circle closes while there is room, which has been offered to the outsider alone.
    assert!(queued.cancel());
    to_join.open();
    joiner.wait_timeout(A_WHILE);
    let outside = pool.execute(|| ());
    drop(first_in_line);
    assert_both_end(joiner);
    assert_eq!(outcome(outside), Ok(()));
}
