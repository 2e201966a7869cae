//! Finds variables that were set too late to apply, as when `main` loads a `.env` file.
//!
//! A variable can reach an executor by its name, through a placeholder, through a profile, or as a key that an
//! `#[executor]` function read. To cover all of those, this resolves the settings under both environments and
//! compares the results.

use crate::Settings;
use crate::error::{Finding, quoted};
use crate::executors::{Affects, Findings, Program, Resolved};
use crate::source::Environment;

/// What the changes to the environment since start-up mean for one executor.
#[derive(Default)]
pub(super) struct LateVariables {
    /// The variables that would have set the executor up differently.
    pub names: Vec<String>,
    /// New warnings, and new mistakes that concern no executor.
    pub warnings: Vec<Finding>,
}

impl LateVariables {
    pub fn find(executor: &str, program: &Program, at_start: &Settings) -> Self {
        let (old, new) = (at_start.sources().environment(), Environment::of_process());
        let changed = old.differences(&new);
        if changed.is_empty() {
            return Self::default();
        }
        let resolve = |environment| resolve(executor, program, at_start.under(environment));
        let (old_outcome, old_warnings) = resolve(old.clone());
        let (new_outcome, mut warnings) = resolve(new.clone());
        warnings.retain(|warning| !old_warnings.contains(warning));
        if new_outcome == old_outcome {
            return Self { names: Vec::new(), warnings };
        }

        // Changes are applied one after another, since two variables may have an effect only together.
        let (mut environment, mut outcome, mut names) = (old.clone(), old_outcome, Vec::new());
        for name in changed {
            environment = environment.with_variable_of(&new, name);
            let (next, _) = resolve(environment.clone());
            if next != outcome {
                names.push(name.to_owned());
            }
            outcome = next;
        }
        Self { names, warnings }
    }

    /// Why the executor is unavailable, if it is. The text has no variable's value, since that may be a password.
    pub fn reason(&self) -> Option<String> {
        let names: Vec<_> = self.names.iter().map(|name| quoted(name)).collect();
        (!names.is_empty()).then(|| {
            format!(
                "{} changed in the environment after offhand had read its settings; set variables before start-up, \
                 for example with `#[enable_async(before = dotenvy::dotenv)]`",
                names.join(" and "),
            )
        })
    }
}

/// Everything in the settings that decides how one executor is set up.
#[derive(Default, PartialEq)]
struct Outcome {
    resolved: Option<Resolved>,
    own_values: Vec<Option<String>>,
    errors: Vec<Finding>,
}

/// Also returns the warnings, and the mistakes that concern no executor.
fn resolve(executor: &str, program: &Program, settings: Result<Settings, Finding>) -> (Outcome, Vec<Finding>) {
    let settings = match settings {
        Ok(settings) => settings,
        Err(error) => return (Outcome { errors: vec![error], ..Outcome::default() }, Vec::new()),
    };
    let mut findings = Findings::default();
    let resolved = program.resolve(settings.sources(), &mut findings).into_iter().find(|found| found.name == executor);
    let own_values = program.own_keys.get(executor).into_iter().flatten().map(|key| settings.peek(key)).collect();
    let (mut errors, mut warnings) = (Vec::new(), findings.warnings);
    for (affects, error) in findings.errors {
        match affects {
            Affects::Nothing => warnings.push(error),
            Affects::Executor(other) if other != executor => {}
            Affects::Executor(_) | Affects::All => errors.push(error),
        }
    }
    (Outcome { resolved, own_values, errors }, warnings)
}
