//! What a running body can see: `is_cancelled()` and `is_shutting_down()`.

use offhand::{Executor, TaskHandle, is_cancelled, is_shutting_down};

use crate::fixtures::*;
use crate::support::Gate;

/// What a running body reads, as (cancelled, shutting down), after `event`.
fn flags_after(event: impl Fn(&Executor, &TaskHandle<(bool, bool)>)) -> [(bool, bool); 4] {
    limited_kinds(1, 1).map(|executor| {
        let gate = Gate::new();
        let pass = gate.task();
        let running = executor.submit(|| {
            pass();
            (is_cancelled(), is_shutting_down())
        });
        gate.await_arrivals(1);
        event(&executor, &running);
        assert!(!is_cancelled() && !is_shutting_down(), "outside a task");
        gate.open();
        outcome(running).unwrap()
    })
}

#[test]
fn a_pause_sets_neither() {
    assert_eq!(flags_after(|executor, _| executor.pause()), [(false, false); 4]);
}

#[test]
fn cancel_sets_only_is_cancelled() {
    assert_eq!(flags_after(|_, running| assert!(!running.cancel())), [(true, false); 4]);
}

#[test]
fn shutdown_sets_only_is_shutting_down() {
    assert_eq!(flags_after(|executor, _| executor.shutdown()), [(false, true); 4]);
}

#[test]
fn shutdown_now_sets_both() {
    assert_eq!(flags_after(|executor, _| executor.shutdown_now()), [(true, true); 4]);
}

#[test]
fn another_executors_shutdown_sets_neither() {
    assert_eq!(flags_after(|_, _| fixed(1).shutdown_now()), [(false, false); 4]);
}

#[test]
fn a_cancellation_reaches_neither_a_joined_call_nor_the_next() {
    let (pool, gate) = (fixed(1), Gate::new());
    let (own, pass) = (pool.clone(), gate.task());
    let running = pool.submit(move || {
        pass();
        (own.submit(is_cancelled).join().unwrap(), is_cancelled())
    });
    let next = pool.submit(is_cancelled);
    gate.await_arrivals(1);
    running.cancel();
    gate.open();
    assert_eq!((outcome(running), outcome(next)), (Ok((false, true)), Ok(false)));
}
