//! File formats. Each turns text into documents of flat keys, and knows nothing of their meaning.

mod flatten;
mod properties;
mod toml;
mod yaml;

use std::path::Path;

/// One key of a file, with its levels joined by dots.
pub(crate) struct Pair {
    pub key: String,
    pub value: String,
    pub line: usize,
}

/// Pairs in the order of the file. YAML and `.properties` files may hold several documents.
pub(crate) type Document = Vec<Pair>;

/// Why a text is not in its format. The reason never quotes a value.
pub(crate) struct Malformed {
    pub line: Option<usize>,
    pub reason: String,
}

impl Malformed {
    fn at(line: usize, reason: impl Into<String>) -> Self {
        Self { line: Some(line), reason: reason.into() }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Toml,
    Yaml,
    Properties,
}

/// If a profile has files in several formats, a later format here wins. Boot has the same order.
const EXTENSIONS: [(&str, Format); 4] =
    [("toml", Format::Toml), ("yaml", Format::Yaml), ("yml", Format::Yaml), ("properties", Format::Properties)];

/// The position of a file's extension among those that we read, where a higher one wins.
pub(crate) fn precedence(path: &Path) -> Option<usize> {
    let extension = path.extension()?;
    EXTENSIONS.iter().position(|(known, _)| extension.eq_ignore_ascii_case(known))
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        precedence(path).map(|index| EXTENSIONS[index].1)
    }

    pub fn parse(self, text: &str) -> Result<Vec<Document>, Malformed> {
        match self {
            Self::Toml => toml::parse(text),
            Self::Yaml => yaml::parse(text),
            Self::Properties => properties::parse(text),
        }
    }
}
