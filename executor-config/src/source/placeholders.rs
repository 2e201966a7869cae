//! `${key}` and `${key:fallback}`. Only values that are read get expanded.

use super::{Entry, Sources};
use crate::error::{Finding, quoted};

const OPEN: &str = "${";
const MAX_DEPTH: usize = 32;
/// The limit for one value. Without it, a few keys that each name the next one twice would fill memory.
const MAX_PLACEHOLDERS: usize = 1000;
const MAX_BYTES: usize = 64 << 10;

pub(crate) fn has_placeholder(value: &str) -> bool {
    value.contains(OPEN)
}

/// What becomes of a placeholder with no value and no fallback.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unset {
    /// It is an error that names the placeholder.
    RefuseByName,
    /// It is an error that quotes nothing, for a value that may be a secret with `${` in it.
    Refuse,
    /// It stays as it is written.
    Keep,
}

impl Sources {
    /// The value of `entry`, with its placeholders filled in.
    pub fn expand(&self, entry: &Entry, unset: Unset) -> Result<String, Finding> {
        let mut expansion = Expansion { sources: self, unset, chain: vec![entry], placeholders: 0, bytes: 0 };
        expansion.value_of(entry, 0).map_err(|reason| entry.finding(reason))
    }
}

struct Expansion<'a> {
    sources: &'a Sources,
    unset: Unset,
    /// The entries being expanded, outermost first.
    chain: Vec<&'a Entry>,
    placeholders: usize,
    bytes: usize,
}

impl Expansion<'_> {
    fn value_of(&mut self, entry: &Entry, depth: usize) -> Result<String, String> {
        if entry.is_damaged(&entry.value) {
            let whose =
                if depth == 0 { "its value".to_owned() } else { format!("the value of {}", quoted(&entry.key)) };
            return Err(format!("{whose} is not UTF-8 text; save it as UTF-8"));
        }
        self.text(&entry.value, depth)
    }

    fn text(&mut self, text: &str, depth: usize) -> Result<String, String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once(OPEN) {
            if let Some(before) = before.strip_suffix('\\') {
                expanded.extend([before, OPEN]);
                rest = after;
            } else if let Some((inside, after)) = split_outside_braces(after, '}') {
                expanded.extend([before, &self.placeholder(inside, depth + 1)?]);
                rest = after;
            } else {
                break;
            }
        }
        Ok(expanded + rest)
    }

    fn placeholder(&mut self, inside: &str, depth: usize) -> Result<String, String> {
        self.placeholders += 1;
        if depth > MAX_DEPTH {
            return Err(format!("its placeholders nest deeper than the limit of {MAX_DEPTH} levels"));
        }
        if self.placeholders > MAX_PLACEHOLDERS {
            return Err(format!("it expands past the limit of {MAX_PLACEHOLDERS} placeholders"));
        }
        let (written, fallback) = match split_outside_braces(inside, ':') {
            Some((key, fallback)) => (key, Some(fallback)),
            None => (inside, None),
        };
        let key = self.text(written, depth)?;
        let Some(entry) = self.sources.find(&key) else {
            return match fallback {
                Some(fallback) => self.text(fallback, depth),
                None => self.unset(written),
            };
        };
        let cycle = self.chain.iter().any(|outer| outer.key == entry.key && outer.origin == entry.origin);
        self.chain.push(entry);
        if cycle {
            let keys: Vec<_> = self.chain.iter().map(|entry| quoted(&entry.key)).collect();
            return Err(format!("its placeholders form a cycle: {}", keys.join(" -> ")));
        }
        self.bytes += entry.value.len();
        if self.bytes > MAX_BYTES {
            return Err(format!("its placeholders bring in more than the limit of {} KiB", MAX_BYTES >> 10));
        }
        let value = self.value_of(entry, depth)?;
        self.chain.pop();
        Ok(value)
    }

    fn unset(&self, written: &str) -> Result<String, String> {
        let which = match (self.unset, self.chain.as_slice()) {
            (Unset::Keep, _) => return Ok(format!("{OPEN}{written}}}")),
            (_, [_, .., holder]) => format!("a placeholder in {}", quoted(&holder.key)),
            (Unset::RefuseByName, _) => format!("the placeholder {}", quoted(written)),
            (Unset::Refuse, _) => "a placeholder in its value".to_owned(),
        };
        Err(format!("nothing sets {which}; set it, or write `${{key:fallback}}`"))
    }
}

fn split_outside_braces(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut open = 0_usize;
    for (offset, c) in text.char_indices() {
        match c {
            _ if c == separator && open == 0 => return Some((&text[..offset], &text[offset + 1..])),
            '{' => open += 1,
            '}' => open = open.saturating_sub(1),
            _ => {}
        }
    }
    None
}
