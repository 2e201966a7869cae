//! Drives `scripts/rabbitmq.sh`.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::rig::{ROOT, run_script};

pub struct RabbitMq {
    folder: PathBuf,
    port: u16,
    /// Held by a test that has a broker to itself, since all such brokers use the same ports.
    turn: Option<MutexGuard<'static, ()>>,
}

impl RabbitMq {
    /// The node that was started before the tests.
    pub fn shared() -> Self {
        let folder = env::var_os("OFFHAND_RABBITMQ_DIR").unwrap_or("target/rabbitmq".into());
        let port = env::var("OFFHAND_RABBITMQ_PORT").map_or(25700, |port| port.parse().unwrap());
        Self { folder: Path::new(ROOT).canonicalize().unwrap().join(folder), port, turn: None }
    }

    /// For a test that does harm to it. It is stopped when dropped.
    pub fn own(nodes: u16) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = Some(TURN.lock().unwrap_or_else(PoisonError::into_inner));
        let shared = Self::shared();
        let folder = format!("{}-faults", shared.folder.display()).into();
        // Each broker uses 40 ports, and PostgreSQL's default port is 100 above the shared one's.
        let broker = Self { folder, port: shared.port + 50, turn };
        broker.run("stop");
        broker.run(&format!("start {nodes}"));
        broker
    }

    #[track_caller]
    pub fn run(&self, words: &str) -> String {
        self.try_run(words).unwrap_or_else(|error| panic!("rabbitmq.sh {words}: {error}"))
    }

    pub fn try_run(&self, words: &str) -> Result<String, String> {
        let variables = [
            ("OFFHAND_RABBITMQ_DIR", self.folder.display().to_string()),
            ("OFFHAND_RABBITMQ_PORT", self.port.to_string()),
        ];
        run_script("rabbitmq.sh", variables, words)
    }

    /// For the queues whose names begin with `queue` and go on with the pattern `rest`. Those two also name it.
    pub fn set_policy(&self, queue: &str, rest: &str, definition: &str, priority: u8) {
        let options = format!("--priority {priority} --apply-to quorum_queues");
        self.run(&format!("ctl 1 set_policy {queue}{rest} ^{queue}{rest} {definition} {options}"));
    }

    pub fn url(&self) -> String {
        self.run("url")
    }

    pub fn tls_port(&self) -> u16 {
        self.port + 11
    }

    pub fn file(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }
}

impl Drop for RabbitMq {
    fn drop(&mut self) {
        // Without a folder it never started, and its ports may be another program's.
        if self.turn.is_some() && self.folder.exists() {
            if std::thread::panicking() {
                let queues = self.try_run("ctl 1 list_queues name messages_ready messages_unacknowledged consumers");
                eprintln!("{}", queues.unwrap_or_else(|error| error));
            }
            let _ = self.try_run("stop");
        }
    }
}
