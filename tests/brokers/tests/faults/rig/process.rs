//! Starts and drives `node`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use offhand_broker_tests::{Calls, Driver, Event, Function, Key, Letter, Order, Plan};
use tempfile::NamedTempFile;

use super::ledger::pick;
use super::{Broker, Ledger, Rig, eventually, until};

pub struct Launch<'a> {
    rig: &'a Rig,
    executor: &'static str,
    settings: BTreeMap<&'static str, String>,
    command: Command,
}

impl<'a> Launch<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_node"));
        command.env("DATABASE_URL", &rig.url);
        Self { rig, executor: "jobs", settings: BTreeMap::new(), command }
    }

    pub fn set(mut self, key: &'static str, value: &str) -> Self {
        self.settings.insert(key, value.into());
        self
    }

    /// Binds the next release's tasks to the queue, in place of this one's.
    pub fn next_release(mut self) -> Self {
        self.executor = "next";
        self
    }

    /// Binds the tasks that have a key, in place of the others.
    pub fn with_keys(mut self) -> Self {
        self.executor = "keyed";
        self
    }

    /// Turns on the schedule whose placeholder is `variable`.
    pub fn with_schedule(self, variable: &str, trigger: &str) -> Self {
        self.env(variable, trigger).with_keys()
    }

    /// Shifts the process's wall clock by an `offset` such as `+1h`.
    pub fn with_clock(self, offset: &str) -> Self {
        // Under `faketime` itself, the process would be a grandchild that the rig cannot kill.
        let found = Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output();
        let library = String::from_utf8(found.expect("this test needs faketime").stdout).unwrap();
        self.env("LD_PRELOAD", library.trim()).env("FAKETIME", offset).env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
    }

    /// The broker takes the process for dead after a few seconds of silence.
    pub fn soon_missed(self) -> Self {
        let rig = self.rig;
        match rig.broker() {
            Broker::Postgres => self.set("lease", "4s"),
            Broker::RabbitMq => self.set("broker", &format!("{}?heartbeat=4", rig.url)),
        }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_receiver(self) -> Self {
        self.env("NO_RECEIVER", "1")
    }

    pub fn logging_everything(self) -> Self {
        self.env("LOG_EVERYTHING", "1")
    }

    /// The process does not call `start_background` until it is ordered to.
    pub fn without_background(self) -> Self {
        self.env("NO_BACKGROUND", "1")
    }

    /// The process does not call `builder().start()`, so nothing checks its settings at start-up.
    pub fn without_guard(self) -> Self {
        self.env("NO_GUARD", "1")
    }

    pub fn spawn(mut self) -> Process {
        for (key, value) in &self.settings {
            let name = format!("OFFHAND_EXECUTORS_{}_{key}", self.executor);
            self.command.env(name.to_uppercase().replace('-', "_"), value);
        }
        self.command.env("EXECUTOR", self.executor);
        let folder = self.rig.folder.path();
        let (file, log) = NamedTempFile::with_prefix_in("log", folder).unwrap().keep().unwrap();
        let child = self.command.current_dir(folder).stdin(Stdio::piped()).stderr(file).spawn();
        Process { child: child.unwrap(), log, ledger: self.rig.ledger.clone() }
    }

    #[track_caller]
    pub fn start(self) -> Process {
        let mut process = self.spawn();
        until("the process has started", || {
            assert!(!process.has_ended(), "it ended: {}", process.log());
            process.ledger.events().contains(&Event::Ready { process: process.id() })
        });
        process
    }

    /// What a process says when it refuses to start.
    #[track_caller]
    pub fn refusal(self) -> String {
        let process = self.spawn();
        let log = process.log.clone();
        assert_eq!(process.finish().code(), Some(1));
        fs::read_to_string(log).unwrap()
    }
}

/// Dropping it kills the process.
pub struct Process {
    child: Child,
    log: PathBuf,
    ledger: Ledger,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn order(&mut self, order: Order) {
        let line = serde_json::to_string(&order).unwrap() + "\n";
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }

    /// Returns once the last of the calls has begun.
    pub fn call_on(&mut self, function: Function, keys: Range<Key>, plan: Plan) {
        let last = Event::Made(keys.end - 1);
        self.order(Order::Call(function, keys, plan));
        until("the calls are made", || self.ledger.events().contains(&last));
    }

    pub fn call(&mut self, keys: Range<Key>, plan: Plan) {
        self.call_on(Function::Plain, keys, plan);
    }

    /// Returns once the calls are confirmed.
    #[track_caller]
    pub fn make(&mut self, calls: Calls) {
        let keys = calls.keys.clone();
        self.order(Order::Make(calls));
        self.ledger.await_confirmed(keys);
    }

    #[track_caller]
    pub fn execute(&mut self, driver: Driver, sql: &str) {
        self.ask_database(Order::Execute(driver, sql.into())).unwrap();
    }

    pub fn store(&mut self, driver: Driver, calls: impl Into<Vec<Calls>>) -> Result<(), String> {
        self.ask_database(Order::Store(driver, calls.into()))
    }

    fn ask_database(&mut self, order: Order) -> Result<(), String> {
        self.ask(order, |ledger| pick!(ledger, Event::Executed(result) => result).collect())
    }

    pub fn start_background(&mut self) -> Result<(), String> {
        self.ask(Order::StartBackground, |ledger| pick!(ledger, Event::BackgroundStarted(result) => result).collect())
    }

    pub fn dead_letters(&mut self) -> Vec<Letter> {
        self.ask(Order::ListDead, |ledger| pick!(ledger, Event::Dead(all) => all).collect())
    }

    pub fn put_back(&mut self, key: Key) -> usize {
        self.ask(Order::PutBack(key), |ledger| pick!(ledger, Event::PutBack(n) => n).collect())
    }

    pub fn stats(&mut self) -> offhand_broker_tests::Counts {
        self.ask(Order::RecordStats, |ledger| pick!(ledger, Event::Stats(all) => all).collect())
    }

    fn ask<T>(&mut self, order: Order, answers: impl Fn(&Ledger) -> Vec<T>) -> T {
        let earlier = answers(&self.ledger).len();
        self.order(order);
        eventually("the process answers", || answers(&self.ledger).into_iter().nth(earlier))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn await_log(&self, words: &str) {
        until(&format!("`{words}` is logged"), || self.log().contains(words));
    }

    /// Returns once the process has stopped taking calls, and waits for those that run.
    #[track_caller]
    pub fn await_drain(&self) {
        self.await_log("waiting for executor");
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn resident_mib(&self) -> u64 {
        let ps = Command::new("ps").args(["-o", "rss=", "-p", &self.id().to_string()]).output();
        String::from_utf8(ps.unwrap().stdout).unwrap().trim().parse::<u64>().unwrap() / 1024
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Lets `main` return.
    pub fn close_input(&mut self) {
        self.child.stdin.take();
    }

    #[track_caller]
    pub fn finish(mut self) -> ExitStatus {
        self.close_input();
        eventually("the process ends", || self.child.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
