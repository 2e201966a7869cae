//! Where a value came from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// The place that set a value, or that a problem points at.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// Nothing set it.
    Default,
    /// The executor's builder, or a setter called on the running executor.
    Code,
    /// The settings file.
    File {
        /// The path as it was given.
        path: Arc<Path>,
        /// Counted from 1. Absent when the file as a whole is meant.
        line: Option<usize>,
    },
    /// The environment variable of this name.
    Variable(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Code => f.write_str("code"),
            Self::File { path, line: None } => write!(f, "{}", path.display()),
            Self::File { path, line: Some(line) } => write!(f, "{}:{line}", path.display()),
            Self::Variable(name) => write!(f, "variable {}", name.escape_debug()),
        }
    }
}
