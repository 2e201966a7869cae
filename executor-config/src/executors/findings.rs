//! The errors and warnings of one pass over the settings.

use std::cmp::Ordering;

use crate::error::Finding;

const MAX_ERRORS: usize = 100;
const MAX_WARNINGS: usize = 100;

/// The executors that an error concerns.
pub(crate) enum Affects {
    Nothing,
    Executor(String),
    All,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub errors: Vec<(Affects, Finding)>,
    pub warnings: Vec<Finding>,
}

impl Findings {
    pub fn error(&mut self, executor: Option<&str>, finding: Finding) {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push((executor.map_or(Affects::Nothing, |name| Affects::Executor(name.to_owned())), finding));
        } else if !self.is_full() {
            let rest = Finding::anywhere(format!("the settings have more than {MAX_ERRORS} mistakes; fix these first"));
            self.errors.push((Affects::All, rest));
        }
    }

    pub fn warn(&mut self, finding: Finding) {
        match self.warnings.len().cmp(&MAX_WARNINGS) {
            Ordering::Less => self.warnings.push(finding),
            Ordering::Equal => self.warnings.push(Finding::anywhere("the settings have more warnings than these")),
            Ordering::Greater => {}
        }
    }

    pub fn is_full(&self) -> bool {
        self.errors.len() > MAX_ERRORS
    }
}
