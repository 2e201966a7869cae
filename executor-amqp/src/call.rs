//! What a remote function's expansion calls.

use offhand_core::hooks::broker::Work;
use offhand_core::hooks::macros::{self, SendShape, ViewError};
use offhand_core::{Executor, TaskHandle};
use serde::de::DeserializeOwned;

use crate::caller::Sent;
use crate::setup;
use crate::task::RemoteTask;
use crate::wire::ArgumentWriter;
use crate::worker::CURRENT;

enum Route<T, E> {
    Broker(TaskHandle<T, E>),
    InProcess,
    OnCaller(&'static Executor),
}

fn route<S: SendShape<R>, R: DeserializeOwned + Send + 'static>(
    task: &'static RemoteTask,
    write: impl FnOnce(&mut ArgumentWriter),
    view: impl ViewError<S::Error>,
) -> Route<S::Value, S::Error> {
    let Some(binding) = setup::binding(task.site.executor(), || format!("a call to `{}`", task.site.function())) else {
        return Route::InProcess;
    };
    let mut arguments = ArgumentWriter::new();
    write(&mut arguments);
    match binding.caller.send::<S, R>(task, arguments, view) {
        Sent::Handle(handle) => Route::Broker(handle),
        Sent::BackToCaller => Route::OnCaller(binding.caller.executor()),
    }
}

/// Calls a plain function, whose return type has the shape `S`.
pub fn call<S, R, A, V>(
    task: &'static RemoteTask,
    arguments: A,
    write: fn(&A, &mut ArgumentWriter),
    run: fn(A) -> R,
    view: V,
) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    A: Send + 'static,
    R: DeserializeOwned + Send + 'static,
    V: ViewError<S::Error>,
{
    let route = route::<S, R>(task, |writer| write(&arguments, writer), view);
    // A body that runs on its caller's thread must not see the caller's `current_call()`.
    let body = move || CURRENT.sync_scope(None, || run(arguments));
    match route {
        Route::Broker(handle) => handle,
        Route::InProcess => macros::call::<S, R, _, V>(task.site, body, view),
        Route::OnCaller(executor) => Work::plain::<S, R>(executor, task.site, body, view).run_on_caller(),
    }
}

/// Calls an `async fn`, whose return type has the shape `S`.
pub fn call_async<S, R, A, F, V>(
    task: &'static RemoteTask,
    arguments: A,
    write: fn(&A, &mut ArgumentWriter),
    run: fn(A) -> F,
    view: V,
) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    F: Future<Output = R> + Send + 'static,
    R: DeserializeOwned + Send + 'static,
    V: ViewError<S::Error>,
{
    let route = route::<S, R>(task, |writer| write(&arguments, writer), view);
    let body = run(arguments);
    offhand_core::with_boxed_if_bulky!(body: F => {
        let body = CURRENT.scope(None, body);
        match route {
            Route::Broker(handle) => handle,
            Route::InProcess => macros::call_async::<S, R, _, V>(task.site, body, view),
            Route::OnCaller(executor) => Work::future::<S, R>(executor, task.site, body, view).run_on_caller(),
        }
    })
}
