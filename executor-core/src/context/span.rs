//! The `tracing` span in which a call runs. Without that feature there is never one.

use crate::origin::Origin;
use crate::sys::unwind::catch;

#[derive(Clone, Default)]
pub(crate) struct CallSpan(#[cfg(feature = "tracing")] Option<captured::Captured>);

impl CallSpan {
    /// False while the process has no subscriber. It costs one load.
    #[inline]
    pub(super) fn may_exist() -> bool {
        #[cfg(feature = "tracing")]
        return tracing::level_filters::LevelFilter::current() != tracing::level_filters::LevelFilter::OFF;
        #[cfg(not(feature = "tracing"))]
        false
    }

    /// The span for a call from this thread, and its depth, given that of the caller's span.
    pub(super) fn for_call(_origin: Origin, _executor: &str, _depth: u8) -> Option<(Self, u8)> {
        #[cfg(feature = "tracing")]
        return catch(|| captured::for_call(_origin, _executor, _depth))
            .ok()?
            .map(|(span, depth)| (Self(Some(span)), depth));
        #[cfg(not(feature = "tracing"))]
        None
    }

    pub(super) fn current() -> Self {
        Self(
            #[cfg(feature = "tracing")]
            catch(captured::current).ok().flatten(),
        )
    }

    /// Calls `code`, which must not unwind, in the span. A subscriber that panics costs it only the span.
    pub(crate) fn within(&self, code: &mut dyn FnMut()) {
        let mut ran = false;
        let entered = catch(|| {
            #[cfg(feature = "tracing")]
            let _entered = self.0.as_ref().map(captured::Captured::enter);
            ran = true;
            code();
        });
        if entered.is_err() && !ran {
            code();
        }
    }
}

#[cfg(feature = "tracing")]
mod captured {
    use tracing::dispatcher::{self, DefaultGuard};
    use tracing::span::Entered;
    use tracing::{Dispatch, Span, info_span};

    use crate::origin::Origin;
    use crate::sys::unwind::contain;

    /// A span keeps all its ancestors alive, so a task that calls itself would otherwise grow without end.
    const MAX_DEPTH: u8 = 32;

    #[derive(Clone)]
    pub(super) struct Captured {
        span: Span,
        /// Where the caller found its subscriber. Two threads find the global one at the same address.
        dispatch_address: usize,
    }

    fn address_of(dispatch: &Dispatch) -> usize {
        std::ptr::from_ref(dispatch).addr()
    }

    pub(super) fn current() -> Option<Captured> {
        let span = Span::current();
        (!span.is_none()).then(|| Captured { span, dispatch_address: dispatcher::get_default(address_of) })
    }

    /// Makes a child of the caller's span. Entering the caller's span again would stretch a request's
    /// exported duration to the end of the task, so that is done only if the filter turns ours off.
    pub(super) fn for_call(origin: Origin, executor: &str, depth: u8) -> Option<(Captured, u8)> {
        let (caller, dispatch_address) =
            dispatcher::get_default(|dispatch| Some((dispatch.current_span().id()?.clone(), address_of(dispatch))))?;
        let parent = (depth < MAX_DEPTH).then(|| caller.clone());
        let own = info_span!(target: "offhand", parent: parent.clone(), "task", function = origin.function(), executor);
        let (span, depth) = match (parent, own.is_disabled()) {
            (Some(_), false) => (own, depth + 1),
            (Some(_), true) => (Span::current(), depth + 1),
            (None, false) => {
                own.follows_from(caller);
                (own, 1)
            }
            (None, true) => return None,
        };
        Some((Captured { span, dispatch_address }, depth))
    }

    impl Captured {
        /// Installs the caller's subscriber, if it was the default of the caller's thread alone.
        /// `tracing-subscriber` also goes through the default subscriber to leave and close a span.
        fn install_subscriber(&self) -> Option<DefaultGuard> {
            let is_elsewhere = dispatcher::get_default(address_of) != self.dispatch_address;
            is_elsewhere.then(|| self.span.with_subscriber(|(_, theirs)| dispatcher::set_default(theirs)))?
        }

        /// The guards drop in this order.
        pub(super) fn enter(&self) -> (Entered<'_>, Option<DefaultGuard>) {
            let subscriber = self.install_subscriber();
            (self.span.enter(), subscriber)
        }
    }

    impl Drop for Captured {
        fn drop(&mut self) {
            contain(|| {
                let _subscriber = self.install_subscriber();
                drop(std::mem::replace(&mut self.span, Span::none()));
            });
        }
    }
}
