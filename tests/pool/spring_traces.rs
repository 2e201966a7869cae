//! Replays what Spring's pool was recorded doing, and compares the state after every step.
//!
//! One difference is intended: after a shutdown a call ends as `ShutDown`, whatever the policy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use offhand::{Executor, RejectionPolicy, TaskErrorKind, TaskHandle};

use crate::fixtures::{gauges, refusal, sized, terminate, value};
use crate::support::{Gate, eventually_eq};

#[test]
fn every_recorded_scenario_replays_exactly() {
    let mut replay: Option<Replay> = None;
    let mut scenarios = 0;
    for (line, text) in (1..).zip(include_str!("spring_traces.txt").lines()) {
        match text.split_once(" | ") {
            Some((step, state)) => replay.as_mut().unwrap().step(line, step, state),
            None if text.starts_with("pool ") => replay = Some(Replay::new(text)),
            None if text.starts_with('#') => {}
            None => scenarios += replay.take().map(Replay::end).iter().count(),
        }
    }
    assert_eq!(scenarios, 121);
}

fn field<'a>(text: &'a str, key: &str) -> &'a str {
    text.split(' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('=')).unwrap()
}

fn number(text: &str, key: &str) -> usize {
    field(text, key).parse().unwrap()
}

fn ids(text: &str, key: &str) -> Vec<usize> {
    field(text, key).split(',').filter(|id| *id != "-").map(|id| id.parse().unwrap()).collect()
}

#[derive(Debug, PartialEq)]
struct State {
    /// In the trace file, for the failure's message.
    line: usize,
    gauges: (usize, usize, usize),
    live_threads: usize,
    running: Vec<usize>,
    /// In the order of submission. That the pool keeps this order shows as they begin.
    queued: Vec<usize>,
}

#[derive(Debug, PartialEq)]
enum Ran {
    OnCaller,
    OnWorker,
}

struct Replay {
    pool: Executor,
    /// Each of the pool's threads holds a clone.
    thread_token: Arc<()>,
    running: Arc<Mutex<BTreeSet<usize>>>,
    accepted: BTreeMap<usize, (Gate, TaskHandle<Ran>)>,
    finished: u64,
}

impl Replay {
    fn new(heading: &str) -> Self {
        let policy = match field(heading, "policy") {
            "abort" => RejectionPolicy::Abort,
            "caller_runs" => RejectionPolicy::CallerRuns,
            "discard" => RejectionPolicy::Discard,
            "discard_oldest" => RejectionPolicy::DiscardOldest,
            other => panic!("unknown policy {other}"),
        };
        let thread_token = Arc::new(());
        let tokens = Arc::downgrade(&thread_token);
        let pool = sized(number(heading, "core"), number(heading, "max"), number(heading, "queue"))
            .keep_alive(Duration::from_secs(3600))
            .rejection_policy(policy)
            .thread_factory(move |thread, body| {
                let token = tokens.upgrade();
                thread.spawn(move || {
                    body();
                    drop(token);
                })
            });
        Self {
            pool: pool.build().unwrap(),
            thread_token,
            running: Arc::default(),
            accepted: BTreeMap::new(),
            finished: 0,
        }
    }

    fn step(&mut self, line: usize, step: &str, state: &str) {
        match step.split(' ').collect::<Vec<_>>()[..] {
            ["submit", id, verdict] => self.submit(line, id.parse().unwrap(), verdict),
            ["finish", id] => self.finish(id.parse().unwrap()),
            ["resize", ..] => self.pool.resize(number(step, "core"), number(step, "max")).unwrap(),
            ["shutdown"] => self.pool.shutdown(),
            ["shutdown_now"] => self.pool.shutdown_now(),
            _ => panic!("unknown step on line {line}"),
        }
        let (threads, running, queued) = (number(state, "threads"), ids(state, "running"), ids(state, "queued"));
        let gauges = (threads, running.len(), queued.len());
        eventually_eq(|| self.state(line), State { line, gauges, live_threads: threads, running, queued });

        let reason = if self.pool.is_shut_down() { TaskErrorKind::ShutDown } else { TaskErrorKind::Discarded };
        for (_, (_, evicted)) in self.accepted.extract_if(.., |_, (_, handle)| handle.is_finished()) {
            assert_eq!(refusal(evicted), reason, "line {line}");
        }
    }

    fn submit(&mut self, line: usize, id: usize, verdict: &str) {
        let (gate, running, caller) = (Gate::new(), self.running.clone(), thread::current().id());
        let pass = gate.task();
        let handle = self.pool.submit(move || {
            if thread::current().id() == caller {
                return Ran::OnCaller;
            }
            running.lock().unwrap().insert(id);
            pass();
            running.lock().unwrap().remove(&id);
            Ran::OnWorker
        });
        let expected = match verdict {
            "accepted" => return assert!(self.accepted.insert(id, (gate, handle)).is_none()),
            _ if self.pool.is_shut_down() => Err(TaskErrorKind::ShutDown),
            "rejected" => Err(TaskErrorKind::Rejected),
            "discarded" => Err(TaskErrorKind::Discarded),
            "ran_on_caller" => Ok(Ran::OnCaller),
            _ => panic!("unknown verdict on line {line}"),
        };
        assert!(handle.is_finished(), "the call on line {line} was accepted");
        assert_eq!(handle.join().map_err(|error| error.kind()), expected, "line {line}");
    }

    fn finish(&mut self, id: usize) {
        let (gate, handle) = self.accepted.remove(&id).unwrap();
        gate.open();
        assert_eq!(value(handle), Ran::OnWorker);
        self.finished += 1;
    }

    fn state(&self, line: usize) -> State {
        let running: Vec<_> = self.running.lock().unwrap().iter().copied().collect();
        let waiting = self.accepted.iter().filter(|(id, (_, handle))| !handle.is_finished() && !running.contains(id));
        let queued = waiting.map(|(id, _)| *id).collect();
        State {
            line,
            gauges: gauges(&self.pool),
            live_threads: Arc::strong_count(&self.thread_token) - 1,
            running,
            queued,
        }
    }

    fn end(self) {
        terminate(&self.pool);
        assert!(self.accepted.is_empty());
        assert_eq!(self.pool.stats().completed, self.finished);
    }
}
