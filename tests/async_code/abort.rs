//! Stopping a call that has begun.

use std::cell::RefCell;
use std::future::pending;
use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, TaskErrorKind, TaskHandle, carry, is_cancelled, test_scope};

use crate::support::{DropCounter, GIVE_UP, Gate, Record, background, block_on, eventually, eventually_eq};

thread_local!(static TENANT: RefCell<u32> = const { RefCell::new(0) });

/// The kinds whose calls return before their bodies end. Each has one slot.
fn kinds() -> [Executor; 4] {
    let adapter = ExecutorBuilder::adapter(|job| drop(std::thread::spawn(|| job.run())));
    [Executor::builder(), ExecutorBuilder::thread_per_task(), ExecutorBuilder::lightweight(), adapter].map(|kind| {
        let kind = kind.max_size(1).queue_capacity(10).task_decorator(|| carry(&TENANT));
        kind.build().unwrap()
    })
}

/// What a destructor saw: the tenant, `is_cancelled()`, and whether it had a runtime.
type Seen = (u32, bool, bool);

struct Connection(Record<Seen>);

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.push((TENANT.with_borrow(u32::clone), is_cancelled(), tokio::runtime::Handle::try_current().is_ok()));
    }
}

/// A call that has begun, and that waits for longer than any test.
fn hung_call(executor: &Executor) -> (TaskHandle<()>, Record<Seen>) {
    let (seen, began) = (Record::new(), Record::new());
    let (closed, begin) = (seen.clone(), began.clone());
    let call = executor.spawn(async move {
        let _connection = Connection(closed);
        begin.push(());
        tokio::time::sleep(Duration::from_secs(3600)).await;
    });
    began.await_entries(1);
    (call, seen)
}

#[track_caller]
fn kind(handle: TaskHandle<()>) -> TaskErrorKind {
    block_on(handle).unwrap_err().kind()
}

#[test]
fn a_hung_body_is_dropped_in_its_context_before_its_call_ends() {
    let _scope = test_scope();
    TENANT.set(7);
    for executor in kinds() {
        let (call, seen) = hung_call(&executor);
        let next = executor.submit(|| 1);
        call.abort();
        assert_eq!(kind(call), TaskErrorKind::Cancelled);
        assert_eq!(seen.entries(), [(7, true, true)], "{executor:?}");
        assert_eq!(block_on(next).unwrap(), 1);
        hung_call(&executor).0.abort();
        eventually_eq(|| executor.stats().completed, 3);
        assert_eq!(executor.stats().failed, 0);
    }
}

#[test]
fn a_queued_call_is_cancelled_and_a_plain_body_is_asked_to_stop() {
    for executor in kinds() {
        let (began, drops) = (Gate::new(), DropCounter::new());
        began.open();
        let (begin, argument) = (began.task(), drops.token());
        let running = executor.submit(|| {
            begin();
            eventually("the call is aborted", is_cancelled);
            "stopped"
        });
        began.await_arrivals(1);
        let queued = executor.execute(|| drop(argument));
        queued.abort();
        assert_eq!((drops.dropped(), kind(queued)), (1, TaskErrorKind::Cancelled));
        running.abort();
        assert_eq!(block_on(running).unwrap(), "stopped");
    }
}

#[test]
fn a_call_that_has_ended_keeps_its_result() {
    for executor in kinds().into_iter().chain([ExecutorBuilder::inline().build().unwrap()]) {
        let call = executor.spawn(async { Ok::<_, ()>(1) });
        assert!(call.wait_timeout(GIVE_UP));
        call.abort();
        assert_eq!(call.join().unwrap(), 1);
    }
}

#[test]
fn cancel_leaves_a_running_body_alone() {
    for executor in kinds() {
        let (call, seen) = hung_call(&executor);
        assert!(!call.cancel() && !call.wait_timeout(Duration::from_millis(50)) && seen.is_empty());
        call.abort();
    }
}

#[test]
fn shutdown_now_aborts_and_an_unread_abort_is_reported() {
    let scope = test_scope();
    for executor in kinds() {
        let seen = hung_call(&executor).1;
        executor.shutdown_now();
        assert!(executor.await_termination(GIVE_UP));
        assert_eq!((seen.len(), scope.take_failures().len()), (1, 1), "{executor:?}");
    }
}

#[test]
fn shutdown_now_aborts_a_body_that_runs_on_its_caller() {
    let full =
        ExecutorBuilder::fixed(1).queue_capacity(0).rejection_policy(RejectionPolicy::CallerRuns).build().unwrap();
    let occupant = hung_call(&full).0;
    for executor in [ExecutorBuilder::inline().build().unwrap(), full] {
        let (called, began) = (executor.clone(), Record::new());
        let begin = began.clone();
        let caller = background(move || {
            kind(called.spawn(async move {
                begin.push(());
                pending::<()>().await;
            }))
        });
        began.await_entries(1);
        executor.shutdown_now();
        assert_eq!(caller.join(), TaskErrorKind::Cancelled);
    }
    assert_eq!(kind(occupant), TaskErrorKind::Cancelled);
}

#[test]
fn a_deadline_and_a_first_success_abort_the_rest() {
    let (pool, soon) = (ExecutorBuilder::fixed(2).build().unwrap(), Some(Duration::from_millis(1)));
    let ways: [fn(TaskHandle<()>, Option<Duration>); 4] = [
        |hung, soon| assert_eq!(offhand::join_all([hung], soon).remove(0).unwrap_err().kind(), TaskErrorKind::TimedOut),
        |hung, soon| assert!(block_on(offhand::join_all_async([hung], soon))[0].is_err()),
        |hung, _| offhand::first_success([hung, TaskHandle::ok(())], None).unwrap(),
        |hung, _| block_on(offhand::first_success_async([hung, TaskHandle::ok(())], None)).unwrap(),
    ];
    for stop in ways {
        let (hung, seen) = hung_call(&pool);
        stop(hung, soon);
        assert!(seen.await_entries(1)[0].1);
    }
}

#[test]
fn a_flattened_handle_aborts_too() {
    let pool = ExecutorBuilder::fixed(1).build().unwrap();
    let call = pool.spawn(pending::<Result<(), offhand::BoxError>>()).flatten();
    eventually_eq(|| pool.stats().active, 1);
    call.abort();
    let error = block_on(call).unwrap_err();
    assert_eq!(error.downcast_ref::<offhand::TaskError>().unwrap().kind(), TaskErrorKind::Cancelled);
}
