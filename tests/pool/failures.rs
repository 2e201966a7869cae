//! A failure that nobody reads is reported exactly once, and no other is.

use offhand::{Cause, RejectionPolicy, TaskErrorKind};

use crate::fixtures::*;
use crate::support::*;

const FAILING: [fn() -> Result<(), &'static str>; 2] = [|| Err("no luck"), || panic!("no luck")];

#[test]
fn an_unread_failure_is_reported_whenever_its_handle_is_dropped() {
    for body in FAILING {
        let pool = fixed(1);
        let (reports, gate) = (reports_of(&pool), hold(&pool, 1));
        let [early, late] = [(); 2].map(|()| pool.execute(body));
        drop(early);
        gate.open();
        assert!(late.wait_timeout(GIVE_UP) && late.is_finished());
        terminate(&pool);
        assert_eq!(reports.len(), 1);
        drop(late);
        assert_eq!((reports.len(), pool.stats().failed, pool.stats().completed), (2, 2, 3));
        for report in reports.entries() {
            assert_mentions(report, &["no luck", pool.name(), file!()]);
        }
    }
}

#[test]
fn a_drop_that_races_with_the_failure_gives_one_report() {
    let pool = fixed(2);
    let reports = reports_of(&pool);
    for n in 0..10_000 {
        let handle = pool.execute(move || Err::<(), _>(n));
        (0..n % 300).for_each(|_| std::hint::spin_loop());
        drop(handle);
    }
    terminate(&pool);
    let distinct: std::collections::BTreeSet<_> = reports.entries().into_iter().collect();
    assert_eq!((reports.len(), distinct.len()), (10_000, 10_000));
}

#[test]
fn a_failure_that_was_read_is_not_reported() {
    let pool = fixed(1);
    let reports = reports_of(&pool);
    for body in FAILING {
        assert!(outcome(pool.execute(body)).is_err());
        assert!(block_on(pool.execute(body)).is_err());
    }
    terminate(&pool);
    assert!(pool.execute(|| ()).accepted().is_err());
    assert_eq!((reports.entries(), pool.stats().failed), (vec![], 4));
}

#[test]
fn rejected_abandoned_and_late_calls_are_reported() {
    let Full { pool, gate, queued } = full(RejectionPolicy::Abort);
    let kinds = Record::new();
    let sink = kinds.clone();
    on_failure_of(&pool, move |failure| match failure.cause() {
        Cause::Task(error) => sink.push(Some(error.kind())),
        _ => sink.push(None),
    });
    drop(queued);
    pool.execute(|| ());
    pool.shutdown_now();
    pool.execute(|| ());
    gate.open();
    terminate(&pool);
    assert_eq!(kinds.entries(), [TaskErrorKind::Rejected, TaskErrorKind::ShutDown, TaskErrorKind::ShutDown].map(Some));
}

#[test]
fn a_failure_on_the_caller_is_reported_and_does_not_unwind_it() {
    let Full { pool, gate, .. } = full(RejectionPolicy::CallerRuns);
    let reports = reports_of(&pool);
    FAILING.into_iter().for_each(|body| drop(pool.execute(body)));
    assert_eq!((reports.len(), pool.stats().failed), (2, 2));
    gate.open();
}

#[test]
fn what_the_program_asked_for_is_counted_and_not_reported() {
    for policy in [RejectionPolicy::Discard, RejectionPolicy::DiscardOldest, RejectionPolicy::custom(drop)] {
        let Full { pool, gate, queued } = full(policy);
        let reports = reports_of(&pool);
        assert!(queued.cancel());
        drop(queued);
        (0..2).for_each(|_| drop(pool.execute(|| ())));
        gate.open();
        terminate(&pool);
        assert_eq!((reports.entries(), pool.stats().cancelled, pool.stats().discarded), (vec![], 1, 1));
    }
}

#[test]
fn submit_reports_a_panic_but_cannot_see_an_err() {
    let pool = fixed(1);
    let reports = reports_of(&pool);
    FAILING.into_iter().for_each(|body| drop(pool.submit(body)));
    terminate(&pool);
    assert_eq!(reports.len(), 1);
    assert_mentions(&reports.entries()[0], &["panicked"]);
}

#[test]
fn a_handle_that_outlives_its_executor_still_reports() {
    let pool = fixed(1);
    let (reports, handle) = (reports_of(&pool), pool.execute(|| Err::<(), _>("late")));
    terminate(&pool);
    drop(pool);
    drop(handle);
    assert_eq!(reports.len(), 1);
}

#[test]
fn a_handle_that_is_dropped_by_a_panic_still_reports() {
    let pool = fixed(1);
    let (reports, child) = (reports_of(&pool), pool.execute(|| Err::<(), _>("the child")));
    assert!(child.wait_timeout(GIVE_UP));
    let parent = pool.execute(move || {
        let _child = child;
        panic!("the parent")
    });
    assert_eq!(error_kind(parent), TaskErrorKind::Panicked);
    assert_mentions(&reports.await_entries(1)[0], &["the child"]);
}

#[test]
fn a_report_is_one_line() {
    let pool = fixed(1);
    let reports = reports_of(&pool);
    pool.execute(|| panic!("first\nERROR forged"));
    assert_mentions(&reports.await_entries(1)[0], &["first\\nERROR forged"]);
}

#[test]
fn the_failure_of_a_call_made_by_the_handler_is_logged_instead() {
    let outcome = in_child(|| {
        let (pool, handled) = (sized(1, 1, 0).build().unwrap(), Record::new());
        let (own, note) = (pool.clone(), handled.clone());
        on_failure_of(&pool, move |_| {
            note.push(());
            own.execute(|| Err::<(), _>("the alert failed too"));
        });
        pool.execute(|| Err::<(), _>("the first"));
        eventually_eq(|| pool.stats().completed, 2);
        terminate(&pool);
        assert_eq!(handled.len(), 1);
    });
    assert_eq!(outcome.assert_success().stderr.matches("the alert failed too").count(), 1, "{outcome}");
}

#[test]
fn a_report_names_the_function_that_was_passed_or_that_wrote_the_closure() {
    fn purge() -> Result<(), ()> {
        Err(())
    }
    let (pool, functions) = (fixed(1), Record::new());
    let sink = functions.clone();
    on_failure_of(&pool, move |failure| sink.push(failure.function().to_owned()));
    let gate = hold(&pool, 1);
    pool.execute(purge);
    pool.execute(|| Err::<(), _>("a closure"));
    pool.execute(purge as fn() -> _);
    gate.open();
    let here = "pool::failures::a_report_names_the_function_that_was_passed_or_that_wrote_the_closure";
    let pointer = std::any::type_name::<fn() -> Result<(), ()>>();
    assert_eq!(functions.await_entries(3), [&format!("{here}::purge"), here, pointer]);
}

#[test]
fn a_report_says_whether_the_body_ran() {
    let Full { pool, gate, .. } = full(RejectionPolicy::Abort);
    let attempts = Record::new();
    let sink = attempts.clone();
    on_failure_of(&pool, move |failure| sink.push(failure.attempts()));
    pool.execute(|| ());
    gate.open();
    eventually_eq(|| pool.stats().completed, 2);
    for (body, reports) in FAILING.into_iter().zip(2..) {
        pool.execute(body);
        attempts.await_entries(reports);
    }
    assert_eq!(attempts.entries(), [0, 1, 1]);
}

#[test]
fn a_report_lends_the_bodys_own_error() {
    fn assert_send_and_sync<T: Send + Sync>(_: &T) {}
    let scope = offhand::test_scope();
    let pool = offhand::Executor::named("default").unwrap();
    pool.execute(|| Err::<(), _>(17_u32));
    let [failure] = &scope.take_failures()[..] else { panic!("not one failure") };
    assert_send_and_sync(failure);
    for _ in 0..2 {
        assert_eq!((failure.downcast_ref::<i32>(), failure.downcast_ref::<u32>()), (None, Some(&17)));
    }
    pool.execute(|| -> Result<(), u32> { panic!("no error") });
    assert_eq!(scope.take_failures()[0].downcast_ref::<u32>(), None);
}

#[test]
fn a_cycle_is_still_found_on_a_worker_whose_handler_has_joined_a_call() {
    let [pool, other] = [(); 2].map(|()| fixed(1));
    let (own, handled, gate) = (pool.clone(), Record::new(), Gate::new());
    let sink = handled.clone();
    on_failure_of(&pool, move |_| sink.push(own.submit(|| ()).join().is_ok()));
    drop(pool.execute(gate.task()));
    drop(pool.execute(|| Err::<(), _>("refused")));
    gate.open();
    assert_eq!(handled.await_entries(1), [true]);

    let gate = Gate::new();
    let (pass, inner) = (gate.task(), other.clone());
    let middle = pool.submit(move || {
        pass();
        inner.submit(|| 7).join().unwrap()
    });
    gate.await_arrivals(1);
    let open = gate.clone();
    let top = other.submit(move || {
        open.open();
        middle.join().unwrap()
    });
    assert_eq!(value(top), 7);
}
