//! The runtime that talks to brokers. No task runs on it, so none can delay a heartbeat.

use std::sync::{LazyLock, mpsc};

use tokio::runtime::{Builder, Runtime};

/// Failure handlers run on these, and name look-ups.
const BLOCKING_THREADS: usize = 8;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(BLOCKING_THREADS)
        .thread_name("offhand-amqp")
        .enable_all()
        .build()
        .expect("the system refused the thread that talks to the broker")
});

pub(crate) fn runtime() -> &'static Runtime {
    &RUNTIME
}

/// Unlike `block_on`, this may be called from another runtime's thread, and during `exit`.
pub(crate) fn wait_for<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, result) = mpsc::sync_channel(1);
    RUNTIME.spawn(async move { sender.send(work.await) });
    result.recv().expect("the runtime lives as long as the process")
}
