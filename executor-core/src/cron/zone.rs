//! Finds a time zone by its name.

use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::error::{CronError, Fault};

/// This is twice the longest IANA name. It bounds the search for a similar name, and the error's length.
const MAX_NAME_CHARS: usize = 64;

pub(super) fn find(name: &str) -> Result<TimeZone, CronError> {
    let name = name.trim();
    if name.is_empty() {
        return Ok(TimeZone::try_system().ok().filter(is_known).unwrap_or(TimeZone::UTC));
    }
    let name: String = name.chars().take(MAX_NAME_CHARS).collect();
    // jiff turns to the bundle only if the system has no database at all, but a system's may also be partial or old.
    let zone = TimeZone::get(&name).or_else(|_| TimeZoneDatabase::bundled().get(&name));
    zone.ok().filter(is_known).ok_or_else(|| Fault::Zone { similar: similar_name(&name), name }.into())
}

/// A system's zone has no name if `/etc/localtime` is a copy, or if `TZ` holds a rule.
pub(super) fn name(zone: &TimeZone) -> &str {
    zone.iana_name().unwrap_or("the system's zone")
}

/// jiff answers to `Etc/Unknown` with a stand-in that behaves like UTC.
fn is_known(zone: &TimeZone) -> bool {
    !zone.is_unknown()
}

/// Finds the zone behind a slip of the keyboard or a bare city.
fn similar_name(name: &str) -> Option<String> {
    let wanted = name.to_ascii_lowercase().replace(' ', "_");
    let distance = |known: &str| {
        let known = known.to_ascii_lowercase();
        if known.rsplit('/').next() == Some(&wanted) { 0 } else { strsim::osa_distance(&known, &wanted) }
    };
    let bundle = TimeZoneDatabase::bundled();
    let (distance, nearest) = bundle.available().map(|known| (distance(known.as_str()), known.to_string())).min()?;
    // Among short names such as `PST` and `EST`, a near miss is a different zone.
    (distance <= (wanted.len() / 6).min(2)).then_some(nearest)
}
