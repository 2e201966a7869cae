//! Notifications save waiting, and nothing depends on them.

use sqlx::postgres::PgListener;

use crate::rig::postgres::*;
use crate::rig::*;

const LISTENERS: &str = "pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'";

/// Makes calls in both ways, and gives the payloads of all the notifications that this causes.
fn notifications_of_calls(rig: &Rig, process: &mut Process) -> Vec<String> {
    const END: &str = "the end";
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut listener = runtime.block_on(PgListener::connect(&rig.url)).unwrap();
    runtime.block_on(listener.listen("offhand")).unwrap();
    process.store(Driver::Sqlx, [Calls::to(Function::Plain, 0..1)]).unwrap();
    process.call(1..2, Plan::Return);
    rig.ledger.assert_answered(1..2);
    rig.ledger.await_finished(0..2);
    rig.database().execute(&format!("NOTIFY offhand, '{END}'"));
    runtime.block_on(async move {
        let mut payloads = Vec::new();
        loop {
            match listener.recv().await.unwrap().payload() {
                END => return payloads,
                payload => payloads.push(payload.to_owned()),
            }
        }
    })
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_commit_of_calls_names_its_queue() {
    let rig = Rig::on_postgres();
    let (mut caller, _worker) = (rig.caller(), rig.worker());
    let payloads = notifications_of_calls(&rig, &mut caller);
    assert_eq!(payloads.iter().filter(|payload| **payload == rig.queue).count(), 2, "{payloads:?}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn without_notify_nothing_listens_or_notifies() {
    let rig = Rig::on_postgres();
    let [mut caller, _worker] = ["caller", "worker"].map(|role| rig.launch(role).set("notify", "false").start());
    assert_eq!(notifications_of_calls(&rig, &mut caller), [""; 0]);
    rig.database().await_count(LISTENERS, 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn polling_finds_every_call_until_a_killed_listener_is_back() {
    let rig = Rig::on_postgres();
    let (mut caller, worker, database) = (rig.caller(), rig.worker(), rig.database());
    // After this, both have all their connections.
    caller.call(0..1, Plan::Return);
    rig.ledger.assert_answered(0..1);
    database.await_count(LISTENERS, 2);
    let allow_connections = |value| {
        let alter = format!("ALTER DATABASE {} ALLOW_CONNECTIONS {value}", rig.database_name());
        Postgres::shared().administer().execute(&alter);
    };

    allow_connections(false);
    database.execute(&format!("SELECT pg_terminate_backend(pid) FROM {LISTENERS}"));
    worker.await_log("cannot listen");
    for key in 1..6 {
        caller.call(key..key + 1, Plan::Return);
        rig.ledger.assert_answered(key..key + 1);
    }
    assert_eq!(database.count(LISTENERS), 0);
    allow_connections(true);
    database.await_count(LISTENERS, 2);
}
