//! Tasks that wait for remote calls on their own executor, while they hold all of its slots.

use offhand_broker_tests::Through;

use crate::rig::*;

/// Each of twelve calls waits for a chain of further calls, on two workers with two slots each.
fn finish_while_every_slot_waits(rig: &Rig, function: Function, through: Through, depth: u32) {
    let mut caller = rig.caller();
    caller.call_on(function, 0..12, Plan::Descend { depth, through });
    rig.ledger.await_confirmed(0..12);
    let _workers = [(); 2].map(|()| rig.launch("worker").set("core-size", "2").start());
    until("every handle has resolved", || rig.ledger.resolved().len() == 12);
    assert!(rig.ledger.resolved().iter().all(|(_, end)| matches!(end, Ok(Ok(_)))), "{:?}", rig.ledger.resolved());
    assert_eq!(rig.ledger.started().len() as u32, 12 * (depth + 1));
}

fn plain_bodies_join_their_calls(rig: Rig) {
    finish_while_every_slot_waits(&rig, Function::Plain, Through::Handle, 3);
}

fn async_bodies_await_their_calls(rig: Rig) {
    finish_while_every_slot_waits(&rig, Function::Async, Through::Handle, 3);
}

fn a_spawned_future_awaits_the_call(rig: Rig) {
    finish_while_every_slot_waits(&rig, Function::Async, Through::Spawn, 1);
}

fn a_blocking_thread_joins_the_call(rig: Rig) {
    finish_while_every_slot_waits(&rig, Function::Async, Through::SpawnBlocking, 1);
}

/// RabbitMQ cannot give the newest call first, so there each further level takes much longer.
mod on_postgres {
    use super::*;

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn spawned_futures_wait_two_levels_deep() {
        finish_while_every_slot_waits(&Rig::on_postgres(), Function::Async, Through::Spawn, 2);
    }
}

on_both_brokers! {
    plain_bodies_join_their_calls,
    async_bodies_await_their_calls,
    a_spawned_future_awaits_the_call,
    a_blocking_thread_joins_the_call,
}
