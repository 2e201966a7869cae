//! Reads the file again, and changes the running executors: all of them, or none.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use offhand_core::hooks::settings::{Registry, faults_in_change, reconfigure};
use offhand_core::{Config, Executor};

use super::applied::Applied;
use super::store::SettingsStore;
use super::store::State;
use crate::error::{Finding, quoted};
use crate::executors::Findings;
use crate::executors::keys::{KEYS, Target};
use crate::{Origin, Settings, SettingsError};

/// What a reload did. `Display` gives one line for each item.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reloaded {
    /// What changed on running executors.
    pub changes: Vec<Change>,
    /// What differs from the running program, and cannot change until it restarts.
    pub needs_restart: Vec<String>,
    /// The file's new warnings.
    pub warnings: Vec<String>,
}

/// A setting that a reload changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The executor's name.
    pub executor: String,
    /// Such as `core-size`.
    pub key: &'static str,
    /// The value before, spelled as in a file.
    pub from: String,
    /// The value now.
    pub to: String,
    /// What sets it now.
    pub origin: Origin,
}

impl Reloaded {
    /// Whether there is nothing to report.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.needs_restart.is_empty() && self.warnings.is_empty()
    }
}

impl fmt::Display for Reloaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let notes = self.needs_restart.iter().chain(&self.warnings).cloned();
        let lines: Vec<_> = self.changes.iter().map(Change::to_string).chain(notes).collect();
        f.write_str(&if lines.is_empty() { "nothing changed".to_owned() } else { lines.join("\n") })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { executor, key, from, to, origin } = self;
        write!(f, "executor {}: {key} changed from {from} to {to} ({origin})", quoted(executor))
    }
}

impl SettingsStore {
    /// Applies what has changed in the file since it was last read.
    pub fn reload(&self, registry: &Registry) -> Result<Reloaded, SettingsError> {
        let mut state = self.readable_state()?;
        let settings = state.settings.read_again()?;
        let (wanted, warnings) = resolve(&state, &settings)?;

        let mut report = Reloaded::default();
        let mut revisions = Vec::new();
        for (name, wanted) in &wanted {
            match (registry.get(name), state.executors.get(name)) {
                (Ok(executor), Some(applied)) => {
                    revisions.push(Revision::between(executor, applied, wanted, &mut report))
                }
                _ => report.needs_restart.push(format!("executor {} needs a restart to start", quoted(name))),
            }
        }
        let removed = state.executors.keys().filter(|name| !wanted.contains_key(*name));
        report.needs_restart.extend(removed.map(|name| format!("executor {} needs a restart to go", quoted(name))));
        let read_at_start: BTreeSet<_> = state.program.own_keys.values().flatten().collect();
        let read_once = read_at_start.into_iter().filter(|key| settings.peek(key) != self.at_start().peek(key));
        report
            .needs_restart
            .extend(read_once.map(|key| format!("{} was read at start-up, and needs a restart", quoted(key))));
        let new_warnings = warnings.iter().filter(|warning| !state.warnings.contains(warning));
        report.warnings = new_warnings.map(Finding::to_string).collect();

        refuse_any(revisions.iter().flat_map(Revision::faults).collect())?;
        for revision in revisions {
            revision.apply(&mut state)?;
        }
        (state.settings, state.warnings) = (settings, warnings);
        Ok(report)
    }
}

fn resolve(state: &State, settings: &Settings) -> Result<(BTreeMap<String, Applied>, Vec<Finding>), SettingsError> {
    let mut findings = Findings::default();
    let executors = state.program.resolve(settings.sources(), &mut findings);
    let mut errors: Vec<_> = findings.errors.into_iter().map(|(_, error)| error).collect();
    let mut wanted = BTreeMap::new();
    for resolved in executors {
        match Applied::of(&resolved) {
            Ok(applied) => drop(wanted.insert(resolved.name, applied)),
            Err(faults) => errors.extend(faults.iter().map(|fault| {
                Finding::anywhere(format!("executor {}, with {}: {fault}", quoted(&resolved.name), resolved.places()))
            })),
        }
    }
    refuse_any(errors)?;
    Ok((wanted, findings.warnings))
}

fn refuse_any(findings: Vec<Finding>) -> Result<(), SettingsError> {
    if findings.is_empty() { Ok(()) } else { Err(SettingsError { findings }) }
}

/// What a reload does to one executor. It touches only what the file changed, so that a size set
/// from code outlives a reload that is about something else.
struct Revision<'a> {
    executor: &'a Executor,
    wanted: &'a Applied,
    copies: Vec<fn(&mut Config, &Config)>,
    origins: Vec<Origin>,
}

impl<'a> Revision<'a> {
    fn between(executor: &'a Executor, applied: &Applied, wanted: &'a Applied, report: &mut Reloaded) -> Self {
        let mut revision = Self { executor, wanted, copies: Vec::new(), origins: wanted.origins.clone() };
        let running = executor.config();
        // If the file changes the kind, its other settings are meant for that kind, and so wait for the restart too.
        let keeps_kind = running.kind == wanted.config.kind;
        for (index, key) in KEYS.iter().enumerate().filter(|(_, key)| applied.differs_in(wanted, key)) {
            let origin = wanted.origins[index].clone();
            match key.target {
                Target::Builder(setting) if keeps_kind && setting.live_for.contains(&running.kind) => {
                    revision.copies.push(setting.copy);
                    let (from, to) = (key.show(&running, &applied.remote), wanted.show(key));
                    report.changes.push(Change {
                        executor: executor.name().to_owned(),
                        key: &key.name,
                        from,
                        to,
                        origin,
                    });
                }
                _ => {
                    revision.origins[index] = applied.origins[index].clone();
                    let (name, key) = (quoted(executor.name()), &key.name);
                    report
                        .needs_restart
                        .push(format!("executor {name}: {key} cannot change live, and needs a restart ({origin})"));
                }
            }
        }
        revision
    }

    fn revise(&self, config: &mut Config) {
        self.copies.iter().for_each(|copy| copy(config, &self.wanted.config));
    }

    fn faults(&self) -> Vec<Finding> {
        let running = self.executor.config();
        let mut revised = running.clone();
        self.revise(&mut revised);
        let name = quoted(self.executor.name());
        let faults = faults_in_change(&running, &revised).into_iter();
        faults.map(|fault| Finding::anywhere(format!("executor {name}, as it runs now: {fault}"))).collect()
    }

    /// This fails only if the program has called a setter since [`faults`](Self::faults) found none.
    fn apply(self, state: &mut State) -> Result<(), Finding> {
        if !self.copies.is_empty() {
            reconfigure(self.executor, |config| self.revise(config))
                .map_err(|error| Finding::anywhere(error.to_string()))?;
        }
        if let Some(applied) = state.executors.get_mut(self.executor.name()) {
            self.revise(&mut applied.config);
            applied.origins = self.origins;
        }
        Ok(())
    }
}
