//! Finds the keys and variables that are ours, and the executor and setting that each one means.

use std::collections::HashMap;

use offhand_core::hooks::settings::DEFAULT_EXECUTOR as DEFAULT;

use super::aliases::{Alias, BOOT_KEYS, BOOT_SCHEDULING_KEYS, UNBOUNDED_QUEUE};
use super::findings::Findings;
use super::keys::{KEYS, Key};
use crate::error::{Finding, quoted};
use crate::source::{Entry, Environment, Sources};
use crate::spelling::{canonical, is_near, levels, nearest, relaxed};

const OWN: &str = "offhand.executors";
const BOOT: &str = "spring.task.execution";
const BOOT_SCHEDULING: &str = "spring.task.scheduling";
static BOOT_PREFIXES: [(&str, &[Alias]); 2] = [(BOOT, BOOT_KEYS), (BOOT_SCHEDULING, BOOT_SCHEDULING_KEYS)];
const DAMAGED_KEY: &str = "the key is not UTF-8 text; save the file as UTF-8";
const MAX_EXECUTORS: usize = 1000;

#[derive(Clone, Copy)]
pub(super) enum KeyOrAlias {
    Own(&'static Key),
    Alias(&'static Alias),
}

impl KeyOrAlias {
    pub fn name(self) -> &'static str {
        match self {
            Self::Own(key) => &key.name,
            Self::Alias(alias) => alias.name,
        }
    }

    fn per_executor() -> impl Iterator<Item = Self> {
        KEYS.iter().map(Self::Own).chain([Self::Alias(&UNBOUNDED_QUEUE)])
    }

    fn named(name: &str) -> Option<Self> {
        let name = canonical(name);
        Self::per_executor().find(|setting| canonical(setting.name()) == name)
    }

    fn nearest(name: &str) -> &'static str {
        nearest(name, Self::per_executor().map(Self::name)).unwrap_or_default()
    }
}

/// An executor and the entries that set it. A later entry wins over an earlier one.
pub(super) struct ExecutorEntries<'a> {
    pub name: String,
    /// Where the file first names it.
    pub mention: Option<&'a Entry>,
    pub settings: Vec<(KeyOrAlias, &'a Entry)>,
}

/// Groups the entries by executor. The file may add executors to the `defined` ones. If a task names such an
/// executor, which `called` shows, the task's spelling of the name is used.
pub(super) fn group_by_executor<'a>(
    sources: &'a Sources,
    defined: &[&str],
    called: &[&str],
    findings: &mut Findings,
) -> Vec<ExecutorEntries<'a>> {
    let mut grouping = Grouping { executors: Vec::new(), by_relaxed_name: HashMap::new(), called, findings };
    defined.iter().for_each(|name| grouping.add(name));
    for read in [Grouping::boot_key, Grouping::own_key, Grouping::foreign_key] {
        for entry in sources.file_entries() {
            if grouping.findings.is_full() {
                return grouping.executors;
            }
            read(&mut grouping, entry);
        }
    }
    sources.environment().entries().for_each(|entry| grouping.boot_variable(entry));
    sources.environment().entries().for_each(|entry| grouping.own_variable(entry));
    grouping.executors
}

struct Grouping<'a, 'f> {
    executors: Vec<ExecutorEntries<'a>>,
    by_relaxed_name: HashMap<String, Vec<usize>>,
    called: &'f [&'f str],
    findings: &'f mut Findings,
}

impl<'a> Grouping<'a, '_> {
    fn boot_key(&mut self, entry: &'a Entry) {
        let found = BOOT_PREFIXES.iter().find_map(|(prefix, keys)| Some((below(&entry.key, prefix)?, prefix, keys)));
        let Some((rest, prefix, keys)) = found else { return };
        let key = canonical(&rest.join("."));
        let is_group = matches!(&*key, "" | "pool" | "pool.shutdown" | "shutdown" | "simple");
        match keys.iter().find(|alias| canonical(alias.name) == key) {
            Some(alias) => self.assign(DEFAULT, KeyOrAlias::Alias(alias), entry),
            None if is_group && entry.value.is_empty() => {}
            None => self.ignored(entry, &format!("{prefix}.{}", nearest_boot_key(&key, keys))),
        }
    }

    fn boot_variable(&mut self, entry: &'a Entry) {
        let found = BOOT_PREFIXES
            .iter()
            .find_map(|(prefix, keys)| Some((Environment::after(&entry.key, prefix)?, prefix, keys)));
        let Some((rest, prefix, keys)) = found else { return };
        match keys.iter().find(|alias| relaxed(alias.name) == relaxed(rest)) {
            Some(alias) => self.assign(DEFAULT, KeyOrAlias::Alias(alias), entry),
            None => self.ignored(entry, &variable(&[prefix, nearest_boot_key(rest, keys)])),
        }
    }

    fn own_key(&mut self, entry: &'a Entry) {
        let Some(inside) = below(&entry.key, "offhand") else { return };
        if entry.is_damaged(&entry.key) {
            return self.findings.error(None, entry.finding(DAMAGED_KEY));
        }
        let empty = entry.value.is_empty();
        let Some(rest) = below(&entry.key, OWN) else {
            if !(inside.is_empty() && empty) {
                let name = inside.iter().rev().nth(1).unwrap_or(&"<name>");
                let setting = KeyOrAlias::nearest(inside.last().unwrap_or(&""));
                let executor = self.matching(name).pop();
                self.unknown(executor.as_deref(), entry, &format!("{OWN}.{name}.{setting}"));
            }
            return;
        };
        match rest.as_slice() {
            [] if empty => {}
            [] => self.unknown(None, entry, &format!("{OWN}.<name>.core-size")),
            [name] if empty => drop(self.executor_in_file(name, entry)),
            [name] if KeyOrAlias::named(name).is_some() => {
                self.unknown(None, entry, &format!("{OWN}.{DEFAULT}.{}", KeyOrAlias::nearest(name)));
            }
            [first, tail @ ..] => {
                // A name may hold dots if the program has it. Otherwise a stray level, as in
                // `mail.pool.core-size`, would make a new executor and leave `mail` as it was.
                let (name, setting) = match tail.split_last() {
                    Some((last, [_, ..])) if !self.matching(&rest[..tail.len()].join(".")).is_empty() => {
                        (rest[..tail.len()].join("."), (*last).to_owned())
                    }
                    _ => ((*first).to_owned(), tail.join(".")),
                };
                let Some(executor) = self.executor_in_file(&name, entry) else { return };
                match KeyOrAlias::named(&setting) {
                    Some(setting) => self.assign(&executor, setting, entry),
                    None => {
                        let known = format!("{OWN}.{name}.{}", KeyOrAlias::nearest(&setting));
                        self.unknown(Some(&executor), entry, &known);
                    }
                }
            }
        }
    }

    /// A key outside our prefixes belongs to the program, so a doubtful one draws only a warning.
    fn foreign_key(&mut self, entry: &'a Entry) {
        if below(&entry.key, "offhand").is_some() {
            return;
        }
        if entry.is_damaged(&entry.key) {
            return self.findings.warn(entry.finding(DAMAGED_KEY));
        }
        let levels = levels(&entry.key);
        for prefix in [OWN, BOOT, BOOT_SCHEDULING] {
            let Some((written, rest)) = levels.split_at_checked(prefix.split('.').count()) else { continue };
            let written = written.join(".");
            // A prefix that differs only in punctuation is no slip. It is a line that starts with `//` or `;`.
            if !rest.is_empty() && relaxed(&written) != relaxed(prefix) && is_near(&written, prefix) {
                self.ignored(entry, &format!("{prefix}.{}", rest.join(".")));
            }
        }
    }

    fn own_variable(&mut self, entry: &'a Entry) {
        let Some(rest) = Environment::after(&entry.key, OWN) else {
            return self.misspelt_variable(entry);
        };
        let splits = || rest.match_indices(['_', '.']).map(|(at, _)| (&rest[..at], &rest[at + 1..]));
        let readings: Vec<_> =
            splits().filter_map(|(name, setting)| Some((name, KeyOrAlias::named(setting)?))).collect();
        let matches: Vec<_> = readings
            .iter()
            .flat_map(|(name, setting)| self.matching(name).into_iter().map(|executor| (executor, *setting)))
            .collect();
        match matches.as_slice() {
            [(executor, setting)] => self.assign(executor, *setting, entry),
            [] => {
                let known = splits().rev().find_map(|(name, setting)| Some((self.matching(name).pop()?, setting)));
                match (known, readings.first()) {
                    (Some((executor, setting)), _) => {
                        let known = variable(&[OWN, &executor, KeyOrAlias::nearest(setting)]);
                        self.unknown(Some(&executor), entry, &known);
                    }
                    (None, reading) => self.no_executor(entry, reading.map_or(rest, |(name, _)| name)),
                }
            }
            _ => self.ambiguous(entry, matches.into_iter().map(|(executor, _)| executor).collect()),
        }
    }

    /// Other `OFFHAND_` variables may be the program's or the platform's, so only a near miss counts.
    fn misspelt_variable(&mut self, entry: &Entry) {
        let Some(rest) = Environment::after(&entry.key, "offhand") else { return };
        let (word, after) = rest.split_once('_').unwrap_or((rest, ""));
        if is_near(word, "executors") {
            self.unknown(None, entry, &variable(&[OWN, after]));
        } else if !self.matching(word).is_empty() && KeyOrAlias::named(after).is_some() {
            self.unknown(None, entry, &variable(&[OWN, rest]));
        } else if is_near(word, "config") && entry.key != crate::settings::FILE_VARIABLE {
            self.unknown(None, entry, crate::settings::FILE_VARIABLE);
        }
    }

    /// Finds the executor that the file means by `name`. An exact match comes first, and then a single match that
    /// differs in case or punctuation. Without any match, the file creates the executor.
    fn executor_in_file(&mut self, name: &str, entry: &'a Entry) -> Option<String> {
        let mut like = self.matching(name);
        let name = match like.len() {
            1 => like.pop()?,
            0 if self.executors.len() >= MAX_EXECUTORS => {
                let message = format!("more executors than the limit of {MAX_EXECUTORS}");
                self.findings.error(None, Finding::at(&entry.origin, message));
                return None;
            }
            0 => {
                let name = self.called.iter().find(|called| relaxed(called) == relaxed(name)).unwrap_or(&name);
                self.add(name);
                (*name).to_owned()
            }
            _ if like.iter().any(|known| known == name) => name.to_owned(),
            _ => {
                self.ambiguous(entry, like);
                return None;
            }
        };
        self.get(&name)?.mention.get_or_insert(entry);
        Some(name)
    }

    fn matching(&self, name: &str) -> Vec<String> {
        let like = self.by_relaxed_name.get(&relaxed(name)).into_iter().flatten();
        like.map(|&index| self.executors[index].name.clone()).collect()
    }

    fn get(&mut self, name: &str) -> Option<&mut ExecutorEntries<'a>> {
        let like = self.by_relaxed_name.get(&relaxed(name))?;
        let index = *like.iter().find(|&&index| self.executors[index].name == name)?;
        Some(&mut self.executors[index])
    }

    fn add(&mut self, name: &str) {
        if self.get(name).is_none() {
            self.by_relaxed_name.entry(relaxed(name)).or_default().push(self.executors.len());
            self.executors.push(ExecutorEntries { name: name.to_owned(), mention: None, settings: Vec::new() });
        }
    }

    /// Drops the entry that this one overrides, so that the overridden entry's placeholders need no value.
    fn assign(&mut self, executor: &str, setting: KeyOrAlias, entry: &'a Entry) {
        if let Some(executor) = self.get(executor) {
            executor.settings.retain(|(earlier, _)| earlier.name() != setting.name());
            executor.settings.push((setting, entry));
        }
    }

    fn unknown(&mut self, executor: Option<&str>, entry: &Entry, known: &str) {
        self.findings.error(executor, Finding::at(&entry.origin, unknown_key(entry, known)));
    }

    /// Boot ignores the keys that it does not know, so real files have some, and they must not stop start-up.
    fn ignored(&mut self, entry: &Entry, known: &str) {
        self.findings.warn(Finding::at(&entry.origin, unknown_key(entry, known) + ". The unknown key is ignored"));
    }

    fn no_executor(&mut self, entry: &Entry, name: &str) {
        let names = self.executors.iter().map(|executor| executor.name.as_str());
        let message = format!(
            "no executor matches {}, and a variable never creates one; the nearest is {}",
            quoted(name),
            quoted(nearest(name, names).unwrap_or(DEFAULT)),
        );
        self.findings.error(None, Finding::at(&entry.origin, message));
    }

    fn ambiguous(&mut self, entry: &Entry, executors: Vec<String>) {
        let names: Vec<_> = executors.iter().map(|name| quoted(name)).collect();
        let message = format!(
            "{} matches the executors {}; use the exact name in the settings file, or rename one",
            quoted(&entry.key),
            names.join(" and "),
        );
        for executor in &executors {
            self.findings
                .error(Some(executor), Finding::at(&entry.origin, format!("executor `{executor}`: {message}")));
        }
    }
}

fn unknown_key(entry: &Entry, known: &str) -> String {
    format!("unknown key {}; the nearest known key is {}", quoted(&entry.key), quoted(known))
}

/// The levels of `key` after `prefix`, if it starts with that.
fn below<'k>(key: &'k str, prefix: &str) -> Option<Vec<&'k str>> {
    let mut levels = levels(key).into_iter();
    let matched = prefix.split('.').all(|wanted| levels.next().is_some_and(|level| level.eq_ignore_ascii_case(wanted)));
    matched.then(|| levels.collect())
}

fn nearest_boot_key(key: &str, keys: &[Alias]) -> &'static str {
    nearest(key, keys.iter().map(|alias| alias.name)).unwrap_or_default()
}

fn variable(parts: &[&str]) -> String {
    parts.join("_").replace(['.', '-'], "_").to_uppercase()
}
