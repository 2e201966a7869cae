//! Spring's cron expressions, and the times at which they match in a zone.

mod days;
mod error;
mod field;
mod parse;
mod pattern;
mod set;
mod timeline;
mod zone;

use std::fmt;
use std::time::SystemTime;

use jiff::tz::TimeZone;

pub use error::CronError;
use pattern::Pattern;

/// A cron expression in Spring's syntax, with the time zone that it is read in.
///
/// The six fields are second, minute, hour, day, month and weekday. The day and the weekday must both match. The
/// repository's `docs/cron.md` has the whole syntax.
#[derive(Clone)]
pub struct Cron {
    expression: String,
    pattern: Pattern,
    zone: TimeZone,
}

impl Cron {
    /// Reads `expression` in the zone with this IANA name, such as `Europe/Berlin`.
    ///
    /// An empty name means the system's zone, or UTC if that cannot be found. The zone's rules come from the system's
    /// tz database, or else from a bundled copy.
    ///
    /// # Errors
    ///
    /// Fails if the expression is malformed, is longer than 1,024 bytes or can never match, or if the zone is unknown.
    pub fn new(expression: &str, zone_name: &str) -> Result<Cron, CronError> {
        let expression = parse::normalize(expression)?;
        let pattern = parse::pattern(&expression)?;
        Ok(Cron { expression, pattern, zone: zone::find(zone_name)? })
    }

    /// The first match that is later than `time`. It falls on a whole second.
    ///
    /// A time that daylight saving skips matches when the skipped hour ends, and one that it repeats matches only the
    /// first time. An expression for all 24 hours follows the clock instead: it matches in both passes of a repeated
    /// hour, and makes up for nothing in a skipped one.
    ///
    /// Returns `None` if `time` or the match lies outside the calendar, which spans the years -9999 to 9999.
    pub fn next_after(&self, time: SystemTime) -> Option<SystemTime> {
        timeline::next_after(&self.pattern, &self.zone, time)
    }
}

/// Shows the expression and the zone, as in `0 0 3 * * MON-FRI (Europe/Berlin)`.
impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.expression, zone::name(&self.zone))
    }
}

impl fmt::Debug for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cron").field("expression", &self.expression).field("zone", &zone::name(&self.zone)).finish()
    }
}
