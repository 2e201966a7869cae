//! Run and wait times, for one executor name and for each function under it.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use metrics::{Histogram, Label, gauge, histogram};
use offhand_core::hooks::metrics::TimedCall;

use super::meters::{BY_EXECUTOR, BY_FUNCTION, Timing, Timings};
use super::recent_max::{RecentMax, Window};

struct Series {
    timing: &'static Timing,
    labels: Vec<Label>,
    histogram: Histogram,
    max: RecentMax,
}

impl Series {
    fn new(timing: &'static Timing, labels: Vec<Label>) -> Self {
        Self { timing, histogram: histogram!(timing.name, labels.clone()), labels, max: RecentMax::default() }
    }

    fn record(&self, duration: Duration, window: Window) {
        self.histogram.record(duration);
        self.max.record(duration, window);
    }

    fn publish(&mut self, now: Window) -> f32 {
        // The handle is a dead one if the recorder came late, or has since expired the series.
        self.histogram = histogram!(self.timing.name, self.labels.clone());
        let max = self.max.seconds(now);
        gauge!(self.timing.max_name, self.labels.clone()).set(max);
        max
    }
}

struct Pair {
    ran: Series,
    waited: Series,
}

impl Pair {
    fn new(timings: &'static Timings, labels: Vec<Label>) -> Self {
        Self { ran: Series::new(&timings.ran, labels.clone()), waited: Series::new(&timings.waited, labels) }
    }

    fn record(&self, call: TimedCall, window: Window) {
        self.ran.record(call.ran, window);
        self.waited.record(call.waited, window);
    }
}

/// What a pair of series covers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Executor,
    Function(&'static str),
}

pub(super) struct Timers {
    name: Label,
    pairs: RwLock<BTreeMap<Subject, Pair>>,
}

impl Timers {
    pub(super) fn new(name: Label) -> Self {
        Self { name, pairs: RwLock::default() }
    }

    pub(super) fn record(&self, call: TimedCall) {
        let subjects = [Subject::Executor, Subject::Function(call.function)];
        let window = Window::at(call.ended);
        let pairs = self.pairs.read().unwrap_or_else(PoisonError::into_inner);
        if let [Some(all), Some(own)] = subjects.map(|subject| pairs.get(&subject)) {
            return [all, own].iter().for_each(|pair| pair.record(call, window));
        }
        drop(pairs);
        let mut pairs = self.pairs.write().unwrap_or_else(PoisonError::into_inner);
        for subject in subjects {
            pairs.entry(subject).or_insert_with(|| self.pair_for(subject)).record(call, window);
        }
    }

    /// Returns the highest maximum that it has published.
    pub(super) fn publish(&self, now: Window) -> f32 {
        let mut pairs = self.pairs.write().unwrap_or_else(PoisonError::into_inner);
        pairs.entry(Subject::Executor).or_insert_with(|| self.pair_for(Subject::Executor));
        pairs.values_mut().flat_map(|pair| [pair.ran.publish(now), pair.waited.publish(now)]).fold(0.0, f32::max)
    }

    fn pair_for(&self, subject: Subject) -> Pair {
        match subject {
            Subject::Executor => Pair::new(&BY_EXECUTOR, vec![self.name.clone()]),
            Subject::Function(path) => Pair::new(&BY_FUNCTION, vec![self.name.clone(), Label::new("function", path)]),
        }
    }
}
