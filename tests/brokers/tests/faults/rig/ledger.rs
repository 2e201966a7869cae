//! Reads what the processes of a test have recorded.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use offhand_broker_tests::{Event, Key};

use super::{eventually, until};

type End = Result<Result<String, String>, (String, String)>;

#[derive(Clone)]
pub struct Ledger(Arc<Mutex<Reader>>);

/// Each line is parsed once, since tests look often and a ledger may be long.
struct Reader {
    file: File,
    partial_line: Vec<u8>,
    events: Vec<Event>,
}

#[derive(Debug)]
pub struct Run {
    pub id: Option<String>,
    pub attempt: u32,
    pub process: u32,
    pub thread: String,
    pub at: SystemTime,
}

/// What the events that match a pattern hold.
macro_rules! pick {
    ($ledger:expr, $pattern:pat $(if $guard:expr)? => $value:expr) => {
        $ledger.events().into_iter().filter_map(|event| match event {
            $pattern $(if $guard)? => Some($value),
            _ => None,
        })
    };
}
pub(crate) use pick;

impl Ledger {
    pub fn create(path: PathBuf) -> Self {
        fs::write(&path, "").unwrap();
        let file = File::open(path).unwrap();
        Self(Arc::new(Mutex::new(Reader { file, partial_line: Vec::new(), events: Vec::new() })))
    }

    pub fn events(&self) -> Vec<Event> {
        let Reader { file, partial_line, events } = &mut *self.0.lock().unwrap();
        let mut bytes = std::mem::take(partial_line);
        file.read_to_end(&mut bytes).unwrap();
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            if line.ends_with(b"\n") {
                events.push(serde_json::from_slice(line).unwrap());
            } else {
                *partial_line = line.to_vec();
            }
        }
        events.clone()
    }

    pub fn made(&self) -> Vec<Key> {
        pick!(self, Event::Made(key) => key).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn confirmed(&self) -> BTreeSet<Key> {
        pick!(self, Event::Confirmed(key) => key).collect()
    }

    /// With a key once for each time that its body started.
    pub fn started(&self) -> Vec<Key> {
        pick!(self, Event::Started { key, .. } => key).collect()
    }

    pub fn finished(&self) -> BTreeSet<Key> {
        pick!(self, Event::Finished(key) => key).collect()
    }

    pub fn resolved(&self) -> Vec<(Key, End)> {
        pick!(self, Event::Resolved(key, end) => (key, end)).collect()
    }

    pub fn reports(&self, by: u32) -> Vec<String> {
        pick!(self, Event::Reported { process, text } if process == by => text).collect()
    }

    pub fn runs(&self, of: Key) -> Vec<Run> {
        pick!(self, Event::Started { key, id, attempt, process, thread, at } if key == of =>
            Run { id, attempt, process, thread, at })
        .collect()
    }

    pub fn attempts(&self, of: Key) -> Vec<u32> {
        self.runs(of).iter().map(|run| run.attempt).collect()
    }

    #[track_caller]
    pub fn await_confirmed(&self, keys: Range<Key>) {
        until("the calls are confirmed", || self.confirmed().is_superset(&keys.clone().collect()));
    }

    #[track_caller]
    pub fn await_starts(&self, count: usize) {
        until("enough bodies have started", || self.started().len() >= count);
    }

    #[track_caller]
    pub fn await_finished(&self, keys: impl IntoIterator<Item = Key>) {
        let keys = keys.into_iter().collect();
        until("the calls have run", || self.finished().is_superset(&keys));
    }

    /// Asserts that no call to `Function::Keyed(lines)` started after a later one in its line. A call may repeat.
    #[track_caller]
    pub fn assert_lines_in_order(&self, lines: u32) {
        let started = self.started();
        for line in 0..lines {
            let in_line: Vec<_> = started.iter().filter(|key| *key % lines == line).collect();
            assert!(!in_line.is_empty() && in_line.is_sorted(), "line {line} started as {in_line:?}");
        }
    }

    #[track_caller]
    pub fn end(&self, of: Key) -> End {
        eventually("the handle resolves", || pick!(self, Event::Resolved(key, end) if key == of => end).next())
    }

    /// Asserts that each of these handles gives the usual answer.
    #[track_caller]
    pub fn assert_answered(&self, keys: Range<Key>) {
        let ends = eventually("the handles resolve", || {
            let mut ends = self.resolved();
            ends.retain(|(key, _)| keys.contains(key));
            (ends.len() >= keys.len()).then_some(ends)
        });
        for (key, end) in ends {
            assert_eq!(end, Ok(Ok(key.to_string())));
        }
    }

    #[track_caller]
    pub fn assert_failed(&self, key: Key, kind: &str, words: &str) {
        let end = self.end(key);
        let fits = matches!(&end, Err((seen, text)) if seen == kind && text.contains(words));
        assert!(fits, "call {key} should fail as {kind} with `{words}`: {end:?}");
    }
}
