//! Order by key, across processes.

use std::time::Duration;

use offhand_broker_tests::Event;

use crate::rig::*;

fn in_line(line: &str, keys: std::ops::Range<u32>) -> Calls {
    Calls::to(Function::KeyedBy(line.into()), keys)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn calls_with_one_key_run_in_order_and_never_together() {
    let rig = Rig::on_postgres();
    let mut processes = [(); 3].map(|()| rig.keyed("both").start());
    for (part, first) in (0..600).step_by(100).enumerate() {
        let calls = Calls::to(Function::Keyed(7), first..first + 100);
        processes[part % 3].make(calls.following(Plan::Take(Duration::from_millis(1))));
    }
    rig.ledger.assert_answered(0..600);
    for line in 0..7 {
        let seen = pick!(rig.ledger, Event::Started { key, .. } | Event::Finished(key) if key % 7 == line => key);
        let starts_and_ends = (line..600).step_by(7).flat_map(|key| [key, key]);
        assert_eq!(Vec::from_iter(seen), Vec::from_iter(starts_and_ends));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_long_line_holds_up_no_other_key() {
    let rig = Rig::on_postgres();
    let (mut process, _other) = (rig.keyed("both").start(), rig.keyed("worker").start());
    process.make(in_line("slow", 0..200).following(Plan::WaitAtGate));
    rig.ledger.await_starts(1);
    process.make(in_line("quick", 200..220));
    rig.ledger.assert_answered(200..220);
    assert_eq!(rig.ledger.started(), Vec::from_iter([0].into_iter().chain(200..220)));
    rig.open_gate();
    rig.ledger.assert_answered(0..200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_call_keeps_its_key_through_its_retries() {
    let rig = Rig::on_postgres();
    let mut processes = [(); 2].map(|()| rig.keyed("both").set("retries", "2").set("retry-delays", "30ms").start());
    processes[0].make(Calls::to(Function::Keyed(4), 0..16).following(Plan::FailBefore(3)));
    rig.ledger.assert_answered(0..16);
    assert!((0..16).all(|key| rig.ledger.attempts(key) == [1, 2, 3]));
    rig.ledger.assert_lines_in_order(4);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_dead_letter_frees_its_key() {
    let rig = Rig::on_postgres();
    let mut process = rig.keyed("both").set("retries", "1").start();
    process.make(in_line("a", 0..1).following(Plan::FailForGood));
    process.make(in_line("a", 1..2));
    rig.ledger.assert_answered(1..2);
    assert_eq!(rig.ledger.started(), [0, 0, 1]);
    assert_eq!(process.dead_letters()[0].key, Some(0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_open_transaction_blocks_nothing_and_its_call_runs_after_the_commit() {
    let rig = Rig::on_postgres();
    let mut process = rig.keyed("both").start();
    process.make(in_line("a", 0..1).following(Plan::WaitAtGate));
    rig.ledger.await_starts(1);
    process.execute(Driver::Sqlx, "BEGIN");
    process.store(Driver::Sqlx, [in_line("a", 1..2)]).unwrap();
    rig.open_gate();
    rig.ledger.assert_answered(0..1);
    process.make(in_line("a", 2..3));
    rig.await_no_calls();

    // No call is left whose end would give this one its turn.
    process.execute(Driver::Sqlx, "COMMIT");
    rig.await_no_calls();
    assert_eq!(rig.ledger.started(), [0, 2, 1]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tasks_in_every_slot_can_join_calls_that_stand_behind_others() {
    let rig = Rig::on_postgres();
    let mut process = rig.keyed("both").start();
    process.make(Calls::to(Function::Keyed(4), 0..4).following(Plan::JoinInLineAfterGate("shared".into())));
    rig.ledger.await_starts(4);
    // These find no slot, and nobody waits for them but through their key.
    process.make(in_line("shared", 10..15));
    rig.open_gate();
    rig.ledger.assert_answered(1000..1004);
    rig.ledger.assert_answered(0..4);
    assert_eq!(rig.ledger.started()[4..9], [10, 11, 12, 13, 14]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_task_that_joins_a_call_with_its_own_key_is_not_kept_waiting() {
    let rig = Rig::on_postgres();
    let mut process = rig.keyed("both").start();
    rig.open_gate();
    process.make(in_line("own", 0..1).following(Plan::JoinInLineAfterGate("own".into())));
    rig.ledger.assert_failed(1000, "OutcomeUnknown", "key");
    rig.ledger.assert_answered(0..1);
    rig.await_no_calls();
    let seen = pick!(rig.ledger, Event::Started { key, .. } | Event::Finished(key) => key);
    assert_eq!(Vec::from_iter(seen), [0, 0, 1000, 1000]);
}
