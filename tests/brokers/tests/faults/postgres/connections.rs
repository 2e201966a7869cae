//! Connections that end around a commit, go silent, or cannot be had.

use crate::rig::postgres::Connection;
use crate::rig::*;

/// It is the call's argument and its result. So a worker reads it in a claim, and writes it in a finish.
const MARK: &str = "marked-text";

/// Sets a trap for the process with this `role`, and gives the attempts of the call that springs it.
fn attempts_with_trap(role: &str, trap: Trap, text: impl Fn(&Rig) -> &str) -> Vec<u32> {
    let rig = Rig::on_postgres();
    let proxy = Proxy::to(&rig);
    proxy.set_trap(trap, text(&rig));
    let url = |of| if of == role { &proxy.url } else { &rig.url };
    let mut caller = rig.keyed("caller").set("broker", url("caller")).start();
    caller.make(Calls::to(Function::Keyed(1), 0..1).following(Plan::Echo(MARK.into())));
    caller.make(Calls::to(Function::Keyed(1), 1..3));
    // Any answer that a worker loses may hold a claim, which then has to wait for its lease.
    let lease = if role == "worker" && trap != Trap::CutAtRequest { "4s" } else { "10m" };
    let _worker = rig.keyed("worker").set("lease", lease).set("broker", url("worker")).start();
    proxy.await_trap();

    assert_eq!(rig.ledger.end(0), Ok(Ok(MARK.into())));
    rig.ledger.assert_answered(1..3);
    rig.await_no_calls();
    assert_eq!(rig.ledger.started(), [0, 1, 2]);
    rig.audit(&mut caller);
    rig.ledger.attempts(0)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_call_is_stored_once_whichever_side_of_its_commit_is_cut() {
    assert_eq!(attempts_with_trap("caller", Trap::CutAtRequest, |_| MARK), [1]);
    assert_eq!(attempts_with_trap("caller", Trap::CutAfterRequest, |_| MARK), [1]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_claim_that_is_cut_loses_no_call() {
    assert_eq!(attempts_with_trap("worker", Trap::CutAtRequest, |rig| &rig.queue), [1]);
    assert_eq!(attempts_with_trap("worker", Trap::CutAtAnswer, |_| MARK), [2]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_finish_that_is_cut_repeats_no_call() {
    assert_eq!(attempts_with_trap("worker", Trap::CutAtRequest, |_| MARK), [1]);
    assert_eq!(attempts_with_trap("worker", Trap::CutAfterRequest, |_| MARK), [1]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_result_that_is_cut_is_read_again() {
    assert_eq!(attempts_with_trap("caller", Trap::CutAtAnswer, |_| MARK), [1]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn both_sides_notice_that_packets_are_dropped_and_connect_again() {
    let rig = Rig::on_postgres();
    let proxy = Proxy::to(&rig);
    let launch = |role| rig.launch(role).set("broker", &proxy.url).set("confirm-timeout", "10m").set("lease", "10m");
    let (mut caller, worker) = (launch("caller").start(), launch("worker").start());
    // With every slot taken, no claim can be among what is dropped.
    caller.make(Calls::to(Function::Plain, 0..4).following(Plan::WaitAtGate));
    rig.ledger.await_starts(4);

    proxy.set_silent(true);
    rig.open_gate();
    caller.call(4..20, Plan::Return);
    caller.await_log("trying again");
    worker.await_log("trying again");
    proxy.set_silent(false);
    rig.ledger.assert_answered(0..20);
    assert_eq!(rig.ledger.started().len(), 20);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_process_waits_for_a_free_connection() {
    let rig = Rig::on_postgres();
    let (url, name) = (rig.create_role(), rig.database_name());
    rig.database().execute(&format!("ALTER ROLE {name} CONNECTION LIMIT 8; ALTER DATABASE {name} OWNER TO {name}"));
    let hogs = [(); 8].map(|()| Connection::open(&url));
    let mut process = rig.launch("both").set("broker", &url).set("confirm-timeout", "10m").start();
    process.call(0..10, Plan::Return);
    process.await_log("too many connections");
    drop(hogs);
    rig.ledger.assert_answered(0..10);
    rig.audit(&mut process);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_down_costs_bounded_memory_and_gives_clear_errors() {
    let rig = Rig::on_postgres();
    let proxy = Proxy::to(&rig);
    let mut process = rig.launch("both").set("broker", &proxy.url).set("confirm-timeout", "4s").start();
    proxy.cut();
    // 250 MiB are offered.
    process.order(Order::Call(Function::Plain, 0..500, Plan::Carry("x".repeat(1 << 19))));
    until("every call has timed out", || {
        assert!(process.resident_mib() < 200, "{} MiB", process.resident_mib());
        rig.ledger.resolved().len() == 500
    });
    rig.ledger.assert_failed(499, "Unavailable", "cannot use PostgreSQL at 127.0.0.1");

    proxy.mend();
    let mut keys = 500..;
    until("calls are answered again", || {
        let key = keys.next().unwrap();
        process.call(key..key + 1, Plan::Return);
        rig.ledger.end(key).is_ok()
    });
    assert!(rig.ledger.started().iter().all(|key| *key >= 500), "a call ran that was said not to be sent");
    rig.audit(&mut process);
}
