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

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            "properties" => Some(Self::Properties),
            _ => None,
        }
    }

    pub fn parse(self, text: &str) -> Result<Vec<Document>, Malformed> {
        match self {
            Self::Toml => toml::parse(text),
            Self::Yaml => yaml::parse(text),
            Self::Properties => properties::parse(text),
        }
    }
}
