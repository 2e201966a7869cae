//! Tasks that join or await other tasks.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::task::{Context, Waker};

use futures::future::join_all;
use offhand::{Executor, ExecutorBuilder, TaskError, TaskErrorKind, TaskHandle, async_task, executor};

use crate::fixtures::*;
use crate::support::{Gate, Record, eventually_eq};

fn fib(pool: &Executor, at_work: &Gauge, n: u64) -> TaskHandle<u64> {
    let (own, at_work) = (pool.clone(), at_work.clone());
    pool.submit(move || {
        at_work.during(|| {
            if n < 2 {
                return n;
            }
            // A body lends its slot while it waits, whether for room or for a result.
            let halves = [n - 1, n - 2].map(|n| at_work.except(|| fib(&own, &at_work, n)));
            halves.into_iter().map(|half| at_work.except(|| half.join().unwrap())).sum()
        })
    })
}

#[test]
fn recursive_fork_and_join_needs_at_most_workers_times_depth_threads() {
    let (threads, at_work) = (Gauge::default(), Gauge::default());
    let counted = threads.clone();
    let pool = ExecutorBuilder::fixed(2).thread_factory(move |thread, body| {
        let threads = counted.clone();
        thread.spawn(move || threads.during(body))
    });
    let pool = pool.build().unwrap();
    assert_eq!(outcome(fib(&pool, &at_work, 20)), Ok(6765));
    assert!(threads.peak() <= 2 * 20, "{} threads", threads.peak());
    assert!(at_work.peak() <= 2, "{} bodies at work", at_work.peak());
    assert_eq!(pool.stats().completed, 21_891);
}

#[test]
fn fork_and_join_keeps_to_max_size_on_every_kind_and_queue() {
    for (max, queue) in [(1, 0), (1, 1), (2, 0), (3, 2), (3, 1000)] {
        for executor in limited_kinds(max, queue) {
            let at_work = Gauge::default();
            assert_eq!(outcome(fib(&executor, &at_work, 10)), Ok(55), "{executor:?}");
            assert!(at_work.peak() <= max, "{} bodies at work on {:?}", at_work.peak(), executor.config());
        }
    }
}

#[test]
fn parents_that_fill_the_core_each_join_a_child() {
    for max in [10, 5] {
        let pool = Executor::builder().core_size(5).max_size(max).queue_capacity(25).build().unwrap();
        let all_here = Arc::new(Barrier::new(5));
        let parents = [0, 1, 2, 3, 4].map(|number| {
            let (own, all_here) = (pool.clone(), all_here.clone());
            pool.submit(move || {
                all_here.wait();
                own.submit(move || number).join().unwrap()
            })
        });
        assert_eq!(parents.map(outcome), [0, 1, 2, 3, 4].map(Ok));
    }
}

#[test]
#[ignore = "it starts ten thousand threads"]
fn a_chain_of_joins_past_the_limit_on_stand_ins_is_unavailable() {
    fn descend(pool: Executor, depth: u32) -> Result<(), (u32, TaskError)> {
        let deeper = pool.clone().execute(move || descend(pool, depth + 1)).join();
        deeper.map_err(|error| error.into_returned().unwrap_or_else(|error| (depth, error)))
    }
    crate::support::alone(|| {
        let pool = ExecutorBuilder::fixed(1).stack_size(256 << 10).build().unwrap();
        let (depth, error) = descend(pool.clone(), 0).unwrap_err();
        assert_eq!((depth, error.kind()), (10_001, TaskErrorKind::Unavailable), "{error}");
        assert_eq!(outcome(pool.submit(|| 1)), Ok(1));
    });
}

#[test]
fn a_chain_of_five_hundred_joins_ends() {
    fn descend(pool: Executor, depth: u32) -> u32 {
        if depth == 0 { 0 } else { pool.clone().submit(move || descend(pool, depth - 1)).join().unwrap() + 1 }
    }
    let pool = fixed(1);
    assert_eq!(outcome(pool.clone().submit(|| descend(pool, 500))), Ok(500));
}

#[test]
fn only_the_joined_call_gets_the_place() {
    let (pool, log) = (fixed(1), Record::new());
    let (own, seen) = (pool.clone(), log.clone());
    pool.execute(move || {
        let note = |name| (name, seen.clone());
        let [_older, joined, _newer] =
            ["older", "joined", "newer"].map(note).map(|(name, log)| own.execute(move || log.push(name)));
        joined.join().unwrap();
        seen.push("parent");
    });
    assert_eq!(log.await_entries(4), ["joined", "parent", "older", "newer"]);
}

#[test]
fn a_joined_call_runs_outside_the_joiners_stack_and_thread_locals() {
    thread_local!(static MARK: Cell<bool> = const { Cell::new(false) });
    for executor in limited_kinds(1, 1) {
        let parent = executor.clone().submit(move || {
            MARK.set(true);
            executor.submit(|| MARK.get()).join().unwrap()
        });
        assert_eq!(outcome(parent), Ok(false));
    }
}

#[test]
fn a_joined_call_that_panics_gives_the_place_back() {
    let pool = fixed(1);
    let parent = pool.clone().submit(move || {
        let kind = pool.execute(|| panic!("on purpose")).join().unwrap_err().kind();
        (kind, pool.submit(|| 1).join().unwrap())
    });
    assert_eq!(outcome(parent), Ok((TaskErrorKind::Panicked, 1)));
}

#[test]
fn wait_timeout_lends_nothing() {
    let pool = fixed(1);
    assert_eq!(outcome(pool.clone().submit(move || pool.execute(|| ()).wait_timeout(A_WHILE))), Ok(false));
}

/// A parent that has paused its own executor, and joins a call queued there.
fn joining_while_paused(executor: &Executor) -> TaskHandle<Result<(), TaskErrorKind>> {
    let own = executor.clone();
    let parent = executor.submit(move || {
        own.pause();
        own.execute(|| ()).join().map_err(|error| error.kind())
    });
    eventually_eq(|| (executor.stats().active, executor.stats().queued), (1, 1));
    assert!(!parent.wait_timeout(A_WHILE));
    parent
}

#[test]
fn a_paused_executor_lends_when_it_resumes() {
    for executor in limited_kinds(1, 1) {
        let parent = joining_while_paused(&executor);
        executor.resume();
        assert_eq!(outcome(parent), Ok(Ok(())));
    }
}

#[test]
fn a_shutdown_settles_a_join_that_waits_for_a_pause() {
    let (gentle, abrupt) = (fixed(1), fixed(1));
    let parents = [&gentle, &abrupt].map(joining_while_paused);
    gentle.shutdown();
    abrupt.shutdown_now();
    assert_eq!(parents.map(outcome), [Ok(Ok(())), Ok(Err(TaskErrorKind::ShutDown))]);
}

#[test]
fn a_task_that_polls_and_ends_does_not_free_the_place_that_it_lent() {
    let (pool, gate) = (fixed(1), Gate::new());
    let (own, pass) = (pool.clone(), gate.task());
    let parent = pool.execute(move || {
        let _ = Pin::new(&mut own.execute(pass)).poll(&mut Context::from_waker(Waker::noop()));
    });
    let next = pool.execute(|| ());
    outcome(parent).unwrap();
    gate.await_arrivals(1);
    assert!(!next.wait_timeout(A_WHILE));
    gate.open();
    assert_eq!(outcome(next), Ok(()));
}

#[executor("awaiting-pool")]
fn awaiting_pool() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1)
}

#[executor("awaiting-fibers")]
fn awaiting_fibers() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().core_size(1).max_size(1).queue_capacity(1000)
}

macro_rules! awaits_many_one_at_a_time {
    ($test:ident, $executor:literal) => {
        #[test]
        fn $test() {
            #[async_task($executor)]
            async fn leaves(depth: u32, at_work: Gauge) -> usize {
                if depth == 0 {
                    at_work.during(std::thread::yield_now);
                    return 1;
                }
                // Past thirty, `join_all` polls again only the handle that woke it.
                join_all((0..31).map(|_| leaves(depth - 1, at_work.clone()))).await.into_iter().flatten().sum()
            }
            let at_work = Gauge::default();
            assert_eq!(outcome(leaves(2, at_work.clone())), Ok(31 * 31));
            assert_eq!(at_work.peak(), 1);
        }
    };
}
awaits_many_one_at_a_time!(a_pool_task_that_awaits_many_lends_to_one_at_a_time, "awaiting-pool");
awaits_many_one_at_a_time!(a_lightweight_task_that_awaits_many_lends_to_one_at_a_time, "awaiting-fibers");

/// Joins a call on each executor of `route` in turn, each from within the one before.
fn travel(route: &[Executor]) -> usize {
    let Some((next, rest)) = route.split_first() else { return 0 };
    let rest = rest.to_vec();
    next.submit(move || travel(&rest)).join().unwrap() + 1
}

#[test]
fn joins_go_round_a_cycle_of_executors() {
    for (length, queue) in [(2, 0), (2, 5), (3, 0), (3, 5)] {
        let rings: Vec<_> = (0..length).map(|_| limited_kinds(1, queue)).collect();
        for kind in 0..4 {
            let route: Vec<_> = rings.iter().map(|kinds| kinds[kind].clone()).cycle().take(3 * length).collect();
            assert_eq!(crate::support::watchdog(move || travel(&route)), 3 * length);
        }
    }
}

#[test]
fn workers_of_two_executors_join_each_others_queues() {
    let pools = [fixed(2), fixed(2)];
    for _ in 0..200 {
        let all_here = Arc::new(Barrier::new(4));
        let parents = [0, 1, 0, 1].map(|side| {
            let (other, all_here) = (pools[1 - side].clone(), all_here.clone());
            pools[side].submit(move || {
                all_here.wait();
                travel(&[other])
            })
        });
        assert_eq!(parents.map(outcome), [Ok(1); 4]);
    }
}

#[test]
fn a_join_on_another_executor_waits_its_turn_while_that_one_can_go_on() {
    let (home, busy) = (fixed(1), fixed(1));
    let gate = occupy(&busy, 1);
    let parent = home.submit(move || travel(&[busy]));
    assert!(!parent.wait_timeout(A_WHILE));
    gate.open();
    assert_eq!(outcome(parent), Ok(1));
}

#[test]
fn a_cycle_that_closes_when_a_pool_shrinks_is_noticed() {
    let (home, other) = (fixed(2), fixed(1));
    let gate = occupy(&home, 1);
    let route = [other, home.clone()];
    let parent = home.submit(move || travel(&route));
    assert!(!parent.wait_timeout(A_WHILE));
    home.resize(1, 1).unwrap();
    gate.open();
    assert_eq!(outcome(parent), Ok(2));
}

#[test]
fn a_cycle_is_noticed_when_a_call_that_was_only_polled_ends() {
    let (home, other, aside) = (fixed(1), fixed(1), fixed(1));
    let gate = Gate::new();
    let mut polled = aside.execute(gate.task());
    let route = [other, home.clone()];
    let parent = home.submit(move || {
        let _ = Pin::new(&mut polled).poll(&mut Context::from_waker(Waker::noop()));
        (travel(&route), polled)
    });
    parent.wait_timeout(A_WHILE);
    gate.open();
    assert_eq!(outcome(parent).unwrap().0, 2);
}

#[test]
fn lightweight_tasks_that_block_in_join_wait_quietly() {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    #[executor("blocking-fibers")]
    fn blocking_fibers() -> ExecutorBuilder {
        ExecutorBuilder::lightweight().core_size(1).thread_factory(|thread, body| {
            THREADS.fetch_add(1, SeqCst);
            thread.spawn(body)
        })
    }
    #[async_task("blocking-fibers")]
    async fn block_on(handle: TaskHandle<()>, gate: Gate) {
        gate.pass();
        handle.join().unwrap();
    }
    #[async_task("blocking-fibers")]
    async fn nothing() {}

    let (pool, held, counter) = (fixed(3), Gate::new(), Gate::new());
    counter.open();
    let blocked = [(); 3].map(|()| block_on(pool.execute(held.task()), counter.clone()));
    counter.await_arrivals(3);
    (0..300).for_each(|_| outcome(nothing()).unwrap());
    assert_eq!(THREADS.load(SeqCst), 1 + 3, "one thread, and one in place of each that is blocked");
    held.open();
    assert_eq!(blocked.map(outcome), [Ok(()); 3]);
}
