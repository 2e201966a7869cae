//! What is captured on the caller and put back around the body.

mod capture;
mod decorator;
mod delay;
mod inherited;
mod runtime_scope;
mod span;
mod stopwatch;

use std::time::Duration;

pub(crate) use capture::note_stray;
pub use capture::{capture_calls, is_captured};
use decorator::Wrappers;
#[cfg(feature = "tokio")]
pub use decorator::carry_task_local;
pub(crate) use decorator::{Decorator, decorator};
pub use decorator::{Task, carry};
pub(crate) use delay::{current_delay, current_delay_and_start, with_delay};
pub(crate) use inherited::Inherited;
pub(crate) use runtime_scope::RuntimeLink;
pub(crate) use span::CallSpan;
pub(crate) use stopwatch::{Stopwatch, WarnAfter};
pub use stopwatch::{TimeRecorder, TimedCall};

use crate::origin::Origin;
use crate::sys::unwind::{Panic, contain};

/// One call's context. The fields drop in this order, so the clock stops first and the span ends last.
#[derive(Default)]
pub(crate) struct Context {
    stopwatch: Option<Box<Stopwatch>>,
    wrappers: Wrappers,
    span: CallSpan,
    inherited: Inherited,
}

impl Context {
    /// False if this thread surely has nothing to pass on. It costs two loads.
    #[inline]
    pub(crate) fn may_exist() -> bool {
        let inherited = Inherited::current();
        CallSpan::may_exist() || inherited.matters() || inherited.is_delayed || inherited.is_captured
    }

    /// What this thread passes on to a call of `origin` on `executor`, if anything.
    pub(crate) fn capture(origin: Origin, executor: &str) -> Option<Self> {
        let inherited = Inherited::current();
        let nested = CallSpan::for_call(origin, executor, inherited.span_depth);
        let (span, span_depth) = nested.or_else(|| inherited.matters().then(Default::default))?;
        Some(Self { span, inherited: Inherited { span_depth, ..inherited.passed_on() }, ..Self::default() })
    }

    /// This thread's context as it is, for work that goes on elsewhere and is no new call.
    pub(crate) fn current() -> Self {
        Self { span: CallSpan::current(), inherited: Inherited::current(), ..Self::default() }
    }

    /// A forwarded call has been waiting since it was first made.
    pub(crate) fn set_stopwatch(&mut self, stopwatch: Option<Stopwatch>) {
        self.stopwatch = stopwatch.map(|new| Box::new(new.continuing(self.stopwatch.as_deref())));
    }

    pub(crate) fn decorate(&mut self, decorators: &[Decorator]) -> Result<(), Panic> {
        self.wrappers.capture(decorators)
    }

    pub(crate) fn is_within_handler(&self) -> bool {
        self.inherited.within_handler
    }

    /// Calls `body`, which must not unwind, at most once: a decorator may skip it, or panic.
    pub(crate) fn around(&mut self, body: &mut dyn FnMut()) -> Result<(), Panic> {
        if let Some(stopwatch) = &mut self.stopwatch {
            contain(|| stopwatch.start(&self.span));
        }
        let mut decorated = Ok(());
        self.inherited.within(|| self.span.within(&mut || decorated = self.wrappers.around(body)));
        decorated
    }

    /// Records the times of an attempt that is to be retried after `pause`.
    pub(crate) fn end_attempt(&mut self, pause: Duration) {
        if let Some(stopwatch) = &mut self.stopwatch {
            contain(|| stopwatch.lap(pause));
        }
    }

    pub(crate) fn take_span(&mut self) -> CallSpan {
        std::mem::take(&mut self.span)
    }

    /// Records the call's times, drops what the decorators captured, and ends the span.
    pub(crate) fn close(mut self) {
        self.end_attempt(Duration::ZERO);
    }
}
