//! Brokers, nodes, connections and queues that go away.

use crate::rig::rabbitmq::*;
use crate::rig::*;

#[test]
#[ignore = "needs RabbitMQ"]
fn a_broker_killed_during_publishing_loses_no_confirmed_call() {
    let broker = RabbitMq::own(1);
    let rig = Rig::on(broker.url());
    let mut caller = rig.launch("caller").set("confirm-timeout", "170s").start();
    let _worker = rig.worker();
    caller.call(0..200, Plan::WaitAtGate);
    rig.ledger.await_confirmed(0..200);
    // Frozen first, so that calls are certain to be in flight when it dies.
    broker.run("freeze 1");
    caller.call(200..600, Plan::Return);
    broker.run("kill 1");
    caller.call(600..700, Plan::Return);
    broker.run("revive 1");

    rig.ledger.await_confirmed(0..700);
    rig.open_gate();
    rig.ledger.assert_answered(0..700);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_cluster_loses_its_leader_and_then_its_majority() {
    let broker = RabbitMq::own(3);
    let rig = Rig::on(broker.url().replace(',', "?heartbeat=3,") + "?heartbeat=3");
    // A reply is lost with the node of its queue.
    let launch = |role| rig.launch(role).set("confirm-timeout", "15s").set("result-timeout", "5s");
    let (mut caller, _worker) = (launch("caller").start(), launch("worker").start());
    let mut keys = (0..).map(|batch| batch * 20..(batch + 1) * 20);
    let mut call = |caller: &mut Process| {
        let batch = keys.next().unwrap();
        caller.call(batch.clone(), Plan::Return);
        batch
    };
    let leader = || {
        eventually("the queue has a leader", || {
            let queues = broker.try_run("ctl 1 list_queues name leader").ok()?;
            let row = queues.lines().find(|row| row.starts_with(&format!("{}\t", rig.queue)))?;
            Some(row.split_once("\tnode")?.1[..1].to_owned())
        })
    };
    macro_rules! await_recovery {
        () => {
            until("calls are answered again", || call(&mut caller).all(|key| rig.ledger.end(key).is_ok()))
        };
    }
    await_recovery!();

    for (harm, cure) in [("kill", "revive"), ("freeze", "thaw")] {
        let node = leader();
        call(&mut caller);
        broker.run(&format!("{harm} {node}"));
        await_recovery!();
        broker.run(&format!("{cure} {node}"));
        await_recovery!();
    }

    broker.run("kill 2");
    broker.run("kill 3");
    for key in call(&mut caller) {
        assert!(rig.ledger.end(key).is_err());
        assert!(!rig.ledger.confirmed().contains(&key), "confirmed by a minority");
    }
    broker.run("revive 2 3");
    await_recovery!();
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_lost_confirmation_leaves_the_outcome_unknown() {
    let rig = Rig::on_rabbitmq();
    let proxy = Proxy::to(&rig);
    let mut caller = (rig.launch("caller").set("broker", &proxy.url))
        .set("confirm-timeout", "5s")
        .set("rejection-policy", "caller-runs")
        .start();
    proxy.lose_acks(Some(Direction::ToClient));
    caller.call(0..1, Plan::Return);
    rig.ledger.assert_failed(0, "OutcomeUnknown", "confirm");
    assert_eq!(rig.ledger.started(), [0; 0], "it ran on the caller");

    proxy.lose_acks(None);
    let worker = rig.worker();
    caller.call(1..2, Plan::Return);
    rig.ledger.assert_answered(1..2);
    until("the call in doubt has run", || rig.ledger.finished().contains(&0));
    assert_eq!(rig.ledger.runs(0)[0].process, worker.id());
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_call_in_flight_on_a_lost_connection_is_sent_again_with_its_id() {
    let rig = Rig::on_rabbitmq();
    let proxy = Proxy::to(&rig);
    let mut caller = rig.launch("caller").set("broker", &proxy.url).set("rejection-policy", "caller-runs").start();
    proxy.lose_acks(Some(Direction::ToClient));
    caller.call(0..1, Plan::Return);
    proxy.await_loss();
    proxy.cut();
    proxy.lose_acks(None);
    proxy.mend();
    rig.ledger.await_confirmed(0..1);

    let worker = rig.worker();
    rig.ledger.await_starts(2);
    let runs = rig.ledger.runs(0);
    assert!(runs.iter().all(|run| run.id == runs[0].id && run.process == worker.id()));
    rig.ledger.assert_answered(0..1);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn alarms_cost_bounded_memory_and_clear_errors() {
    let broker = RabbitMq::own(1);
    let rig = Rig::on(broker.url());
    let (mut caller, _worker) = (rig.launch("caller").set("confirm-timeout", "4s").start(), rig.worker());
    let alarms = [
        ("set_vm_memory_high_watermark", "0.0001", "0.6", 0, 500),
        ("set_disk_free_limit", "1000000GB", "50MB", 1000, 5),
    ];
    for (setting, raise, clear, first, calls) in alarms {
        broker.run(&format!("ctl 1 {setting} {raise}"));
        let mut keys = first..;
        until("the broker blocks publishing", || {
            let key = keys.next().unwrap();
            caller.call(key..key + 1, Plan::Return);
            rig.ledger.end(key).is_err_and(|(_, text)| text.contains("short of memory or disk"))
        });

        // Up to 250 MiB are offered.
        let flood = keys.start..keys.start + calls;
        caller.order(Order::Call(Function::Plain, flood.clone(), Plan::Carry("x".repeat(1 << 19))));
        until("every call has timed out", || {
            assert!(caller.resident_mib() < 200, "{} MiB", caller.resident_mib());
            rig.ledger.resolved().iter().any(|(key, _)| *key == flood.end - 1)
        });
        rig.ledger.assert_failed(flood.start, "Unavailable", "short of memory or disk");

        broker.run(&format!("ctl 1 {setting} {clear}"));
        let mut keys = flood.end..;
        until("calls are answered again", || {
            let key = keys.next().unwrap();
            caller.call(key..key + 1, Plan::Return);
            rig.ledger.end(key).is_ok()
        });
    }
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn deleted_queues_come_back_and_swallow_nothing() {
    let rig = Rig::on_rabbitmq();
    let (mut caller, client) = (rig.caller(), rig.client());
    caller.call(0..1, Plan::Return);
    let first_worker = rig.worker();
    rig.ledger.assert_answered(0..1);
    assert!(first_worker.finish().success());

    // With no worker, only the returned messages show the caller that the queue is gone.
    client.delete(&rig.queue);
    caller.call(1..100, Plan::Return);
    rig.ledger.await_confirmed(1..100);
    let _worker = rig.worker();
    rig.ledger.assert_answered(1..100);

    client.delete(&rig.queue);
    client.await_consumers(&rig.queue, 1);
    for key in [100, 101] {
        client.delete(&rig.queue("dead"));
        caller.call(key..key + 1, Plan::PanicUntilGate);
        rig.ledger.assert_failed(key, "Panicked", "the gate is shut");
        assert_eq!(caller.dead_letters()[0].key, Some(key));
        rig.open_gate();
        assert_eq!(caller.put_back(key), 1);
        until("it has run", || rig.ledger.finished().contains(&key));
        rig.shut_gate();
    }

    let queues = RabbitMq::shared().run("ctl 1 list_queues name consumers");
    let in_use = queues.lines().filter_map(|row| row.strip_suffix("\t1"));
    let reply_queues: Vec<_> = in_use.filter(|name| name.starts_with(&rig.queue("reply."))).collect();
    assert_eq!(reply_queues.len(), 2);
    for reply_queue in reply_queues {
        client.delete(reply_queue);
        client.await_consumers(reply_queue, 1);
    }
    caller.call(102..110, Plan::Return);
    rig.ledger.assert_answered(102..110);
    rig.audit(&mut caller);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_queue_that_is_missing_and_may_not_be_made_fails_the_call() {
    let rig = Rig::on_rabbitmq();
    let mut caller = rig.launch("caller").set("declare-queues", "false").set("confirm-timeout", "5s").start();
    caller.call(0..1, Plan::Return);
    rig.ledger.assert_failed(0, "Unavailable", "no queue");
    assert!(rig.client().look_at(&rig.queue).is_none());
}
