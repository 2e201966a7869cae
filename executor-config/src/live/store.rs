//! The settings of one set-up, from start-up on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use offhand_core::hooks::settings::{
    DEFAULT_EXECUTOR, Definition, ExecutorEntry, Options, Plan, Registry, options_of, options_of_mut, problem_of,
    problem_of_all, problem_of_none,
};
use offhand_core::hooks::warn;
use offhand_core::{BoxError, Executor, ExecutorBuilder};

use super::EffectiveSettings;
use super::applied::Applied;
use super::late_variables::LateVariables;
use crate::error::Finding;
use crate::executors::{Affects, BrokerKind, Findings, Program, Remote, Resolved};
use crate::settings::{FILE_VARIABLE, named_file};
use crate::source::Environment;
use crate::value::bare;
use crate::{Settings, SettingsError};

/// Applies the settings to a set-up, and keeps what a later print or reload needs.
pub struct SettingsStore {
    file_in_code: Option<PathBuf>,
    at_start: Settings,
    unreadable: Option<Finding>,
    state: Mutex<State>,
}

pub(super) struct State {
    pub settings: Settings,
    pub program: Program,
    pub executors: BTreeMap<String, Applied>,
    /// The warnings that have been reported, so that a reload reports only new ones.
    pub warnings: Vec<Finding>,
}

impl SettingsStore {
    /// Reads the settings. A failure is kept for [`apply`](Self::apply).
    ///
    /// This build can reach `brokers`. `called_remotely` names the executors that have `remote` tasks.
    pub fn load(in_code: Option<&Path>, brokers: &'static [BrokerKind], called_remotely: Vec<&'static str>) -> Self {
        let (settings, unreadable) = match Settings::read(named_file(in_code).as_deref(), Environment::of_process()) {
            Ok(settings) => (settings, None),
            Err(failure) => (Settings::unreadable(), Some(failure)),
        };
        let program = Program::new(brokers, called_remotely);
        let state = State { settings: settings.clone(), program, executors: BTreeMap::new(), warnings: Vec::new() };
        Self { file_in_code: in_code.map(Path::to_owned), at_start: settings, unreadable, state: Mutex::new(state) }
    }

    /// The settings as they were at start-up.
    pub(super) fn at_start(&self) -> &Settings {
        &self.at_start
    }

    /// The settings as they were at the last successful reload.
    pub fn current(&self) -> Result<Settings, SettingsError> {
        Ok(self.readable_state()?.settings.clone())
    }

    /// Calls an `#[executor]` function, and remembers which keys it read.
    pub fn define(&self, entry: &ExecutorEntry) -> Result<ExecutorBuilder, BoxError> {
        let builder = (entry.define)(&self.at_start);
        self.state().program.own_keys.insert(entry.name.to_owned(), self.at_start.take_asked());
        builder
    }

    /// The value at start-up of a key that a task of `executor` names in a placeholder.
    pub fn value(&self, executor: &str, key: &str) -> Result<Option<String>, SettingsError> {
        // The file's own error says it all.
        if self.unreadable.is_some() {
            return Ok(None);
        }
        self.state().program.own_keys.entry(executor.to_owned()).or_default().insert(key.to_owned());
        Ok(self.at_start.text(key)?.map(|(text, _)| bare(&text).to_owned()))
    }

    /// Adds an empty definition for each executor that only the settings name.
    pub fn add_executors(&self, plan: &mut Plan) {
        let program = &mut self.state().program;
        program.defined = plan.definitions.keys().cloned().collect();
        program.called = plan.sites.iter().map(|site| site.executor()).collect();
        program.is_default_untouched = *options_of(&plan.definitions[DEFAULT_EXECUTOR].builder) == Options::default();
        // `apply` makes the same findings again, and reports them.
        for resolved in program.resolve(self.at_start.sources(), &mut Findings::default()) {
            let empty = || Definition { builder: ExecutorBuilder::default(), source: "the settings".to_owned() };
            plan.definitions.entry(resolved.name).or_insert_with(empty);
        }
    }

    /// Overrides the plan's definitions, and adds the mistakes in the settings to its problems.
    pub fn apply(&self, plan: &mut Plan) {
        if let Some(failure) = &self.unreadable {
            return plan.problems.insert(0, problem_of_all(failure.to_string()));
        }
        let mut state = self.state();
        let definitions = plan.definitions.iter();
        state.program.options =
            definitions.map(|(name, defined)| (name.clone(), options_of(&defined.builder).clone())).collect();

        let mut findings = Findings::default();
        for resolved in state.program.resolve(self.at_start.sources(), &mut findings) {
            // The plan's own check reports impossible settings.
            state.executors.extend(Applied::of(&resolved).map(|applied| (resolved.name.clone(), applied)));
            redefine(plan, resolved);
        }
        state.warnings = findings.warnings;
        for (affects, error) in findings.errors {
            plan.problems.push(match affects {
                Affects::Executor(name) => problem_of(&name, error.to_string()),
                Affects::All => problem_of_all(error.to_string()),
                Affects::Nothing => {
                    // In a program without `#[enable_async]`, no call would fail with this error, so it is logged.
                    state.warnings.push(error.clone());
                    problem_of_none(error.to_string())
                }
            });
        }
    }

    /// Logs the warnings of start-up.
    pub fn log_warnings(&self) {
        let warnings = self.state().warnings.clone();
        warnings.iter().for_each(|warning| warn(format_args!("{warning}")));
    }

    /// Describes the variables that have changed since start-up, if they would have set `executor` up differently.
    pub fn late_variables(&self, executor: &str) -> Option<String> {
        if named_file(self.file_in_code.as_deref()).as_deref() != self.at_start.path() {
            return LateVariables { names: vec![FILE_VARIABLE.to_owned()], warnings: Vec::new() }.reason();
        }
        let mut state = self.state();
        let mut late = LateVariables::find(executor, &state.program, &self.at_start);
        late.warnings.retain(|warning| !state.warnings.contains(warning));
        state.warnings.extend_from_slice(&late.warnings);
        // A subscriber is user code, so it must not run under the lock.
        drop(state);
        late.warnings.iter().for_each(|warning| warn(format_args!("{warning}")));
        late.reason()
    }

    /// The broker settings of `executor`, once [`apply`](Self::apply) has run.
    pub fn remote(&self, executor: &str) -> Option<Remote> {
        self.state().executors.get(executor).map(|applied| applied.remote.clone())
    }

    /// What the registry's executors run with now.
    pub fn effective(&self, registry: &Registry) -> Result<EffectiveSettings, SettingsError> {
        let state = self.readable_state()?;
        let of = |executor: &Executor| {
            Some((executor.name().to_owned(), state.executors.get(executor.name())?.effective(&executor.config())))
        };
        Ok(EffectiveSettings(registry.executors().filter_map(of).collect()))
    }

    pub(super) fn readable_state(&self) -> Result<MutexGuard<'_, State>, Finding> {
        self.unreadable.clone().map_or_else(|| Ok(self.state()), Err)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn redefine(plan: &mut Plan, resolved: Resolved) {
    let definition = plan.definitions.get_mut(&resolved.name).expect("`add_executors` has added every name");
    if !resolved.given.is_empty() {
        definition.source += &format!(", with {}", resolved.places());
    }
    *options_of_mut(&mut definition.builder) = resolved.values.options;
}
