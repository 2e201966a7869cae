//! The tables under load, at rest, and in an operator's hands.

use std::time::Duration;

use crate::rig::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_burst_after_analysing_empty_tables_is_not_found_by_scanning_them() {
    const CALLS: u32 = 3000;
    let rig = Rig::on_postgres();
    let (mut process, database) = (rig.keyed("both").start(), rig.database());
    database.execute("ANALYZE");
    // The server settles on a plan after a few runs of a statement.
    for key in 0..10 {
        process.make(Calls::to(Function::Keyed(100), key..key + 1));
        rig.ledger.assert_answered(key..key + 1);
    }
    process.store(Driver::Sqlx, [Calls::to(Function::Keyed(100), 10..CALLS)]).unwrap();
    rig.ledger.await_finished(0..CALLS);
    assert!(process.finish().success());

    let statistics = format!("pg_stat_user_tables WHERE relname = 'call' AND n_tup_del = {CALLS}");
    database.await_count(&statistics, 1);
    let rows_read = database.execute(&format!("SELECT seq_tup_read + idx_tup_fetch FROM {statistics}"));
    // A scan for each claim would read hundreds of rows for each call.
    assert!(rows_read[0].parse::<u32>().unwrap() < 50 * CALLS, "{rows_read:?}");
    rig.ledger.assert_lines_in_order(100);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn work_goes_on_under_an_old_snapshot() {
    let rig = Rig::on_postgres();
    let (mut plain, reader) = (rig.launch("both").start(), rig.database());
    let mut keyed = rig.keyed("both").set("queue", "keyed").start();
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ");
    assert_eq!(reader.count("offhand.call"), 0);
    // This call commits last, far behind the place that the worker has reached.
    plain.execute(Driver::Sqlx, "BEGIN");
    plain.store(Driver::Sqlx, [Calls::to(Function::Plain, 0..1)]).unwrap();
    plain.order(Order::Fire(1..5000, Plan::Return));
    keyed.make(Calls::to(Function::KeyedBy("a".into()), 5000..5200));
    rig.ledger.await_finished(1..5200);
    plain.execute(Driver::Sqlx, "COMMIT");
    rig.await_no_calls();
    assert_eq!((rig.ledger.started().len(), rig.ledger.finished().len()), (5200, 5200));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_row_is_left_after_the_work() {
    let rig = Rig::on_postgres();
    let (mut caller, database) = (rig.keyed("caller").start(), rig.database());
    let worker = rig.keyed("worker").set("retries", "1").start();
    let calls = |keys| Calls::to(Function::Keyed(5), keys);
    caller.make(calls(0..100));
    caller.make(calls(100..105).following(Plan::FailBefore(2)));
    caller.make(calls(105..110).delayed(Delay::After(Duration::from_millis(100))));
    caller.store(Driver::Sqlx, [calls(110..120)]).unwrap();
    rig.ledger.assert_answered(0..110);
    for table in ["call", "hint", "reply"] {
        database.await_count(&format!("offhand.{table}"), 0);
    }
    assert!(caller.finish().success() && worker.finish().success());
    let tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'offhand'");
    let in_use: Vec<_> = tables.iter().filter(|table| database.count(&format!("offhand.{table}")) > 0).collect();
    assert_eq!(in_use, ["version"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_results_of_a_caller_that_died_are_deleted_in_time() {
    let rig = Rig::on_postgres();
    let (mut caller, database) = (rig.caller(), rig.database());
    caller.make(Calls::to(Function::Plain, 0..10));
    drop(caller);
    let first = rig.worker();
    database.await_count("offhand.reply", 10);
    assert!(first.finish().success());

    database.execute("UPDATE offhand.reply SET expires_at = expires_at - interval '1 hour'");
    database.execute("UPDATE offhand.caller SET stored_at = stored_at - interval '1 month'");
    let _next = rig.worker();
    database.await_count("offhand.reply", 0);
    database.await_count("offhand.caller", 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_operator_puts_a_dead_letter_back_with_sql() {
    let rig = Rig::on_postgres();
    let (mut process, operator) = (rig.keyed("both").start(), rig.database());
    process.make(Calls::to(Function::Keyed(1), 0..2).following(Plan::PanicUntilGate));
    operator.await_count("offhand.dead_letter WHERE task = 'in-line' AND reason LIKE '%the gate is shut%'", 2);
    rig.open_gate();

    let seq = &operator.execute("SELECT min(seq) FROM offhand.dead_letter")[0];
    let put_back = format!("SELECT offhand.put_back({seq})");
    assert_eq!([operator.execute(&put_back), operator.execute(&put_back)], [["t"], ["f"]]);
    rig.await_no_calls();
    let runs = rig.ledger.runs(0);
    assert_eq!((runs.len(), &runs[1].id, runs[1].attempt), (2, &runs[0].id, 2));
    assert_eq!((rig.ledger.finished(), operator.count("offhand.dead_letter")), ([0].into(), 1));
}
