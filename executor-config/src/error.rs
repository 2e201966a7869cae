//! What is wrong with the settings.

use std::fmt;

use crate::Origin;

/// One or more mistakes in the settings, each with its place.
///
/// It never holds a broker's URL or the value of one of the program's own keys.
#[derive(Clone, PartialEq, Eq)]
pub struct SettingsError {
    pub(crate) findings: Vec<Finding>,
}

impl fmt::Display for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.findings.iter().map(Finding::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

// `main` and `unwrap` show an error through `Debug`.
impl fmt::Debug for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for SettingsError {}

/// Makes an error that points at no file or variable. Only the facade calls this.
pub fn settings_error(message: &str) -> SettingsError {
    Finding::anywhere(message).into()
}

impl From<Finding> for SettingsError {
    fn from(finding: Finding) -> Self {
        Self { findings: vec![finding] }
    }
}

impl From<SettingsError> for std::io::Error {
    fn from(error: SettingsError) -> Self {
        Self::new(std::io::ErrorKind::InvalidData, error)
    }
}

/// One line of an error or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    origin: Option<Origin>,
    message: String,
}

impl Finding {
    pub fn at(origin: &Origin, message: impl Into<String>) -> Self {
        Self { origin: Some(origin.clone()), message: message.into() }
    }

    pub fn anywhere(message: impl Into<String>) -> Self {
        Self { origin: None, message: message.into() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(origin) = &self.origin {
            write!(f, "{origin}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// A user's key or name in backticks, kept to one short line.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 120;
    let mut shown: String = text.chars().take(LONGEST).collect();
    if shown.len() < text.len() {
        shown.push('…');
    }
    format!("`{}`", shown.escape_debug())
}
