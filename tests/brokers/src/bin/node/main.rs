//! The program that the fault tests start, kill and freeze: a caller, a worker or both.
//!
//! Its working directory is the test's folder. It ends when its standard input does.

mod database;
mod ledger;
mod tasks;

use std::sync::{Arc, OnceLock, mpsc};
use std::{env, io, process, thread};

use offhand::remote::{self, DeadLetter, DeadLetters};
use offhand::{AsyncConfigurer, Executor, TaskFailure, TaskHandle, async_configurer};
use offhand_broker_tests::{Calls, Counts, Event, Function, Key, Letter, Order, Reaction};

use self::database::Database;
use self::ledger::{record, record_end, record_outcome};
use self::tasks::{Service, join_after_gate};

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

/// One thread calls and another waits for confirmations, so that many calls are in flight.
fn call(calls: Calls) {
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
    tasks::make(calls, |key, handle| made.send((key, handle)).unwrap());
}

fn key_of(letter: &DeadLetter) -> Option<Key> {
    let arguments: serde_json::Value = serde_json::from_slice(letter.body()).ok()?;
    arguments["key"].as_u64()?.try_into().ok()
}

fn obey(order: Order, database: &mut Database) -> Result<(), offhand::BoxError> {
    let name = env::var("EXECUTOR")?;
    let jobs = || Executor::named(&name);
    match order {
        Order::Call(function, keys, plan) => {
            let calls = Calls::to(function, keys).following(plan);
            thread::Builder::new().name("caller".into()).spawn(move || call(calls))?;
        }
        Order::Make(calls) => call(calls),
        Order::Execute(driver, sql) => record(Event::Executed(database.session(driver).execute(&sql))),
        Order::Store(driver, calls) => record(Event::Executed(database.session(driver).store(calls))),
        Order::Transact(driver, calls) => drop(thread::spawn(move || database::transact(driver, calls))),
        Order::Fire(keys, plan) => keys.for_each(|key| drop(tasks::call(&Function::Plain, key, plan.clone()))),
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
            record(Event::Dead(DeadLetters::of(&name)?.list(1000)?.iter().map(letter).collect()));
        }
        Order::PutBack(key) => {
            let count = DeadLetters::of(&name)?.put_back(|dead| key_of(dead) == Some(key))?;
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
    #[allow(deprecated, reason = "the other provider takes much longer to build")]
    rustls::crypto::ring::default_provider().install_default().expect("nothing else installs one");
    let _guard = env::var_os("NO_GUARD").is_none().then(|| offhand::builder().start()).transpose()?;
    if env::var_os("NO_RECEIVER").is_none() {
        offhand::provide(Arc::new(Service(process::id())));
    }
    if env::var_os("NO_BACKGROUND").is_none() {
        offhand::start_background()?;
    }
    record(Event::Ready { process: process::id() });
    let mut database = Database::default();
    io::stdin().lines().try_for_each(|line| obey(serde_json::from_str(&line?)?, &mut database))
}
