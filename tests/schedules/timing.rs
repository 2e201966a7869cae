//! When runs happen, on the clock of a test scope.

use std::sync::LazyLock;
use std::time::SystemTime;

use offhand::{ExecutorBuilder, RejectionPolicy, RunOutcome, TaskErrorKind, executor, scheduled, test_scope};

use crate::harness::*;
use crate::support::{Gate, Record, assert_mentions, eventually, thread_name};

static RUNS: LazyLock<Record<String>> = LazyLock::new(Record::new);
static GATE: LazyLock<Gate> = LazyLock::new(Gate::new);

fn runs() -> usize {
    RUNS.len()
}

#[executor("reports")]
fn reports() -> ExecutorBuilder {
    ExecutorBuilder::fixed(2).queue_capacity(0).rejection_policy(RejectionPolicy::Abort)
}

#[scheduled("reports", fixed_rate = "${rate:-}", initial_delay = "${first:0s}")]
#[scheduled("reports", fixed_delay = "${delay:-}", initial_delay = "${first:0s}", timeout = "${limit:1h}")]
#[scheduled("reports", initial_delay = "${once:-}")]
#[cfg_attr(feature = "cron", scheduled("reports", cron = "${cron:-}", zone = "${zone:Asia/Kathmandu}"))]
fn report() -> usize {
    RUNS.push(thread_name());
    GATE.pass();
    runs()
}

#[test]
fn a_fixed_rate_starts_at_once_and_only_after_start_background() {
    with(&[("RATE", "3m")], || {
        GATE.open();
        let scope = test_scope();
        assert_eq!(minutes_of_runs(&scope, 5, runs), [0; 0]);
        (0..2).for_each(|_| offhand::start_background().unwrap());
        assert_eq!(minutes_of_runs(&scope, 10, runs), [0, 3, 6, 9]);
        assert!(RUNS.entries().iter().all(|thread| thread.starts_with("reports-")));
        assert_eq!(report(), 5, "the function stays callable");
    });
}

#[test]
fn two_schedules_of_one_function_are_independent_and_a_lone_initial_delay_runs_once() {
    with(&[("DELAY", "4m"), ("FIRST", "1m"), ("ONCE", "2m")], || {
        GATE.open();
        assert_eq!(minutes_of_runs(&started(), 10, runs), [1, 2, 5, 9]);
    });
}

/// The first run lasts seven minutes. Gives the minutes, from its end, of the runs that follow.
fn after_a_long_run() -> Vec<u32> {
    let scope = started();
    GATE.await_arrivals(1);
    (0..7).for_each(|_| scope.advance(MINUTE));
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert_eq!(runs(), 1, "runs overlap");
    GATE.open();
    let minutes = minutes_of_runs(&scope, 6, || runs() - 1);
    scope.take_failures();
    minutes
}

#[test]
fn a_fixed_rate_that_falls_behind_makes_one_run_and_keeps_its_rhythm() {
    with(&[("RATE", "3m")], || assert_eq!(after_a_long_run(), [0, 2, 5]));
}

#[test]
fn a_fixed_delay_counts_from_the_end_of_the_run() {
    with(&[("DELAY", "3m")], || assert_eq!(after_a_long_run(), [3, 6]));
}

#[test]
fn a_plain_run_that_outlasts_its_timeout_is_not_overlapped() {
    with(&[("DELAY", "3m"), ("LIMIT", "10ms")], || {
        let scope = started();
        eventually("the run times out", || {
            schedules()[0].last_outcome == Some(RunOutcome::Failed(TaskErrorKind::TimedOut))
        });
        scope.advance(10 * MINUTE);
        assert_eq!((runs(), schedules()[0].next_run), (1, None));
        GATE.open();
        assert_eq!(scope.take_failures().len(), 1);
        assert!(schedules()[0].next_run.is_some());
    });
}

#[test]
fn a_leap_of_the_clock_brings_one_run() {
    with(&[("RATE", "1m"), ("FIRST", "1m")], || {
        GATE.open();
        started().advance(1000 * MINUTE);
        assert_eq!(runs(), 1);
    });
}

#[test]
fn a_full_executor_delays_a_run_and_does_not_reject_it() {
    with(&[("ONCE", "1m")], || {
        GATE.open();
        let (scope, busy, executor) = (started(), Gate::new(), offhand::Executor::named("reports").unwrap());
        (0..2).for_each(|_| drop(executor.execute(busy.task())));
        scope.advance(MINUTE);
        busy.open();
        offhand::drain();
        assert_eq!(runs(), 1);
    });
}

#[test]
fn an_inline_scope_runs_what_is_due_before_advance_returns() {
    with(&[("RATE", "1m")], || {
        GATE.open();
        let scope = test_scope().inline();
        offhand::start_background().unwrap();
        scope.advance(MINUTE);
        assert_eq!(runs(), 2);
    });
}

#[cfg(feature = "cron")]
#[test]
fn cron_runs_at_its_times_in_its_zone_and_skips_those_that_a_run_outlasts() {
    with(&[("CRON", "0 0 * * * *")], || {
        let seconds_past_the_hour =
            |time: Option<SystemTime>| time.unwrap().duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs() % 3600;
        let scope = started();
        let first = schedules()[0].next_run;
        // Kathmandu is 5 hours and 45 minutes ahead.
        assert_eq!(seconds_past_the_hour(first), 15 * 60);
        scope.advance(first.unwrap().duration_since(SystemTime::now()).unwrap_or_default() + MINUTE / 2);
        GATE.await_arrivals(1);
        scope.advance(150 * MINUTE);
        GATE.open();
        assert_eq!(minutes_of_runs(&scope, 100, || runs() - 1), [30, 90]);
    });
}

#[scheduled(fixed_delay = "${flaky:-}", retry(max_retries = 1, delay = "1ms"))]
async fn sync() -> Result<(), &'static str> {
    RUNS.push(thread_name());
    match runs() {
        1 | 2 => Err("down"),
        3 => panic!("broken"),
        _ => Ok(()),
    }
}

#[test]
fn a_failure_is_retried_reported_and_shown_and_the_schedule_goes_on() {
    with(&[("FLAKY", "1m")], || {
        let (before, scope) = (SystemTime::now(), started());
        let [failure] = &scope.take_failures()[..] else { panic!("not one failure") };
        assert_eq!(
            (failure.function(), failure.attempts(), failure.location().file()),
            ("schedules::timing::sync", 2, file!())
        );
        let [schedule] = &schedules()[..] else { panic!("not one schedule") };
        assert_eq!((schedule.function, schedule.trigger.as_str()), (failure.function(), "fixed_delay 1m"));
        assert!(before <= schedule.last_run.unwrap() && before + MINUTE <= schedule.next_run.unwrap());
        assert_mentions(
            &offhand::snapshot()[0],
            &["`schedules::timing::sync` on fixed_delay 1m, next in ", "ended as Failed"],
        );
        for (outcome, failures) in [(RunOutcome::Failed(TaskErrorKind::Panicked), 1), (RunOutcome::Succeeded, 0)] {
            scope.advance(MINUTE);
            assert_eq!((scope.take_failures().len(), schedules()[0].last_outcome), (failures, Some(outcome)));
        }
    });
}

#[cfg(feature = "metrics")]
#[test]
fn the_meters_show_the_next_run_and_the_last() {
    with(&[("FLAKY", "1m")], || {
        let prometheus = metrics_exporter_prometheus::PrometheusBuilder::new().install_recorder().unwrap();
        offhand::metrics::enable();
        let scope = started();
        scope.take_failures();
        offhand::metrics::refresh();
        let (page, schedule) = (prometheus.render(), &schedules()[0]);
        let meter = |name: &str| {
            let series = format!(
                r#"executor_schedule_{name}{{name="default",function="schedules::timing::sync",trigger="fixed_delay 1m"}} "#
            );
            page.lines().find_map(|line| line.strip_prefix(&series)).unwrap().parse::<f64>().unwrap()
        };
        let seconds =
            |time: Option<SystemTime>| time.unwrap().duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs_f64();
        assert_eq!(meter("next_run_timestamp_seconds"), seconds(schedule.next_run));
        assert_eq!((meter("last_run_timestamp_seconds"), meter("last_run_failed")), (seconds(schedule.last_run), 1.0));
    });
}

#[test]
fn every_mistake_shows_at_start_up() {
    let mistakes = [("RATE", "0s"), ("DELAY", "soon"), ("CRON", "0 0 25 * * *"), ("ZONE", "Europe/Atlantis")];
    with(&mistakes, || {
        let error = offhand::builder().start().unwrap_err().to_string();
        assert_mentions(
            &error,
            &[
                "`schedules::timing::report` (tests/schedules/timing.rs:",
                "`fixed_rate = ",
                "above 0",
                "`fixed_delay = ",
            ],
        );
        if cfg!(feature = "cron") {
            assert_mentions(&error, &["`cron = ", "hour", "`zone = ", "Europe/Atlantis"]);
        }
    });
}

#[scheduled(fixed_rate = "${hopeless:-}", retry(max_retries = 1, delay = "5m"))]
fn hopeless() -> Result<(), &'static str> {
    Err("down")
}

#[test]
fn the_pauses_that_a_drain_skips_bring_no_further_run() {
    with(&[("HOPELESS", "1m")], || assert_eq!(started().take_failures().len(), 1));
}

fn no_tenant() -> u32 {
    panic!("no tenant")
}

#[scheduled(fixed_rate = "${keyless:-}", key = no_tenant())]
#[scheduled(fixed_delay = "${keyless:-}", key = no_tenant())]
fn keyless() {}

#[test]
fn a_key_that_panics_fails_its_run_and_the_schedule_goes_on() {
    with(&[("KEYLESS", "1m")], || {
        let scope = started();
        for minutes in 0..2 {
            scope.advance(minutes * MINUTE);
            assert_eq!(scope.take_failures().len(), 2);
            assert_eq!(schedules()[0].last_outcome, Some(RunOutcome::Failed(TaskErrorKind::Panicked)));
        }
    });
}

#[test]
fn a_scope_runs_its_schedules_after_the_process_was_drained() {
    with(&[("RATE", "3m"), ("FIRST", "1m")], || {
        GATE.open();
        drop(offhand::builder().start().unwrap());
        assert_eq!(minutes_of_runs(&started(), 4, runs), [1, 4]);
    });
}

#[test]
fn a_schedule_that_has_stopped_shows_no_next_run() {
    with(&[("RATE", "3m"), ("FIRST", "1m")], || {
        let _scope = started();
        assert!(schedules()[0].next_run.is_some());
        let reports = offhand::Executor::named("reports").unwrap();
        reports.execute(GATE.task());
        reports.shutdown();
        assert_eq!(schedules()[0].next_run, None);
        GATE.open();
    });
}
