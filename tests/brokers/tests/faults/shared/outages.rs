//! Callers that die, and connections that are cut.

use crate::rig::*;

fn workers_outlive_their_caller(rig: Rig) {
    let (mut caller, _worker) = (rig.caller(), rig.worker());
    caller.call(0..10, Plan::WaitAtGate);
    rig.ledger.await_confirmed(0..10);
    drop(caller);
    rig.open_gate();
    until("its calls have run", || rig.ledger.finished().len() == 10);
    let mut next = rig.caller();
    next.call(10..11, Plan::Return);
    rig.ledger.assert_answered(10..11);
}

fn results_wait_for_a_caller_that_lost_its_connection(rig: Rig) {
    let proxy = Proxy::to(&rig);
    let (mut caller, _worker) = (rig.launch("caller").set("broker", &proxy.url).start(), rig.worker());
    caller.call(0..10, Plan::WaitAtGate);
    rig.ledger.await_confirmed(0..10);
    proxy.cut();
    rig.open_gate();
    until("the calls have run", || rig.ledger.finished().len() == 10);
    caller.await_log("cannot ");
    proxy.mend();
    rig.ledger.assert_answered(0..10);
    rig.audit(&mut caller);
}

fn a_process_starts_while_the_broker_is_down(rig: Rig) {
    let proxy = Proxy::to(&rig);
    proxy.cut();
    let mut process = rig.launch("both").set("broker", &proxy.url).start();
    process.call(0..10, Plan::Return);
    proxy.mend();
    rig.ledger.assert_answered(0..10);
    rig.audit(&mut process);
}

on_both_brokers! {
    workers_outlive_their_caller,
    results_wait_for_a_caller_that_lost_its_connection,
    a_process_starts_while_the_broker_is_down,
}
