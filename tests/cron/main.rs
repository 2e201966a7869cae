//! Cron expressions: their syntax, their zones and the times that they give.

#![cfg(feature = "cron")]

mod daylight_saving;
mod limits;
mod mistakes;
mod properties;
mod recorded;
mod syntax;
mod zones;

use std::iter::successors;
use std::time::SystemTime;

use jiff::Timestamp;
use offhand::Cron;

fn time(text: &str) -> SystemTime {
    text.parse::<Timestamp>().unwrap().try_into().unwrap()
}

fn timestamp(time: SystemTime) -> Timestamp {
    time.try_into().unwrap()
}

#[track_caller]
fn assert_runs(expression: &str, zone: &str, start: &str, expected: &[&str]) {
    let cron = Cron::new(expression, zone).unwrap();
    let runs = successors(cron.next_after(time(start)), |&last| cron.next_after(last));
    let runs: Vec<_> = runs.take(expected.len()).map(timestamp).collect();
    let expected: Vec<_> = expected.iter().map(|text| timestamp(time(text))).collect();
    assert_eq!(runs, expected, "{cron} after {start}");
}

#[track_caller]
fn refusal(expression: &str, zone: &str) -> String {
    Cron::new(expression, zone).expect_err(expression).to_string()
}
