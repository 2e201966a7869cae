//! Long input, rare dates and the ends of the calendar.

use std::time::{Duration, Instant};

use offhand::Cron;

use crate::{assert_runs, refusal, time};

#[test]
fn long_input_is_refused_with_a_short_message() {
    assert!(Cron::new(&format!("{:1024}", "@daily"), "UTC").is_ok());
    assert!(refusal(&format!("{:1025}", "@daily"), "UTC").contains("at most 1024"));
    let long = "1,".repeat(5_000_000);
    assert!(refusal(&long, "UTC").len() < 200);
    assert!(refusal("@daily", &long).len() < 200);
}

#[test]
fn rare_dates_are_found_quickly() {
    let started = Instant::now();
    for _ in 0..20 {
        // 2100 is no leap year, which makes this wait 40 years.
        assert_runs("0 0 0 29 2 MON", "Europe/Berlin", "2072-03-01T00:00Z", &["2112-02-29T00:00+01"]);
        assert_runs("* * * 29 2 MON", "Europe/Berlin", "9672-03-01T00:00Z", &["9712-02-29T00:00+01"]);
    }
    assert!(started.elapsed() < Duration::from_secs(5), "{:?}", started.elapsed());
}

#[test]
fn nothing_matches_beyond_the_calendar() {
    for zone in ["UTC", "Pacific/Kiritimati", "America/Santiago"] {
        let cron = Cron::new("@yearly", zone).unwrap();
        let last_year = time("9999-06-01T00:00Z");
        assert_eq!(cron.next_after(last_year), None);
        assert_eq!(cron.next_after(jiff::Timestamp::MAX.try_into().unwrap()), None);
        assert_eq!(cron.next_after(last_year + Duration::from_secs(100_000_000_000)), None);
    }
}

#[test]
fn fractions_of_a_second_round_up_on_both_sides_of_1970() {
    assert_runs("* * * * * *", "UTC", "1969-12-31T23:59:58.5Z", &["1969-12-31T23:59:59Z", "1970-01-01T00:00Z"]);
    assert_runs("* * * * * *", "UTC", "2027-01-01T00:00:00.999Z", &["2027-01-01T00:00:01Z"]);
}
