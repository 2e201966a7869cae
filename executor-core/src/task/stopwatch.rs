//! The clock of one call, on an executor that is observed or has `warn_after`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::origin::Origin;
use super::overrun::{Alarm, Overrun};
use super::trace::Trace;
use crate::support::unwind::contain;

/// A call that has run to its end.
#[derive(Clone, Copy, Debug)]
pub struct TimedCall {
    /// The path of its function.
    pub function: &'static str,
    /// From the call to the start of the body.
    pub waited: Duration,
    /// From there to its end, decorators included.
    pub ran: Duration,
    /// When it ended.
    pub ended: Instant,
}

/// Takes the times of an executor's calls.
pub trait Timer: Sync {
    /// Runs on the thread that ran the body, before the handle shows the result.
    fn record(&self, call: TimedCall);
}

/// An executor's `warn_after`.
#[derive(Clone)]
pub(crate) struct Limit {
    pub(crate) executor: Arc<str>,
    pub(crate) warn_after: Duration,
}

/// It stops when dropped, and tells nobody of a call that never began.
pub(crate) struct Stopwatch {
    origin: Origin,
    timer: Option<&'static dyn Timer>,
    limit: Option<Limit>,
    pub(super) submitted: Instant,
    began: Option<Instant>,
    alarm: Option<Alarm>,
}

impl Stopwatch {
    pub(crate) fn new(origin: Origin, timer: Option<&'static dyn Timer>, limit: Option<Limit>) -> Self {
        Self { origin, timer, limit, submitted: Instant::now(), began: None, alarm: None }
    }

    /// Only the first of a future's polls counts.
    pub(super) fn start(&mut self, trace: &Trace) {
        let began = *self.began.get_or_insert_with(Instant::now);
        if let Some(limit) = self.limit.take() {
            self.alarm = Overrun { origin: self.origin, limit, trace: trace.clone() }.arm(began);
        }
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        let Some(began) = self.began else { return };
        let ended = Instant::now();
        if let Some(alarm) = self.alarm.take() {
            alarm.disarm(ended);
        }
        if let Some(timer) = self.timer {
            let (waited, ran) = (began - self.submitted, ended - began);
            contain(|| timer.record(TimedCall { function: self.origin.function(), waited, ran, ended }));
        }
    }
}
