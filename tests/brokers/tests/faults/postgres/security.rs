//! Logging in, and what logs must not hold.

use crate::rig::postgres::*;
use crate::rig::*;

#[track_caller]
fn assert_refused(rig: &Rig, url: &str, cause: &str) {
    let log = rig.launch("both").set("broker", url).logging_everything().refusal();
    assert!(log.contains(cause), "`{cause}` is not in {log}");
    assert!(!log.contains(PASSWORD), "{log}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wrong_password_stops_start_up() {
    let rig = Rig::on_postgres();
    assert_refused(&rig, &rig.url.replace(PASSWORD, &format!("{PASSWORD}-not")), "password authentication failed");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_missing_database_stops_start_up() {
    let rig = Rig::on_postgres();
    assert_refused(&rig, &format!("{}_not", rig.url), "_not\" does not exist");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn required_tls_never_falls_back_to_plain_text() {
    let rig = Rig::on_postgres();
    assert_refused(&rig, &format!("{}?sslmode=require", rig.url), "TLS failed");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_log_holds_the_password_an_argument_or_a_key() {
    const SECRET: &str = "s3cret";
    let rig = Rig::on_postgres();
    let (proxy, database) = (Proxy::to(&rig), rig.database());
    let launch = rig.keyed("both").set("broker", &proxy.url).set("confirm-timeout", "10m").soon_missed();
    let mut process = launch.logging_everything().start();
    let calls = |keys| Calls::to(Function::KeyedBy(SECRET.into()), keys).following(Plan::Carry(SECRET.into()));
    process.store(Driver::Sqlx, [calls(0..1)]).unwrap();
    process.make(calls(1..2));
    rig.ledger.assert_answered(1..2);

    // The server's detail for this error quotes the row.
    database.execute("ALTER TABLE offhand.call ADD CONSTRAINT refuse CHECK (false) NOT VALID");
    process.order(Order::Make(calls(2..3)));
    process.await_log("violates check constraint");
    proxy.cut();
    process.await_log("cannot use PostgreSQL");
    database.execute("ALTER TABLE offhand.call DROP CONSTRAINT refuse");
    proxy.mend();
    rig.ledger.assert_answered(1..3);

    let log = process.log();
    assert!(log.contains("TRACE") || log.contains("DEBUG"), "{log}");
    let leaks: Vec<_> = log.lines().filter(|line| line.contains(PASSWORD) || line.contains(SECRET)).collect();
    assert_eq!(leaks, [""; 0]);
}
