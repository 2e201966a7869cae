//! Turns a walk over a tree into flat keys, within limits.

use super::{Document, Malformed, Pair};

const MAX_DEPTH: usize = 64;
/// A long key is repeated for every value below it, so a small file could fill memory.
const MAX_FLAT_BYTES: usize = 16 << 20;

pub(super) fn too_deep() -> String {
    format!("nested deeper than the limit of {MAX_DEPTH} levels")
}

pub(super) fn check_depth(depth: usize, line: usize) -> Result<(), Malformed> {
    if depth > MAX_DEPTH {
        return Err(Malformed::at(line, too_deep()));
    }
    Ok(())
}

#[derive(Default)]
pub(super) struct Flattener {
    key: String,
    depth: usize,
    bytes: usize,
    pairs: Document,
}

impl Flattener {
    /// Runs `walk` one level down.
    pub fn under(
        &mut self,
        level: &str,
        line: usize,
        walk: impl FnOnce(&mut Self) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let parent = self.key.len();
        self.depth += 1;
        check_depth(self.depth, line)?;
        if parent > 0 {
            self.key.push('.');
        }
        self.key.push_str(level);
        walk(self)?;
        self.key.truncate(parent);
        self.depth -= 1;
        Ok(())
    }

    /// Gives the current key a value. An empty table or list counts as an empty value.
    pub fn value(&mut self, value: &str, line: usize) -> Result<(), Malformed> {
        self.bytes += self.key.len() + value.len();
        if self.bytes > MAX_FLAT_BYTES {
            let limit = MAX_FLAT_BYTES >> 20;
            return Err(Malformed::at(
                line,
                format!("written out in full, its keys and values pass the limit of {limit} MiB"),
            ));
        }
        if !self.key.is_empty() {
            self.pairs.push(Pair { key: self.key.clone(), value: value.to_owned(), line });
        }
        Ok(())
    }

    /// Ends a document. The limit on size runs on across documents.
    pub fn take_document(&mut self) -> Document {
        std::mem::take(&mut self.pairs)
    }
}
