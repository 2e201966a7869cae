//! Workers that meet a full queue under `Block`.

use std::sync::{Arc, Barrier, Mutex};
use std::task::{Context, Waker};
use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, Kind, RejectionPolicy, TaskErrorKind, TaskHandle};

use crate::fixtures::*;
use crate::support::{Gate, Record, background, eventually_eq};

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
fn a_worker_that_feeds_its_own_pool_has_the_oldest_calls_run_on_another_thread() {
    let (pool, ran) = (bounded(1, 2), Record::new());
    let (own, record) = (pool.clone(), ran.clone());
    let parent = pool.submit(move || {
        for number in 0..100 {
            let record = record.clone();
            own.execute(move || record.push((number, std::thread::current().id())));
        }
        (std::thread::current().id(), own.stats().queued, record.entries())
    });
    let (parent_thread, queued, ran_meanwhile) = outcome(parent).unwrap();
    assert_eq!(queued, 2);
    assert!(ran_meanwhile.iter().map(|(number, _)| *number).eq(0..98));
    assert!(ran_meanwhile.iter().all(|(_, thread)| *thread != parent_thread));
    assert_eq!(ran.await_entries(100).len(), 100);
}

#[test]
fn when_every_worker_feeds_its_executor_the_queue_stays_near_its_bound() {
    const WORKERS: usize = 8;
    const CALLS: u64 = 3000;
    for executor in limited_kinds(WORKERS, 50) {
        // A lightweight body is an async caller, and so has a burst.
        let bound = 50 + WORKERS + if executor.config().kind == Kind::Lightweight { 1024 } else { 0 };
        let feeders = [(); WORKERS].map(|()| {
            let own = executor.clone();
            executor.submit(move || (0..CALLS).map(|_| (own.execute(|| ()), own.stats().queued).1).max().unwrap())
        });
        let longest = feeders.map(|feeder| outcome(feeder).unwrap()).into_iter().max().unwrap();
        assert!(longest <= bound, "{longest} queued on {executor:?}");
        eventually_eq(|| executor.stats().completed, WORKERS as u64 * (CALLS + 1));
    }
}

#[test]
fn a_feeder_goes_on_when_the_calls_that_make_room_need_its_lock() {
    let (pool, count) = (bounded(1, 2), Arc::new(Mutex::new(0)));
    let (own, shared) = (pool.clone(), count.clone());
    pool.execute(move || {
        let _held = shared.lock();
        for shared in vec![shared.clone(); 20] {
            own.execute(move || *shared.lock().unwrap() += 1);
        }
    });
    eventually_eq(|| pool.stats().completed, 21);
    assert_eq!(*count.lock().unwrap(), 20);
}

#[test]
fn a_blocked_caller_follows_a_change_of_policy_at_once() {
    use RejectionPolicy::{Block, BlockFor};
    let (short, long) = (BlockFor(Duration::from_millis(1)), BlockFor(Duration::from_secs(3600)));
    let blocked_under = |policy: &RejectionPolicy| {
        let pool = ExecutorBuilder::fixed(1).queue_capacity(0).rejection_policy(policy.clone()).build().unwrap();
        let (gate, called) = (occupy(&pool, 1), pool.clone());
        let caller = background(move || outcome(called.execute(|| ())));
        std::thread::sleep(A_WHILE);
        (pool, gate, caller)
    };
    for first in [Block, long.clone()] {
        let (pool, gate, caller) = blocked_under(&first);
        pool.set_rejection_policy(short.clone()).unwrap();
        assert_eq!(caller.join(), Err(TaskErrorKind::Rejected));
        gate.open();
    }
    let limit = Duration::from_secs(2);
    for second in [Block, long] {
        let (pool, gate, caller) = blocked_under(&BlockFor(limit));
        pool.set_rejection_policy(second).unwrap();
        std::thread::sleep(limit + A_WHILE);
        gate.open();
        assert_eq!(caller.join(), Ok(()));
    }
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
