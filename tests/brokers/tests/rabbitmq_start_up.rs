//! What RabbitMQ cannot do, and what `amqp` leaves to the application. No case needs a broker that answers.

#[path = "../../support/mod.rs"]
mod support;

use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, TaskErrorKind, async_task, executor, scheduled};
use rustls::crypto::CryptoProvider;

use crate::support::{child_command, run};

#[async_task(remote = "plain")]
fn plain() {}

#[executor("timed")]
fn timed() -> ExecutorBuilder {
    Executor::builder()
}

#[scheduled("timed", fixed_rate = "1h", remote = "hourly")]
fn hourly() {}

#[executor("jittery")]
fn jittery() -> ExecutorBuilder {
    Executor::builder()
}

#[async_task("jittery", remote = "spread-out", retry(delay = "1s", jitter = "500ms"))]
#[allow(dead_code, reason = "start-up finds it")]
fn spread_out() -> Result<(), String> {
    Ok(())
}

/// Runs `case` in a child, where the broker of `executor` never answers.
fn with_broker(executor: &str, scheme: &str, case: impl FnOnce()) {
    let mut child = child_command(case);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{scheme}://ann:s3cret@{}", silent.local_addr().unwrap());
    run(child.env(format!("OFFHAND_EXECUTORS_{executor}_BROKER"), url))
        .assert_success()
        .assert_stdout("running 1 test");
}

#[track_caller]
fn assert_start_up_says(words: &[&str]) {
    let Err(error) = offhand::builder().start() else { panic!("start-up passed") };
    let error = error.to_string();
    assert!(words.iter().all(|word| error.contains(word)) && !error.contains("s3cret"), "{error}");
}

#[test]
fn a_remote_schedule_stops_start_up() {
    with_broker("TIMED", "amqp", || assert_start_up_says(&["hourly`", "remove `remote`, or use PostgreSQL"]));
}

#[test]
fn a_jitter_stops_start_up() {
    with_broker("JITTERY", "amqp", || {
        assert_start_up_says(&["spread_out`", "`jitter`", "remove it, or use PostgreSQL"]);
    });
}

#[test]
fn a_delayed_call_fails_and_says_why() {
    with_broker("DEFAULT", "amqp", || {
        let error = offhand::after(Duration::from_secs(3600), plain).join().unwrap_err();
        assert_eq!(error.kind(), TaskErrorKind::Unavailable);
        let text = error.to_string();
        assert!(text.contains("cannot delay a call") && text.contains("or use PostgreSQL"), "{text}");
    });
}

#[test]
fn amqps_asks_for_a_crypto_provider_and_installs_none() {
    with_broker("DEFAULT", "amqps", || {
        assert_start_up_says(&["no rustls crypto provider", "install_default()", "before = "]);
        assert!(CryptoProvider::get_default().is_none());
    });
}

#[test]
fn the_amqp_feature_turns_on_no_crypto_provider() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("tree --package offhand --features amqp --edges normal --prefix none".split(' '));
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    let has = |package| tree.lines().any(|line| line.split(' ').next() == Some(package));
    assert!(has("rustls") && !has("ring") && !has("aws-lc-rs"), "{tree}");
}
