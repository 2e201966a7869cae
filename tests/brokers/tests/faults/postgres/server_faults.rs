//! Servers that crash, fail over, and refuse to write.

use std::time::Duration;

use crate::rig::postgres::*;
use crate::rig::*;

/// No call gives up while a busy machine brings the server back.
fn patient<'a>(rig: &'a Rig, role: &str) -> Launch<'a> {
    rig.keyed(role).set("confirm-timeout", "10m").soon_missed()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn callers_and_workers_resume_after_crashes_under_load() {
    const LINES: u32 = 32;
    let server = Postgres::own();
    let rig = Rig::on(server.create_database());
    let (mut caller, _workers) = (patient(&rig, "caller").start(), [(); 2].map(|()| patient(&rig, "worker").start()));
    let calls = |keys| Calls::to(Function::Keyed(LINES), keys).following(Plan::Take(Duration::from_millis(10)));
    for first in [0, 500] {
        caller.order(Order::Make(calls(first..first + 400)));
        rig.ledger.await_starts(first as usize + 20);
        server.run("kill");
        caller.order(Order::Make(calls(first + 400..first + 500)));
        server.run("revive");
    }
    rig.ledger.assert_answered(0..1000);
    rig.ledger.assert_lines_in_order(LINES);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_promoted_standby_carries_on() {
    let primary = Postgres::own();
    let rig = Rig::on(primary.create_database());
    let (standby, address) = (primary.start_standby(), Proxy::to(&rig));
    let launch = |role| patient(&rig, role).set("broker", &address.url).start();
    let (mut caller, worker) = (launch("caller"), launch("worker"));
    caller.make(Calls::to(Function::Keyed(4), 0..20).following(Plan::WaitAtGate));
    rig.ledger.await_starts(4);
    // What has not reached an asynchronous standby is lost with the primary.
    let written = &rig.database().execute("SELECT pg_current_wal_lsn()")[0];
    standby.administer().await_count(&format!("pg_last_wal_replay_lsn() replayed WHERE replayed >= '{written}'"), 1);

    primary.run("kill");
    address.redirect(standby.port());
    rig.open_gate();
    caller.call_on(Function::Keyed(4), 20..40, Plan::Return);
    // A process can also start while its URL names a standby.
    let latecomer = launch("worker");
    [&caller, &worker, &latecomer].into_iter().for_each(|process| process.await_log("read-only"));
    assert_eq!(rig.ledger.confirmed().len(), 20);

    standby.run("promote");
    rig.ledger.assert_answered(0..40);
    rig.ledger.assert_lines_in_order(4);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_turns_read_only_under_open_connections_loses_nothing() {
    let server = Postgres::own();
    let (rig, administrator) = (Rig::on(server.create_database()), server.administer());
    let mut process = patient(&rig, "both").start();
    process.make(Calls::to(Function::Keyed(4), 0..8).following(Plan::WaitAtGate));
    rig.ledger.await_starts(4);
    administrator.execute("SET default_transaction_read_only = off");
    let set_read_only = |value| {
        administrator.execute(&format!("ALTER SYSTEM SET default_transaction_read_only = {value}"));
        administrator.execute("SELECT pg_reload_conf()");
    };

    set_read_only("on");
    process.await_log("read-only");
    rig.open_gate();
    process.call_on(Function::Keyed(4), 8..16, Plan::Return);
    set_read_only("off");
    rig.ledger.assert_answered(0..16);
    rig.ledger.assert_lines_in_order(4);
    rig.audit(&mut process);
}

/// A trigger gives the error of a full disk, since no test may fill the real one.
#[test]
#[ignore = "needs PostgreSQL"]
fn writes_that_fail_for_lack_of_space_are_made_later() {
    let rig = Rig::on_postgres();
    let (mut caller, worker) = (patient(&rig, "caller").start(), patient(&rig, "worker").start());
    caller.make(Calls::to(Function::Keyed(4), 0..8).following(Plan::WaitAtGate));
    rig.ledger.await_starts(4);
    let database = rig.database();
    database.execute(
        "CREATE TABLE public.full_disk AS SELECT 1;
         CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             IF EXISTS (SELECT FROM public.full_disk) THEN RAISE disk_full USING MESSAGE = 'No space left on device'; END IF;
             RETURN NULL;
         END $$;
         CREATE TRIGGER refuse AFTER INSERT OR UPDATE OR DELETE ON offhand.call FOR EACH ROW EXECUTE FUNCTION refuse()",
    );
    rig.open_gate();
    caller.call_on(Function::Keyed(4), 8..16, Plan::Return);
    caller.await_log("No space left");
    worker.await_log("No space left");
    assert_eq!(rig.ledger.confirmed().len(), 8);

    database.execute("DELETE FROM public.full_disk");
    rig.ledger.assert_answered(0..16);
    rig.ledger.assert_lines_in_order(4);
    rig.audit(&mut caller);
}
