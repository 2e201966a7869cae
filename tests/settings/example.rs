//! The example: one binary, three files.

use crate::support::{Outcome, example, run};

fn with(file: &str, variables: &[(&str, &str)]) -> Outcome {
    let path = format!("{}/examples/settings/{file}", env!("CARGO_MANIFEST_DIR"));
    run(example("settings").env("OFFHAND_CONFIG", path).envs(variables.iter().copied()))
}

#[track_caller]
fn assert_mail_threads(outcome: &Outcome, count: &str) {
    let mail = outcome.assert_success().stdout.split("executor mail").nth(1).unwrap();
    assert!(mail.lines().any(|line| line.split_whitespace().take(2).eq(["core-size", count])), "{outcome}");
}

#[test]
fn each_file_sizes_the_same_binary() {
    assert_mail_threads(with("laptop.toml", &[]).assert_stdout("went out on mail-1\n"), "1");
    assert_mail_threads(with("application.yml", &[]).assert_stdout("went out on smtp-"), "3");
    assert_mail_threads(&with("application.properties", &[]), "5");
}

#[test]
fn a_mistake_stops_it_before_main() {
    let outcome = with("application.properties", &[("THREADPOOL_COREPOOLSIZE", "hunter2")]);
    outcome.assert_code(1).assert_stderr("variable THREADPOOL_COREPOOLSIZE").assert_never_says("hunter2");
    assert_eq!(outcome.stdout, "");
}
