//! Drives `scripts/rabbitmq.sh`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct Broker {
    folder: PathBuf,
    port: u16,
    /// Held by a test that has a broker to itself, since all such brokers use the same ports.
    turn: Option<MutexGuard<'static, ()>>,
}

impl Broker {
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
        let broker = Self { folder, port: shared.port + 100, turn };
        broker.run("stop");
        broker.run(&format!("start {nodes}"));
        broker
    }

    #[track_caller]
    pub fn run(&self, words: &str) -> String {
        self.try_run(words).unwrap_or_else(|error| panic!("rabbitmq.sh {words}: {error}"))
    }

    pub fn try_run(&self, words: &str) -> Result<String, String> {
        let output = Command::new(Path::new(ROOT).join("scripts/rabbitmq.sh"))
            .args(words.split(' '))
            .env("OFFHAND_RABBITMQ_DIR", &self.folder)
            .env("OFFHAND_RABBITMQ_PORT", self.port.to_string())
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    pub fn url(&self) -> String {
        self.run("url")
    }

    pub fn plain_port(&self) -> u16 {
        self.port + 1
    }

    pub fn tls_port(&self) -> u16 {
        self.port + 11
    }

    pub fn file(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        if self.turn.is_some() {
            if std::thread::panicking() {
                let queues = self.try_run("ctl 1 list_queues name messages_ready messages_unacknowledged consumers");
                eprintln!("{}", queues.unwrap_or_else(|error| error));
            }
            let _ = self.try_run("stop");
        }
    }
}
