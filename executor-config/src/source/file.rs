//! Reads one settings file.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Entry;
use crate::Origin;
use crate::error::Finding;
use crate::format::{Document, Format, Malformed, Pair};

const MAX_BYTES: u64 = 1 << 20;
const MAX_DOCUMENTS: usize = 1000;

pub(crate) struct SettingsFile {
    /// The path as it was given, for messages.
    pub path: Arc<Path>,
    /// The absolute path, because the program may change its directory before a reload.
    pub location: PathBuf,
    pub(super) documents: Vec<Vec<Entry>>,
}

impl SettingsFile {
    pub fn read(path: Arc<Path>, location: PathBuf) -> Result<Self, Finding> {
        let refuse = |line, reason: &str| Finding::at(&Origin::File { path: path.clone(), line }, reason);
        let bytes = Self::bytes(&location).map_err(|error| {
            let reason = format!("cannot read the settings file {}: {error}", location.display());
            refuse(None, &reason)
        })?;
        let format = Format::of(&path)
            .ok_or_else(|| refuse(None, "a settings file's name must end in .toml, .yaml, .yml or .properties"))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(refuse(None, "the settings file is larger than the limit of 1 MiB"));
        }
        let decoded = String::from_utf8_lossy(&bytes);
        let is_lossy = decoded.as_bytes() != bytes;
        let text = decoded.trim_start_matches('\u{feff}');
        // Any text is a valid `.properties` file, so a UTF-16 file would otherwise load and set nothing.
        if let Some((before, _)) = text.split_once('\0') {
            return Err(refuse(
                Some(before.matches('\n').count() + 1),
                "this is not UTF-8 text; save the file as UTF-8",
            ));
        }
        let documents = format.parse(text).map_err(|Malformed { line, mut reason }| {
            // Text pasted from a web page has these, and they look like blanks.
            if line
                .and_then(|line| text.lines().nth(line.saturating_sub(1)))
                .is_some_and(|line| line.contains('\u{a0}'))
            {
                reason += "; the line has a no-break space, so type its blanks again";
            }
            refuse(line, &reason)
        })?;
        if documents.len() > MAX_DOCUMENTS {
            return Err(refuse(None, &format!("it has more documents than the limit of {MAX_DOCUMENTS}")));
        }
        let entry = |Pair { key, value, line }| Entry {
            key,
            value,
            origin: Origin::File { path: path.clone(), line: Some(line) },
            is_lossy,
        };
        let documents = documents.into_iter().map(|pairs: Document| pairs.into_iter().map(entry).collect()).collect();
        Ok(Self { path, location, documents })
    }

    /// The file's content, up to one byte past the limit.
    pub fn bytes(location: &Path) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(location)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
