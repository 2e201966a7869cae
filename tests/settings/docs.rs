//! Keeps the tables of `docs/settings.md` true.

use std::collections::BTreeSet;

use crate::case::{assert_effective, properties};

const PAGE: &str = include_str!("../../docs/settings.md");

/// The cells of the table whose first heading is `heading`, without their backticks.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let rows = PAGE.lines().skip_while(|line| !line.starts_with(&format!("| {heading} |"))).skip(2);
    let cells = |row: &'static str| row.split('|').skip(1).map(|cell| cell.trim().trim_matches('`')).collect();
    let rows: Vec<_> = rows.take_while(|line| line.starts_with('|')).map(cells).collect();
    assert!(!rows.is_empty());
    rows
}

fn start() -> offhand::Guard {
    offhand::builder().executor("plain", offhand::Executor::builder()).start().unwrap()
}

#[test]
fn the_table_has_every_key_with_its_default() {
    properties("").run(|| {
        let _guard = start();
        let threads = std::thread::available_parallelism().unwrap().get().max(8).to_string();
        let documented: BTreeSet<_> = table("Key")
            .iter()
            .filter(|row| row[0] != "unbounded-queue")
            .map(|row| match row[1] {
                "max(8, cores)" | "core-size" => (row[0], threads.clone()),
                default => (row[0], default.replace("<name>", "plain")),
            })
            .collect();
        let effective = offhand::settings::effective().unwrap();
        let (_, settings) = effective.executors().find(|(name, _)| *name == "plain").unwrap();
        assert_eq!(documented, settings.iter().map(|setting| (setting.key, setting.value.clone())).collect());
    });
}

#[test]
fn each_example_sets_its_key_and_is_live_as_stated() {
    // These two need a remote task, so the broker's tests cover them.
    let applies = |row: &Vec<&str>| !row[3].is_empty() && !["retries", "retry-delays"].contains(&row[0]);
    for row in table("Key").into_iter().filter(applies) {
        let (key, live, example) = (row[0], row[2] != "no", row[3]);
        let line = format!("offhand.executors.plain.{key}={example}\n");
        let expected = match key {
            "unbounded-queue" => "plain queue-capacity=unbounded".to_owned(),
            _ => format!("plain {key}={example}"),
        };
        properties(&line).run(|| {
            let _guard = start();
            assert_effective(&[&expected]);
        });
        properties("").run(|| {
            let _guard = start();
            std::fs::write("app.properties", &line).unwrap();
            let reloaded = offhand::settings::reload().unwrap();
            assert_eq!((!reloaded.changes.is_empty(), reloaded.needs_restart.is_empty()), (live, live), "{reloaded}");
            if live {
                assert_effective(&[&expected]);
            }
        });
    }
}

#[test]
fn each_of_boots_keys_is_known() {
    for row in table("Boot's key") {
        let value = if row[0] == "mode" { "force" } else { "1" };
        properties(&format!("spring.task.execution.{}={value}", row[0])).gives(&["default kind=pool"]);
    }
}
