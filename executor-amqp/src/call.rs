//! What a remote function's expansion calls.

use offhand_core::hooks::remote::Work;
use offhand_core::hooks::{self, ErrView};
use offhand_core::{Executor, TaskHandle};
use serde::de::DeserializeOwned;

use crate::caller::Sent;
use crate::setup;
use crate::task::RemoteTask;
use crate::wire::ArgumentWriter;
use crate::worker::CURRENT;

enum Route<R> {
    Broker(TaskHandle<R>),
    InProcess,
    OnCaller(&'static Executor),
}

fn route<R: DeserializeOwned + Send + 'static>(
    task: &'static RemoteTask,
    write: impl FnOnce(&mut ArgumentWriter),
) -> Route<R> {
    let Some(binding) = setup::binding(task.site.executor(), || format!("a call to `{}`", task.site.function())) else {
        return Route::InProcess;
    };
    let mut arguments = ArgumentWriter::new();
    write(&mut arguments);
    match binding.caller.send(task, arguments) {
        Sent::Handle(handle) => Route::Broker(handle),
        Sent::BackToCaller => Route::OnCaller(binding.caller.executor()),
    }
}

/// Calls a plain function. `inspect` must be zero-sized.
pub fn call<R, A, I>(
    task: &'static RemoteTask,
    arguments: A,
    write: fn(&A, &mut ArgumentWriter),
    run: fn(A) -> R,
    inspect: I,
) -> TaskHandle<R>
where
    A: Send + 'static,
    R: DeserializeOwned + Send + 'static,
    I: Fn(&R) -> Option<ErrView<'_>> + Copy + Send + Sync + 'static,
{
    let route = route(task, |writer| write(&arguments, writer));
    // On its caller's thread it would otherwise see the caller's id.
    let body = move || CURRENT.sync_scope(None, || run(arguments));
    match route {
        Route::Broker(handle) => handle,
        Route::InProcess => hooks::call(task.site, body, inspect),
        Route::OnCaller(executor) => Work::plain(executor, task.site, body, inspect).run_on_caller(),
    }
}

/// Calls an `async fn`. `inspect` must be zero-sized.
pub fn call_async<R, A, F, I>(
    task: &'static RemoteTask,
    arguments: A,
    write: fn(&A, &mut ArgumentWriter),
    run: fn(A) -> F,
    inspect: I,
) -> TaskHandle<R>
where
    F: Future<Output = R> + Send + 'static,
    R: DeserializeOwned + Send + 'static,
    I: Fn(&R) -> Option<ErrView<'_>> + Copy + Send + Sync + 'static,
{
    let route = route(task, |writer| write(&arguments, writer));
    let body = CURRENT.scope(None, run(arguments));
    match route {
        Route::Broker(handle) => handle,
        Route::InProcess => hooks::call_async(task.site, body, inspect),
        Route::OnCaller(executor) => Work::future(executor, task.site, body, inspect).run_on_caller(),
    }
}
