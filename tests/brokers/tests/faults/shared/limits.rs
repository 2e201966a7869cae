//! Arguments and results that are too large.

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

on_both_brokers! {
    oversized_arguments_and_results_fail_their_own_call_alone,
}
