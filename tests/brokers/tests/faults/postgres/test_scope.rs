//! Calls that are stored in a transaction, in a user's test.

use std::cell::Cell;
use std::sync::Mutex;

use offhand::postgres::{in_transaction, statement};
use offhand::{TaskErrorKind, async_task, test_scope};
use sqlx::{Connection, PgConnection};

use crate::rig::Rig;

/// The tests share it, so each has numbers of its own.
static CONFIRMED: Mutex<Vec<u32>> = Mutex::new(Vec::new());

#[async_task(remote = "confirm")]
fn confirm(order: u32) {
    CONFIRMED.lock().unwrap().push(order);
}

#[async_task]
fn confirm_locally(order: u32) {
    CONFIRMED.lock().unwrap().push(order);
}

fn runs_of(order: u32) -> usize {
    CONFIRMED.lock().unwrap().iter().filter(|confirmed| **confirmed == order).count()
}

#[test]
fn a_statements_calls_run_when_the_scope_drains() {
    let (_scope, handle) = (test_scope(), Cell::new(None));
    let stored = statement(|| handle.set(Some(confirm(1)))).unwrap();
    assert!(!stored.sql().contains("offhand."), "a test's database may lack the schema");
    assert_eq!(runs_of(1), 0);
    offhand::drain();
    assert_eq!(runs_of(1), 1);
    assert_eq!(handle.take().unwrap().join().unwrap_err().kind(), TaskErrorKind::OutcomeUnknown);
}

#[test]
fn a_call_that_is_not_remote_is_an_error_there_too() {
    let _scope = test_scope();
    let error = statement(|| vec![confirm(2), confirm_locally(3)]).unwrap_err().to_string();
    assert!(error.contains("confirm_locally") && error.contains("not a `remote` task"), "{error}");
    offhand::drain();
    assert_eq!((runs_of(2), runs_of(3)), (0, 0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn both_ways_work_on_a_database_without_the_schema() {
    let (rig, _scope) = (Rig::on_postgres(), test_scope());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let mut connection = PgConnection::connect(&rig.url).await.unwrap();
        let mut tx = connection.begin().await.unwrap();
        in_transaction(&mut tx, || drop(confirm(4))).await.unwrap();
        let stored = statement(|| confirm(5)).unwrap();
        sqlx::query(stored.sql()).bind(stored.parameter()).execute(&mut *tx).await.unwrap();
        tx.commit().await.unwrap();
    });
    assert_eq!((runs_of(4), runs_of(5)), (0, 0));
    offhand::drain();
    assert_eq!((runs_of(4), runs_of(5)), (1, 1));
    assert_eq!(rig.database().count("pg_namespace WHERE nspname = 'offhand'"), 0);
}
