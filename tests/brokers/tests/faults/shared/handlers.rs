//! Failure handlers that block, call or exit.

use crate::rig::*;

fn blocked_handlers_hold_up_neither_handles_nor_reconnection(rig: Rig) {
    const HANDLER_THREADS: usize = 8;
    let proxy = Proxy::to(&rig);
    let _worker = rig.worker();
    proxy.cut();
    // A name, unlike an address, has to be looked up.
    let url = proxy.url.replace("127.0.0.1", "localhost");
    let mut caller = rig.launch("caller").set("broker", &url).set("confirm-timeout", "3s").start();
    caller.order(Order::React(Reaction::JoinAfterGate(100)));
    caller.order(Order::Fire(0..12, Plan::Return));
    until("every handler thread is taken", || rig.ledger.reports(caller.id()).len() == HANDLER_THREADS);

    caller.call(20..21, Plan::Return);
    rig.ledger.assert_failed(20, "Unavailable", "");
    proxy.mend();
    caller.await_log("the broker works again");

    proxy.cut();
    rig.open_gate();
    until("each handler's call has ended", || rig.ledger.resolved().iter().filter(|end| end.0 == 100).count() == 12);
    let id = caller.id();
    assert!(caller.finish().success());
    assert_eq!(rig.ledger.reports(id).len(), 12);
}

fn a_handler_that_exits_does_not_wait_for_its_own_call(rig: Rig) {
    let proxy = Proxy::to(&rig);
    proxy.cut();
    let cut_off = rig.launch("caller").set("broker", &proxy.url).set("confirm-timeout", "1s").start();
    for mut process in [cut_off, rig.launch("both").start()] {
        process.order(Order::React(Reaction::Exit));
        process.order(Order::Fire(0..1, Plan::FailBefore(9)));
        until("the process has ended", || process.has_ended());
        assert_eq!(rig.ledger.reports(process.id()).len(), 1);
        assert!(!process.log().contains("giving up"), "{}", process.log());
    }
}

on_both_brokers! {
    blocked_handlers_hold_up_neither_handles_nor_reconnection,
    a_handler_that_exits_does_not_wait_for_its_own_call,
}
