//! The six fields: their names, their values and the syntax that they share.

use std::fmt;
use std::ops::RangeInclusive;

const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS: [&str; 7] = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    Weekday,
}

/// What is wrong with one item of a field's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    Empty,
    Value,
    Step,
    Backwards { start: i8, end: i8 },
    QuestionMark,
    BeforeLast,
    Nth,
}

impl Field {
    /// The values that `*` stands for. A weekday may also be 0, which is Sunday, as 7 is.
    pub(super) fn all(self) -> RangeInclusive<i8> {
        match self {
            Field::Second | Field::Minute => 0..=59,
            Field::Hour => 0..=23,
            Field::Day => 1..=31,
            Field::Month => 1..=12,
            Field::Weekday => 1..=7,
        }
    }

    /// Reads one number or name.
    pub(super) fn value(self, text: &str) -> Result<i8, Flaw> {
        let (names, numbers): (&[&str], _) = match self {
            Field::Month => (&MONTHS, self.all()),
            Field::Weekday => (&WEEKDAYS, 0..=7),
            _ => (&[], self.all()),
        };
        let named = names.iter().zip(1..).find_map(|(&name, value)| (name == text).then_some(value));
        named.or_else(|| number_in(text, numbers)).ok_or(Flaw::Value)
    }

    /// Reads `*`, `n` or `n-m`, each with an optional `/step`.
    pub(super) fn values(self, item: &str) -> Result<impl Iterator<Item = i8>, Flaw> {
        let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
        let range = match range.split_once('-') {
            Some((start, end)) => self.range(self.value(start)?, self.value(end)?)?,
            None if range == "*" => self.all(),
            None if step.is_some() => self.value(range)?..=*self.all().end(),
            None => self.value(range).map(|value| value..=value)?,
        };
        let step = step.map_or(Some(1), number).filter(|&step| step > 0).ok_or(Flaw::Step)?;
        Ok(range.step_by(step))
    }

    fn range(self, start: i8, end: i8) -> Result<RangeInclusive<i8>, Flaw> {
        // Spring does this whatever the end is, so `SUN-SUN` is the whole week.
        let start = if self == Field::Weekday && start == 7 { 0 } else { start };
        if start <= end { Ok(start..=end) } else { Err(Flaw::Backwards { start, end }) }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Field::Second => "second",
            Field::Minute => "minute",
            Field::Hour => "hour",
            Field::Day => "day",
            Field::Month => "month",
            Field::Weekday => "weekday",
        })
    }
}

pub(super) fn number_in(text: &str, allowed: RangeInclusive<i8>) -> Option<i8> {
    i8::try_from(number(text)?).ok().filter(|number| allowed.contains(number))
}

/// `str::parse` alone would accept a plus sign.
fn number(text: &str) -> Option<usize> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
