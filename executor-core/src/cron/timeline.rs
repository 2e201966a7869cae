//! Turns matches on the wall clock into instants, across the changes of a zone's offset.

use std::time::SystemTime;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::pattern::Pattern;

/// Searches one stretch of constant offset at a time, because within it the wall clock neither skips nor repeats.
pub(super) fn next_after(pattern: &Pattern, zone: &TimeZone, time: SystemTime) -> Option<SystemTime> {
    let mut from = next_whole_second(time)?;
    loop {
        let offset = zone.to_offset(from);
        let change = zone.following(from).map(|change| change.timestamp()).find(|&change| change > from);
        let start = if pattern.has_every_hour() { offset.to_datetime(from) } else { first_new_reading(zone, from) };
        let end = change.map_or(DateTime::MAX, |change| offset.to_datetime(change));
        if let Some(reading) = pattern.first_between(start, end) {
            // A skipped reading maps to an instant before the change, and so moves up to the change.
            return SystemTime::try_from(offset.to_timestamp(reading).ok()?.max(from)).ok();
        }
        from = change?;
    }
}

/// The earliest reading that the wall clock had not reached before `from`.
///
/// At the end of a skipped hour, that is the hour's start. In the second pass of a repeated hour, it is the hour's end.
fn first_new_reading(zone: &TimeZone, from: Timestamp) -> DateTime {
    let reading = zone.to_datetime(from);
    let Some(change) = latest_change(zone, from) else { return reading };
    let old_offset = zone.to_offset(shifted(change, -1).unwrap_or(change));
    let left_off_at = old_offset.to_datetime(change);
    if change == from { left_off_at } else { left_off_at.max(reading) }
}

/// The last change of the zone's rules at or before `time`.
fn latest_change(zone: &TimeZone, time: Timestamp) -> Option<Timestamp> {
    zone.preceding(shifted(time, 1).unwrap_or(time)).next().map(|change| change.timestamp())
}

fn shifted(time: Timestamp, seconds: i64) -> Option<Timestamp> {
    Timestamp::from_second(time.as_second() + seconds).ok()
}

fn next_whole_second(time: SystemTime) -> Option<Timestamp> {
    let floor = Timestamp::try_from(time).ok()?.as_nanosecond().div_euclid(1_000_000_000);
    Timestamp::from_second(i64::try_from(floor).ok()? + 1).ok()
}
