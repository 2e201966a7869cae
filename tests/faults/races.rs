//! Two threads that are aimed at one narrow window, thousands of times.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use offhand::{ExecutorBuilder, RejectedCall, RejectionPolicy, Task};

use crate::fixtures::*;
use crate::support::{GIVE_UP, block_on};

fn rounds(by_default: usize) -> usize {
    if cfg!(debug_assertions) { by_default } else { 10 * by_default }
}

/// Shifts one thread against the other by a different amount in each round.
fn spin(turns: usize) {
    (0..turns).for_each(|turn| _ = std::hint::black_box(turn));
}

fn spin_until(count: &AtomicUsize, value: usize) {
    for turn in 0_usize.. {
        if count.load(SeqCst) == value {
            return;
        } else if turn > 3000 {
            std::thread::yield_now();
        }
    }
}

#[test]
fn a_call_that_is_forwarded_as_its_caller_begins_to_wait_has_its_decorators() {
    thread_local!(static IS_DECORATED: RefCell<bool> = const { RefCell::new(false) });
    let decorate = |task: Task<'_>| {
        IS_DECORATED.set(true);
        task.run();
        IS_DECORATED.set(false);
    };
    let spill = ExecutorBuilder::fixed(1).task_decorator(move || decorate).build().unwrap();
    let kept = Arc::new(Mutex::new(None::<RejectedCall>));
    let keeper = kept.clone();
    let keep = RejectionPolicy::custom(move |call| *keeper.lock().unwrap() = Some(call));
    let full = ExecutorBuilder::fixed(1).queue_capacity(0).rejection_policy(keep).build().unwrap();
    let (gate, made, taken) = (occupy(&full, 1), AtomicUsize::new(0), AtomicUsize::new(0));

    let undecorated = std::thread::scope(|scope| {
        scope.spawn(|| {
            for round in 1..=rounds(5000) {
                spin_until(&made, round);
                let call = kept.lock().unwrap().take().unwrap();
                taken.store(round, SeqCst);
                spin(round * 7919 % 100);
                call.forward(&spill);
            }
        });
        let is_undecorated = |round: &usize| {
            let handle = full.submit(|| IS_DECORATED.with_borrow(bool::clone));
            made.store(*round, SeqCst);
            spin_until(&taken, *round);
            spin(round * 104_729 % 601);
            !block_on(handle).unwrap()
        };
        (1..=rounds(5000)).filter(is_undecorated).count()
    });
    gate.open();
    assert_eq!(undecorated, 0);
}

#[test]
fn a_call_whose_thread_drops_its_body_wakes_a_sleeping_worker() {
    for round in 0..rounds(500) {
        let (withheld, threads) = (Arc::new(Mutex::new(None)), AtomicUsize::new(0));
        let keeper = withheld.clone();
        let pool = ExecutorBuilder::fixed(3).thread_factory(move |thread, body| {
            if threads.fetch_add(1, SeqCst) != 2 {
                return thread.spawn(body);
            }
            *keeper.lock().unwrap() = Some(body);
            thread.spawn(|| ())
        });
        let pool = pool.build().unwrap();
        (0..2).for_each(|_| pool.execute(|| ()).join().unwrap());
        let (answer, answered) = mpsc::channel();
        pool.execute(move || answer.send(()));
        let body = withheld.lock().unwrap().take().unwrap();

        // Both workers fall asleep. One is woken, and is searching when the next call comes.
        std::thread::sleep(Duration::from_micros(400));
        let ran = Arc::new(AtomicUsize::new(0));
        let running = ran.clone();
        pool.execute(move || running.store(1, SeqCst));
        spin_until(&ran, 1);
        spin(round * 7919 % 4000);
        let waiter = pool.execute(move || answered.recv_timeout(GIVE_UP));
        spin(round * 31 % 200);
        drop(body);
        assert!(waiter.join().is_ok(), "round {round}: {pool:?}");
    }
}
