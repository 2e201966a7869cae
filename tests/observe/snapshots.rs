//! `snapshot()`.

use std::time::Instant;

use offhand::{ExecutorBuilder, ExecutorSnapshot, snapshot};

use crate::subject::{BODIES, Body, Way};
use crate::support::{GIVE_UP, Gate, alone, eventually};

fn snapshot_of(name: &str) -> Option<ExecutorSnapshot> {
    snapshot().into_iter().find(|executor| executor.name == name)
}

in_every_way!(a_running_task_is_listed_with_its_age, without_timing_a_task_has_no_age);

fn a_running_task_is_listed_with_its_age(way: Way) {
    let _subject = way.start_with(|builder| builder.timing(true));
    for body in BODIES {
        let called = Instant::now();
        let seen = body.call(|| snapshot_of("subject").unwrap()).join().unwrap();
        let [task] = &seen.running[..] else { panic!("{seen}") };
        let function = match body {
            Body::Closure => "observe::snapshots::a_running_task_is_listed_with_its_age",
            Body::Future => "observe::subject::run_future",
        };
        assert_eq!((task.function(), task.location().file()), (function, "tests/observe/subject.rs"));
        let age = task.age().unwrap();
        assert!(age <= called.elapsed());
        eventually("it ages", || task.age().unwrap() > age);
        assert!(snapshot_of("subject").unwrap().running.is_empty());
    }
}

fn without_timing_a_task_has_no_age(way: Way) {
    let _subject = way.start();
    for body in BODIES {
        assert_eq!(body.call(|| snapshot_of("subject").unwrap().running[0].age()).join().unwrap(), None);
    }
}

#[test]
fn a_stuck_pool_names_its_culprits() {
    alone(|| {
        let (gate, pool) = (Gate::new(), ExecutorBuilder::fixed(2).name("stuck").build().unwrap());
        let line = line!() + 2;
        for gate in [gate.clone(), gate.clone(), gate.clone()] {
            pool.execute(move || gate.pass());
        }
        gate.await_arrivals(2);
        let task = format!("\n  `observe::snapshots::a_stuck_pool_names_its_culprits` ({}:{line})", file!());
        let expected = format!("executor `stuck`: 2 threads, 2 active, 1 queued{task}{task}");
        assert_eq!(snapshot_of("stuck").unwrap().to_string(), expected);
        gate.open();
    });
}

#[test]
fn executors_are_listed_oldest_first_until_they_terminate() {
    alone(|| {
        let [b, _a] = ["b", "a"].map(|name| ExecutorBuilder::fixed(1).name(name).build().unwrap());
        let names = || snapshot().into_iter().map(|executor| executor.name).collect::<Vec<_>>();
        assert_eq!(names(), ["b", "a"]);
        b.shutdown();
        assert!(b.await_termination(GIVE_UP));
        assert_eq!(names(), ["a"]);
    });
}

#[cfg(feature = "serde")]
#[test]
fn a_snapshot_can_be_serialised() {
    use serde_json::json;

    let (_scope, gate) = (offhand::test_scope(), Gate::new());
    let policy = offhand::RejectionPolicy::custom(drop);
    let pool = ExecutorBuilder::fixed(1).name("mail").queue_capacity(5).rejection_policy(policy).build().unwrap();
    let line = line!() + 1;
    pool.execute(gate.task());
    gate.await_arrivals(1);
    let mail = serde_json::to_value(offhand::snapshot().iter().find(|executor| executor.name == "mail")).unwrap();
    gate.open();
    assert_eq!((&mail["config"]["kind"], &mail["config"]["rejection_policy"]), (&json!("pool"), &json!("custom")));
    assert_eq!((&mail["config"]["queue_capacity"], &mail["stats"]["active"]), (&json!({"bounded": 5}), &json!(1)));
    assert_eq!((&mail["running"][0]["file"], &mail["running"][0]["line"]), (&json!(file!()), &json!(line)));
}
