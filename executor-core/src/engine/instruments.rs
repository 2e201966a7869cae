//! What an executor adds to each call's context: its decorators and its clock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::config::Config;
use crate::context::{Context, Decorator, Stopwatch, TimeRecorder, WarnAfter};
use crate::sys::unwind::Panic;
use crate::task::Header;

static ON_CHANGE: OnceLock<fn()> = OnceLock::new();

/// Has `listener` called whenever some executor's figures change. It must be quick, and take no lock.
pub(crate) fn on_change(listener: fn()) {
    ON_CHANGE.get_or_init(|| listener);
}

#[inline]
pub(crate) fn notify_changed() {
    if let Some(listener) = ON_CHANGE.get() {
        listener();
    }
}

pub(crate) struct Instruments {
    /// Whether there is anything to add. The usual call reads nothing else.
    is_on: AtomicBool,
    decorators: Vec<Decorator>,
    recorder: OnceLock<&'static dyn TimeRecorder>,
    warn_after: Option<WarnAfter>,
}

impl Instruments {
    pub(super) fn new(executor: &Arc<str>, config: &Config, decorators: Vec<Decorator>) -> Self {
        let warn_after = config.warn_after.map(|limit| WarnAfter { executor: executor.clone(), limit });
        let is_on = AtomicBool::new(warn_after.is_some() || !decorators.is_empty());
        Self { is_on, decorators, recorder: OnceLock::new(), warn_after }
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    /// Only the first recorder counts.
    pub(crate) fn record_times(&self, recorder: impl FnOnce() -> &'static dyn TimeRecorder) {
        self.recorder.get_or_init(recorder);
        self.is_on.store(true, Relaxed);
        notify_changed();
    }

    /// Gives the call its context: what its caller passes on, and this executor's part.
    pub(crate) fn attach(&self, context: Option<Context>, task: &Header) -> Result<(), Panic> {
        let Some(mut context) = context.or_else(|| self.is_on().then(Context::default)) else { return Ok(()) };
        let recorder = self.recorder.get().copied();
        let is_timed = recorder.is_some() || self.warn_after.is_some();
        context.set_stopwatch(is_timed.then(|| {
            notify_changed();
            Stopwatch::new(task.origin(), recorder, self.warn_after.clone())
        }));
        let decorated = context.decorate(&self.decorators);
        task.set_context(context);
        decorated
    }
}
