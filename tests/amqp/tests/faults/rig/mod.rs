//! One test's processes, queue and ledger.

mod broker;
mod client;
mod ledger;
mod process;
mod proxy;

use std::fs::{self, File};
use std::thread;
use std::time::{Duration, Instant};

pub use offhand_amqp_tests::{Function, Order, Plan, Reaction};
use tempfile::TempDir;

pub use self::broker::Broker;
pub use self::client::{Client, call_properties};
pub use self::ledger::Ledger;
pub use self::process::{Launch, Process};
pub use self::proxy::{Direction, Proxy};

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

pub struct Rig {
    pub url: String,
    pub queue: String,
    pub ledger: Ledger,
    folder: TempDir,
}

impl Rig {
    /// On the node that the tests share.
    pub fn new() -> Self {
        Self::on(Broker::shared().url())
    }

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

    pub fn client(&self) -> Client {
        Client::connect(&self.url)
    }

    /// The name of one of the work queue's companions.
    pub fn queue(&self, suffix: &str) -> String {
        format!("{}.{suffix}", self.queue)
    }

    /// Unlike the queue's own count, this leaves out cancelled consumers that still hold messages.
    pub fn await_active_consumers(&self, count: usize) {
        let active = format!("{}\ttrue", self.queue);
        until(&format!("{count} consumers are active"), || {
            let consumers = Broker::shared().run("ctl 1 list_consumers queue_name active");
            consumers.lines().filter(|row| *row == active).count() == count
        });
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
