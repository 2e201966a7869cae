//! A scope has executors of its own, and drains them.

use offhand::{Executor, ExecutorBuilder, async_task, is_shutting_down, test_scope};

use crate::program::{hold, mail_stats, register, send};
use crate::support::{Gate, Record, alone, background, eventually, watchdog};

#[test]
fn dropping_it_waits_for_follow_ups_on_its_own_executors() {
    let (scope, sent) = (test_scope(), Record::new());
    let mail = Executor::named("mail").unwrap();
    (0..20).for_each(|_| drop(register(sent.clone())));
    drop(scope);
    assert_eq!(sent.entries(), ["mail-1"; 20]);
    assert_eq!(mail.stats().completed, 20);
    assert!(mail.is_shut_down());
}

#[test]
fn parallel_scopes_never_meet() {
    let all_running = Gate::new();
    let tests = [1, 2, 3, 4, 5, 6, 7, 8].map(|calls| {
        let gate = all_running.clone();
        background(move || {
            let _scope = test_scope();
            hold(gate);
            (0..calls).for_each(|_| drop(register(Record::new())));
            offhand::drain();
            assert_eq!(mail_stats().completed, calls + 1);
        })
    });
    // Each `mail` has one thread, so these are eight executors.
    all_running.await_arrivals(8);
    all_running.open();
    tests.into_iter().for_each(|test| test.join());
}

#[test]
fn a_drain_or_shutdown_stays_within_its_scope() {
    let (_scope, gate) = (test_scope(), Gate::new());
    hold(gate.clone());
    watchdog(|| {
        let _other = test_scope();
        offhand::drain();
        Executor::named("mail").unwrap().shutdown_now();
    });
    gate.open();
    send(Record::new()).join().unwrap();
}

#[test]
fn the_processs_executors_are_untouched_whichever_is_used_first() {
    alone(|| {
        for unscoped_calls in 1..=2 {
            let scope = test_scope();
            send(Record::new()).join().unwrap();
            assert_eq!(mail_stats().completed, 1);
            drop(scope);
            send(Record::new()).join().unwrap();
            assert_eq!(mail_stats().completed, unscoped_calls);
        }
    });
}

#[test]
fn an_inner_scope_gives_way_to_the_outer_one_again() {
    let _outer = test_scope();
    send(Record::new()).join().unwrap();
    let inner = test_scope().inline();
    assert_eq!(mail_stats().completed, 0);
    drop(inner);
    assert_eq!(mail_stats().completed, 1);
}

#[test]
fn it_copies_the_executors_that_the_process_was_started_with() {
    alone(|| {
        let _guard = offhand::builder().executor("late", ExecutorBuilder::fixed(3)).start().unwrap();
        Executor::named("late").unwrap().shutdown();
        let _scope = test_scope();
        let late = Executor::named("late").unwrap();
        assert_eq!((late.config().max_size, late.is_shut_down()), (3, false));
    });
}

#[test]
fn dropping_it_ends_a_pause() {
    let (scope, sent) = (test_scope(), Record::new());
    Executor::named("mail").unwrap().pause();
    send(sent.clone());
    drop(scope);
    assert_eq!(sent.len(), 1);
}

#[async_task]
fn tick() {
    if !is_shutting_down() {
        tick();
    }
}

#[test]
fn a_task_that_resubmits_itself_sees_the_end() {
    watchdog(|| {
        let _scope = test_scope();
        tick();
    });
}

#[test]
fn it_drains_an_executor_built_within_it_and_leaves_that_open() {
    let (scope, sent) = (test_scope(), Record::new());
    let (built, mail, follow_up) = (ExecutorBuilder::fixed(1).build().unwrap(), Executor::named("mail"), sent.clone());
    let ending = Gate::new();
    let pass = ending.task();
    built.execute(move || {
        pass();
        send(follow_up);
    });
    mail.unwrap().execute(move || {
        eventually("the scope is ending", is_shutting_down);
        ending.open();
    });
    drop(scope);
    assert_eq!(sent.len(), 1);
    built.execute(|| ()).join().unwrap();
}
