//! Each rejection policy at a full queue.

use crate::rig::*;

pub fn launch<'a>(rig: &'a Rig, role: &str, policy: &str) -> Launch<'a> {
    // RabbitMQ takes one more than its capacity.
    let capacity = if rig.broker() == Broker::RabbitMq { "10" } else { "11" };
    rig.launch(role).set("queue-capacity", capacity).set("rejection-policy", policy)
}

pub fn fill(rig: &Rig, caller: &mut Process) {
    for key in 0..11 {
        caller.call(key..key + 1, Plan::Return);
        rig.ledger.await_confirmed(key..key + 1);
    }
    rig.await_waiting(11);
}

/// Two processes with two threads each make 600 calls, more than their windows let through.
fn flood(rig: &Rig, policy: &str) -> [Process; 2] {
    let mut callers = [(); 2].map(|()| launch(rig, "caller", policy).start());
    fill(rig, &mut callers[0]);
    for (part, first) in [11, 161, 311, 461].into_iter().enumerate() {
        callers[part % 2].order(Order::Call(Function::Plain, first..first + 150, Plan::Return));
    }
    callers
}

pub fn is_confirmed(rig: &Rig, key: u32) -> bool {
    eventually("the broker answers", || {
        let ended = rig.ledger.resolved().iter().any(|(ended, _)| *ended == key);
        let confirmed = rig.ledger.confirmed().contains(&key);
        (confirmed || ended).then_some(confirmed)
    })
}

fn ends_of_kind(rig: &Rig, kind: &str) -> u64 {
    let ends = rig.ledger.resolved().into_iter();
    ends.filter(|(_, end)| end.as_ref().is_err_and(|(seen, _)| seen == kind)).count() as u64
}

/// Floods a full queue, and checks that each call was either confirmed and run, or refused.
fn refuse(rig: &Rig, policy: &str, kind: &str) -> ([Process; 2], u64) {
    let mut callers = flood(rig, policy);
    until("each call is confirmed or refused", || rig.ledger.confirmed().len() + rig.ledger.resolved().len() == 611);
    let _worker = launch(rig, "worker", policy).start();
    rig.audit(&mut callers[0]);
    let refused = ends_of_kind(rig, kind);
    assert!(refused > 0);
    assert_eq!(refused as usize + rig.ledger.confirmed().len(), 611);
    (callers, refused)
}

fn abort_rejects(rig: Rig) {
    let (mut callers, refused) = refuse(&rig, "abort", "Rejected");
    assert_eq!(callers.iter_mut().map(|one| one.stats().rejected).sum::<u64>(), refused);
}

fn discard_counts(rig: Rig) {
    let (mut callers, refused) = refuse(&rig, "discard", "Discarded");
    assert_eq!(callers.iter_mut().map(|one| one.stats().discarded).sum::<u64>(), refused);
}

fn caller_runs_runs_what_the_broker_refuses(rig: Rig) {
    let mut callers = flood(&rig, "caller-runs");
    rig.ledger.await_confirmed(0..611);
    let on_callers = rig.ledger.started();
    assert!(!on_callers.is_empty());
    assert_eq!(rig.ledger.runs(on_callers[0])[0].thread, "caller");
    let counted: u64 = callers.iter_mut().map(|one| one.stats().ran_on_caller).sum();
    assert_eq!(counted, on_callers.len() as u64);

    let _worker = launch(&rig, "worker", "caller-runs").start();
    rig.ledger.assert_answered(0..611);
    rig.audit(&mut callers[0]);
}

fn block_waits_for_room(rig: Rig) {
    let mut callers = flood(&rig, "block");
    let _worker = launch(&rig, "worker", "block").start();
    rig.ledger.assert_answered(0..611);
    rig.audit(&mut callers[0]);
}

fn block_gives_up_on_a_queue_that_nobody_empties(rig: Rig) {
    let mut caller = launch(&rig, "caller", "block").set("confirm-timeout", "8s").start();
    fill(&rig, &mut caller);
    let mut keys = 11..;
    let refused = eventually("a call is refused", || {
        let key = keys.next().unwrap();
        caller.call(key..key + 1, Plan::Return);
        (!is_confirmed(&rig, key)).then_some(key)
    });
    rig.ledger.assert_failed(refused, "Rejected", "full");
}

fn discard_oldest_is_refused_at_start_up(rig: Rig) {
    assert!(launch(&rig, "caller", "discard-oldest").refusal().contains("discard-oldest"));
}

on_both_brokers! {
    abort_rejects,
    discard_counts,
    caller_runs_runs_what_the_broker_refuses,
    block_waits_for_room,
    block_gives_up_on_a_queue_that_nobody_empties,
    discard_oldest_is_refused_at_start_up,
}
