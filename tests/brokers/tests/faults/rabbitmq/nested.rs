//! The ordinary calls that a worker gets while it looks for nested ones.

use lapin::BasicProperties;

use crate::rig::rabbitmq::*;
use crate::rig::*;

/// The worker's only slot waits for a call that is held elsewhere, while the calls 10 to 13 are queued.
fn fetch_four_other_calls(rig: &Rig, once_queued: impl FnOnce(), once_fetched: impl FnOnce()) {
    let (mut caller, client) = (rig.caller(), rig.client());
    let worker = rig.launch("worker").set("core-size", "1").start();
    caller.call(0..1, Plan::JoinAfterGate(1));
    rig.ledger.await_starts(1);
    let nested = client.hold_next(&rig.queue, || rig.open_gate());

    worker.signal("STOP");
    caller.call(10..14, Plan::Return);
    rig.ledger.await_confirmed(10..14);
    // This becomes a dead letter without a slot, which shows that the calls before it have been fetched.
    client.publish(&rig.queue, BasicProperties::default(), b"");
    once_queued();
    worker.signal("CONT");
    client.await_depth(&rig.queue("dead"), 1);
    once_fetched();

    client.release(nested);
    rig.ledger.assert_answered(0..1);
    rig.ledger.assert_answered(10..14);
    assert!(worker.finish().success());
    for key in 10..14 {
        assert_eq!(rig.ledger.attempts(key), [1]);
    }
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_worker_keeps_one_other_call_for_each_slot_and_gives_back_the_rest() {
    let rig = Rig::on_rabbitmq();
    fetch_four_other_calls(&rig, || (), || rig.await_waiting(3));
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_full_queue_does_not_stop_the_search_or_lose_a_call() {
    let rig = Rig::on_rabbitmq();
    let fill = || RabbitMq::shared().set_policy(&rig.queue, "$", r#"{"max-length":1}"#, 0);
    let make_room = || drop(RabbitMq::shared().run(&format!("ctl 1 clear_policy {}$", rig.queue)));
    fetch_four_other_calls(&rig, fill, make_room);
}
