//! How the values of an executor's settings are spelled, in both directions.

use std::mem::discriminant;
use std::time::Duration;

use offhand_core::hooks::settings::{Options, Value};
use offhand_core::{Config, Kind, QueueCapacity, RateLimit, RejectionPolicy};

use super::remote::Role;
use crate::spelling::relaxed;
use crate::value::{Expected, FromSetting, bare, choice, duration};

const STD: &str = "std";
pub(super) const NONE: &str = "none";
pub(super) const UNBOUNDED: &str = "unbounded";
pub(super) const UNLIMITED: &str = "unlimited";

const KINDS: &[(&str, Kind)] = &[
    ("pool", Kind::Pool),
    ("thread-per-task", Kind::ThreadPerTask),
    ("inline", Kind::Inline),
    ("lightweight", Kind::Lightweight),
];
const ROLES: &[(&str, Role)] = &[("caller", Role::Caller), ("worker", Role::Worker), ("both", Role::Both)];
const POLICIES: &[(&str, RejectionPolicy)] = &[
    ("block", RejectionPolicy::Block),
    ("abort", RejectionPolicy::Abort),
    ("caller-runs", RejectionPolicy::CallerRuns),
    ("discard", RejectionPolicy::Discard),
    ("discard-oldest", RejectionPolicy::DiscardOldest),
];
/// Largest first. `KB` and `MB` mean the same, as they do in Spring.
const BYTE_UNITS: [(&str, usize); 4] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("B", 1)];

/// Reads `text` into the option that `value` stands for.
pub(super) fn read(value: &Value, options: &mut Options, text: &str) -> Result<(), Expected> {
    match value {
        Value::Flag(field) => (field.set)(options, Some(bool::from_setting(text)?)),
        Value::Count(field) => (field.set)(options, Some(usize::from_setting(text)?)),
        Value::Limit(field) => (field.set)(options, Some(word_or(UNLIMITED, text)?.unwrap_or(Config::UNLIMITED))),
        Value::Duration(field) => (field.set)(options, Some(Duration::from_setting(text)?)),
        Value::Text(field) => (field.set)(options, Some(name(text)?)),
        Value::Kind(field) => (field.set)(options, Some(choice(text, KINDS)?)),
        Value::Capacity(field) => (field.set)(options, Some(capacity(text)?)),
        Value::Policy(field) => (field.set)(options, Some(policy(text)?)),
        // The words `none` and `std` unset the option, so that they are valid on every kind of executor.
        Value::OptionalDuration(field) => (field.set)(options, word_or(NONE, text)?.map(Some)),
        Value::StackSize(field) => (field.set)(options, stack_size(text)?.map(Some)),
        Value::Rate(field) => (field.set)(options, rate_limit(text)?.map(Some)),
    }
    Ok(())
}

/// Spells the setting that `value` stands for, in a form that [`read`] takes.
pub(super) fn show(value: &Value, config: &Config) -> String {
    match value {
        Value::Flag(field) => (field.get)(config).to_string(),
        Value::Count(field) => (field.get)(config).to_string(),
        Value::Limit(field) => show_limit(*(field.get)(config)),
        Value::Duration(field) => duration::show((field.get)(config)),
        Value::Text(field) => (field.get)(config).clone(),
        Value::Kind(field) => word_for((field.get)(config), KINDS).unwrap_or("adapter").to_owned(),
        Value::Capacity(field) => (field.get)(config).limit().map_or(UNBOUNDED.to_owned(), |limit| limit.to_string()),
        Value::Policy(field) => show_policy((field.get)(config)),
        Value::OptionalDuration(field) => (field.get)(config).as_ref().map_or(NONE.to_owned(), duration::show),
        Value::StackSize(field) => show_stack_size(*(field.get)(config)),
        Value::Rate(field) => show_rate_limit(*(field.get)(config)),
    }
}

fn word_for<T>(value: &T, choices: &[(&'static str, T)]) -> Option<&'static str> {
    choices.iter().find(|(_, choice)| discriminant(choice) == discriminant(value)).map(|(word, _)| *word)
}

/// Gives `None` if `text` is `word`, and otherwise reads a `T`.
fn word_or<T: FromSetting>(word: &str, text: &str) -> Result<Option<T>, Expected> {
    if relaxed(text) == word {
        return Ok(None);
    }
    T::from_setting(text).map(Some).map_err(|expected| format!("{expected}, or `{word}`").into())
}

pub(super) fn role(text: &str) -> Result<Role, Expected> {
    choice(text, ROLES)
}

pub(super) fn show_role(role: &Role) -> String {
    word_for(role, ROLES).unwrap_or_default().to_owned()
}

fn show_limit(limit: usize) -> String {
    if limit >= Config::UNLIMITED { UNLIMITED.to_owned() } else { limit.to_string() }
}

fn capacity(text: &str) -> Result<QueueCapacity, Expected> {
    Ok(word_or(UNBOUNDED, text)?.map_or(QueueCapacity::Unbounded, QueueCapacity::Bounded))
}

pub(super) fn show_durations(durations: &[Duration]) -> String {
    durations.iter().map(duration::show).collect::<Vec<_>>().join(",")
}

fn policy(text: &str) -> Result<RejectionPolicy, Expected> {
    let timed = bare(text).trim_end_matches(')').split_once(|c: char| c.is_whitespace() || matches!(c, ':' | '('));
    let wait = timed.filter(|(word, _)| relaxed(word) == "blockfor").map(|(_, wait)| Duration::from_setting(wait));
    match wait {
        Some(wait) => wait.map(RejectionPolicy::BlockFor),
        None => choice(text, POLICIES).map_err(|words| format!("{words}, or `block-for 5s`").into()),
    }
}

fn show_policy(policy: &RejectionPolicy) -> String {
    match policy {
        RejectionPolicy::BlockFor(wait) => format!("block-for {}", duration::show(wait)),
        _ => word_for(policy, POLICIES).unwrap_or("custom").to_owned(),
    }
}

/// `10/1s`, or `10/s`.
fn rate_limit(text: &str) -> Result<Option<RateLimit>, Expected> {
    if relaxed(text) == NONE {
        return Ok(None);
    }
    let limit = bare(text).split_once('/').and_then(|(calls, period)| {
        let period = period.trim();
        let is_bare_unit = period.chars().all(char::is_alphabetic);
        let period = duration::parse(&format!("{}{period}", if is_bare_unit { "1" } else { "" }))?;
        Some(RateLimit { calls: u32::from_setting(calls).ok()?, period })
    });
    limit.map(Some).ok_or("calls and a period, such as 10/1s or 600/1m, or `none`".into())
}

fn show_rate_limit(limit: Option<RateLimit>) -> String {
    limit.map_or(NONE.to_owned(), |RateLimit { calls, period }| format!("{calls}/{}", duration::show(&period)))
}

pub(super) fn name(text: &str) -> Result<String, Expected> {
    if text.trim().is_empty() || text.contains(char::is_control) {
        return Err("some text on one line".into());
    }
    Ok(text.to_owned())
}

fn stack_size(text: &str) -> Result<Option<usize>, Expected> {
    let text = bare(text);
    if relaxed(text) == STD {
        return Ok(None);
    }
    let count = text.trim_end_matches(char::is_alphabetic);
    let written = &text[count.len()..];
    let is_written =
        |unit: &str| unit.eq_ignore_ascii_case(written) || unit.replace('i', "").eq_ignore_ascii_case(written);
    let unit = BYTE_UNITS.iter().find(|(unit, size)| is_written(unit) || (*size == 1 && written.is_empty()));
    let bytes = unit.and_then(|(_, size)| usize::from_setting(count).ok()?.checked_mul(*size));
    bytes.map(Some).ok_or("a size such as 512KiB or 8MiB".into())
}

fn show_stack_size(bytes: Option<usize>) -> String {
    let Some(bytes) = bytes else { return STD.to_owned() };
    let (unit, size) = BYTE_UNITS.iter().find(|(_, size)| bytes.is_multiple_of(*size)).unwrap_or(&("B", 1));
    format!("{}{unit}", bytes / size)
}
