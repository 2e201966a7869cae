//! Where zones come from. Each case runs in a process of its own, because the environment decides.

use std::env;
use std::process::Command;

use offhand::Cron;

use crate::{time, timestamp};

#[test]
#[ignore = "the other tests of this module run it"]
fn print_the_next_noon() {
    let cron = Cron::new("0 0 12 * * *", &env::var("CRON_ZONE").unwrap_or_default()).unwrap();
    println!("{cron} at {}", timestamp(cron.next_after(time("2027-01-01T00:00Z")).unwrap()));
}

#[track_caller]
fn assert_noon(variables: &[(&str, &str)], expected: &str) {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--ignored", "--exact", "--nocapture", "zones::print_the_next_noon"]).envs(variables.iter().copied());
    let output = child.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(expected), "{output:?}");
}

#[test]
fn an_empty_name_means_the_systems_zone_or_else_utc() {
    assert_noon(&[("TZ", "Asia/Tokyo")], "(Asia/Tokyo) at 2027-01-01T03:00:00Z");
    assert_noon(&[("TZ", "JST-9")], "(the system's zone) at 2027-01-01T03:00:00Z");
    assert_noon(&[("TZ", "No/Where")], "(UTC) at 2027-01-01T12:00:00Z");
}

#[test]
fn the_systems_database_wins_and_the_bundle_fills_its_gaps() {
    // This is a TZif file of version 1 with no transitions and one offset, five hours east.
    let counts = [0, 0, 0, 0, 1, 4].map(u32::to_be_bytes).concat();
    let five_east = [b"TZif".as_slice(), &[0; 16], &counts, &18_000_i32.to_be_bytes(), &[0, 0], b"+05\0"].concat();
    let database = tempfile::tempdir().unwrap();
    std::fs::create_dir(database.path().join("Europe")).unwrap();
    std::fs::write(database.path().join("Europe/Berlin"), five_east).unwrap();

    let database = ("TZDIR", database.path().to_str().unwrap());
    assert_noon(&[database, ("CRON_ZONE", "Europe/Berlin")], "at 2027-01-01T07:00:00Z");
    assert_noon(&[database, ("CRON_ZONE", "Asia/Tokyo")], "at 2027-01-01T03:00:00Z");
}
