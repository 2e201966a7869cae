//! Which days of a month the day field and the weekday field pick.

use super::set::Set;

const SATURDAY: i8 = 6;
const SUNDAY: i8 = 0;

/// All that the two fields need to know about a month.
#[derive(Clone, Copy)]
pub(super) struct Month {
    pub(super) length: i8,
    /// Sunday is 0.
    pub(super) first_weekday: i8,
}

impl Month {
    fn weekday(self, day: i8) -> i8 {
        (self.first_weekday + day - 1) % 7
    }

    /// The day from Monday to Friday that is nearest to `day`, within the month.
    fn working_day_near(self, day: i8) -> i8 {
        match self.weekday(day) {
            SATURDAY if day == 1 => day + 2,
            SATURDAY => day - 1,
            SUNDAY if day == self.length => day - 2,
            SUNDAY => day + 1,
            _ => day,
        }
    }
}

/// The day field.
#[derive(Clone, Default)]
pub(super) struct Days {
    pub(super) plain: Set,
    /// Each `n` of `L-n`, and 0 for `L`.
    pub(super) before_last: Set,
    /// Each `n` of `nW`.
    pub(super) working_near: Set,
    /// Whether the field has `LW`.
    pub(super) last_working: bool,
}

impl Days {
    pub(super) fn picks(&self, day: i8, month: Month) -> bool {
        let is_working_near = |target| target <= month.length && month.working_day_near(target) == day;
        self.plain.contains(day)
            || self.before_last.contains(month.length - day)
            || self.working_near.iter_from(1).any(is_working_near)
            || self.last_working && is_working_near(month.length)
    }
}

/// The weekday field, in which Sunday is 0.
#[derive(Clone, Default)]
pub(super) struct Weekdays {
    pub(super) plain: Set,
    /// Each `d` of `dL`.
    pub(super) last: Set,
    /// Each `d` of `d#n`, at the index `n - 1`.
    pub(super) nth: [Set; 5],
}

impl Weekdays {
    pub(super) fn picks(&self, day: i8, month: Month) -> bool {
        let weekday = month.weekday(day);
        self.plain.contains(weekday)
            || self.last.contains(weekday) && day + 7 > month.length
            || self.nth[(day as usize - 1) / 7].contains(weekday)
    }
}
