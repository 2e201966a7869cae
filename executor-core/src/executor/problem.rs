//! Mistakes in a set-up.

use std::fmt;

/// Which executors a [`Problem`] makes unavailable when nothing checks the set-up first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Affects {
    /// The one with this name.
    Executor(String),
    /// All of them.
    All,
}

/// One mistake, with what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    #[doc(hidden)]
    pub affects: Affects,
    #[doc(hidden)]
    pub message: String,
}

impl Problem {
    #[doc(hidden)]
    pub fn of(executor: &str, message: String) -> Self {
        Self { affects: Affects::Executor(executor.into()), message }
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
    #[doc(hidden)]
    pub fn new(problems: Vec<Problem>) -> Self {
        Self(problems)
    }

    pub(crate) fn of_executor(name: &str, faults: Vec<String>) -> Self {
        Self(faults.into_iter().map(|fault| Problem::of(name, format!("executor `{name}`: {fault}"))).collect())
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
