//! The answers of Spring's own parser.

use crate::{assert_runs, refusal};

/// The expression, the zone, the start and the answer.
pub fn cases() -> impl Iterator<Item = [&'static str; 4]> {
    let lines = include_str!("spring-cases.tsv").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split('\t').collect::<Vec<_>>().try_into().unwrap())
}

#[test]
fn every_case_gives_springs_answer() {
    assert_eq!(cases().count(), 740);
    for [expression, zone, start, answer] in cases() {
        match answer {
            "never" => assert!(refusal(expression, zone).contains("never match"), "{expression}"),
            "invalid" => assert!(!refusal(expression, zone).contains("never match"), "{expression}"),
            times => assert_runs(expression, zone, start, &times.split(' ').collect::<Vec<_>>()),
        }
    }
}
