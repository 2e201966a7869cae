//! Tasks that wait for calls which are held.

use std::sync::Arc;

use offhand::TaskErrorKind;

use crate::subject::*;
use crate::support::{GIVE_UP, Gate, Record, eventually_eq};

/// Takes both slots with bodies that each make a call, once both have begun, and await it.
fn parents(task: Functions, call: impl Fn() -> Handle + Clone + Send + Sync + 'static) -> [Handle; 2] {
    let begun = Gate::new();
    let awaiting = || -> Body {
        let (call, begun) = (call.clone(), begun.clone());
        Arc::new(move || {
            begun.pass();
            let child = call();
            Box::pin(async { child.await.map_err(|error| error.to_string()) })
        })
    };
    let parents = [awaiting(), awaiting()].map(task.plain);
    begun.await_arrivals(2);
    begun.open();
    parents
}

#[track_caller]
fn values<const N: usize>(calls: [Handle; N]) -> [u32; N] {
    calls.map(|call| {
        assert!(call.wait_timeout(GIVE_UP), "gave up waiting for {call:?}");
        call.join().unwrap()
    })
}

#[test]
fn every_slot_may_wait_for_a_call_that_is_retried() {
    on_every_kind(|task, _, _| {
        assert_eq!(values(parents(task, move || (task.retried)(failing_until(4, &Record::new())))), [4, 4]);
    });
}

#[test]
fn every_slot_may_wait_for_a_delayed_call() {
    on_every_kind(|task, _, _| {
        assert_eq!(values(parents(task, move || offhand::after(A_WHILE, || (task.plain)(body(|| Ok(7)))))), [7, 7]);
    });
}

#[test]
fn every_slot_may_wait_for_a_call_behind_others_with_its_key() {
    on_every_kind(|task, _, _| {
        let ran = Record::new();
        let record = ran.clone();
        let two_calls = move || {
            (task.keyed)("a", noting(&record, 1));
            (task.keyed)("a", noting(&record, 2))
        };
        assert_eq!(values(parents(task, two_calls)), [2, 2]);
        assert_eq!((ran.len(), ran.entries()[0]), (4, 1));
    });
}

#[test]
fn every_slot_may_wait_for_a_call_that_the_rate_limit_holds_back() {
    on_every_kind(|task, executor, _| {
        executor.set_rate_limit(Some(offhand::RateLimit { calls: 2, period: HOUR })).unwrap();
        assert_eq!(values(parents(task, move || (task.plain)(body(|| Ok(7))))), [7, 7]);
    });
}

#[test]
fn every_slot_may_wait_through_spawned_work_for_a_call_that_is_retried() {
    #[offhand::executor("single")]
    fn single() -> offhand::ExecutorBuilder {
        offhand::ExecutorBuilder::fixed(1)
    }
    #[offhand::async_task("single", retry(delay = "1ms"), key = 1)]
    async fn child(body: Body) -> Outcome {
        body().await
    }
    #[offhand::async_task("single")]
    async fn parent() -> Outcome {
        child(failing_until(2, &Record::new()));
        Ok(tokio::spawn(child(failing_until(3, &Record::new()))).await.unwrap().unwrap())
    }
    assert_eq!(values([parent()]), [3]);
}

fn awaiting(call: impl Fn() -> Handle + Send + Sync + 'static) -> Body {
    Arc::new(move || {
        let call = call();
        Box::pin(async {
            call.await.map(|_| 0).or_else(|error| Ok((error.kind() == TaskErrorKind::Unavailable).into()))
        })
    })
}

#[test]
fn a_task_that_waits_for_a_later_call_with_its_own_key_gets_unavailable() {
    on_every_kind(|task, _, _| {
        let with_own_key = awaiting(move || (task.keyed)("a", body(|| unreachable!())));
        assert_eq!(values([(task.keyed)("a", with_own_key.clone())]), [1]);
        // The cycle may pass through another task too, unless that hides its wait in a foreign `block_on`.
        let through_another: Body = Arc::new(move || {
            let call = (task.plain)(with_own_key.clone());
            Box::pin(async { Ok(call.await.unwrap()) })
        });
        if task.is_async {
            assert_eq!(values([(task.keyed)("a", through_another)]), [1]);
        }
        assert_eq!(values([(task.keyed)("a", awaiting(move || (task.keyed)("b", body(|| Ok(0)))))]), [0]);
    });
}

#[test]
fn every_slot_may_wait_for_a_delayed_call_that_finds_no_room() {
    on_every_kind(|task, executor, scope| {
        // A foreign `block_on` hides the wait from the graph.
        if !task.is_async {
            return;
        }
        let parents = parents(task, move || offhand::after(HOUR, || (task.plain)(body(|| Ok(7)))));
        (0..4).for_each(|_| drop((task.plain)(body(|| Ok(0)))));
        eventually_eq(|| executor.stats().delayed, 2);
        scope.advance(HOUR);
        assert_eq!(values(parents), [7, 7]);
    });
}

#[test]
fn a_task_that_waits_for_a_delayed_call_with_its_own_key_gets_unavailable() {
    on_every_kind(|task, _, _| {
        // A foreign `block_on` hides the wait from the graph.
        if !task.is_async {
            return;
        }
        let delayed = move || offhand::after(A_WHILE, || (task.keyed)("a", body(|| unreachable!())));
        let waiting = move || (task.keyed)("a", awaiting(delayed));
        assert_eq!(values([waiting()]), [1]);
        // Here it runs on a stand-in.
        assert_eq!(values(parents(task, waiting)), [1, 1]);
    });
}
