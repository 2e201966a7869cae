//! `timeout`.

use std::future::pending;
use std::time::{Duration, Instant};

use offhand::{Executor, TaskErrorKind, async_task, attempt, is_cancelled, test_scope};

use crate::subject::*;
use crate::support::{DropCounter, DropToken, Gate, Record, eventually, eventually_eq};

#[test]
fn an_async_body_is_dropped_at_its_deadline() {
    #[async_task("async-pool", timeout = "20ms")]
    async fn on_a_pool(_connection: DropToken) {
        pending().await
    }
    #[async_task("lightweight", timeout = "20ms")]
    async fn on_lightweight(_connection: DropToken) {
        pending().await
    }
    let (scope, drops) = (test_scope(), DropCounter::new());
    for (earlier, call) in [on_a_pool, on_lightweight].into_iter().enumerate() {
        let called = Instant::now();
        assert_eq!((kind(call(drops.token())), drops.dropped()), (TaskErrorKind::TimedOut, 2 * earlier + 1));
        assert!(called.elapsed() >= Duration::from_millis(20));
        call(drops.token());
        let [failure] = &scope.take_failures()[..] else { panic!("not one failure") };
        assert!(failure.to_string().contains("longer than its timeout of 20ms"), "{failure}");
    }
}

#[test]
fn each_attempt_has_its_own_limit_and_a_timeout_is_retried_without_asking() {
    #[async_task(timeout = "10ms", retry(delay = "1h", when = |_| false))]
    async fn hang_until(answering: u32) -> Result<u32, String> {
        if attempt() < answering { pending().await } else { Ok(attempt()) }
    }
    #[async_task(timeout = "10ms", retry)]
    async fn without_a_result() -> u32 {
        if attempt() < 2 { pending().await } else { attempt() }
    }
    let scope = test_scope();
    assert_eq!((hang_until(4).join().unwrap(), without_a_result().join().unwrap()), (4, 2));
    assert_eq!(hang_until(5).join().unwrap_err().kind(), TaskErrorKind::TimedOut);
    hang_until(5);
    assert_eq!(scope.take_failures().iter().map(|failure| failure.attempts()).collect::<Vec<_>>(), [4]);
}

#[test]
fn time_in_the_queue_does_not_count() {
    #[async_task(timeout = "200ms")]
    async fn quick() {
        tokio::task::yield_now().await;
    }
    let (scope, executor) = (test_scope(), Executor::named("default").unwrap());
    executor.pause();
    let call = quick();
    std::thread::sleep(Duration::from_millis(250));
    scope.advance(HOUR);
    executor.resume();
    call.join().unwrap();
}

#[async_task("pool", timeout = "10ms", key = 1, retry)]
fn slow(gate: Gate, ended: Record<bool>) -> Result<DropToken, String> {
    gate.pass();
    ended.push(is_cancelled());
    Err("too late".into())
}

#[test]
fn a_plain_bodys_call_ends_at_the_deadline_while_the_body_keeps_its_worker_and_key() {
    let (scope, pool, gate, ended) = (test_scope(), Executor::named("pool").unwrap(), Gate::new(), Record::new());
    assert_eq!(kind(slow(gate.clone(), ended.clone())), TaskErrorKind::TimedOut);
    let next = (POOL.keyed)("1", body(|| Ok(0)));
    assert!(!next.wait_timeout(A_WHILE));
    assert_eq!((pool.stats().active, pool.stats().failed), (1, 1));
    gate.open();
    next.join().unwrap();
    assert!(scope.take_failures().is_empty());
    assert_eq!((ended.entries(), pool.stats().retried, pool.stats().completed), (vec![true], 0, 2));
}

#[test]
fn an_unread_timeout_of_a_plain_body_is_reported_once() {
    let (scope, gate) = (test_scope(), Gate::new());
    slow(gate.clone(), Record::new());
    eventually_eq(|| Executor::named("pool").unwrap().stats().failed, 1);
    gate.open();
    assert_eq!(scope.take_failures().len(), 1);
}

#[test]
fn a_plain_body_that_races_its_deadline_has_one_outcome_and_leaks_nothing() {
    #[async_task(timeout = "300us")]
    fn work(micros: u64, result: DropToken) -> DropToken {
        std::thread::sleep(Duration::from_micros(micros));
        result
    }
    let (_scope, drops) = (test_scope(), DropCounter::new());
    let calls: Vec<_> = (0..1000).map(|number| work(number % 500, drops.token())).collect();
    let timed_out = calls.into_iter().filter_map(|call| call.join().err()).count();
    offhand::drain();
    eventually("every result is dropped", || drops.dropped() == 1000);
    assert_eq!(Executor::named("default").unwrap().stats().failed, timed_out as u64);
}

#[test]
fn a_body_past_its_deadline_that_joins_a_call_with_its_own_key_gets_unavailable() {
    #[async_task("pool", timeout = "10ms", key = 1)]
    fn overdue(gate: Gate, seen: Record<TaskErrorKind>) {
        gate.pass();
        seen.push((POOL.keyed)("1", body(|| Ok(0))).join().unwrap_err().kind());
    }
    let (_scope, gate, seen) = (test_scope(), Gate::new(), Record::new());
    assert_eq!(kind(overdue(gate.clone(), seen.clone())), TaskErrorKind::TimedOut);
    gate.open();
    assert_eq!(seen.await_entries(1), [TaskErrorKind::Unavailable]);
}
