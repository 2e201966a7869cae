//! Cancelling a call that waits, runs or has ended.

use offhand::{RejectionPolicy, TaskErrorKind};

use crate::fixtures::*;
use crate::support::*;

#[test]
fn a_queued_call_gives_up_its_place_and_its_arguments_at_once() {
    let pool = aborting(sized(1, 1, 1));
    let (gate, arguments) = (hold(&pool, 1), DropCounter::new());
    let argument = arguments.token();
    let handle = pool.submit(move || argument);
    assert!(handle.cancel());
    assert_eq!((arguments.dropped(), pool.stats().remaining_capacity, pool.stats().cancelled), (1, Some(1), 1));
    assert!(handle.cancel(), "the body will still never run");
    assert_eq!(refusal(handle), TaskErrorKind::Cancelled);
    let next = pool.execute(|| ()).accepted().unwrap();
    gate.open();
    value(next);
    assert_eq!((pool.stats().completed, pool.stats().cancelled), (2, 1));
}

#[test]
fn its_neighbours_keep_their_order() {
    let (pool, order) = (fixed(1), Record::new());
    let gate = hold(&pool, 1);
    // Enough for the queue to be swept of cancelled calls several times.
    for n in 0..20_000 {
        let order = order.clone();
        let handle = pool.execute(move || order.push(n));
        assert!(n % 100 == 0 || handle.cancel());
    }
    assert_eq!(pool.stats().queued, 200);
    gate.open();
    terminate(&pool);
    assert_eq!(order.entries(), Vec::from_iter((0..20_000).step_by(100)));
}

#[test]
fn a_running_call_sees_the_request_and_still_delivers() {
    let (pool, begun) = (fixed(1), Record::new());
    let note = begun.clone();
    let handle = pool.submit(move || {
        note.push(offhand::is_cancelled());
        eventually("the body sees the request", offhand::is_cancelled);
        "partial"
    });
    assert_eq!(begun.await_entries(1), [false]);
    assert!(!handle.cancel());
    assert_eq!(value(handle), "partial");
    assert!(!value(pool.submit(offhand::is_cancelled)), "the next call inherits nothing");
    assert_eq!(pool.stats().cancelled, 0);
}

#[test]
fn an_ended_call_keeps_its_result() {
    let handle = fixed(1).submit(|| 7);
    assert!(handle.wait_timeout(GIVE_UP));
    assert!(!handle.cancel());
    assert_eq!(value(handle), 7);
}

#[test]
fn the_freed_place_goes_to_a_blocked_caller() {
    let Full { pool, gate, queued } = full(RejectionPolicy::Block);
    let caller = blocked_call(&pool);
    assert!(queued.cancel());
    let handle = caller.join();
    gate.open();
    value(handle);
}

#[test]
fn a_race_with_the_worker_has_one_winner() {
    let (pool, runs) = (fixed(2), Record::new());
    let mut expected = Vec::new();
    for n in 0..5_000 {
        let runs = runs.clone();
        let handle = pool.execute(move || runs.push(n));
        (0..n % 200).for_each(|_| std::hint::spin_loop());
        if handle.cancel() {
            assert_eq!(refusal(handle), TaskErrorKind::Cancelled);
        } else {
            value(handle);
            expected.push(n);
        }
    }
    terminate(&pool);
    assert_eq!(runs.entries(), expected);
}

#[test]
#[cfg(target_os = "linux")]
fn cancelled_calls_do_not_pile_up_in_memory() {
    fn resident_kib() -> usize {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }
    alone(|| {
        let pool = fixed(1);
        let gate = hold(&pool, 1);
        let before = resident_kib();
        // Held by value, so these would be 200 MB if their entries stayed.
        for _ in 0..200_000 {
            let payload = [1_u8; 1024];
            assert!(pool.submit(move || payload.len()).cancel());
        }
        let growth = resident_kib().saturating_sub(before);
        gate.open();
        assert!(growth < 20_000, "grew by {growth} KiB");
    });
}
