//! The runtime behind the timers and sockets of bodies.

use once_cell::sync::OnceCell;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::support::unwind::catch;

/// Runs `code` with our runtime current, or without one if none can be had here.
pub(crate) fn within<R>(code: impl FnOnce() -> R) -> R {
    // Never dropped, so that timers and sockets still work in the exit hook.
    static RUNTIME: OnceCell<Runtime> = OnceCell::new();
    // Entering would panic, and in a thread-local's destructor that aborts.
    if Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed()) {
        return code();
    }
    let runtime = RUNTIME.get_or_try_init(|| {
        // Bodies are polled on their executors' threads; this one only drives their I/O.
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("offhand-tokio").enable_all();
        catch(|| builder.build()).ok().and_then(Result::ok).ok_or(())
    });
    let _entered = runtime.map(Runtime::enter);
    code()
}
