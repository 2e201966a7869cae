//! `key`.

use offhand::{Executor, RejectionPolicy, TaskErrorKind, async_task, test_scope};

use crate::subject::*;
use crate::support::{Gate, Record, background, eventually_eq};

fn held_at(gate: &Gate) -> Body {
    let gate = gate.clone();
    body(move || {
        gate.pass();
        Ok(0)
    })
}

#[test]
fn calls_with_one_key_run_one_at_a_time_in_order() {
    on_every_kind(|task, _, _| {
        let records = [Record::new(), Record::new()];
        for number in 0..200 {
            let record = records[number as usize % 2].clone();
            let enter_and_leave = body(move || {
                record.push(number);
                std::thread::yield_now();
                record.push(number);
                Ok(0)
            });
            (task.keyed)(["even", "odd"][number as usize % 2], enter_and_leave);
        }
        offhand::drain();
        for (first, record) in (0..).zip(records) {
            assert!(record.entries().into_iter().eq((first..200).step_by(2).flat_map(|number| [number; 2])));
        }
    });
}

#[test]
fn a_call_that_waits_for_its_key_holds_no_slot_and_other_keys_go_on() {
    on_every_kind(|task, executor, _| {
        let (gate, ran) = (Gate::new(), Record::new());
        (task.keyed)("a", held_at(&gate));
        (1..=3).for_each(|number| drop((task.keyed)("a", noting(&ran, number))));
        (task.keyed)("b", noting(&ran, 0)).join().unwrap();
        assert_eq!(executor.stats().awaiting_key, 3);
        gate.open();
        assert_eq!(ran.await_entries(4), [0, 1, 2, 3]);
    });
}

#[test]
fn a_retry_keeps_its_key_and_a_final_failure_frees_it() {
    on_every_kind(|task, _, scope| {
        let ran = Record::new();
        (task.keyed)("a", failing_until(u32::MAX, &ran));
        (task.keyed)("a", body(|| panic!("broken")));
        (task.keyed)("a", noting(&ran, 0)).join().unwrap();
        assert_eq!((ran.entries(), scope.take_failures().len()), (vec![1, 2, 3, 4, 0], 2));
    });
}

#[test]
fn cancelling_the_first_or_a_later_call_keeps_the_order_of_the_rest() {
    on_every_kind(|task, executor, _| {
        let ran = Record::new();
        executor.pause();
        let calls = [0, 1, 2, 3].map(|number| (task.keyed)("a", noting(&ran, number)));
        assert!(calls[2].cancel() && calls[0].cancel());
        assert_eq!((executor.stats().queued, executor.stats().awaiting_key), (1, 1));
        executor.resume();
        offhand::drain();
        assert_eq!(ran.entries(), [1, 3]);
    });
}

#[test]
fn a_key_is_its_text_whatever_the_function_and_the_type() {
    #[async_task("pool", key = format!("{shop}/{}", order.0))]
    fn ship(shop: &str, order: (u32, u32), ran: Record<u32>) {
        ran.push(shop.len() as u32 + order.1);
    }
    let (_scope, gate, ran) = (test_scope(), Gate::new(), Record::new());
    (POOL.keyed)("north/7", held_at(&gate));
    ship("north", (7, 100), ran.clone());
    ship("north", (8, 200), ran.clone()).join().unwrap();
    gate.open();
    assert_eq!(ran.await_entries(2), [205, 105]);
}

#[test]
fn caller_runs_lets_no_call_overtake() {
    let (_scope, pool, gate, ran) = (test_scope(), Executor::named("pool").unwrap(), Gate::new(), Record::new());
    pool.set_rejection_policy(RejectionPolicy::CallerRuns).unwrap();
    (POOL.keyed)("a", held_at(&gate));
    (1..=5).for_each(|number| drop((POOL.keyed)("a", noting(&ran, number))));
    assert!((POOL.keyed)("b", noting(&ran, 0)).is_finished());
    let opener = background(move || {
        std::thread::sleep(A_WHILE);
        gate.open();
    });
    (POOL.keyed)("a", noting(&ran, 6)).join().unwrap();
    assert_eq!(ran.entries(), [0, 1, 2, 3, 4, 5, 6]);
    opener.join();
}

#[test]
fn a_discarded_first_call_frees_its_key() {
    let (_scope, pool, ran) = (test_scope(), Executor::named("pool").unwrap(), Record::new());
    pool.set_rejection_policy(RejectionPolicy::DiscardOldest).unwrap();
    pool.pause();
    let [first, ..] = [0, 1, 2, 3, 4].map(|number| (POOL.keyed)("a", noting(&ran, number)));
    assert_eq!(kind(first), TaskErrorKind::Discarded);
    pool.resume();
    eventually_eq(|| ran.entries(), vec![1, 2, 3, 4]);
}

#[test]
fn a_task_may_fill_its_executor_with_calls_behind_its_own_key() {
    on_every_kind(|task, _, _| {
        let ran = Record::new();
        let record = ran.clone();
        let feeder = body(move || {
            (0..2000).for_each(|number| drop((task.keyed)("a", noting(&record, number))));
            Ok(0)
        });
        (task.keyed)("a", feeder);
        assert!(ran.await_entries(2000).is_sorted());
    });
}
