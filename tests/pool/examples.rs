//! The examples about pools print what they say they show.

use crate::support::{example, run};

#[test]
fn growth_fills_the_queue_and_then_adds_threads() {
    let outcome = run(&mut example("growth"));
    let rows = outcome.assert_success().stdout.lines().skip(1);
    let rows: Vec<Vec<usize>> = rows.map(|row| row.split_whitespace().map(|n| n.parse().unwrap()).collect()).collect();
    let queueing = (1..=6).map(|call| vec![call, 1, 1, call - 1, 6 - call]);
    let growing = (7..=10).map(|call| vec![call, call - 5, call - 5, 5, 0]);
    assert_eq!(rows, queueing.chain(growing).collect::<Vec<_>>());
}

#[test]
fn named_executors_runs_each_step_on_its_own() {
    run(&mut example("named_executors"))
        .assert_success()
        .assert_stdout("order 7: checked on task-1\n")
        .assert_stdout("order 7: charged on asyncExecutor-1\n")
        .assert_stdout("order 7: invoiced on fixedThreadPool-1\n");
}

#[test]
fn rejection_shows_every_policy() {
    let outcome = run(&mut example("rejection"));
    let unaligned = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let lines: Vec<_> = outcome.assert_success().stdout.lines().map(unaligned).collect();
    let expected = [
        "policy queued call extra call",
        "Block worker-1 worker-1",
        "BlockFor worker-1 Rejected",
        "Abort worker-1 Rejected",
        "CallerRuns worker-1 main, in transaction 42",
        "Discard worker-1 Discarded",
        "DiscardOldest Discarded worker-1",
        "custom worker-1 spill-1",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn partner_keeps_each_customers_events_in_order_through_failures() {
    let outcome = run(&mut example("partner"));
    outcome
        .assert_success()
        .assert_stdout("customer 1: ordered, paid, shipped, reminded\ncustomer 2: ordered, paid, shipped\n");
    outcome.assert_stdout("ordered   attempt 3  200").assert_stdout("no answer").assert_stderr("no such customer");
}
