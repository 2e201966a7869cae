//! Each error names the field at fault and says what to write.

use crate::refusal;

#[test]
fn a_message_names_the_fault_and_the_cure() {
    for (expression, fault, cure) in [
        ("60 * * * * *", "the second field cannot be `60`", "0 to 59"),
        ("0 */0 * * * *", "the minute field cannot be `*/0`", "a step of 1 or more"),
        ("0 1,,2 * * * *", "the minute field cannot be `1,,2`", "each side of every comma"),
        ("0 0 22-2 * * *", "the hour field", "`22-23,0-2`"),
        ("0 0 ? * * *", "the hour field", "write `*`"),
        ("0 0 0 1,32 * *", "the day field cannot be `32`", "1 to 31"),
        ("0 0 0 L-31 * *", "the day field", "`L-1` to `L-30`"),
        ("0 0 0 * JUNE *", "the month field", "JAN to DEC"),
        ("0 0 0 * * FRI#6", "the weekday field", "1 to 5"),
        ("0 0 0 * * FRI-MON", "the weekday field", "`5-7,1-1`"),
        ("0 0 0 * * 6-0", "the weekday field", "`6-7`"),
        ("0 0 0 30 2 *", "the day field `30` can never match", "`L`"),
        ("0 0 0 1 * MON#2", "the weekday field `MON#2` can never match", "write `*`"),
        ("0 0 0 15W * SAT", "the weekday field `SAT` can never match", "write `*`"),
        ("*/5 * * * *", "five fields", "`0 */5 * * * *`"),
        ("0 3 1 * MON", "must both match", "`0 0 3 1 * MON`"),
        ("0 0 0 * * ? 2027", "7 fields", "without a year"),
        (" ", "empty", "six fields"),
        ("@reboot", "`@reboot` is not a cron macro", "@daily"),
    ] {
        let message = refusal(expression, "UTC");
        assert!(message.contains(fault) && message.contains(cure), "{expression}: {message}");
    }
}

#[test]
fn an_unknown_zone_draws_a_suggestion_only_if_one_is_close() {
    for (zone, cure) in [
        ("Europe/Berln", "did you mean `Europe/Berlin`?"),
        ("New York", "did you mean `America/New_York`?"),
        ("PST", "an IANA name"),
        ("+02:00", "an IANA name"),
        ("Etc/Unknown", "an IANA name"),
    ] {
        let message = refusal("@daily", zone);
        assert!(message.contains(zone) && message.contains(cure), "{message}");
    }
}
