//! What a drain says about the calls that are left.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::watchdog::run_with_watchdog;
use crate::engine::{Condition, Engine};
use crate::observe::ExecutorSnapshot;
use crate::sys::log;

const NAMES_SHOWN: usize = 10;
/// A log that takes longer than this for a few lines is taken to be stuck.
pub(super) const LOG_LIMIT: Duration = Duration::from_millis(500);
const STUCK_LOG_LIMIT: Duration = Duration::from_millis(50);

/// What a [`shutdown`](crate::shutdown) did not wait for. `Display` names it.
#[derive(Clone, Debug, Default)]
pub struct ShutdownReport {
    unfinished: Vec<ExecutorSnapshot>,
    has_given_up: bool,
}

impl ShutdownReport {
    /// Whether every call ran to its end.
    pub fn is_complete(&self) -> bool {
        self.unfinished.is_empty()
    }

    /// The executors that were cut short, each as it was at that moment. Its queued calls ended as
    /// [`ShutDown`](crate::TaskErrorKind::ShutDown), and its running ones were asked to stop.
    pub fn unfinished(&self) -> &[ExecutorSnapshot] {
        &self.unfinished
    }

    /// Whether a drain stopped waiting, and did not merely drop a queue as the settings ask.
    pub(crate) fn has_given_up(&self) -> bool {
        self.has_given_up
    }

    pub(super) fn add_dropped_calls(&mut self, engine: &Engine, ends_held_calls: bool) {
        let snapshot = ExecutorSnapshot::of(engine);
        if ends_held_calls || snapshot.stats.queued > 0 || snapshot.stats.held().next().is_some() {
            self.unfinished.push(snapshot);
        }
    }

    pub(crate) fn add_unless_idle(&mut self, engine: &Engine) {
        if !is_idle(engine) {
            self.unfinished.push(ExecutorSnapshot::of(engine));
            self.has_given_up = true;
        }
    }
}

pub(super) fn is_idle(engine: &Engine) -> bool {
    engine.read(|state| state.holds(Condition::Idle, state.load(), false))
}

impl fmt::Display for ShutdownReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_complete() {
            return f.write_str("every call has ended");
        }
        let describe = |executor: &ExecutorSnapshot| format!("executor `{}`: {}", executor.name, summary(executor));
        f.write_str(&self.unfinished.iter().map(describe).collect::<Vec<_>>().join("\n"))
    }
}

/// The calls that wait and run, with the functions of the latter.
fn summary(executor: &ExecutorSnapshot) -> String {
    let mut counts = BTreeMap::new();
    executor.running.iter().for_each(|task| counts.entry(task.location()).or_insert((task.origin(), 0)).1 += 1);
    let name = |(origin, count): &(_, usize)| {
        if *count == 1 { format!("; {origin}") } else { format!("; {count} of {origin}") }
    };
    let names: String = counts.values().take(NAMES_SHOWN).map(name).collect();
    let more = if counts.len() > NAMES_SHOWN { "; and others" } else { "" };
    let held: String = executor.stats.held().map(|held| format!(", {held}")).collect();
    format!("{} queued{held}, {} running{names}{more}", executor.stats.queued, executor.running.len())
}

pub(super) fn what_is_left(engine: &Engine) -> String {
    let summary = summary(&ExecutorSnapshot::of(engine));
    match engine.read(|state| state.slots().broker_activities()) {
        0 => summary,
        calls => format!("{summary}; {calls} not settled with the broker"),
    }
}

/// Logs a drain's messages. A subscriber or a full pipe may block, and no deadline may wait for that.
#[derive(Default)]
pub(super) struct DrainLog {
    is_stuck: bool,
}

impl DrainLog {
    pub(super) fn warn(&mut self, lines: Vec<String>) {
        if !lines.is_empty() {
            let write = move || lines.iter().for_each(|line| log::warn(format_args!("{line}")));
            self.is_stuck = !run_with_watchdog(write, if self.is_stuck { STUCK_LOG_LIMIT } else { LOG_LIMIT }, || ());
        }
    }

    pub(super) fn is_stuck(&self) -> bool {
        self.is_stuck
    }
}
