//! `join_all`, `finishing_order` and `first_success`.

use std::time::{Duration, Instant};

use offhand::{
    Executor, ExecutorBuilder, NoSuccess, TaskErrorKind, TaskHandle, finishing_order, first_success, is_cancelled,
    join_all, test_scope,
};

use crate::support::{GIVE_UP, Gate, Record, block_on, eventually};

const SHORT: Duration = Duration::from_millis(20);
/// Deadlines that do not come.
const AMPLE: [Option<Duration>; 3] = [None, Some(GIVE_UP), Some(Duration::MAX)];

type Answer = Result<u32, &'static str>;

fn pool(threads: usize) -> Executor {
    ExecutorBuilder::fixed(threads).build().unwrap()
}

fn finished<R>(handle: TaskHandle<R>) -> TaskHandle<R> {
    assert!(handle.wait_timeout(GIVE_UP));
    handle
}

fn after<R: Send + 'static>(pool: &Executor, gate: &Gate, result: R) -> TaskHandle<R> {
    let pass = gate.task();
    pool.submit(|| {
        pass();
        result
    })
}

/// A call that is running, and notes when it has been cancelled.
fn running_until_cancelled(pool: &Executor, events: &Record<&'static str>) -> TaskHandle<Answer> {
    let noted = events.clone();
    let handle = pool.submit(move || {
        noted.push("began");
        eventually("it is cancelled", is_cancelled);
        noted.push("cancelled");
        Ok(0)
    });
    events.await_entries(1);
    handle
}

#[test]
fn no_handles_give_no_outcomes() {
    let none = Vec::<TaskHandle<Answer>>::new;
    for timeout in AMPLE {
        assert!(join_all(none(), timeout).is_empty());
        assert!(finishing_order(none(), timeout).next().is_none());
        assert!(matches!(first_success(none(), timeout), Err(NoSuccess::NoCalls)));
    }
}

#[test]
fn join_all_keeps_the_order_and_goes_on_after_a_failure() {
    for timeout in AMPLE {
        let (pool, gate) = (pool(3), Gate::new());
        let slow = after(&pool, &gate, 1);
        let opens = move || {
            gate.open();
            3
        };
        let outcomes = join_all([slow, pool.submit(|| panic!("broken")), pool.submit(opens)], timeout);
        let outcomes: Vec<_> = outcomes.into_iter().map(|outcome| outcome.map_err(|error| error.kind())).collect();
        assert_eq!(outcomes, [Ok(1), Err(TaskErrorKind::Panicked), Ok(3)]);
    }
}

#[test]
fn at_its_deadline_join_all_keeps_what_has_ended_and_cancels_the_rest() {
    let (pool, events) = (pool(1), Record::new());
    let [first, last] = [1, 4].map(|number| finished(pool.submit(move || Ok(number))));
    let handles = [first, running_until_cancelled(&pool, &events), pool.submit(|| panic!("it ran")), last];
    let began = Instant::now();
    let outcomes: Vec<_> =
        join_all(handles, Some(SHORT)).into_iter().map(|it| it.map_err(|error| error.kind())).collect();
    assert!(began.elapsed() >= SHORT);
    let cancelled = Err(TaskErrorKind::Cancelled);
    assert_eq!(outcomes, [Ok(Ok(1)), cancelled, cancelled, Ok(Ok(4))]);
    assert_eq!(events.await_entries(2), ["began", "cancelled"]);
}

#[test]
fn the_failure_of_a_call_that_outlasts_the_deadline_is_reported() {
    let scope = test_scope();
    let gate = Gate::new();
    let pass = gate.task();
    let late = Executor::named("default").unwrap().execute(|| {
        pass();
        Err("late")
    });
    gate.await_arrivals(1);
    assert!(join_all([late], Some(Duration::ZERO))[0].is_err());
    gate.open();
    assert_eq!(scope.take_failures().len(), 1);
}

#[test]
fn finishing_order_yields_each_call_as_it_ends() {
    let (pool, gates) = (pool(3), [(); 3].map(|()| Gate::new()));
    let answers: [Answer; 3] = [Ok(0), Err("no"), Ok(2)];
    let mut order = finishing_order(gates.iter().zip(answers).map(|(gate, answer)| after(&pool, gate, answer)), None);
    for index in [2, 0, 1] {
        gates[index].open();
        let (yielded, outcome) = order.next().unwrap();
        assert_eq!((yielded, outcome.unwrap()), (index, answers[index]));
    }
    assert!(order.next().is_none());
}

#[test]
fn at_its_deadline_finishing_order_stops_and_gives_the_rest_back_untouched() {
    let (pool, gate) = (pool(1), Gate::new());
    let done = finished(pool.submit(|| 2));
    let mut order = finishing_order([after(&pool, &gate, 0), pool.submit(|| 1), done], Some(SHORT));
    assert_eq!(order.by_ref().map(|(index, _)| index).collect::<Vec<_>>(), [2]);
    gate.open();
    let rest: Vec<_> = order.into_remaining().into_iter().map(|(index, it)| (index, block_on(it).unwrap())).collect();
    assert_eq!(rest, [(0, 0), (1, 1)]);
}

#[test]
fn finishing_order_yields_each_of_many_calls_once() {
    let pool = pool(4);
    let order = finishing_order((0..20_000).map(|number| pool.submit(move || number)), Some(GIVE_UP));
    let mut seen: Vec<_> = order.map(|(index, outcome)| (index, outcome.unwrap())).collect();
    seen.sort_unstable();
    assert!(seen.into_iter().eq((0..20_000).zip(0..)));
}

#[test]
fn first_success_passes_over_failures_and_cancels_the_rest() {
    for timeout in AMPLE {
        let _scope = test_scope();
        let (pool, events) = (pool(1), Record::new());
        let failed = finished(pool.submit(|| Err("no")));
        let panicked = finished(pool.submit(|| panic!("broken")));
        let good = finished(pool.submit(|| Ok(7)));
        let panicked_too = finished(pool.submit(|| panic!("broken")));
        let (running, queued) = (running_until_cancelled(&pool, &events), pool.submit(|| panic!("it ran")));
        assert_eq!(first_success([running, failed, panicked, good, panicked_too, queued], timeout).unwrap(), 7);
        assert_eq!(events.await_entries(2), ["began", "cancelled"]);
        assert_eq!(pool.stats().cancelled, 1);
    }
}

#[test]
fn if_all_fail_first_success_gives_the_last_failure() {
    let pool = pool(1);
    for timeout in AMPLE {
        let returns = || pool.submit(|| Answer::Err("no"));
        let panics = || pool.submit(|| panic!("broken"));
        let error = first_success([finished(panics()), returns()], timeout).unwrap_err();
        assert_eq!(error.to_string(), "every call failed, the last with: no");
        let error = first_success([finished(returns()), panics()], timeout).unwrap_err();
        assert!(matches!(error, NoSuccess::Task(error) if error.kind() == TaskErrorKind::Panicked));
    }
}

#[test]
fn at_its_deadline_first_success_cancels_all() {
    let (pool, events) = (pool(1), Record::new());
    let handles = [finished(pool.submit(|| Err("no"))), running_until_cancelled(&pool, &events)];
    assert!(matches!(first_success(handles, Some(SHORT)), Err(NoSuccess::TimedOut)));
    assert_eq!(events.await_entries(2), ["began", "cancelled"]);
}

#[test]
fn all_three_work_in_a_task_that_has_its_executors_only_thread() {
    for timeout in AMPLE {
        let pool = pool(1);
        let same = pool.clone();
        let parent = pool.submit(move || {
            let children = || (0..5).map(|number| same.submit(move || if number == 3 { Ok(number) } else { Err(()) }));
            let joined = join_all(children(), timeout).into_iter().flatten().count();
            (joined, finishing_order(children(), timeout).count(), first_success(children(), timeout).ok())
        });
        assert_eq!(block_on(parent).unwrap(), (5, 5, Some(3)));
    }
}
