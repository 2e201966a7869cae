//! Reads the settings file.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::Entry;
use crate::Origin;
use crate::error::{Finding, quoted};
use crate::format::{Document, Format, Malformed, Pair};
use crate::spelling::canonical;

const MAX_BYTES: u64 = 1 << 20;
const MAX_DOCUMENTS: usize = 1000;

pub(crate) struct SettingsFile {
    path: Arc<Path>,
    text: String,
    documents: Vec<Document>,
}

impl SettingsFile {
    /// Reads the file at `location`, and calls it `path` in messages.
    pub fn read(path: &Arc<Path>, location: &Path) -> Result<Self, Finding> {
        let refuse = |line, reason: &str| Finding::at(&Origin::File { path: path.clone(), line }, reason);
        let bytes = Self::bytes(location).map_err(|error| {
            let reason = format!("cannot read the settings file {}: {error}", location.display());
            refuse(None, &reason)
        })?;
        let format = Format::of(path)
            .ok_or_else(|| refuse(None, "a settings file's name must end in .toml, .yaml, .yml or .properties"))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(refuse(None, "the settings file is larger than the limit of 1 MiB"));
        }
        let not_text = |offset: usize| {
            let line = bytes[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1;
            refuse(Some(line), "this is not UTF-8 text; save the file as UTF-8")
        };
        let text = str::from_utf8(&bytes).map_err(|error| not_text(error.valid_up_to()))?;
        // Any text is a valid `.properties` file, so zeros would pass as one that sets nothing.
        if let Some(offset) = text.find('\0') {
            return Err(not_text(offset));
        }
        let text = text.trim_start_matches('\u{feff}').to_owned();
        let documents = format.parse(&text).map_err(|Malformed { line, mut reason }| {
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
        Ok(Self { path: path.clone(), text, documents })
    }

    /// The file's content, up to one byte past the limit.
    pub fn bytes(location: &Path) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(location)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn documents(&self) -> Vec<Vec<Entry>> {
        let entry = |pair: &Pair| Entry {
            key: pair.key.clone(),
            value: pair.value.clone(),
            origin: self.origin(Some(pair.line)),
        };
        self.documents.iter().map(|document| document.iter().map(entry).collect()).collect()
    }

    /// Refuses what looks like the first part of a new version of `earlier`. Such a part is often
    /// valid, and would set 10 for 100 or put the later settings back to their defaults.
    pub fn check_complete(&self, earlier: &Self) -> Result<(), Finding> {
        let refuse =
            |sign: String| Err(Finding::at(&self.origin(None), format!("the file looks half-written: {sign}")));
        let mut pairs = self.pairs();
        let mut earlier_pairs = earlier.pairs();
        let same_start =
            pairs.all(|pair| earlier_pairs.next().is_some_and(|old| canonical(&old.key) == canonical(&pair.key)));
        let lines = self.text.lines().count();
        if same_start && let Some(lost) = earlier_pairs.find(|pair| pair.line > lines) {
            let key = quoted(&lost.key);
            return refuse(format!("it now ends before {key}; to drop the last keys, comment them out"));
        }
        if earlier.text.ends_with('\n') && !self.text.ends_with('\n') {
            return refuse("its last line has lost its line break".to_owned());
        }
        Ok(())
    }

    fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.documents.iter().flatten()
    }

    fn origin(&self, line: Option<usize>) -> Origin {
        Origin::File { path: self.path.clone(), line }
    }
}
