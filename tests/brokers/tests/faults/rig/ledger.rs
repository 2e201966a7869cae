//! Reads what the processes of a test have recorded.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use offhand_broker_tests::{Event, Key};

use super::{eventually, until};

type End = Result<Result<String, String>, (String, String)>;

#[derive(Clone)]
pub struct Ledger(PathBuf);

#[derive(Debug)]
pub struct Run {
    pub id: Option<String>,
    pub attempt: u32,
    pub process: u32,
    pub thread: String,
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
        Self(path)
    }

    pub fn events(&self) -> Vec<Event> {
        let text = fs::read_to_string(&self.0).unwrap();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect()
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
        pick!(self, Event::Started { key, id, attempt, process, thread } if key == of =>
            Run { id, attempt, process, thread })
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
