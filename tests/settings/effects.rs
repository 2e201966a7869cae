//! Settings change what an executor does, and not only what it prints.

use std::thread;
use std::time::Duration;

use offhand::{Executor, TaskErrorKind};

use crate::case::{keys_under, properties, start};
use crate::support::{Gate, eventually, thread_name};

fn with_mail(lines: &str, body: impl FnOnce(Executor)) {
    properties(&keys_under("mail.", lines)).run(|| {
        let _guard = start();
        body(Executor::named("mail").unwrap());
    });
}

#[test]
fn sizes_order_and_policy_decide_what_is_admitted() {
    with_mail("core-size=1;max-size=2;queue-capacity=3;grow-first=false;rejection-policy=abort", |mail| {
        let gate = Gate::new();
        mail.execute(gate.task());
        gate.await_arrivals(1);
        (0..3).for_each(|_| drop(mail.execute(gate.task())));
        assert_eq!((mail.stats().pool_size, mail.stats().queued), (1, 3));
        mail.execute(gate.task());
        gate.await_arrivals(2);
        assert_eq!(mail.submit(|| ()).join().unwrap_err().kind(), TaskErrorKind::Rejected);
        gate.open();
    });
}

#[test]
fn threads_start_leave_and_are_named_as_set() {
    with_mail("prestart=true", |mail| eventually("both core threads run", || mail.stats().pool_size == 2));
    with_mail("keep-alive=1ms;allow-core-thread-timeout=true;thread-name-prefix=smtp-", |mail| {
        assert_eq!(mail.submit(thread_name).join().unwrap(), "smtp-1");
        eventually("the thread has left", || mail.stats().pool_size == 0);
    });
}

#[test]
fn a_larger_stack_holds_what_the_default_cannot() {
    with_mail("stack-size=64MiB", |mail| {
        let on_the_stack = || {
            let mut buffer = [0_u8; 8 << 20];
            std::hint::black_box(&mut buffer).len()
        };
        assert_eq!(mail.submit(on_the_stack).join().unwrap(), 8 << 20);
    });
}

#[test]
fn the_kind_decides_where_a_body_runs() {
    let id = || thread::current().id();
    with_mail("kind=inline", |mail| assert_eq!(mail.submit(id).join().unwrap(), id()));
    with_mail("kind=thread-per-task", |mail| {
        assert_ne!(mail.submit(id).join().unwrap(), mail.submit(id).join().unwrap())
    });
}

#[test]
fn a_shutdown_drops_the_queue_when_told_to() {
    with_mail("wait-for-tasks-on-shutdown=false", |mail| {
        mail.pause();
        let queued = mail.submit(|| ());
        mail.shutdown();
        assert_eq!(queued.join().unwrap_err().kind(), TaskErrorKind::ShutDown);
    });
}

#[test]
fn the_exit_drain_gives_up_at_the_deadline() {
    with_mail("shutdown-timeout=10ms", |mail| {
        let (started, never) = (Gate::new(), std::sync::mpsc::channel::<()>());
        started.open();
        let arrive = started.task();
        mail.execute(move || {
            arrive();
            let (_sender, receiver) = never;
            receiver.recv().unwrap();
        });
        started.await_arrivals(1);
    });
}

#[test]
fn a_rate_limit_holds_calls_back_until_a_reload_lifts_it() {
    for limit in ["2/1h", "2 / h", "\"2/PT1H\""] {
        with_mail(&format!("rate-limit={limit}"), |mail| {
            let calls = [(); 3].map(|()| mail.execute(|| ()));
            eventually("two have run", || mail.stats().completed == 2);
            assert!(!calls[2].wait_timeout(Duration::from_millis(20)));
            std::fs::write("app.properties", keys_under("mail.", "rate-limit=none")).unwrap();
            offhand::settings::reload().unwrap();
            calls.into_iter().for_each(|call| call.join().unwrap());
        });
    }
}

#[test]
fn timing_gives_running_tasks_an_age() {
    for timing in [true, false] {
        with_mail(&format!("timing={timing}"), |mail| {
            let gate = Gate::new();
            mail.execute(gate.task());
            gate.await_arrivals(1);
            let snapshot = offhand::snapshot().into_iter().find(|executor| executor.name == "mail").unwrap();
            assert_eq!(snapshot.running[0].age().is_some(), timing);
            gate.open();
        });
    }
}

#[test]
fn a_task_that_outruns_its_limit_draws_a_warning() {
    let outcome = properties(&keys_under("mail.", "warn-after=1ms")).run(|| {
        let _guard = start();
        Executor::named("mail").unwrap().execute(|| thread::sleep(Duration::from_millis(20)));
    });
    outcome.unwrap().assert_stderr("has run for more than 1ms on executor `mail`");
}
