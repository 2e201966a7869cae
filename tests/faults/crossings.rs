//! Two features at once: each case needs both to go wrong.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Waker};

use offhand::{
    Executor, ExecutorBuilder, RejectionPolicy, Task, TaskErrorKind, TaskHandle, async_task, executor, test_scope,
};

use crate::fixtures::*;
use crate::support::{GIVE_UP, Gate, background, watchdog};

#[executor("single")]
fn single() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1)
}

#[executor("pair")]
fn pair() -> ExecutorBuilder {
    ExecutorBuilder::fixed(2).queue_capacity(1)
}

#[executor("light")]
fn light() -> ExecutorBuilder {
    ExecutorBuilder::lightweight()
}

#[test]
fn a_cycle_through_a_lightweight_task_is_broken() {
    #[async_task("single")]
    fn top() -> u8 {
        middle().join().unwrap()
    }
    #[async_task("light")]
    async fn middle() -> u8 {
        bottom().await.unwrap()
    }
    #[async_task("single")]
    fn bottom() -> u8 {
        7
    }
    let _scope = test_scope();
    (0..50).for_each(|_| assert_eq!(outcome(top()), Ok(7)));
}

#[test]
fn one_worker_awaiting_ready_and_one_blocked_do_not_wait_for_each_other() {
    #[async_task("pair")]
    fn nothing() {}
    #[async_task("pair")]
    async fn paced(gate: Gate) {
        gate.pass();
        Executor::named("pair").unwrap().ready().await;
        nothing();
    }
    #[async_task("pair")]
    fn unpaced(gate: Gate) {
        gate.pass();
        nothing();
    }
    let _scope = test_scope();
    for _ in 0..50 {
        let gate = Gate::new();
        let handles = [paced(gate.clone()), unpaced(gate.clone()), nothing()];
        gate.await_arrivals(2);
        gate.open();
        assert_eq!(handles.map(outcome), [Ok(()); 3]);
        offhand::drain();
    }
}

#[test]
fn a_call_whose_thread_dies_after_shutdown_now_resolves() {
    let (started, set_up) = (AtomicUsize::new(0), Gate::new());
    let dying = set_up.clone();
    let pool = ExecutorBuilder::fixed(2).thread_factory(move |thread, body| {
        let dies = (started.fetch_add(1, SeqCst) == 1).then(|| dying.clone());
        thread.spawn(move || dies.map_or_else(body, |gate| gate.pass()))
    });
    let pool = pool.build().unwrap();
    let busy = occupy(&pool, 1);
    let stranded = pool.execute(|| ());
    pool.shutdown_now();
    set_up.open();
    assert_eq!(outcome(stranded), Err(TaskErrorKind::ShutDown));
    busy.open();
    assert!(pool.await_termination(GIVE_UP));
}

#[test]
fn cancelling_a_call_on_its_way_to_another_executor_keeps_the_counts() {
    let (on_its_way, kept) = (Gate::new(), Arc::new(std::sync::Mutex::new(None)));
    let (capture, keep) = (on_its_way.clone(), kept.clone());
    let target = ExecutorBuilder::fixed(1).task_decorator(move || {
        capture.pass();
        |task: Task| task.run()
    });
    let policy = RejectionPolicy::custom(move |call| *keep.lock().unwrap() = Some(call));
    let (full, target) =
        (ExecutorBuilder::fixed(1).queue_capacity(0).rejection_policy(policy), target.build().unwrap());
    let full = full.build().unwrap();
    let busy = occupy(&full, 1);
    let handle = full.submit(offhand::is_cancelled);
    let forwarding = background({
        let target = target.clone();
        move || kept.lock().unwrap().take().unwrap().forward(&target)
    });
    on_its_way.await_arrivals(1);
    assert!(!handle.cancel());
    on_its_way.open();
    forwarding.join();
    assert_eq!(outcome(handle), Ok(true));
    assert_eq!((target.stats().queued, target.stats().completed), (0, 1));
    busy.open();
}

#[test]
fn discard_oldest_evicts_a_call_that_a_paused_adapter_has_handed_over() {
    let (foreign, _jobs) = std::sync::mpsc::channel();
    let adapter = ExecutorBuilder::adapter(move |job| foreign.send(job).unwrap());
    let adapter = adapter.queue_capacity(1).rejection_policy(RejectionPolicy::DiscardOldest).build().unwrap();
    let oldest = adapter.execute(|| ());
    adapter.pause();
    let paused = adapter.clone();
    let newest = watchdog(move || paused.execute(|| ()));
    assert_eq!(outcome(oldest), Err(TaskErrorKind::Discarded));
    assert!(newest.cancel());
}

/// Polls once, with a waker that wakes nobody.
fn is_pending(future: Pin<&mut impl Future>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

#[test]
fn a_ready_that_is_no_longer_polled_holds_up_no_call() {
    let pool = bounded(1, 0);
    let busy = occupy(&pool, 1);
    let mut forgotten = pin!(pool.ready());
    assert!(is_pending(forgotten.as_mut()));
    let full = pool.clone();
    let blocked = background(move || full.execute(|| ()));
    assert!(!pool.await_termination(A_WHILE) && !blocked.is_finished());
    busy.open();
    assert_eq!(outcome(blocked.join()), Ok(()));
}

#[test]
fn a_ready_that_is_no_longer_polled_hides_no_cycle() {
    let (first, second, full) = (fixed(1), fixed(1), bounded(1, 0));
    let busy = occupy(&full, 1);
    let back = first.clone();
    let top = first.submit(move || {
        let mut forgotten = pin!(full.ready());
        assert!(is_pending(forgotten.as_mut()));
        second.submit(move || back.submit(|| 7).join().unwrap()).join().unwrap()
    });
    assert_eq!(outcome(top), Ok(7));
    busy.open();
}

#[test]
fn a_call_that_a_lightweight_task_polled_once_hides_no_cycle_after_its_end() {
    #[async_task("single")]
    fn top(slow: TaskHandle<()>) -> u8 {
        middle(slow).join().unwrap()
    }
    #[async_task("light")]
    async fn middle(mut slow: TaskHandle<()>) -> u8 {
        let _ = is_pending(Pin::new(&mut slow));
        bottom().await.unwrap()
    }
    #[async_task("single")]
    fn bottom() -> u8 {
        7
    }
    let _scope = test_scope();
    let gate = Gate::new();
    let handle = top(fixed(1).execute(gate.task()));
    handle.wait_timeout(A_WHILE);
    gate.open();
    assert_eq!(outcome(handle), Ok(7));
}
