//! The remote functions, and what their bodies do.

use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{process, thread};

use offhand::{BoxError, Executor, ExecutorBuilder, TaskHandle, async_task, executor, remote, scheduled};
use offhand_broker_tests::{Calls, Delay, Event, Function, Key, Plan, SWEEP, TICK, Through};

use crate::ledger::{Answer, GATE_POLL_INTERVAL, gate_is_open, record, record_end, record_outcome, wait_at_gate};

/// Makes one call. [`Function::BoxedError`] has another type of handle, so it is joined here.
pub fn call(function: &Function, key: Key, plan: Plan) -> Option<TaskHandle<String, String>> {
    Some(match function {
        Function::Plain => work(key, plan),
        Function::Async => work_async(key, plan, "hello"),
        Function::Method => Arc::new(Service(0)).method(key, plan),
        Function::Retried => retried(key, plan),
        Function::TimedPlain => timed_plain(key, plan),
        Function::TimedAsync => timed_async(key, plan),
        Function::Keyed(lines) => in_line(key, plan, &(key % lines).to_string()),
        Function::KeyedBy(line) => in_line(key, plan, line),
        Function::Local => local(key, plan),
        Function::Next => labour(key, plan, Some("new")),
        Function::NextV2 => work_v2(key, plan),
        Function::BoxedError => {
            record_outcome(key, boxed_error(key, plan).join().map(Ok));
            return None;
        }
    })
}

/// Makes the calls, and hands each one's handle to `keep`.
pub fn make(Calls { function, keys, plan, delay }: Calls, mut keep: impl FnMut(Key, TaskHandle<String, String>)) {
    let make_all = || {
        for key in keys {
            record(Event::Made(key));
            call(&function, key, plan.clone()).into_iter().for_each(|handle| keep(key, handle));
        }
    };
    match delay {
        None => make_all(),
        Some(Delay::After(delay)) => offhand::after(delay, make_all),
        Some(Delay::At(time)) => offhand::at(time, make_all),
    }
}

#[executor("jobs")]
fn jobs() -> ExecutorBuilder {
    Executor::builder().core_size(4)
}

#[async_task("jobs", remote = "work")]
fn work(key: Key, plan: Plan) -> Answer {
    follow(key, plan)
}

#[async_task("jobs", remote = "work-async")]
async fn work_async(key: Key, plan: Plan, greeting: &str) -> Answer {
    tokio::time::sleep(Duration::from_millis(1)).await;
    follow_async(key, plan).await.map(|answer| format!("{greeting} {answer}"))
}

/// It knows the process that made it.
pub struct Service(pub u32);

#[offhand::service]
impl Service {
    #[async_task("jobs", remote = "method")]
    fn method(self: &Arc<Self>, key: Key, plan: Plan) -> Answer {
        follow(key, plan).map(|answer| format!("{answer} in {}", self.0))
    }
}

#[async_task("jobs", remote = "retried", retry(max_retries = 2, delay = "50ms", when = |error: &String| error != "for good"))]
fn retried(key: Key, plan: Plan) -> Answer {
    follow(key, plan)
}

#[async_task("jobs", remote = "timed-plain", timeout = "500ms")]
fn timed_plain(key: Key, plan: Plan) -> Answer {
    follow(key, plan)
}

#[async_task("jobs", remote = "timed-async", timeout = "500ms", retry(max_retries = 1, delay = "50ms"))]
async fn timed_async(key: Key, plan: Plan) -> Answer {
    follow_async(key, plan).await
}

#[async_task("jobs", remote = "boxed-error")]
fn boxed_error(key: Key, plan: Plan) -> Result<String, BoxError> {
    Ok(follow(key, plan)?)
}

#[async_task("jobs")]
fn local(key: Key, plan: Plan) -> Answer {
    follow(key, plan)
}

/// RabbitMQ cannot keep an order by key, so these tasks have an executor of their own.
#[executor("keyed")]
fn keyed() -> ExecutorBuilder {
    jobs()
}

#[async_task("keyed", remote = "in-line", key = line)]
fn in_line(key: Key, plan: Plan, line: &str) -> Answer {
    follow(key, plan)
}

#[scheduled("keyed", remote = "tick", cron = "${TICK:-}", zone = "UTC")]
fn tick() {
    follow(TICK, Plan::Return).unwrap();
}

#[scheduled("keyed", remote = "sweep", fixed_delay = "${SWEEP:-}")]
fn sweep() {
    follow(SWEEP, Plan::WaitAtGate).unwrap();
}

/// Stands for the next release: a test binds either this executor or `jobs` to its queue.
#[executor("next")]
fn next() -> ExecutorBuilder {
    jobs()
}

#[async_task("next", remote = "labour", alias = "work")]
fn labour(key: Key, plan: Plan, note: Option<&str>) -> Answer {
    follow(key, plan).map(|answer| format!("{answer} {note:?}"))
}

#[async_task("next", remote = "work-async", version = 2)]
fn work_v2(key: Key, plan: Plan) -> Answer {
    follow(key, plan)
}

/// Returns the number of the attempt.
fn record_start(key: Key) -> u32 {
    let call = remote::current_call();
    let attempt = call.as_ref().map_or(1, remote::Call::attempt);
    assert_eq!(offhand::attempt(), attempt);
    record(Event::Started {
        key,
        id: call.map(|call| call.id().into()),
        attempt,
        process: process::id(),
        thread: thread::current().name().unwrap_or_default().into(),
        at: SystemTime::now(),
    });
    attempt
}

fn follow(key: Key, plan: Plan) -> Answer {
    let attempt = record_start(key);
    match plan {
        Plan::Return | Plan::Carry(_) => {}
        Plan::Take(time) => thread::sleep(time),
        Plan::Echo(text) => {
            record(Event::Echoed(key, text.clone()));
            record(Event::Finished(key));
            return Ok(text);
        }
        Plan::WaitAtGate => wait_at_gate(),
        Plan::AwaitGate => unreachable!("a plain body cannot await"),
        Plan::FailBefore(good) if attempt < good => return Err(format!("attempt {attempt}")),
        Plan::FailBefore(_) => {}
        Plan::FailForGood => return Err("for good".into()),
        Plan::FailWith(text) => return Err(text),
        Plan::FailOnceAfterGate => {
            wait_at_gate();
            if attempt == 1 {
                return Err("attempt 1".into());
            }
        }
        Plan::PanicUntilGate => assert!(gate_is_open(), "the gate is shut"),
        Plan::AbortProcess => process::abort(),
        Plan::ReturnBytes(length) => return Ok("x".repeat(length)),
        Plan::FollowUp(next) => drop(work(next, Plan::Return)),
        Plan::JoinAfterGate(next) => join_after_gate(next),
        Plan::JoinInLineAfterGate(line) => {
            wait_at_gate();
            record_end(key + 1000, in_line(key + 1000, Plan::Return, &line).join());
        }
        Plan::Descend { depth: 0, .. } => {}
        Plan::Descend { depth, through } => {
            work(key + 1000, Plan::Descend { depth: depth - 1, through }).join().map_err(|error| error.to_string())?;
        }
        Plan::Drain => offhand::drain(),
        Plan::Exit => process::exit(0),
    }
    record(Event::Finished(key));
    Ok(key.to_string())
}

async fn follow_async(key: Key, plan: Plan) -> Answer {
    match plan {
        Plan::AwaitGate => await_gate(key).await,
        Plan::Descend { depth: depth @ 1.., through } => {
            let descend = move || work_async(key + 1000, Plan::Descend { depth: depth - 1, through }, "");
            let ended = match through {
                Through::Handle => descend().await,
                Through::Spawn => tokio::spawn(async move { descend().await }).await.unwrap(),
                Through::SpawnBlocking => tokio::task::spawn_blocking(move || descend().join()).await.unwrap(),
            };
            ended.map_err(|error| error.to_string()).and_then(|_| follow(key, Plan::Return))
        }
        plan => follow(key, plan),
    }
}

struct RecordDrop(Key);

impl Drop for RecordDrop {
    fn drop(&mut self) {
        record(Event::Dropped(self.0));
    }
}

async fn await_gate(key: Key) -> Answer {
    let _record_drop = RecordDrop(key);
    record_start(key);
    while !gate_is_open() {
        tokio::time::sleep(GATE_POLL_INTERVAL).await;
    }
    record(Event::Finished(key));
    Ok(key.to_string())
}

pub fn join_after_gate(key: Key) {
    wait_at_gate();
    record_end(key, work(key, Plan::Return).join());
}
