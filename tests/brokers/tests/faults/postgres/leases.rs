//! Leases that are renewed, that run out, and that are lost.

use crate::rig::*;

const MARK: &str = "marked-argument";

fn marked(keys: std::ops::Range<u32>, repeats: usize) -> Calls {
    Calls::to(Function::Keyed(1000), keys).following(Plan::Carry(MARK.repeat(repeats)))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_thawed_worker_starts_no_call_whose_lease_has_run_out() {
    let rig = Rig::on_postgres();
    let (mut caller, proxy) = (rig.keyed("caller").start(), Proxy::to(&rig));
    caller.make(marked(0..4, 1));
    // It freezes with calls that it has claimed and not begun.
    proxy.set_trap(Trap::HoldAnswer, MARK);
    let frozen = rig.keyed("worker").soon_missed().set("broker", &proxy.url).start();
    proxy.await_trap();
    frozen.signal("STOP");
    let other = rig.keyed("worker").start();
    rig.ledger.assert_answered(0..4);
    assert!(other.finish().success());

    proxy.release();
    frozen.signal("CONT");
    caller.make(marked(4..8, 1));
    rig.ledger.assert_answered(4..8);
    assert!(frozen.finish().success());
    assert!((0..4).all(|key| rig.ledger.attempts(key) == [2]), "{:?}", rig.ledger.started());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_worker_that_stops_reading_a_large_claim_blocks_no_other() {
    const STUCK: &str = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'ClientWrite'";
    let rig = Rig::on_postgres();
    let (mut caller, proxy, database) = (rig.keyed("caller").start(), Proxy::to(&rig), rig.database());
    // This is more than the sockets between the server and the proxy hold.
    caller.make(marked(0..10, 1_000_000 / MARK.len()));
    proxy.set_trap(Trap::HoldAnswer, MARK);
    let stuck = rig.keyed("worker").set("core-size", "16").soon_missed().set("broker", &proxy.url).start();
    proxy.await_trap();
    stuck.signal("STOP");
    database.await_count(STUCK, 1);

    let _other = rig.keyed("worker").start();
    caller.make(Calls::to(Function::Keyed(10), 10..30));
    rig.ledger.assert_answered(0..30);
    assert_eq!(database.count(STUCK), 1);
    proxy.release();
}

/// A worker ends a body whose call another worker has taken over meanwhile. The call has had so many `retries`.
fn end_with_a_lost_lease(plan: Plan, retries: u32) {
    const ROW: &str = "SELECT call::text FROM offhand.call WHERE turn = 'first'";
    let rig = Rig::on_postgres();
    let (mut caller, database) = (rig.keyed("caller").start(), rig.database());
    caller.make(Calls::to(Function::Keyed(1), 0..1).following(plan));
    caller.make(Calls::to(Function::Keyed(1), 1..2));
    database.execute(&format!("UPDATE offhand.call SET retries = {retries}"));
    let stale = rig.keyed("worker").set("retries", "1").start();
    rig.ledger.await_starts(1);

    // This is what a claim does. A real second worker would pass the gate together with the first.
    database.execute(
        "UPDATE offhand.call SET lease = lease # 1, attempts = attempts + 1, leased_until = now() + interval '1 hour' \
         WHERE turn = 'first'",
    );
    let taken_over = database.execute(ROW);
    rig.open_gate();
    assert!(stale.finish().success());
    assert_eq!(database.execute(ROW), taken_over);
    assert_eq!((rig.ledger.started(), caller.dead_letters()), (vec![0], vec![]));

    database.execute("UPDATE offhand.call SET leased_until = now() WHERE turn = 'first'");
    let _next = rig.keyed("worker").start();
    rig.await_no_calls();
    assert_eq!(rig.ledger.started(), [0, 0, 1]);
    // The handle must not be told of a failure that did not count.
    rig.ledger.assert_answered(0..2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_finish_with_a_lost_lease_changes_nothing() {
    end_with_a_lost_lease(Plan::WaitAtGate, 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_retry_with_a_lost_lease_changes_nothing() {
    end_with_a_lost_lease(Plan::FailOnceAfterGate, 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_last_failure_with_a_lost_lease_changes_nothing() {
    end_with_a_lost_lease(Plan::FailOnceAfterGate, 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_body_keeps_its_lease_from_an_idle_worker_even_during_a_drain() {
    let rig = Rig::on_postgres();
    let (mut caller, database) = (rig.caller(), rig.database());
    let mut worker = rig.launch("worker").soon_missed().set("shutdown-timeout", "10m").start();
    caller.call(0..1, Plan::WaitAtGate);
    rig.ledger.await_starts(1);
    let _idle = rig.worker();
    let outlast_the_lease = || {
        let end = &database.execute("SELECT leased_until FROM offhand.call")[0];
        database.await_count(&format!("offhand.call WHERE now() > timestamptz '{end}' + interval '1 second'"), 1);
    };
    outlast_the_lease();
    worker.close_input();
    worker.await_drain();
    outlast_the_lease();
    rig.open_gate();
    rig.ledger.assert_answered(0..1);
    assert_eq!(rig.ledger.attempts(0), [1]);
}
