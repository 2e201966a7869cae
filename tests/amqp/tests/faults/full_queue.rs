//! Each rejection policy at a full queue.

use crate::rig::*;

fn launch<'a>(rig: &'a Rig, role: &str, policy: &str) -> Launch<'a> {
    rig.launch(role).set("queue-capacity", "10").set("rejection-policy", policy)
}

/// Fills the queue, which takes one more than its capacity.
fn fill(rig: &Rig, caller: &mut Process) {
    for key in 0..11 {
        caller.call(key..key + 1, Plan::Return);
        rig.ledger.await_confirmed(key..key + 1);
    }
    rig.client().await_depth(&rig.queue, 11);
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

fn is_confirmed(rig: &Rig, key: u32) -> bool {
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
fn refuse(policy: &str, kind: &str) -> ([Process; 2], u64, Rig) {
    let rig = Rig::new();
    let mut callers = flood(&rig, policy);
    until("each call is confirmed or refused", || rig.ledger.confirmed().len() + rig.ledger.resolved().len() == 611);
    let _worker = launch(&rig, "worker", policy).start();
    rig.audit(&mut callers[0]);
    let refused = ends_of_kind(&rig, kind);
    assert!(refused > 0);
    assert_eq!(refused as usize + rig.ledger.confirmed().len(), 611);
    (callers, refused, rig)
}

#[test]
#[ignore = "needs RabbitMQ"]
fn abort_rejects() {
    let (mut callers, refused, _rig) = refuse("abort", "Rejected");
    assert_eq!(callers.iter_mut().map(|one| one.stats().rejected).sum::<u64>(), refused);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn discard_counts() {
    let (mut callers, refused, _rig) = refuse("discard", "Discarded");
    assert_eq!(callers.iter_mut().map(|one| one.stats().discarded).sum::<u64>(), refused);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn caller_runs_runs_what_the_broker_refuses() {
    let rig = Rig::new();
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

#[test]
#[ignore = "needs RabbitMQ"]
fn block_waits_for_room() {
    let rig = Rig::new();
    let mut callers = flood(&rig, "block");
    let _worker = launch(&rig, "worker", "block").start();
    rig.ledger.assert_answered(0..611);
    rig.audit(&mut callers[0]);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn block_gives_up_on_a_queue_that_nobody_empties() {
    let rig = Rig::new();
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

#[test]
#[ignore = "needs RabbitMQ"]
fn a_full_queue_opens_again_at_four_fifths() {
    let rig = Rig::new();
    let mut caller = launch(&rig, "caller", "block-for 1s").start();
    fill(&rig, &mut caller);
    let mut keys = 11..;
    let mut is_taken = || {
        let key = keys.next().unwrap();
        caller.call(key..key + 1, Plan::Return);
        let taken = is_confirmed(&rig, key);
        if !taken {
            rig.ledger.assert_failed(key, "Rejected", "full");
        }
        taken
    };
    until("the queue refuses a call", || !is_taken());

    let client = rig.client();
    let depth = client.look_at(&rig.queue).unwrap().message_count();
    (9..depth).for_each(|_| client.take_one(&rig.queue));
    assert!(!is_taken(), "open at 9 of 10");
    (0..2).for_each(|_| client.take_one(&rig.queue));
    assert!(is_taken(), "shut at 7 of 10");
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_retry_that_falls_due_at_a_full_queue_arrives() {
    let rig = Rig::new();
    let (mut caller, client) = (launch(&rig, "caller", "abort").start(), rig.client());
    fill(&rig, &mut caller);
    let retry_queue = rig.queue("retry.200");
    // The first may still slip in: the broker tells each sender only after its first message.
    for key in 100..103 {
        client.publish(&retry_queue, call_properties(&[]), format!(r#"{{"key":{key},"plan":"Return"}}"#).as_bytes());
        client.await_depth(&retry_queue, 0);
    }
    let _worker = launch(&rig, "worker", "abort").start();
    until("the retries have run", || rig.ledger.finished().is_superset(&(100..103).collect()));
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn discard_oldest_is_refused_at_start_up() {
    let rig = Rig::new();
    assert!(launch(&rig, "caller", "discard-oldest").refusal().contains("discard-oldest"));
}
