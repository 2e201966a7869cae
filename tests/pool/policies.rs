//! What happens to a call when the pool is full.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use offhand::TaskErrorKind::{Cancelled, Discarded, Rejected, ShutDown};
use offhand::{Executor, RejectedCall, RejectionPolicy};

use crate::fixtures::*;
use crate::support::*;

#[test]
fn block_waits_for_room() {
    for policy in [RejectionPolicy::Block, RejectionPolicy::BlockFor(GIVE_UP)] {
        let Full { pool, gate, .. } = full(policy);
        let callers = [(); 3].map(|()| blocked_call(&pool));
        assert_eq!(gauges(&pool), (1, 1, 1));
        gate.open();
        callers.into_iter().for_each(|caller| value(caller.join()));
        assert_eq!((pool.stats().completed, pool.stats().rejected), (5, 0));
    }
}

#[test]
fn block_for_gives_up_after_its_time() {
    let Full { pool, gate, .. } = full(RejectionPolicy::BlockFor(SHORT));
    let called = Instant::now();
    assert_eq!(refusal(watchdog(move || pool.execute(|| ()))), Rejected);
    assert!(called.elapsed() >= SHORT);
    gate.open();
}

#[test]
fn a_caller_that_gives_up_does_not_strand_the_next() {
    let Full { pool, gate, .. } = full(RejectionPolicy::BlockFor(SHORT));
    assert_eq!(refusal(pool.execute(|| ())), Rejected);
    pool.set_rejection_policy(RejectionPolicy::Block).unwrap();
    let patient = blocked_call(&pool);
    gate.open();
    value(patient.join());
}

#[test]
fn a_refused_call_ends_at_once_and_drops_its_arguments() {
    for (policy, kind, counts) in [
        (RejectionPolicy::Abort, Rejected, (1, 0)),
        (RejectionPolicy::BlockFor(std::time::Duration::ZERO), Rejected, (1, 0)),
        (RejectionPolicy::custom(RejectedCall::reject), Rejected, (1, 0)),
        (RejectionPolicy::Discard, Discarded, (0, 1)),
        (RejectionPolicy::custom(RejectedCall::discard), Discarded, (0, 1)),
        (RejectionPolicy::custom(drop), Discarded, (0, 1)),
    ] {
        let (Full { pool, gate, queued }, arguments) = (full(policy), DropCounter::new());
        let argument = arguments.token();
        let handle = pool.submit(move || argument);
        assert_eq!(arguments.dropped(), 1);
        let error = handle.accepted().unwrap_err();
        assert_eq!(error.kind(), kind);
        assert_mentions(error, &[pool.name(), "full"]);
        assert_eq!((gauges(&pool), (pool.stats().rejected, pool.stats().discarded)), ((1, 1, 1), counts));
        gate.open();
        value(queued);
    }
}

#[test]
fn discard_oldest_evicts_the_head_of_the_queue() {
    let pool = sized(1, 1, 2).rejection_policy(RejectionPolicy::DiscardOldest).build().unwrap();
    let (gate, arguments) = (hold(&pool, 1), DropCounter::new());
    let [first, second, third, fourth] = [(); 4].map(|()| arguments.token()).map(|token| pool.execute(|| drop(token)));
    assert_eq!((arguments.dropped(), pool.stats().discarded, pool.stats().queued), (2, 2, 2));
    assert_eq!([first, second].map(refusal), [Discarded; 2]);
    gate.open();
    [third, fourth].into_iter().for_each(value);
}

#[test]
fn discard_oldest_passes_over_a_cancelled_call() {
    let Full { pool, gate, queued } = full(RejectionPolicy::DiscardOldest);
    assert!(queued.cancel());
    let [older, newer] = [(); 2].map(|()| pool.execute(|| ()));
    assert_eq!([queued, older].map(refusal), [Cancelled, Discarded]);
    gate.open();
    value(newer);
}

#[test]
fn the_caller_runs_the_body_before_the_call_returns() {
    for policy in [RejectionPolicy::CallerRuns, RejectionPolicy::custom(RejectedCall::run)] {
        let Full { pool, gate, queued } = full(policy);
        let handle = pool.submit(|| std::thread::current().id());
        assert!(handle.is_finished() && !queued.is_finished());
        assert_eq!(value(handle), std::thread::current().id());
        let stats = pool.stats();
        assert_eq!((stats.ran_on_caller, stats.completed, stats.rejected), (1, 0, 0));
        gate.open();
    }
}

#[test]
fn a_custom_policy_is_asked_once_on_the_caller_and_only_when_full() {
    let asked = Record::new();
    let notes = asked.clone();
    let Full { pool, gate, .. } = full(RejectionPolicy::custom(move |call| {
        notes.push((thread_name(), call.executor().to_owned(), call.function(), call.location().line()));
    }));
    let (_, line) = (pool.execute(|| ()), line!());
    let function = "pool::policies::a_custom_policy_is_asked_once_on_the_caller_and_only_when_full";
    assert_eq!(asked.entries(), [(thread_name(), pool.name().to_owned(), function, line)]);
    gate.open();
}

#[test]
fn a_custom_policy_may_keep_the_call_and_run_it_later() {
    let (keep, kept) = std::sync::mpsc::channel();
    let Full { pool, gate, .. } = full(RejectionPolicy::custom(move |call| keep.send(call).unwrap()));
    let handle = pool.submit(|| 7).accepted().unwrap();
    assert!(!handle.is_finished());
    watchdog(move || kept.recv().unwrap().run());
    assert_eq!(value(handle), 7);
    gate.open();
}

fn forwarding_to(target: &Executor) -> RejectionPolicy {
    let target = target.clone();
    RejectionPolicy::custom(move |call| call.forward(&target))
}

#[test]
fn a_forwarded_call_runs_on_the_other_executor() {
    let spill = sized(1, 1, 1).name("spill").build().unwrap();
    let Full { pool, gate, .. } = full(forwarding_to(&spill));
    assert_eq!(value(pool.submit(thread_name)), "spill-1");
    assert_eq!((spill.stats().completed, pool.stats().rejected, pool.stats().discarded), (1, 0, 0));
    gate.open();
}

#[test]
fn a_forwarded_call_meets_the_other_executors_policy_and_shutdown() {
    let spill = full(RejectionPolicy::Abort);
    let Full { pool, gate, .. } = full(forwarding_to(&spill.pool));
    assert_mentions(pool.execute(|| ()).accepted().unwrap_err(), &[spill.pool.name(), "rejected"]);
    spill.pool.shutdown();
    assert_eq!(refusal(pool.execute(|| ())), ShutDown);
    gate.open();
    spill.gate.open();
}

#[test]
fn a_forwarded_call_can_be_cancelled_where_it_waits() {
    let spill = fixed(1);
    let (spill_gate, Full { pool, gate, .. }) = (hold(&spill, 1), full(forwarding_to(&spill)));
    let handle = pool.execute(|| ());
    assert_eq!(spill.stats().queued, 1);
    assert!(handle.cancel());
    assert_eq!((spill.stats().queued, spill.stats().cancelled, pool.stats().queued), (0, 1, 1));
    gate.open();
    spill_gate.open();
}

#[test]
fn forwarding_in_a_circle_ends_as_one_rejection() {
    for length in 1..=3 {
        let ring: Vec<_> = (0..length).map(|_| full(RejectionPolicy::Abort)).collect();
        for (from, to) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            from.pool.set_rejection_policy(forwarding_to(&to.pool)).unwrap();
        }
        assert_eq!(refusal(ring[0].pool.execute(|| ())), Rejected);
        assert_eq!(ring.iter().map(|member| member.pool.stats().rejected).sum::<u64>(), 1);
        for member in ring {
            member.gate.open();
            terminate(&member.pool);
        }
    }
}

#[test]
fn a_custom_policy_may_use_its_own_executor() {
    let Full { pool, gate, .. } = full(RejectionPolicy::Abort);
    let own = Arc::new(Mutex::new(Some(pool.clone())));
    let grow_and_retry = RejectionPolicy::custom(move |call| {
        let own = own.lock().unwrap().take().unwrap();
        own.resize(1, own.stats().pool_size + 1).unwrap();
        call.forward(&own);
    });
    pool.set_rejection_policy(grow_and_retry).unwrap();
    assert_eq!(watchdog(move || value(pool.submit(|| 7))), 7);
    gate.open();
}
