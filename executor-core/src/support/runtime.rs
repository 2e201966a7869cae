//! The library's own tokio runtime, which every body sees, whoever called it.

#[cfg(feature = "tokio")]
pub(crate) use with_tokio::*;
#[cfg(not(feature = "tokio"))]
pub(crate) use without_tokio::*;

#[cfg(feature = "tokio")]
mod with_tokio {
    use std::task::{Context, Poll};

    use once_cell::sync::OnceCell;
    use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};

    use crate::support::unwind::catch;

    /// Runs `code` with our runtime current, or without one if its thread cannot start.
    pub(crate) fn within<R>(code: impl FnOnce() -> R) -> R {
        // Never dropped, so that timers and sockets still work in the exit hook.
        static RUNTIME: OnceCell<Runtime> = OnceCell::new();
        let runtime = RUNTIME.get_or_try_init(|| {
            // Bodies are polled on their executors' threads; this one only drives their I/O.
            let mut builder = Builder::new_multi_thread();
            builder.worker_threads(1).thread_name("offhand-tokio").enable_all();
            catch(|| builder.build()).ok().and_then(Result::ok).ok_or(())
        });
        let _entered = runtime.map(Runtime::enter);
        code()
    }

    /// Whether other tasks, and the sockets that they use, stand still while this thread does.
    pub(crate) fn is_tokio_thread() -> bool {
        tokio::task::try_id().is_some()
            || Handle::try_current().is_ok_and(|handle| handle.runtime_flavor() == RuntimeFlavor::CurrentThread)
    }

    /// Runs `code` outside the caller's cooperative budget, which nobody refills while we block.
    pub(crate) fn unbudgeted(code: impl FnOnce()) {
        let mut code = Some(code);
        let once = std::future::poll_fn(move |_| Poll::Ready(code.take().map(|code| code())));
        let once = std::pin::pin!(tokio::task::unconstrained(once));
        let _ = once.poll(&mut Context::from_waker(std::task::Waker::noop()));
    }
}

#[cfg(not(feature = "tokio"))]
mod without_tokio {
    pub(crate) fn within<R>(code: impl FnOnce() -> R) -> R {
        code()
    }

    pub(crate) fn is_tokio_thread() -> bool {
        false
    }

    pub(crate) fn unbudgeted(code: impl FnOnce()) {
        code();
    }
}
