//! The hours that zones skip and repeat in 2027.

use crate::assert_runs;

const BERLIN: &str = "Europe/Berlin";
const NEW_YORK: &str = "America/New_York";
/// Its clocks move by half an hour.
const LORD_HOWE: &str = "Australia/Lord_Howe";
/// Its clocks move at midnight.
const SANTIAGO: &str = "America/Santiago";

#[test]
fn a_skipped_daily_time_runs_when_the_hour_ends() {
    assert_runs("0 30 2 * * *", BERLIN, "2027-03-27T02:30+01", &["2027-03-28T03:00+02", "2027-03-29T02:30+02"]);
    assert_runs("0 30 2 * * *", NEW_YORK, "2027-03-13T02:30-05", &["2027-03-14T03:00-04", "2027-03-15T02:30-04"]);
    assert_runs("0 15 2 * * *", LORD_HOWE, "2027-10-02T02:15+10:30", &["2027-10-03T02:30+11", "2027-10-04T02:15+11"]);
    assert_runs("@daily", SANTIAGO, "2027-09-04T00:00-04", &["2027-09-05T01:00-03", "2027-09-06T00:00-03"]);
    assert_runs("0 30 2 * * *", BERLIN, "2027-03-28T01:59:59.5+01", &["2027-03-28T03:00+02"]);
}

#[test]
fn several_skipped_times_make_one_run() {
    assert_runs("0 */20 2,3 * * *", BERLIN, "2027-03-28T01:00+01", &["2027-03-28T03:00+02", "2027-03-28T03:20+02"]);
}

#[test]
fn a_repeated_daily_time_runs_the_first_time() {
    assert_runs("0 30 2 * * *", BERLIN, "2027-10-30T02:30+02", &["2027-10-31T02:30+02", "2027-11-01T02:30+01"]);
    assert_runs("0 30 1 * * *", NEW_YORK, "2027-11-06T01:30-04", &["2027-11-07T01:30-04", "2027-11-08T01:30-05"]);
    assert_runs("0 45 1 * * *", LORD_HOWE, "2027-04-03T01:45+11", &["2027-04-04T01:45+11", "2027-04-05T01:45+10:30"]);
    assert_runs("0 30 23 * * *", SANTIAGO, "2027-04-02T23:30-03", &["2027-04-03T23:30-03", "2027-04-04T23:30-04"]);
    assert_runs("@daily", SANTIAGO, "2027-04-03T00:00-03", &["2027-04-04T00:00-04", "2027-04-05T00:00-04"]);
}

#[test]
fn a_start_in_the_second_pass_does_not_repeat_a_daily_time() {
    assert_runs("0 30 2 * * *", BERLIN, "2027-10-31T02:10+01", &["2027-11-01T02:30+01"]);
    assert_runs("0 30 1 * * *", NEW_YORK, "2027-11-07T01:00-05", &["2027-11-08T01:30-05"]);
    assert_runs("0 45 1 * * *", LORD_HOWE, "2027-04-04T01:35+10:30", &["2027-04-05T01:45+10:30"]);
    assert_runs("0 30 23 * * *", SANTIAGO, "2027-04-03T23:10-04", &["2027-04-04T23:30-04"]);
}

#[test]
fn an_hourly_schedule_passes_over_the_skipped_hour() {
    assert_runs("@hourly", BERLIN, "2027-03-28T01:00+01", &["2027-03-28T03:00+02", "2027-03-28T04:00+02"]);
    assert_runs("0 30 * * * *", BERLIN, "2027-03-28T01:30+01", &["2027-03-28T03:30+02"]);
    assert_runs("0 30 * * * *", NEW_YORK, "2027-03-14T01:30-05", &["2027-03-14T03:30-04"]);
    assert_runs("0 30 * * * *", LORD_HOWE, "2027-10-03T01:30+10:30", &["2027-10-03T02:30+11", "2027-10-03T03:30+11"]);
    assert_runs("@hourly", LORD_HOWE, "2027-10-03T01:00+10:30", &["2027-10-03T03:00+11"]);
    assert_runs("@hourly", SANTIAGO, "2027-09-04T23:00-04", &["2027-09-05T01:00-03", "2027-09-05T02:00-03"]);
}

#[test]
fn an_hourly_schedule_runs_in_both_passes() {
    assert_runs(
        "@hourly",
        BERLIN,
        "2027-10-31T01:00+02",
        &["2027-10-31T02:00+02", "2027-10-31T02:00+01", "2027-10-31T03:00+01"],
    );
    assert_runs(
        "0 30 0-23 * * *",
        NEW_YORK,
        "2027-11-07T00:30-04",
        &["2027-11-07T01:30-04", "2027-11-07T01:30-05", "2027-11-07T02:30-05"],
    );
    assert_runs(
        "0 45 * * * *",
        LORD_HOWE,
        "2027-04-04T00:45+11",
        &["2027-04-04T01:45+11", "2027-04-04T01:45+10:30", "2027-04-04T02:45+10:30"],
    );
    assert_runs(
        "0 0 */1 * * *",
        SANTIAGO,
        "2027-04-03T22:00-03",
        &["2027-04-03T23:00-03", "2027-04-03T23:00-04", "2027-04-04T00:00-04"],
    );
}
