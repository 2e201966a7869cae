//! The program that the fault tests start, kill and freeze: a caller, a worker or both.
//!
//! Its working directory is the test's folder. It ends when its standard input does.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{env, process, thread};

use offhand::remote::{self, DeadLetter, DeadLetters};
use offhand::{
    AsyncConfigurer, Executor, ExecutorBuilder, TaskError, TaskFailure, TaskHandle, async_configurer, async_task,
    executor,
};
use offhand_amqp_tests::{Counts, Event, Function, Key, Letter, Order, Plan, Reaction};

type Answer = Result<String, String>;

const GATE_POLL_INTERVAL: Duration = Duration::from_millis(20);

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
    if matches!(plan, Plan::AwaitGate) {
        return await_gate(key).await;
    }
    follow(key, plan).map(|answer| format!("{greeting} {answer}"))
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
    });
    attempt
}

fn follow(key: Key, plan: Plan) -> Answer {
    let attempt = record_start(key);
    match plan {
        Plan::Return | Plan::Carry(_) => {}
        Plan::WaitAtGate => wait_at_gate(),
        Plan::AwaitGate => unreachable!("a plain body cannot await"),
        Plan::FailBefore(good) if attempt < good => return Err(format!("attempt {attempt}")),
        Plan::FailBefore(_) => {}
        Plan::PanicUntilGate => assert!(gate_is_open(), "the gate is shut"),
        Plan::AbortProcess => process::abort(),
        Plan::ReturnBytes(length) => return Ok("x".repeat(length)),
        Plan::FollowUp(next) => drop(work(next, Plan::Return)),
        Plan::JoinAfterGate(next) => join_after_gate(next),
        Plan::Drain => offhand::drain(),
        Plan::Exit => process::exit(0),
    }
    record(Event::Finished(key));
    Ok(key.to_string())
}

fn gate_is_open() -> bool {
    Path::new("gate").exists()
}

fn wait_at_gate() {
    while !gate_is_open() {
        thread::sleep(GATE_POLL_INTERVAL);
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

fn join_after_gate(key: Key) {
    wait_at_gate();
    record_end(key, work(key, Plan::Return).join());
}

static REACTION: OnceLock<Reaction> = OnceLock::new();

#[derive(Default)]
struct Recorder;

#[async_configurer]
impl AsyncConfigurer for Recorder {
    fn on_failure(&self, failure: &TaskFailure) {
        let text =
            format!("{failure} (attempts: {}, error: {:?})", failure.attempts(), failure.downcast_ref::<String>());
        record(Event::Reported { process: process::id(), text });
        match REACTION.get() {
            Some(Reaction::JoinAfterGate(key)) => join_after_gate(*key),
            Some(Reaction::Exit) => process::exit(0),
            None => {}
        }
    }
}

fn record(event: Event) {
    let line = serde_json::to_string(&event).unwrap() + "\n";
    let ledger = OpenOptions::new().append(true).open("ledger");
    // Without its ledger the test is over, and a task may still be waiting at the gate.
    ledger.and_then(|mut file| file.write_all(line.as_bytes())).unwrap_or_else(|_| process::abort());
}

fn record_end(key: Key, end: Result<String, TaskError<String>>) {
    record_outcome(key, end.map(Ok).or_else(|error| error.into_returned().map(Err)));
}

fn record_outcome(key: Key, end: Result<Answer, TaskError>) {
    record(Event::Resolved(key, end.map_err(|e| (format!("{:?}", e.kind()), e.to_string()))));
}

/// One thread calls and another waits for confirmations, so that many calls are in flight.
fn call(function: Function, keys: Range<Key>, plan: Plan) {
    let (made, to_confirm) = mpsc::channel::<(Key, TaskHandle<String, String>)>();
    thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        for (key, handle) in to_confirm {
            // Both ways to wait meet every fault.
            let confirmed = handle.confirmed();
            match if key % 2 == 0 { confirmed.join() } else { runtime.block_on(confirmed) } {
                Ok(handle) => {
                    record(Event::Confirmed(key));
                    thread::spawn(move || record_end(key, handle.join()));
                }
                Err(error) => record_outcome(key, Err(error)),
            }
        }
    });
    for key in keys {
        record(Event::Made(key));
        let handle = match function {
            Function::Plain => work(key, plan.clone()),
            Function::Async => work_async(key, plan.clone(), "hello"),
            Function::Next => labour(key, plan.clone(), Some("new")),
            Function::NextV2 => work_v2(key, plan.clone()),
        };
        made.send((key, handle)).unwrap();
    }
}

fn key_of(letter: &DeadLetter) -> Option<Key> {
    let arguments: serde_json::Value = serde_json::from_slice(letter.body()).ok()?;
    arguments["key"].as_u64()?.try_into().ok()
}

fn obey(order: Order) -> Result<(), offhand::BoxError> {
    let jobs = || Executor::named("jobs");
    match order {
        Order::Call(function, keys, plan) => {
            thread::Builder::new().name("caller".into()).spawn(move || call(function, keys, plan))?;
        }
        Order::Fire(keys, plan) => keys.for_each(|key| drop(work(key, plan.clone()))),
        Order::React(reaction) => REACTION.set(reaction).map_err(|_| "it has a reaction already")?,
        Order::StartBackground => {
            record(Event::BackgroundStarted(offhand::start_background().map_err(|error| error.to_string())));
        }
        Order::Serve => remote::serve(),
        Order::ListDead => {
            let letter = |dead: &DeadLetter| Letter {
                key: key_of(dead),
                reason: dead.reason().into(),
                body: dead.body().into(),
            };
            record(Event::Dead(DeadLetters::of("jobs")?.list(1000)?.iter().map(letter).collect()));
        }
        Order::PutBack(key) => {
            let count = DeadLetters::of("jobs")?.put_back(|dead| key_of(dead) == Some(key))?;
            record(Event::PutBack(count));
        }
        Order::Resize(size) => jobs()?.resize(size, size)?,
        Order::Pause => jobs()?.pause(),
        Order::ShutDown => jobs()?.shutdown(),
        Order::Exit => process::exit(0),
        Order::Resume => jobs()?.resume(),
        Order::RecordStats => {
            let offhand::Stats { completed, failed, rejected, discarded, ran_on_caller, .. } = jobs()?.stats();
            record(Event::Stats(Counts { completed, failed, rejected, discarded, ran_on_caller }));
        }
    }
    Ok(())
}

fn main() -> Result<(), offhand::BoxError> {
    if env::var_os("LOG_EVERYTHING").is_some() {
        let everything = tracing_subscriber::filter::LevelFilter::TRACE;
        tracing_subscriber::fmt().with_max_level(everything).with_writer(io::stderr).init();
    }
    let _guard = env::var_os("NO_GUARD").is_none().then(|| offhand::builder().start()).transpose()?;
    if env::var_os("NO_BACKGROUND").is_none() {
        offhand::start_background()?;
    }
    record(Event::Ready { process: process::id() });
    io::stdin().lines().try_for_each(|line| obey(serde_json::from_str(&line?)?))
}
