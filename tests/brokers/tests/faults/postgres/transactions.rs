//! Calls that are stored in a transaction of the caller's, through both drivers.

use std::time::Duration;

use offhand_broker_tests::{Event, Key};

use crate::rig::*;

fn with_each_driver(test: impl Fn(&Rig, Driver)) {
    for driver in [Driver::Sqlx, Driver::TokioPostgres] {
        eprintln!("with {driver:?}");
        test(&Rig::on_postgres(), driver);
    }
}

fn call(key: Key) -> [Calls; 1] {
    [Calls::to(Function::Plain, key..key + 1)]
}

/// Waits until no call is left, and asserts that these have run, once each, and no others.
#[track_caller]
fn assert_only_runs(rig: &Rig, keys: &[Key]) {
    rig.await_no_calls();
    let mut started = rig.ledger.started();
    started.sort_unstable();
    assert_eq!(started, keys);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_call_runs_after_its_commit_and_not_before() {
    with_each_driver(|rig, driver| {
        let mut process = rig.launch("both").start();
        process.execute(driver, "BEGIN");
        let functions = [Function::Plain, Function::Async, Function::Method];
        let calls: Vec<_> = (0..).zip(functions).map(|(key, function)| Calls::to(function, key..key + 1)).collect();
        process.store(driver, calls).unwrap();
        // The worker passes them, so it has looked.
        process.call(3..4, Plan::Return);
        rig.ledger.assert_answered(3..4);
        assert_only_runs(rig, &[3]);

        process.execute(driver, "COMMIT");
        assert_only_runs(rig, &[0, 1, 2, 3]);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rollback_takes_its_calls_with_it() {
    with_each_driver(|rig, driver| {
        let mut process = rig.launch("both").start();
        process.execute(driver, "BEGIN");
        process.store(driver, call(0)).unwrap();
        process.execute(driver, "ROLLBACK");
        // Outside a transaction, the statement commits by itself.
        process.store(driver, call(1)).unwrap();
        assert_only_runs(rig, &[1]);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_savepoint_takes_back_only_the_calls_after_it() {
    with_each_driver(|rig, driver| {
        let mut process = rig.launch("both").start();
        for (key, sql) in (0..).zip(["BEGIN", "SAVEPOINT lost", "ROLLBACK TO lost; SAVEPOINT kept", "RELEASE kept"]) {
            process.execute(driver, sql);
            process.store(driver, call(key)).unwrap();
        }
        process.execute(driver, "COMMIT");
        assert_only_runs(rig, &[0, 2, 3]);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_caller_that_dies_leaves_only_its_committed_calls() {
    with_each_driver(|rig, driver| {
        let mut caller = rig.caller();
        for (key, sql) in [(0, "BEGIN"), (1, "COMMIT; BEGIN")] {
            caller.execute(driver, sql);
            caller.store(driver, call(key)).unwrap();
        }
        drop(caller);
        let _worker = rig.worker();
        assert_only_runs(rig, &[0]);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn handles_end_at_once_and_are_not_reported() {
    with_each_driver(|rig, driver| {
        let mut caller = rig.caller();
        caller.execute(driver, "BEGIN");
        caller.store(driver, call(0)).unwrap();
        rig.ledger.assert_failed(0, "OutcomeUnknown", "transaction");
        caller.execute(driver, "COMMIT");
        // This one's handle is dropped.
        caller.order(Order::Transact(driver, Calls::to(Function::Plain, 1..2)));
        until("it has committed", || rig.ledger.events().contains(&Event::Committed(1)));
        let id = caller.id();
        assert!(caller.finish().success());
        assert_eq!(rig.ledger.reports(id), [""; 0]);

        let _worker = rig.worker();
        assert_only_runs(rig, &[0, 1]);
        assert_eq!(rig.database().count("offhand.reply"), 0);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_call_that_cannot_be_stored_keeps_all_from_running() {
    with_each_driver(|rig, driver| {
        let mut process = rig.launch("both").start();
        process.execute(driver, "BEGIN");
        let strays = [
            (Calls::to(Function::Local, 1..2), "not a `remote` task"),
            // Its executor has no broker in this process.
            (Calls::to(Function::Keyed(1), 1..2), "not PostgreSQL"),
            (Calls::to(Function::Plain, 1..2).following(Plan::Carry("x".repeat(2 << 20))), "MiB"),
        ];
        for (stray, cause) in strays {
            let calls = [Calls::to(Function::Plain, 0..1), stray, Calls::to(Function::Plain, 2..3)];
            let error = process.store(driver, calls).unwrap_err();
            assert!(error.contains("no call was stored") && error.contains(cause), "{error:.500}");
        }
        // The transaction is unharmed, and so is one with no call.
        process.store(driver, []).unwrap();
        process.store(driver, call(3)).unwrap();
        process.execute(driver, "COMMIT");
        rig.await_no_calls();
        assert!(process.finish().success());
        assert_only_runs(rig, &[3]);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn arguments_and_keys_stay_data() {
    const TEXTS: [&str; 5] =
        ["a\0b", r#"'"\ \u0000 $1 $$"#, "'); DROP TABLE offhand.call; --", r#""},{"queue":"other"}]"#, "é\u{1F980}\n"];
    with_each_driver(|rig, driver| {
        let mut process = rig.keyed("both").start();
        let echo = |(key, text): (Key, &str)| {
            Calls::to(Function::KeyedBy(text.into()), key..key + 1).following(Plan::Echo(text.into()))
        };
        process.store(driver, (0..).zip(TEXTS).map(echo).collect::<Vec<_>>()).unwrap();
        assert_only_runs(rig, &[0, 1, 2, 3, 4]);
        for (key, text) in (0..).zip(TEXTS) {
            assert!(rig.ledger.events().contains(&Event::Echoed(key, text.into())), "{text:?} has changed");
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn stored_calls_keep_their_order_and_their_delay() {
    with_each_driver(|rig, driver| {
        let mut process = rig.keyed("both").start();
        process.execute(driver, "BEGIN");
        let in_an_hour = Delay::After(Duration::from_secs(3600));
        process.store(driver, [Calls::to(Function::Keyed(1), 100..101).delayed(in_an_hour)]).unwrap();
        for keys in [0..20, 20..40] {
            process.store(driver, [Calls::to(Function::Keyed(1), keys)]).unwrap();
        }
        process.execute(driver, "COMMIT");
        rig.database().await_count("offhand.call", 1);
        assert_eq!(rig.ledger.started(), Vec::from_iter(0..40));
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn all_works_where_serializable_is_the_default() {
    let rig = Rig::on_postgres();
    let name = rig.database_name();
    rig.database().execute(&format!("ALTER DATABASE {name} SET default_transaction_isolation = serializable"));
    let mut processes = [(); 3].map(|()| rig.keyed("both").start());
    // A transaction that offhand made fail to serialize would end its thread, and leave calls missing.
    processes[0].order(Order::Transact(Driver::Sqlx, Calls::to(Function::KeyedBy("a".into()), 1000..1150)));
    processes[1].order(Order::Transact(Driver::TokioPostgres, Calls::to(Function::KeyedBy("b".into()), 2000..2150)));
    processes[2].make(Calls::to(Function::Keyed(10), 0..300));
    rig.ledger.assert_answered(0..300);
    until("the transactions have ended", || {
        processes.iter().for_each(|process| assert!(!process.log().contains("40001"), "{}", process.log()));
        pick!(rig.ledger, Event::Committed(key) | Event::RolledBack(key) => key).count() == 300
    });

    let mut expected: Vec<_> = pick!(rig.ledger, Event::Committed(key) => key).chain(0..300).collect();
    expected.sort_unstable();
    assert_only_runs(&rig, &expected);
    let line_of = |key: &Key| if *key < 1000 { key % 10 } else { 10 + key / 1000 };
    let mut by_line = rig.ledger.started();
    by_line.sort_by_key(line_of);
    assert!(by_line.is_sorted_by_key(|key| (line_of(key), *key)), "{by_line:?}");
}
