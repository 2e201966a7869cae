//! What a thread passes on to its calls, and they to theirs.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScopeId(pub(crate) u64);

/// A test scope, whose contents only `setup` understands.
#[derive(Clone)]
pub(crate) struct ScopeLink {
    pub(crate) id: ScopeId,
    pub(crate) registry: Arc<dyn Any + Send + Sync>,
}

#[derive(Clone, Default)]
pub(crate) struct Ambient {
    pub(crate) scope: Option<ScopeLink>,
    /// Failures of calls that descend from `on_failure` bypass it, or it could feed itself for ever.
    pub(crate) within_handler: bool,
}

thread_local! {
    /// Spares the usual call a thread-local with a destructor.
    static IS_SET: Cell<bool> = const { Cell::new(false) };
    static CURRENT: RefCell<Ambient> = RefCell::default();
}

impl Ambient {
    #[inline]
    pub(crate) fn is_set() -> bool {
        IS_SET.get()
    }

    pub(crate) fn current() -> Self {
        if !Self::is_set() {
            return Self::default();
        }
        CURRENT.try_with(|current| current.borrow().clone()).unwrap_or_default()
    }

    pub(crate) fn current_scope_id() -> Option<ScopeId> {
        Self::current().scope.map(|scope| scope.id)
    }

    /// Makes this the thread's ambient, and returns the one before.
    pub(crate) fn install(self) -> Self {
        let is_set = self.scope.is_some() || self.within_handler;
        if !IS_SET.replace(is_set) && !is_set {
            return self;
        }
        CURRENT.try_with(|current| current.replace(self)).unwrap_or_default()
    }

    /// `code` must not unwind.
    pub(crate) fn within<R>(self, code: impl FnOnce() -> R) -> R {
        let before = self.install();
        let result = code();
        before.install();
        result
    }
}
