//! Calls that a database or a worker could choke on, among good ones.

use serde_json::json;

use crate::rig::*;

/// The statement that stores one call, as a program in another language would send it.
fn enqueue(rig: &Rig, task: &str, key: &str, body: &str) -> String {
    let id = uuid::Uuid::new_v4().to_string();
    let calls = json!([{ "queue": rig.queue, "id": id, "task": task, "version": 1, "key": key, "body": body }]);
    format!("SELECT offhand.enqueue($json${calls}$json$)")
}

/// Text that the server cannot compress into an index entry.
fn huge_key() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..100_000).map(|_| random.alphanumeric()).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn keys_that_a_table_cannot_hold_still_order_their_calls() {
    let rig = Rig::on_postgres();
    let mut process = rig.keyed("both").start();
    let lines = ["a\0b".into(), huge_key(), String::new(), "plain".into()];
    for key in 0..24 {
        process.order(Order::Make(Calls::to(Function::KeyedBy(lines[key as usize % 4].clone()), key..key + 1)));
    }
    rig.ledger.assert_answered(0..24);
    rig.ledger.assert_lines_in_order(4);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn unknown_and_malformed_calls_fail_alone_and_free_their_key() {
    let rig = Rig::on_postgres();
    let (mut caller, database) = (rig.keyed("caller").start(), rig.database());
    let bad = [("nobody-knows", "{}"), ("in-line", "not JSON"), ("in-line", r#"{"key":"not a number"}"#)];
    for (key, (task, body)) in (0..).zip(bad) {
        database.execute(&enqueue(&rig, task, "a", body));
        caller.make(Calls::to(Function::KeyedBy("a".into()), key..key + 1));
    }
    let _worker = rig.keyed("worker").set("retry-delays", "10ms").start();
    rig.ledger.assert_answered(0..3);
    assert_eq!(rig.ledger.started(), [0, 1, 2]);
    let letters = caller.dead_letters();
    assert_eq!(letters.len(), 3);
    for (letter, words) in letters.iter().zip(["no worker knows", "malformed", "malformed"]) {
        assert!(letter.reason.contains(words), "{}", letter.reason);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_huge_key_from_plain_sql_is_refused_and_blocks_no_worker() {
    let rig = Rig::on_postgres();
    let mut process = rig.keyed("both").start();
    // A delayed call would enter the index of keys only later, in a worker's transaction.
    let delayed = enqueue(&rig, "in-line", &huge_key(), "{}").replace(r#""version""#, r#""delay":0.1,"version""#);
    let refusal = rig.database().try_execute(&delayed).unwrap_err();
    assert!(refusal.as_db_error().unwrap().message().contains("key"), "{refusal:?}");
    process.make(Calls::to(Function::Keyed(1), 0..3));
    rig.ledger.assert_answered(0..3);
    rig.await_no_calls();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn results_and_error_texts_stay_data() {
    const TEXT: &str = "a\0b '); DROP TABLE offhand.call; -- \"\\u0000";
    let rig = Rig::on_postgres();
    let (mut caller, _worker) = (rig.caller(), rig.worker());
    caller.call(0..1, Plan::Echo(TEXT.into()));
    caller.call_on(Function::Retried, 1..2, Plan::FailWith(TEXT.into()));
    assert_eq!(rig.ledger.end(0), Ok(Ok(TEXT.into())));
    assert_eq!(rig.ledger.end(1), Ok(Err(TEXT.into())));
    let letters = caller.dead_letters();
    assert!(letters.len() == 1 && letters[0].reason.contains("DROP TABLE"), "{letters:?}");
    rig.await_no_calls();
}
