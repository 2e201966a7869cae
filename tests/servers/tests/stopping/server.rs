//! Starts a server, and reads what it printed.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::process::Command;

use crate::support::{Outcome, Process};

pub fn start(command: &mut Command) -> (Process, SocketAddr) {
    let server = Process::spawn(command);
    let address = server.await_stdout("listening ").strip_prefix("listening ").unwrap().parse().unwrap();
    (server, address)
}

/// The ids on the lines that begin with `step`. No request may take a step twice.
#[track_caller]
pub fn ids(outcome: &Outcome, step: &str) -> BTreeSet<u32> {
    let mut ids = BTreeSet::new();
    for id in lines(outcome, step) {
        assert!(ids.insert(id.parse().unwrap()), "`{step} {id}` was printed twice");
    }
    ids
}

/// The rest of each line that begins with `step`.
pub fn lines<'a>(outcome: &'a Outcome, step: &str) -> Vec<&'a str> {
    outcome.stdout.lines().filter_map(|line| line.strip_prefix(step)?.strip_prefix(' ')).collect()
}
