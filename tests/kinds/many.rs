//! `join_all`, `finishing_order` and `first_success`, and their async twins.

use std::time::{Duration, Instant};

use offhand::{
    Executor, ExecutorBuilder, NoSuccess, TaskError, TaskErrorKind, TaskHandle, finishing_order, first_success,
    first_success_async, is_cancelled, join_all, join_all_async, test_scope,
};

use crate::support::{GIVE_UP, Gate, Record, block_on, eventually};

const SHORT: Duration = Duration::from_millis(20);
/// Deadlines that do not come.
const AMPLE: [Option<Duration>; 3] = [None, Some(GIVE_UP), Some(Duration::MAX)];

type Answer = Result<u32, &'static str>;
type Handle = TaskHandle<u32, &'static str>;

/// Each rule holds for both twins.
#[derive(Clone, Copy)]
enum Twin {
    Blocking,
    Async,
}

const TWINS: [Twin; 2] = [Twin::Blocking, Twin::Async];

impl Twin {
    fn join_all(
        self,
        handles: impl IntoIterator<Item = Handle>,
        timeout: Option<Duration>,
    ) -> Vec<Result<u32, TaskError<&'static str>>> {
        match self {
            Self::Blocking => join_all(handles, timeout),
            Self::Async => block_on(join_all_async(handles, timeout)),
        }
    }

    fn first_success(
        self,
        handles: impl IntoIterator<Item = Handle>,
        timeout: Option<Duration>,
    ) -> Result<u32, NoSuccess<&'static str>> {
        match self {
            Self::Blocking => first_success(handles, timeout),
            Self::Async => block_on(first_success_async(handles, timeout)),
        }
    }
}

fn twins_with_ample_time() -> impl Iterator<Item = (Twin, Option<Duration>)> {
    TWINS.into_iter().flat_map(|twin| AMPLE.map(|timeout| (twin, timeout)))
}

fn panics(pool: &Executor, message: &'static str) -> Handle {
    pool.execute(move || -> Answer { panic!("{message}") })
}

fn pool(threads: usize) -> Executor {
    ExecutorBuilder::fixed(threads).build().unwrap()
}

fn finished(handle: Handle) -> Handle {
    assert!(handle.wait_timeout(GIVE_UP));
    handle
}

fn after(pool: &Executor, gate: &Gate, result: Answer) -> Handle {
    let pass = gate.task();
    pool.execute(move || {
        pass();
        result
    })
}

/// A call that is running, and notes when it has been cancelled.
fn running_until_cancelled(pool: &Executor, events: &Record<&'static str>) -> Handle {
    let noted = events.clone();
    let handle = pool.execute(move || {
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
    let none = Vec::<Handle>::new;
    for (twin, timeout) in twins_with_ample_time() {
        assert!(twin.join_all(none(), timeout).is_empty());
        assert!(finishing_order(none(), timeout).next().is_none());
        assert!(matches!(twin.first_success(none(), timeout), Err(NoSuccess::NoCalls)));
    }
}

#[test]
fn join_all_keeps_the_order_and_goes_on_after_a_failure() {
    for (twin, timeout) in twins_with_ample_time() {
        let (pool, gate) = (pool(3), Gate::new());
        let slow = after(&pool, &gate, Ok(1));
        let opens = move || {
            gate.open();
            Ok(3)
        };
        let handles = [slow, panics(&pool, "broken"), pool.execute(|| Err("no")), pool.execute(opens)];
        let outcomes: Vec<_> =
            twin.join_all(handles, timeout).into_iter().map(|it| it.map_err(|error| error.kind())).collect();
        assert_eq!(outcomes, [Ok(1), Err(TaskErrorKind::Panicked), Err(TaskErrorKind::Failed), Ok(3)]);
    }
}

#[test]
fn at_its_deadline_join_all_keeps_what_has_ended_and_cancels_the_rest() {
    for twin in TWINS {
        let (pool, events) = (pool(1), Record::new());
        let [first, last] = [1, 4].map(|number| finished(pool.execute(move || Ok(number))));
        let handles = [first, running_until_cancelled(&pool, &events), panics(&pool, "it ran"), last];
        let began = Instant::now();
        let outcomes = twin.join_all(handles, Some(SHORT));
        assert!(began.elapsed() >= SHORT);
        let outcomes: Vec<_> =
            outcomes.iter().map(|it| it.as_ref().map_err(|error| (error.kind(), error.executor()))).collect();
        let timed_out = Err((TaskErrorKind::TimedOut, pool.name()));
        assert_eq!(outcomes, [Ok(&1), timed_out, timed_out, Ok(&4)]);
        assert_eq!(events.await_entries(2), ["began", "cancelled"]);
        assert_eq!(pool.stats().cancelled, 1);
    }
}

#[test]
fn a_missed_deadline_converts_to_an_io_timeout() {
    let pool = pool(1);
    pool.pause();
    let error = join_all([pool.execute(|| ())], Some(Duration::ZERO)).remove(0).unwrap_err();
    assert_eq!(std::io::Error::from(error).kind(), std::io::ErrorKind::TimedOut);
}

#[test]
fn the_failure_of_a_call_that_outlasts_the_deadline_is_reported() {
    let scope = test_scope();
    let gate = Gate::new();
    let pass = gate.task();
    let late = Executor::named("default").unwrap().execute(|| {
        pass();
        Err::<(), _>("late")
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
        assert_eq!((yielded, outcome.map_err(|error| error.into_returned().unwrap())), (index, answers[index]));
    }
    assert!(order.next().is_none());
}

#[test]
fn at_its_deadline_finishing_order_stops_and_gives_the_rest_back_untouched() {
    let (pool, gate) = (pool(1), Gate::new());
    let done = finished(pool.execute(|| Ok(2)));
    let mut order = finishing_order([after(&pool, &gate, Ok(0)), pool.execute(|| Ok(1)), done], Some(SHORT));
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
    for (twin, timeout) in twins_with_ample_time() {
        let _scope = test_scope();
        let (pool, events) = (pool(1), Record::new());
        let failed = finished(pool.execute(|| Err("no")));
        let panicked = finished(panics(&pool, "broken"));
        let good = finished(pool.execute(|| Ok(7)));
        let panicked_too = finished(panics(&pool, "broken"));
        let (running, queued) = (running_until_cancelled(&pool, &events), panics(&pool, "it ran"));
        assert_eq!(twin.first_success([running, failed, panicked, good, panicked_too, queued], timeout).unwrap(), 7);
        assert_eq!(events.await_entries(2), ["began", "cancelled"]);
        assert_eq!(pool.stats().cancelled, 1);
    }
}

#[test]
fn if_all_fail_first_success_gives_the_last_failure() {
    let pool = pool(1);
    for (twin, timeout) in twins_with_ample_time() {
        let returns = || pool.execute(|| Err("no"));
        let error = twin.first_success([finished(panics(&pool, "broken")), returns()], timeout).unwrap_err();
        assert_eq!(error.to_string(), "every call failed, the last with: no");
        assert_eq!(std::error::Error::source(&error).unwrap().to_string(), "no");
        let error = twin.first_success([finished(returns()), panics(&pool, "broken")], timeout).unwrap_err();
        assert!(matches!(error, NoSuccess::Failed(error) if error.kind() == TaskErrorKind::Panicked));
    }
}

#[test]
fn at_its_deadline_first_success_cancels_all() {
    for twin in TWINS {
        let (pool, events) = (pool(1), Record::new());
        let handles = [finished(pool.execute(|| Err("no"))), running_until_cancelled(&pool, &events)];
        assert!(matches!(twin.first_success(handles, Some(SHORT)), Err(NoSuccess::TimedOut)));
        assert_eq!(events.await_entries(2), ["began", "cancelled"]);
    }
}

#[test]
fn the_async_twins_work_in_a_task_that_has_its_executors_only_thread() {
    for timeout in AMPLE {
        let pool = pool(1);
        let same = pool.clone();
        let parent = pool.spawn(async move {
            let child = |number| same.execute(move || if number == 3 { Ok(number) } else { Err("no") });
            let succeeded = join_all_async((0..5).map(child), timeout).await.into_iter().flatten().count();
            first_success_async((0..5).map(child), timeout).await.map(|first| (succeeded, first))
        });
        assert_eq!(block_on(parent).unwrap(), (1, 3));
    }
}

#[test]
fn all_three_work_in_a_task_that_has_its_executors_only_thread() {
    for timeout in AMPLE {
        let pool = pool(1);
        let same = pool.clone();
        let parent = pool.submit(move || {
            let children = || (0..5).map(|number| same.execute(move || if number == 3 { Ok(number) } else { Err(()) }));
            let joined = join_all(children(), timeout).into_iter().flatten().count();
            (joined, finishing_order(children(), timeout).count(), first_success(children(), timeout).ok())
        });
        assert_eq!(block_on(parent).unwrap(), (1, 5, Some(3)));
    }
}
