//! Arguments and results that are large, or too large.

use crate::rig::*;

const MIB: usize = 1 << 20;

fn oversized_arguments_and_results_fail_their_own_call_alone(rig: Rig) {
    let (mut caller, worker) = (rig.caller(), rig.worker());
    caller.call(0..1, Plan::Carry("x".repeat(MIB)));
    caller.call(1..2, Plan::ReturnBytes(17 * MIB));
    caller.call(2..5, Plan::Carry("x".repeat(MIB - 100)));
    rig.ledger.assert_failed(0, "Rejected", "`plan` takes the message past its limit of 1 MiB");
    rig.ledger.assert_failed(1, "OutcomeUnknown", "1 MiB");
    rig.ledger.assert_answered(2..5);
    assert_eq!((rig.ledger.attempts(0), rig.ledger.attempts(1)), (vec![], vec![1]));
    until("the lost result is reported", || rig.ledger.reports(worker.id()).len() == 1);
}

fn results_that_come_faster_than_they_can_be_stored_repeat_no_call(rig: Rig) {
    let mut caller = rig.caller();
    caller.call(0..48, Plan::ReturnBytes(MIB / 2));
    rig.ledger.await_confirmed(0..48);
    let _worker = rig.launch("worker").set("core-size", "32").start();
    rig.ledger.await_starts(48);
    until("every handle has resolved", || rig.ledger.resolved().len() == 48);
    assert!(rig.ledger.resolved().iter().all(|(_, end)| matches!(end, Ok(Ok(text)) if text.len() == MIB / 2)));
    assert_eq!(rig.ledger.started().len(), 48);
}

on_both_brokers! {
    results_that_come_faster_than_they_can_be_stored_repeat_no_call,
    oversized_arguments_and_results_fail_their_own_call_alone,
}
