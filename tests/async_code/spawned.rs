//! Bodies that hand work to the library's runtime, with `tokio::spawn` and its kin.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, TaskHandle};
use tokio::task::{JoinSet, spawn_blocking};

use crate::support::{GIVE_UP, Gate, Record, alone, in_child};

#[track_caller]
fn value<T, E>(handle: TaskHandle<T, E>) -> T {
    assert!(handle.wait_timeout(GIVE_UP), "gave up waiting for {handle:?}");
    handle.join().ok().unwrap()
}

fn child(executor: &Executor, number: usize) -> TaskHandle<usize> {
    executor.submit(move || number)
}

/// Every slot is taken by a parent before any child is called.
fn parents_fill_the_executor<F>(wait_for_child: fn(Executor, usize) -> F)
where
    F: Future<Output = usize> + Send + 'static,
{
    const PARENTS: usize = 8;
    for (kind, queue) in [(Executor::builder(), 100), (Executor::builder(), 0), (ExecutorBuilder::lightweight(), 100)] {
        let executor = kind.core_size(PARENTS).max_size(PARENTS).queue_capacity(queue).build().unwrap();
        let all_running = Arc::new(tokio::sync::Barrier::new(PARENTS));
        let parents = std::array::from_fn::<_, PARENTS, _>(|number| {
            let (own, all_running) = (executor.clone(), all_running.clone());
            executor.spawn(async move {
                all_running.wait().await;
                Ok::<_, ()>(wait_for_child(own, number).await)
            })
        });
        assert!(parents.map(value).into_iter().eq(0..PARENTS));
    }
}

#[test]
fn parents_await_their_children_through_tokio_spawn() {
    parents_fill_the_executor(|own, number| async move {
        tokio::spawn(async move { child(&own, number).await }).await.unwrap().unwrap()
    });
}

#[test]
fn parents_await_their_children_through_a_join_set() {
    parents_fill_the_executor(|own, number| async move {
        let mut children = JoinSet::new();
        children.spawn(child(&own, number));
        children.join_next().await.unwrap().unwrap().unwrap()
    });
}

#[test]
fn parents_join_their_children_in_spawn_blocking() {
    parents_fill_the_executor(|own, number| async move {
        spawn_blocking(move || child(&own, number).join()).await.unwrap().unwrap()
    });
}

#[test]
fn a_spawned_childs_own_spawned_child_runs_too() {
    let pool = ExecutorBuilder::fixed(1).build().unwrap();
    let own = pool.clone();
    let grandparent = pool.spawn(async move {
        let inner = own.clone();
        tokio::spawn(own.spawn(async move { tokio::spawn(child(&inner, 7)).await })).await
    });
    assert_eq!(value(grandparent).unwrap().unwrap(), 7);
}

#[test]
fn a_child_that_is_awaited_through_spawned_work_can_fill_its_own_queue() {
    // With one worker the child runs on a stand-in, and with two on a worker.
    let parents = [1, 2].map(|workers| {
        let pool = ExecutorBuilder::fixed(workers).queue_capacity(2).build().unwrap();
        let (own, inner) = (pool.clone(), pool.clone());
        let feed = move || (0..10).for_each(|number| drop(child(&inner, number)));
        pool.spawn(async move { tokio::spawn(own.execute(feed)).await })
    });
    parents.into_iter().for_each(|parent| value(parent).unwrap());
}

#[test]
fn spawned_callers_that_wait_for_room_share_one_stand_in() {
    let pool = ExecutorBuilder::fixed(1).queue_capacity(8).build().unwrap();
    let (own, gate) = (pool.clone(), Gate::new());
    let (turn, overlaps) = (Arc::new(Mutex::new(())), Record::new());
    let (pass, seen) = (gate.task(), overlaps.clone());
    let parent = pool.spawn(async move {
        let mut callers = JoinSet::new();
        for _ in 0..16 {
            let (own, turn, seen) = (own.clone(), turn.clone(), seen.clone());
            callers.spawn_blocking(move || {
                for _ in 0..20 {
                    let (turn, seen) = (turn.clone(), seen.clone());
                    own.execute(move || match turn.try_lock() {
                        Ok(_turn) => std::thread::sleep(Duration::from_millis(1)),
                        Err(_) => seen.push(()),
                    });
                }
            });
        }
        callers.join_all().await;
        pass();
    });
    gate.await_arrivals(1);
    assert_eq!(overlaps.len(), 0);
    gate.open();
    value(parent);
}

#[test]
fn spawned_work_that_paces_itself_with_ready_does_not_wait_for_its_parent() {
    let pool = ExecutorBuilder::fixed(1).queue_capacity(2).build().unwrap();
    let own = pool.clone();
    let feed = async move {
        for number in 0..10 {
            own.ready().await;
            drop(child(&own, number));
        }
    };
    value(pool.spawn(async { tokio::spawn(feed).await }));
}

fn assert_timers_fire(pool: &Executor) {
    value(pool.spawn(async { tokio::time::sleep(Duration::from_millis(1)).await }));
}

#[test]
fn one_spawned_task_that_blocks_does_not_stop_the_timers_of_bodies() {
    alone(|| {
        let (pool, gate) = (ExecutorBuilder::fixed(1).build().unwrap(), Gate::new());
        let pass = gate.task();
        pool.spawn(async { drop(tokio::spawn(async { pass() })) });
        gate.await_arrivals(1);
        assert_timers_fire(&pool);
        gate.open();
    });
}

#[test]
fn spawned_tasks_that_join_do_not_stop_the_timers_of_bodies() {
    let [pool, slow] = [(); 2].map(|()| ExecutorBuilder::fixed(1).build().unwrap());
    let (gate, joining) = (Gate::new(), Gate::new());
    joining.open();
    for _ in 0..20 {
        let (call, arrive) = (slow.execute(gate.task()), joining.task());
        pool.spawn(async {
            tokio::spawn(async {
                arrive();
                call.join()
            });
        });
    }
    joining.await_arrivals(20);
    assert_timers_fire(&pool);
    gate.open();
}

#[test]
fn a_blocking_helper_that_stalls_a_runtime_warns_once_for_each_place() {
    let outcome = in_child(|| {
        let pool = ExecutorBuilder::fixed(1).build().unwrap();
        let slow = move || pool.execute(|| std::thread::sleep(Duration::from_millis(20)));
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            (0..3).for_each(|_| slow().join().unwrap());
            offhand::join_all([slow()], None);
            offhand::first_success([slow()], None).unwrap();
            offhand::drain();
        });
    });
    for advice in ["join_all_async", "first_success_async", "drain_async", "`join()`"] {
        assert_eq!(outcome.assert_success().stderr.matches(advice).count(), 1, "{advice}: {outcome}");
    }
    outcome.assert_stderr(file!());
}
