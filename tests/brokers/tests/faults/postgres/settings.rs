//! Each setting has an effect.

use std::time::Duration;

use crate::rig::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn lease_is_how_long_a_claim_lasts() {
    let rig = Rig::on_postgres();
    let mut process = rig.launch("both").set("lease", "5h").start();
    process.call(0..1, Plan::WaitAtGate);
    rig.ledger.await_starts(1);
    assert_eq!(rig.database().count("offhand.call WHERE leased_until - now() BETWEEN '4 hours' AND '5 hours'"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn poll_interval_is_how_often_an_idle_worker_asks() {
    let rig = Rig::on_postgres();
    let [seldom, often] = [Proxy::to(&rig), Proxy::to(&rig)];
    let _workers = [(&seldom, "1h"), (&often, "20ms")]
        .map(|(proxy, interval)| rig.launch("worker").set("broker", &proxy.url).set("poll-interval", interval).start());
    // The pauses of a new worker begin short, and double.
    until("the start is over", || often.requests() >= 150);
    let before = (seldom.requests(), often.requests());
    until("one has asked 250 times more", || often.requests() >= before.1 + 250);
    // With the default interval, it would have asked 25 times.
    assert!(seldom.requests() - before.0 < 15, "{} requests", seldom.requests() - before.0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn queues_in_one_database_share_neither_calls_nor_keys() {
    let rig = Rig::on_postgres();
    let launch = |role, queue| rig.keyed(role).set("queue", queue).start();
    let (mut unserved, mut served) = (launch("caller", "Ann's \"queue\""), launch("both", "other"));
    unserved.make(Calls::to(Function::Keyed(1), 0..3));
    served.make(Calls::to(Function::Keyed(1), 3..6));
    rig.ledger.assert_answered(3..6);
    assert_eq!(rig.ledger.started(), [3, 4, 5]);
    let _worker = launch("worker", "Ann's \"queue\"");
    rig.ledger.assert_answered(0..3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn queue_capacity_counts_calls_behind_a_key_and_refuses_no_delayed_or_stored_one() {
    let rig = Rig::on_postgres();
    let mut caller = rig.keyed("caller").set("queue-capacity", "5").set("rejection-policy", "abort").start();
    let calls = |keys| Calls::to(Function::Keyed(1), keys);
    caller.make(calls(0..5));
    caller.order(Order::Make(calls(5..6)));
    rig.ledger.assert_failed(5, "Rejected", "full");
    caller.make(calls(6..7).delayed(Delay::After(Duration::from_secs(3600))));
    caller.store(Driver::Sqlx, [calls(7..8)]).unwrap();

    let _worker = rig.keyed("worker").start();
    rig.database().await_count("offhand.call", 1);
    assert_eq!(rig.ledger.started(), [0, 1, 2, 3, 4, 7]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn values_that_cannot_work_stop_start_up() {
    let rig = Rig::on_postgres();
    let long = "q".repeat(300);
    for (key, value) in [("lease", "1ms"), ("poll-interval", "0s"), ("queue-capacity", "0"), ("queue", &long)] {
        let log = rig.launch("both").set(key, value).refusal();
        assert!(log.contains(&format!("`{key}`")), "{log}");
    }
}
