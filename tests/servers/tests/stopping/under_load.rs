//! axum and actix-web under steady traffic, with and without `shutdown_signal()`.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use offhand_server_tests::{EXIT_STATUS, HOLD};

use crate::client::Client;
use crate::server::{self, ids, lines};
use crate::support::{Outcome, Process};
use crate::traffic::Traffic;

const AXUM: &str = env!("CARGO_BIN_EXE_axum_server");
const ACTIX: &str = env!("CARGO_BIN_EXE_actix_server");
const SIGTERM: i32 = 15;

/// The calls of these requests are still running or queued when the drain begins.
const HELD: Range<u32> = 0..10;
/// This request is still open when the signal arrives.
const SLOW: u32 = 999;

fn start_under_load(program: &str, mode: &str) -> (Process, SocketAddr, Traffic) {
    let (server, address) = server::start(Command::new(program).arg(mode));
    let mut client = Client::connect(address);
    HELD.for_each(|id| assert_eq!(client.post(id, HOLD).unwrap(), 200));
    let traffic = Traffic::start(address);
    traffic.await_answers(1000);
    (server, address, traffic)
}

/// Releases the held calls once the drain waits for them, and waits for the exit.
fn finish(mut server: Process) -> Outcome {
    server.await_stderr("waiting for executor `held`: 9 queued, 1 running");
    server.close_stdin();
    server.finish()
}

#[track_caller]
fn assert_same(left: &BTreeSet<u32>, right: &BTreeSet<u32>, what: &str) {
    let different = left ^ right;
    assert!(different.is_empty(), "{what}: {different:?}");
}

/// The server stops first, and the drain follows when `main` returns.
fn assert_loses_nothing(program: &str, mode: &str) {
    let (server, address, traffic) = start_under_load(program, mode);
    let mut slow = Client::connect(address);
    slow.begin_post(SLOW);
    server.await_stdout(&format!("opened {SLOW}"));

    server.signal("TERM");
    let mut answered = traffic.finish();
    assert_eq!(slow.finish_post().unwrap(), 200);
    drop(slow);
    answered.extend(HELD.chain([SLOW]));

    let outcome = finish(server);
    assert_eq!(outcome.status.code(), Some(EXIT_STATUS.into()), "{}", outcome.stderr);
    assert_same(&ids(&outcome, "opened"), &answered, "requests without an answer");
    assert_same(&ids(&outcome, "ran"), &answered, "calls that did not run");
    assert_eq!(lines(&outcome, "reported"), [""; 0]);
}

/// The server goes on taking requests during the drain, until the process ends.
fn assert_runs_or_reports_every_call(program: &str, mode: &str) -> Outcome {
    let (server, _, traffic) = start_under_load(program, mode);
    server.signal("TERM");
    let outcome = finish(server);
    let answered = traffic.finish();

    let (begun, made, ran) = (ids(&outcome, "calling"), ids(&outcome, "called"), ids(&outcome, "ran"));
    assert!(answered.is_subset(&made) && ran.is_superset(&HELD.collect()));
    // A report does not say which request made the call, and the process may end in the middle of a call.
    let expected_reports = (&made - &ran).len()..=(&begun - &ran).len();
    let reports = lines(&outcome, "reported");
    assert!(expected_reports.contains(&reports.len()), "expected {expected_reports:?} reports: {reports:#?}");
    outcome
}

#[test]
fn axum_with_shutdown_signal_answers_every_request_and_runs_every_call() {
    assert_loses_nothing(AXUM, "graceful");
}

#[test]
fn axum_without_shutdown_signal_ends_and_runs_or_reports_every_call() {
    assert_eq!(assert_runs_or_reports_every_call(AXUM, "plain").status.signal(), Some(SIGTERM));
}

#[test]
fn actix_with_shutdown_signal_answers_every_request_and_runs_every_call() {
    assert_loses_nothing(ACTIX, "graceful");
}

#[test]
fn actix_with_its_own_signal_handlers_answers_every_request_and_runs_every_call() {
    assert_loses_nothing(ACTIX, "plain");
}

#[test]
fn actix_without_signal_handlers_ends_and_runs_or_reports_every_call() {
    assert_eq!(assert_runs_or_reports_every_call(ACTIX, "no-signals").status.signal(), Some(SIGTERM));
}
