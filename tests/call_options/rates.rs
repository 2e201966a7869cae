//! `rate_limit`.

use std::time::{Duration, Instant};

use offhand::{ExecutorBuilder, RateLimit, RejectionPolicy, TaskErrorKind};

use crate::subject::*;
use crate::support::{GIVE_UP, Gate, Record, assert_mentions, eventually_eq};

fn per_hour(calls: u32) -> Option<RateLimit> {
    Some(RateLimit { calls, period: HOUR })
}

#[test]
fn only_so_many_start_in_a_period_and_the_rest_wait_in_the_queue() {
    on_every_kind(|task, executor, scope| {
        executor.set_rate_limit(per_hour(2)).unwrap();
        executor.set_rejection_policy(RejectionPolicy::Abort).unwrap();
        let ran = Record::new();
        (0..2).for_each(|number| _ = (task.plain)(noting(&ran, number)).join());
        let waiting = [2, 3, 4, 5, 6, 7].map(|number| (task.plain)(noting(&ran, number)));
        assert_eq!(kind((task.plain)(noting(&ran, 8))), TaskErrorKind::Rejected);
        assert_eq!((executor.stats().queued, executor.stats().active), (6, 0));
        for started in [2, 4, 6] {
            scope.advance(HOUR / 2);
            assert!(!waiting[5].wait_timeout(A_WHILE / 5) && ran.len() == started);
            scope.advance(HOUR / 2 + HOUR / 20);
            assert_eq!(ran.await_entries(started + 2).len(), started + 2);
        }
    });
}

#[test]
fn a_retry_counts_as_a_start_and_a_test_skips_the_waits() {
    on_every_kind(|task, executor, scope| {
        executor.set_rate_limit(Some(RateLimit { calls: 1, period: 10 * HOUR })).unwrap();
        let attempts = Record::new();
        let call = (task.retried)(failing_until(3, &attempts));
        eventually_eq(|| executor.stats().awaiting_retry, 1);
        scope.advance(HOUR);
        assert!(!call.wait_timeout(A_WHILE) && attempts.len() == 1);
        assert_eq!(call.join().unwrap(), 3);
        (0..3).for_each(|number| drop((task.plain)(noting(&attempts, number))));
        offhand::drain();
        assert_eq!(attempts.len(), 6);
    });
}

#[test]
fn the_limit_can_be_raised_and_lifted_while_calls_wait() {
    on_every_kind(|task, executor, _| {
        executor.set_rate_limit(per_hour(1)).unwrap();
        let ran = Record::new();
        (0..5).for_each(|number| drop((task.plain)(noting(&ran, number))));
        executor.set_rate_limit(per_hour(3)).unwrap();
        eventually_eq(|| (ran.len(), executor.stats().queued), (3, 2));
        executor.set_rate_limit(None).unwrap();
        ran.await_entries(5);
    });
}

/// A body reads the clock after its start has been counted, so the first reading may be late.
#[test]
fn calls_that_were_held_up_by_busy_workers_do_not_start_in_a_burst() {
    let (period, gate) = (Duration::from_millis(40), Gate::new());
    let pool = ExecutorBuilder::fixed(1).rate_limit(5, period).build().unwrap();
    pool.execute(gate.task());
    let calls: Vec<_> = (0..20).map(|_| pool.submit(Instant::now)).collect();
    drop(pool);
    std::thread::sleep(4 * period);
    let opened = Instant::now();
    gate.open();
    for (earlier, call) in (0..).zip(calls) {
        assert!(call.join().unwrap() >= opened + period * (earlier / 5));
    }
}

#[test]
fn a_limit_that_cannot_work_is_refused() {
    let error = |builder: ExecutorBuilder| builder.build().unwrap_err();
    let limited = ExecutorBuilder::fixed(1).rate_limit(1, HOUR);
    assert_mentions(
        error(limited.clone().rejection_policy(RejectionPolicy::CallerRuns)),
        &["CallerRuns", "rate_limit"],
    );
    assert_mentions(error(ExecutorBuilder::inline().rate_limit(1, HOUR)), &["inline", "rate_limit"]);
    assert_mentions(error(ExecutorBuilder::fixed(1).rate_limit(0, HOUR)), &["at least one call"]);
    assert_mentions(error(ExecutorBuilder::fixed(1).rate_limit(1, Duration::ZERO)), &["a period above zero"]);
    assert!(limited.build().unwrap().set_rejection_policy(RejectionPolicy::CallerRuns).is_err());
}

#[test]
fn a_call_that_was_cancelled_behind_the_limit_does_not_keep_the_scope_from_ending() {
    on_every_kind(|task, executor, _| {
        executor.set_rate_limit(per_hour(1)).unwrap();
        (task.plain)(body(|| Ok(0))).join().unwrap();
        assert!((task.plain)(body(|| unreachable!())).cancel());
        assert_eq!(executor.stats().queued, 0);
        // The scope closes the executor and then drains it, with the cancelled call's entry still in the queue.
        executor.shutdown();
        assert!(executor.await_termination(GIVE_UP));
    });
}
