//! What version 1 has stored must stay readable by every later release.

use std::fs;

use offhand_broker_tests::TICK;

use crate::rig::postgres::*;
use crate::rig::*;

/// Makes the dump two days old, whatever today's date is. Its leases, pauses and delays have ended by then.
const AGE: &str = "
    CREATE TEMPORARY TABLE shift AS SELECT now() - interval '2 days' - changed_at AS by FROM offhand.schedule;
    UPDATE offhand.call SET ready_at = ready_at + by, due = due + by, leased_until = leased_until + by FROM shift;
    UPDATE offhand.reply SET expires_at = expires_at + by FROM shift;
    UPDATE offhand.schedule SET next_run = next_run + by, changed_at = changed_at + by FROM shift";

const STATES: [&str; 13] = [
    "call WHERE lane = 'work' AND key IS NULL AND attempts = 0 AND body LIKE '%\"key\":0,%'",
    "call WHERE lease IS NOT NULL",
    "call WHERE retries > 0",
    "call WHERE key IS NULL AND attempts = 0 AND due > (SELECT changed_at + '30 minutes' FROM offhand.schedule)",
    "call WHERE turn = 'first'",
    "call WHERE turn = 'behind'",
    "call WHERE turn = 'delayed'",
    "call WHERE lane = 'nested'",
    "call WHERE lane = 'solo'",
    "hint",
    "dead_letter",
    "reply",
    "schedule",
];

#[test]
#[ignore = "needs PostgreSQL"]
fn the_calls_in_a_dump_of_version_1_are_finished() {
    let rig = Rig::on_postgres();
    let database = rig.database();
    database.execute(SCHEMA_1);
    database.execute(&fs::read_to_string(format!("{ROOT}/executor-postgres/samples/1.sql")).unwrap());
    for state in STATES {
        assert!(database.count(&format!("offhand.{state}")) > 0, "the dump has no {state}");
    }
    database.execute(AGE);

    rig.open_gate();
    let mut plain = rig.launch("both").set("queue", "offhand.jobs").set("retries", "1").start();
    let _keyed = rig.launch("worker").set("queue", "offhand.keyed").with_schedule("TICK", "0 0 0 * * *").start();
    // A new call finds the sequences where the dump left them.
    plain.call(100..101, Plan::Return);
    rig.ledger.assert_answered(100..101);
    assert_eq!(plain.put_back(6), 1);
    rig.ledger.await_finished([TICK]);
    rig.await_no_calls();

    assert_eq!(rig.ledger.finished(), (0..7).chain(10..15).chain([100, TICK]).collect());
    let attempts: Vec<_> = (0..7).flat_map(|key| rig.ledger.attempts(key)).collect();
    assert_eq!(attempts, [1, 2, 2, 1, 1, 3, 2]);
    let in_line: Vec<_> = rig.ledger.started().into_iter().filter(|key| (10..14).contains(key)).collect();
    assert_eq!(in_line, [10, 11, 12, 13]);
    assert_eq!(database.count("offhand.dead_letter"), 0);
    database.await_count("offhand.reply WHERE expires_at < now()", 0);
}
