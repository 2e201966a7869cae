//! The caller's `tracing` span. Without that feature there is never one.

use crate::support::unwind::catch;

#[derive(Clone, Default)]
pub(crate) struct Trace(#[cfg(feature = "tracing")] Option<captured::CallerSpan>);

impl Trace {
    /// False while the process has no subscriber. One load.
    #[inline]
    pub(super) fn may_exist() -> bool {
        #[cfg(feature = "tracing")]
        return tracing::level_filters::LevelFilter::current() != tracing::level_filters::LevelFilter::OFF;
        #[cfg(not(feature = "tracing"))]
        false
    }

    pub(super) fn current() -> Option<Self> {
        #[cfg(feature = "tracing")]
        return catch(captured::CallerSpan::current).ok().flatten().map(|span| Self(Some(span)));
        #[cfg(not(feature = "tracing"))]
        None
    }

    /// Calls `code`, which must not unwind, in the span. A subscriber that panics costs it only the span.
    pub(crate) fn within(&self, code: &mut dyn FnMut()) {
        let mut ran = false;
        let entered = catch(|| {
            #[cfg(feature = "tracing")]
            let _entered = self.0.as_ref().map(captured::CallerSpan::enter);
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
    use tracing::Span;
    use tracing::dispatcher::{self, DefaultGuard};
    use tracing::span::Entered;

    use crate::support::unwind::contain;

    #[derive(Clone)]
    pub(super) struct CallerSpan {
        span: Span,
        /// Where the caller found its subscriber. Two threads find it in one place if it is the global one.
        dispatch_address: usize,
    }

    fn dispatch_address() -> usize {
        dispatcher::get_default(|dispatch| std::ptr::from_ref(dispatch).addr())
    }

    impl CallerSpan {
        pub(super) fn current() -> Option<Self> {
            let span = Span::current();
            (!span.is_none()).then(|| Self { span, dispatch_address: dispatch_address() })
        }

        /// A subscriber that is the default of the caller's thread alone comes along with its span.
        /// `tracing-subscriber` needs that also to leave and close one, which it does through the default.
        fn bring_subscriber(&self) -> Option<DefaultGuard> {
            let is_elsewhere = dispatch_address() != self.dispatch_address;
            is_elsewhere.then(|| self.span.with_subscriber(|(_, theirs)| dispatcher::set_default(theirs)))?
        }

        /// The guards drop in this order.
        pub(super) fn enter(&self) -> (Entered<'_>, Option<DefaultGuard>) {
            let subscriber = self.bring_subscriber();
            (self.span.enter(), subscriber)
        }
    }

    impl Drop for CallerSpan {
        fn drop(&mut self) {
            contain(|| {
                let _subscriber = self.bring_subscriber();
                drop(std::mem::replace(&mut self.span, Span::none()));
            });
        }
    }
}
