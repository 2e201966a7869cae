//! One test's processes, queue and ledger.

mod ledger;
pub mod postgres;
mod process;
mod proxy;
pub mod rabbitmq;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

pub use offhand_broker_tests::{Calls, Delay, Driver, Function, Order, Plan, Reaction};
use tempfile::TempDir;

pub use self::ledger::Ledger;
pub(crate) use self::ledger::pick;
pub use self::process::{Launch, Process};
pub use self::proxy::{Direction, Proxy, Trap};

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const GIVE_UP: Duration = Duration::from_secs(180);

/// Waits until `probe` finds something.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < GIVE_UP, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(40));
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// Gives what a script in `scripts/` printed, or its complaint.
fn run_script<const N: usize>(name: &str, variables: [(&str, String); N], words: &str) -> Result<String, String> {
    let script = Path::new(ROOT).join("scripts").join(name);
    let output = Command::new(script).args(words.split(' ')).envs(variables).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Broker {
    Postgres,
    RabbitMq,
}

pub struct Rig {
    pub url: String,
    pub queue: String,
    pub ledger: Ledger,
    folder: TempDir,
}

impl Rig {
    pub fn on(url: String) -> Self {
        let folder = TempDir::new().unwrap();
        let ledger = Ledger::create(folder.path().join("ledger"));
        Self { url, queue: format!("test.{}", uuid::Uuid::new_v4().simple()), ledger, folder }
    }

    pub fn launch(&self, role: &str) -> Launch<'_> {
        Launch::new(self)
            .set("broker", &self.url)
            .set("role", role)
            .set("queue", &self.queue)
            .set("retry-delays", "200ms")
    }

    pub fn caller(&self) -> Process {
        self.launch("caller").start()
    }

    pub fn worker(&self) -> Process {
        self.launch("worker").start()
    }

    pub fn broker(&self) -> Broker {
        if self.url.starts_with("postgres") { Broker::Postgres } else { Broker::RabbitMq }
    }

    pub fn port(&self) -> u16 {
        let after_host = self.url.rsplit_once(':').unwrap().1;
        after_host.split(['/', '?']).next().unwrap().parse().unwrap()
    }

    /// How many calls are on the broker and with no worker.
    pub fn waiting(&self) -> u32 {
        match self.broker() {
            Broker::Postgres => self.database().count("offhand.call WHERE lease IS NULL"),
            Broker::RabbitMq => self.client().look_at(&self.queue).map_or(0, |queue| queue.message_count()),
        }
    }

    #[track_caller]
    pub fn await_waiting(&self, count: u32) {
        until(&format!("{count} calls wait on the broker"), || self.waiting() == count);
    }

    pub fn open_gate(&self) {
        File::create(self.folder.path().join("gate")).unwrap();
    }

    pub fn shut_gate(&self) {
        fs::remove_file(self.folder.path().join("gate")).unwrap();
    }

    /// The promise: every handle resolves, once, and every confirmed call runs or is a dead letter.
    #[track_caller]
    pub fn audit(&self, reader: &mut Process) {
        let made = self.ledger.made();
        assert!(!made.is_empty(), "no call was made");
        until("every handle has resolved", || self.ledger.resolved().len() >= made.len());
        let mut resolved: Vec<_> = self.ledger.resolved().into_iter().map(|(key, _)| key).collect();
        resolved.sort_unstable();
        assert_eq!(resolved, made);

        until("every confirmed call has run or is a dead letter", || {
            let finished = self.ledger.finished();
            let mut missing = self.ledger.confirmed();
            missing.retain(|key| !finished.contains(key));
            missing.is_empty() || {
                let dead = reader.dead_letters();
                missing.iter().all(|key| dead.iter().any(|letter| letter.key == Some(*key)))
            }
        });
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if thread::panicking() {
            let finished = self.ledger.finished();
            eprintln!("confirmed and not finished: {:?}", &self.ledger.confirmed() - &finished);
            for file in fs::read_dir(self.folder.path()).into_iter().flatten().flatten() {
                let text = fs::read_to_string(file.path()).unwrap_or_default();
                eprintln!("--- the end of {}", file.file_name().display());
                let lines: Vec<_> = text.lines().collect();
                for line in &lines[lines.len().saturating_sub(25)..] {
                    eprintln!("{line:.400}");
                }
            }
        }
    }
}
