//! The places from which async code makes its calls.

use std::panic::resume_unwind;

use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

use crate::support::watchdog;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    NoRuntime,
    CurrentThreadMain,
    CurrentThreadTask,
    MultiThreadMain,
    MultiThreadTask,
    LocalSetMain,
    LocalSetTask,
    BlockingTask,
}

use Caller::*;

impl Caller {
    pub const ALL: [Self; 8] = [
        NoRuntime,
        CurrentThreadMain,
        CurrentThreadTask,
        MultiThreadMain,
        MultiThreadTask,
        LocalSetMain,
        LocalSetTask,
        BlockingTask,
    ];
    /// Those whose runtime drives no socket while they stand still.
    pub const DRIVERS: [Self; 3] = [CurrentThreadMain, CurrentThreadTask, MultiThreadTask];

    /// Runs `future` in this place. Its runtime is gone afterwards.
    pub fn run<R: Send + 'static>(self, future: impl Future<Output = R> + Send + 'static) -> R {
        println!("calling from {self:?}");
        let outcome = watchdog(move || match self {
            NoRuntime => Ok(futures::executor::block_on(future)),
            CurrentThreadMain => Ok(current_thread().block_on(future)),
            CurrentThreadTask => current_thread().block_on(async { tokio::spawn(future).await }),
            MultiThreadMain => Ok(multi_thread().block_on(future)),
            MultiThreadTask => multi_thread().block_on(async { tokio::spawn(future).await }),
            LocalSetMain => Ok(LocalSet::new().block_on(&multi_thread(), future)),
            LocalSetTask => LocalSet::new().block_on(&multi_thread(), async { tokio::task::spawn_local(future).await }),
            BlockingTask => multi_thread()
                .block_on(async { tokio::task::spawn_blocking(|| futures::executor::block_on(future)).await }),
        });
        outcome.unwrap_or_else(|error| resume_unwind(error.into_panic()))
    }
}

fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// One worker, so that stalling it stalls everything.
fn multi_thread() -> Runtime {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}
