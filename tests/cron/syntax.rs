//! What the recorded cases leave out.

use offhand::Cron;

use crate::{assert_runs, time};

#[test]
fn blanks_and_case_make_no_difference() {
    for typed in ["0\t0\t3\tlw\tjul\tfril", "  0  0   3 Lw Jul FriL \r\n", "0\u{a0}0 3 LW JUL FRIL"] {
        let cron = Cron::new(typed, " europe/berlin ").unwrap();
        assert_eq!(cron.to_string(), "0 0 3 LW JUL FRIL (Europe/Berlin)");
        assert_eq!(cron.next_after(time("2027-01-01T00:00Z")), Some(time("2027-07-30T03:00+02")));
    }
    assert_eq!(Cron::new("\t@Daily ", "UTC").unwrap().to_string(), "@daily (UTC)");
}

#[test]
fn the_nearest_working_day_stays_in_its_month() {
    // In 2027, May starts on a Saturday, January ends on a Sunday, and April ends on Friday the 30th.
    assert_runs("0 0 0 1W * *", "UTC", "2027-04-02T00:00Z", &["2027-05-03T00:00Z"]);
    let runs = ["2027-01-29T00:00Z", "2027-03-31T00:00Z", "2027-05-31T00:00Z"];
    assert_runs("0 0 0 31W * *", "UTC", "2027-01-01T00:00Z", &runs);
}

#[test]
fn a_day_before_the_last_skips_months_that_are_too_short() {
    assert_runs("0 0 0 L-30 * *", "UTC", "2027-01-01T00:00Z", &["2027-03-01T00:00Z", "2027-05-01T00:00Z"]);
}
