//! What a thread passes on to its calls, and they to theirs.

use std::cell::Cell;

use super::runtime_scope;
use crate::ids::ScopeId;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Inherited {
    /// The test scope whose executors take the calls.
    pub(crate) scope: Option<ScopeId>,
    /// Set in `on_failure`. The failures of its calls bypass it, or it could feed itself for ever.
    pub(crate) within_handler: bool,
    /// Set in the closure of `after` or `at`. Nothing inherits this one.
    pub(super) is_delayed: bool,
    /// Set in the closure of `capture_calls`. Nothing inherits this one either.
    pub(super) is_captured: bool,
    /// How many calls are nested in the current chain of spans.
    pub(super) span_depth: u8,
}

thread_local! {
    /// It has no destructor, so the exit hook can still read it.
    static INHERITED: Cell<Inherited> =
        const { Cell::new(Inherited { scope: None, within_handler: false, is_delayed: false, is_captured: false, span_depth: 0 }) };
}

impl Inherited {
    #[inline]
    pub(crate) fn current() -> Self {
        let inherited = INHERITED.get();
        Self { scope: inherited.scope.or_else(runtime_scope::current), ..inherited }
    }

    pub(crate) fn in_scope(scope: ScopeId) -> Self {
        Self { scope: Some(scope), ..Self::default() }
    }

    pub(crate) fn in_handler(self) -> Self {
        Self { within_handler: true, ..self.passed_on() }
    }

    /// Leaves out what holds only inside one closure.
    pub(super) fn passed_on(self) -> Self {
        Self { is_delayed: false, is_captured: false, ..self }
    }

    /// Whether a call has to carry this even if it has no span.
    #[inline]
    pub(super) fn matters(self) -> bool {
        self.scope.is_some() || self.within_handler
    }

    /// Makes this the thread's value, and returns the one before.
    pub(crate) fn install(self) -> Self {
        INHERITED.replace(self)
    }

    /// `code` must not unwind.
    pub(crate) fn within<R>(self, code: impl FnOnce() -> R) -> R {
        let before = self.install();
        let result = code();
        before.install();
        result
    }
}
