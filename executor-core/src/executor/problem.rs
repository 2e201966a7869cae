//! Mistakes in a set-up.

use std::fmt;

/// One mistake, with what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    affects: Affects,
    message: String,
}

/// The executors that a problem makes unavailable, in a program that does not stop at start-up.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Affects {
    Nothing,
    Executor(String),
    All,
}

/// A problem that makes one executor unavailable.
pub fn problem_of(executor: &str, message: String) -> Problem {
    Problem { affects: Affects::Executor(executor.into()), message }
}

/// A problem that makes every executor unavailable.
pub fn problem_of_all(message: String) -> Problem {
    Problem { affects: Affects::All, message }
}

/// A problem that stops a start-up, but makes no executor unavailable.
pub fn problem_of_none(message: String) -> Problem {
    Problem { affects: Affects::Nothing, message }
}

impl Problem {
    pub(crate) fn affects(&self, executor: &str) -> bool {
        match &self.affects {
            Affects::Nothing => false,
            Affects::Executor(affected) => affected == executor,
            Affects::All => true,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// All that is wrong with a set-up, an executor's settings, or a change to them.
#[derive(Clone, PartialEq, Eq)]
pub struct SetupError(Vec<Problem>);

impl SetupError {
    pub(crate) fn new(problems: Vec<Problem>) -> Self {
        Self(problems)
    }

    pub(crate) fn of_executor(name: &str, faults: Vec<String>) -> Self {
        Self(faults.into_iter().map(|fault| problem_of(name, format!("executor `{name}`: {fault}"))).collect())
    }

    /// The mistakes, one by one.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = self.problems() {
            return only.fmt(f);
        }
        write!(f, "{} problems:", self.0.len())?;
        self.0.iter().try_for_each(|problem| write!(f, "\n  - {problem}"))
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for SetupError {}

/// The known word that `typed` was most likely meant to be, if any is close.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored =
        known.into_iter().map(|word| (strsim::normalized_damerau_levenshtein(&typed, &word.to_lowercase()), word));
    scored.filter(|(score, _)| *score >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
}
