//! Writes to the ledger, and reads the gate.

use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::time::Duration;
use std::{process, thread};

use offhand::TaskError;
use offhand_broker_tests::{Event, Key};

pub type Answer = Result<String, String>;

pub const GATE_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub fn record(event: Event) {
    let line = serde_json::to_string(&event).unwrap() + "\n";
    let ledger = OpenOptions::new().append(true).open("ledger");
    // Without its ledger the test is over, and a task may still be waiting at the gate.
    ledger.and_then(|mut file| file.write_all(line.as_bytes())).unwrap_or_else(|_| process::abort());
}

pub fn record_end(key: Key, end: Result<String, TaskError<String>>) {
    record_outcome(key, end.map(Ok).or_else(|error| error.into_returned().map(Err)));
}

pub fn record_outcome<E: Display + 'static>(key: Key, end: Result<Answer, TaskError<E>>) {
    record(Event::Resolved(key, end.map_err(|e| (format!("{:?}", e.kind()), e.to_string()))));
}

pub fn gate_is_open() -> bool {
    Path::new("gate").exists()
}

pub fn wait_at_gate() {
    while !gate_is_open() {
        thread::sleep(GATE_POLL_INTERVAL);
    }
}
