//! The readings of a wall clock that an expression matches, whatever the zone.

use jiff::civil::{Date, DateTime, Time};

use super::days::{Days, Month, Weekdays};
use super::set::Set;

#[derive(Clone)]
pub(super) struct Pattern {
    pub(super) seconds: Set,
    pub(super) minutes: Set,
    pub(super) hours: Set,
    pub(super) days: Days,
    pub(super) months: Set,
    pub(super) weekdays: Weekdays,
}

impl Pattern {
    pub(super) fn has_every_hour(&self) -> bool {
        (0..24).all(|hour| self.hours.contains(hour))
    }

    /// Whether the day field picks a day in any of the months.
    pub(super) fn has_a_day(&self) -> bool {
        self.possible_months().any(|month| (1..=month.length).any(|day| self.days.picks(day, month)))
    }

    /// Whether such a day can also satisfy the weekday field.
    pub(super) fn has_a_date(&self) -> bool {
        self.possible_months().any(|month| self.first_day(1, month).is_some())
    }

    /// The first match from `start` on, if it comes before `end`.
    pub(super) fn first_between(&self, start: DateTime, end: DateTime) -> Option<DateTime> {
        let mut date = self.first_date(start.date(), end.date())?;
        let earliest = if date == start.date() { start.time() } else { Time::MIN };
        let time = self.first_time(earliest);
        if time.is_none() {
            date = self.first_date(date.tomorrow().ok()?, end.date())?;
        }
        Some(date.to_datetime(time.or_else(|| self.first_time(Time::MIN))?)).filter(|&found| found < end)
    }

    /// Each month starts on each weekday in some year, and so does a February of either length.
    fn possible_months(&self) -> impl Iterator<Item = Month> {
        let lengths = self.months.iter_from(1).flat_map(|month| match month {
            2 => 28..=29,
            4 | 6 | 9 | 11 => 30..=30,
            _ => 31..=31,
        });
        lengths.flat_map(|length| (0..7).map(move |first_weekday| Month { length, first_weekday }))
    }

    /// Gives up after the month of `last`.
    fn first_date(&self, mut from: Date, last: Date) -> Option<Date> {
        while from <= last {
            if self.months.contains(from.month()) {
                let first_weekday = from.first_of_month().weekday().to_sunday_zero_offset();
                if let Some(day) = self.first_day(from.day(), Month { length: from.days_in_month(), first_weekday }) {
                    return Date::new(from.year(), from.month(), day).ok();
                }
            }
            from = from.last_of_month().tomorrow().ok()?;
        }
        None
    }

    fn first_day(&self, from: i8, month: Month) -> Option<i8> {
        (from..=month.length).find(|&day| self.weekdays.picks(day, month) && self.days.picks(day, month))
    }

    fn first_time(&self, from: Time) -> Option<Time> {
        self.hours.iter_from(from.hour()).find_map(|hour| {
            let same_hour = hour == from.hour();
            self.minutes.iter_from(if same_hour { from.minute() } else { 0 }).find_map(|minute| {
                let same_minute = same_hour && minute == from.minute();
                let second = self.seconds.iter_from(if same_minute { from.second() } else { 0 }).next()?;
                Time::new(hour, minute, second, 0).ok()
            })
        })
    }
}
