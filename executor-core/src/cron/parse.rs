//! Reads an expression.

use super::days::{Days, Weekdays};
use super::error::{CronError, Fault};
use super::field::{Field, Flaw, number_in};
use super::pattern::Pattern;
use super::set::Set;

/// An expression that lists every plain value of every field takes about half of this.
const MAX_BYTES: usize = 1024;

/// Leaves one blank between fields, and puts names in upper case and macros in lower case.
pub(super) fn normalize(expression: &str) -> Result<String, CronError> {
    if expression.len() > MAX_BYTES {
        return Err(Fault::TooLong { bytes: expression.len(), limit: MAX_BYTES }.into());
    }
    let joined = expression.split_whitespace().collect::<Vec<_>>().join(" ");
    Ok(if joined.starts_with('@') { joined.to_ascii_lowercase() } else { joined.to_ascii_uppercase() })
}

/// Takes what [`normalize`] returned.
pub(super) fn pattern(expression: &str) -> Result<Pattern, CronError> {
    let fields: Vec<&str> = expand_macro(expression)?.split_whitespace().collect();
    let [second, minute, hour, day, month, weekday] = fields[..] else {
        return Err(wrong_count(expression, &fields).into());
    };
    let pattern = Pattern {
        seconds: list(Field::Second, second, add_plain)?,
        minutes: list(Field::Minute, minute, add_plain)?,
        hours: list(Field::Hour, hour, add_plain)?,
        days: list(Field::Day, day, add_day)?,
        months: list(Field::Month, month, add_plain)?,
        weekdays: list(Field::Weekday, weekday, add_weekday)?,
    };
    if !pattern.has_a_day() {
        return Err(Fault::NoSuchDay { day: day.into(), month: month.into() }.into());
    }
    if !pattern.has_a_date() {
        return Err(Fault::NoSuchWeekday { day: day.into(), month: month.into(), weekday: weekday.into() }.into());
    }
    Ok(pattern)
}

fn expand_macro(expression: &str) -> Result<&str, Fault> {
    Ok(match expression {
        "@yearly" | "@annually" => "0 0 0 1 1 *",
        "@monthly" => "0 0 0 1 * *",
        "@weekly" => "0 0 0 * * 0",
        "@daily" | "@midnight" => "0 0 0 * * *",
        "@hourly" => "0 0 * * * *",
        _ if expression.starts_with('@') => return Err(Fault::Macro(expression.into())),
        _ => expression,
    })
}

fn wrong_count(expression: &str, fields: &[&str]) -> Fault {
    let is_open = |field: &str| field.starts_with(['*', '?']);
    match *fields {
        [_, _, day, _, weekday] => {
            Fault::Unix { expression: expression.into(), has_both_days: !is_open(day) && !is_open(weekday) }
        }
        _ => Fault::FieldCount(fields.len()),
    }
}

fn list<T: Default>(field: Field, text: &str, add: fn(&mut T, Field, &str) -> Result<(), Flaw>) -> Result<T, Fault> {
    let text = if text == "?" && matches!(field, Field::Day | Field::Weekday) { "*" } else { text };
    let mut picked = T::default();
    for item in text.split(',') {
        let added = match item {
            "" => Err(Flaw::Empty),
            _ if item.contains('?') => Err(Flaw::QuestionMark),
            _ => add(&mut picked, field, item),
        };
        added.map_err(|flaw| Fault::Item { field, item: if item.is_empty() { text } else { item }.into(), flaw })?;
    }
    Ok(picked)
}

fn add_plain(set: &mut Set, field: Field, item: &str) -> Result<(), Flaw> {
    set.extend(field.values(item)?);
    Ok(())
}

fn add_day(days: &mut Days, field: Field, item: &str) -> Result<(), Flaw> {
    if item == "L" {
        days.before_last.insert(0);
    } else if item == "LW" {
        days.last_working = true;
    } else if let Some(distance) = item.strip_prefix("L-") {
        days.before_last.insert(number_in(distance, 1..=30).ok_or(Flaw::BeforeLast)?);
    } else if let Some(day) = item.strip_suffix('W') {
        days.working_near.insert(field.value(day)?);
    } else {
        days.plain.extend(field.values(item)?);
    }
    Ok(())
}

fn add_weekday(weekdays: &mut Weekdays, field: Field, item: &str) -> Result<(), Flaw> {
    if let Some((weekday, nth)) = item.split_once('#') {
        let nth = number_in(nth, 1..=5).ok_or(Flaw::Nth)?;
        weekdays.nth[nth as usize - 1].insert(field.value(weekday)? % 7);
    } else if let Some(weekday) = item.strip_suffix('L') {
        weekdays.last.insert(field.value(weekday)? % 7);
    } else {
        weekdays.plain.extend(field.values(item)?.map(|weekday| weekday % 7));
    }
    Ok(())
}
