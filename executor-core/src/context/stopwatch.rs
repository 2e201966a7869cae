//! The clock of one call, on an executor that is observed or has `warn_after`.

use std::sync::Arc;
use std::task::Wake;
use std::time::{Duration, Instant};

use super::span::CallSpan;
use crate::origin::Origin;
use crate::sys::log;
use crate::sys::park::Deadline;
use crate::time::TimerEntry;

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
pub trait TimeRecorder: Sync {
    /// Runs on the thread that ran the body, before the handle shows the result.
    fn record(&self, call: TimedCall);
}

/// An executor's `warn_after`.
#[derive(Clone)]
pub(crate) struct WarnAfter {
    pub(crate) executor: Arc<str>,
    pub(crate) limit: Duration,
}

pub(crate) struct Stopwatch {
    origin: Origin,
    recorder: Option<&'static dyn TimeRecorder>,
    warn_after: Option<WarnAfter>,
    submitted: Instant,
    began: Option<Instant>,
    warning: Option<TimerEntry>,
}

impl Stopwatch {
    pub(crate) fn new(
        origin: Origin,
        recorder: Option<&'static dyn TimeRecorder>,
        warn_after: Option<WarnAfter>,
    ) -> Self {
        Self { origin, recorder, warn_after, submitted: Instant::now(), began: None, warning: None }
    }

    pub(super) fn continuing(self, earlier: Option<&Self>) -> Self {
        Self { submitted: earlier.map_or(self.submitted, |earlier| earlier.submitted), ..self }
    }

    /// Only the first of a future's polls counts.
    pub(super) fn start(&mut self, span: &CallSpan) {
        self.began.get_or_insert_with(Instant::now);
        if let Some(warn_after) = self.warn_after.as_ref().filter(|_| self.warning.is_none()).cloned() {
            let deadline = Deadline::after(warn_after.limit);
            let warning = Arc::new(OverrunWarning { origin: self.origin, warn_after, span: span.clone() });
            self.warning = Some(TimerEntry::new(deadline, warning.into()));
        }
    }

    /// Records the attempt that has ended. The wait for the next one begins after `pause`.
    pub(super) fn lap(&mut self, pause: Duration) {
        let Some(began) = self.began.take() else { return };
        let ended = Instant::now();
        let submitted = std::mem::replace(&mut self.submitted, ended.checked_add(pause).unwrap_or(ended));
        if let Some(warning) = self.warning.take() {
            warning.fire_if_due(ended);
        }
        if let Some(recorder) = self.recorder {
            let (waited, ran) = (began - submitted, ended - began);
            recorder.record(TimedCall { function: self.origin.function(), waited, ran, ended });
        }
    }
}

struct OverrunWarning {
    origin: Origin,
    warn_after: WarnAfter,
    span: CallSpan,
}

impl Wake for OverrunWarning {
    fn wake(self: Arc<Self>) {
        let Self { origin, warn_after: WarnAfter { executor, limit }, span } = &*self;
        span.within(&mut || {
            log::warn(format_args!("{origin} has run for more than {limit:?} on executor `{executor}`"))
        });
    }
}
