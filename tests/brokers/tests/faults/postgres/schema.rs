//! Who creates the schema, and which schemas and databases are refused.

use offhand_broker_tests::Event;

use crate::rig::postgres::*;
use crate::rig::*;

#[track_caller]
fn assert_refused(launch: Launch<'_>, words: &[&str]) {
    let log = launch.refusal();
    assert!(words.iter().all(|words| log.contains(words)), "{words:?} are not all in {log}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn processes_that_start_together_create_it_once() {
    let rig = Rig::on_postgres();
    let mut processes = [(); 8].map(|()| rig.launch("both").spawn());
    until("all have started", || pick!(rig.ledger, Event::Ready { process } => process).count() == 8);
    for (key, process) in (0..).zip(&mut processes) {
        process.call(key..key + 1, Plan::Return);
    }
    rig.ledger.assert_answered(0..8);
    for log in processes.iter().map(Process::log) {
        assert!(!log.contains("already exists") && !log.contains("duplicate"), "{log}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_that_may_not_run_ddl_works_on_a_schema_that_an_operator_made() {
    let rig = Rig::on_postgres();
    let (url, role, operator) = (rig.create_role(), rig.database_name(), rig.database());
    let launch = |declares| rig.keyed("both").set("broker", &url).set("declare-queues", declares);
    assert_refused(launch("true"), &["cannot create the schema", "permission denied"]);
    assert_refused(launch("false"), &["`declare-queues` is false", "schema/1.sql"]);

    operator.execute(SCHEMA_1);
    assert_refused(launch("false"), &["permission denied"]);
    // The file's own advice has to be enough.
    let grants = SCHEMA_1.lines().filter_map(|line| line.strip_prefix("--     GRANT "));
    grants
        .for_each(|grant| drop(operator.execute(&format!("GRANT {}", grant.replace("TO app", &format!("TO {role}"))))));
    let mut process = launch("false").with_schedule("TICK", "* * * * * *").start();
    process.make(Calls::to(Function::Keyed(1), 0..1).following(Plan::PanicUntilGate));
    process.make(Calls::to(Function::Keyed(1), 1..5));
    rig.ledger.assert_answered(1..5);
    rig.open_gate();
    assert_eq!(process.put_back(0), 1);
    rig.ledger.await_finished([0, offhand_broker_tests::TICK]);
    assert!(!process.log().contains("permission"), "{}", process.log());
    // A schema that is current needs no DDL, whatever the setting.
    assert!(launch("true").start().finish().success());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn without_declare_queues_even_an_owner_creates_nothing() {
    let rig = Rig::on_postgres();
    assert_refused(rig.launch("both").set("declare-queues", "false"), &["schema/1.sql"]);
    assert_eq!(rig.database().count("pg_namespace WHERE nspname = 'offhand'"), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_schema_stops_start_up() {
    let rig = Rig::on_postgres();
    assert!(rig.caller().finish().success());
    rig.database().execute("INSERT INTO offhand.version VALUES (999)");
    assert_refused(rig.launch("both"), &["version 999", "update offhand"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_not_utf8_stops_start_up() {
    let rig = Rig::on_postgres();
    let name = rig.database_name();
    rig.database().execute(&format!("CREATE DATABASE {name}_latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'"));
    assert_refused(rig.launch("both").set("broker", &format!("{}_latin", rig.url)), &["LATIN1", "needs UTF8"]);
}
