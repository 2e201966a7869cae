//! What a remote function's expansion calls.

use std::sync::Arc;

use offhand_core::hooks::broker::{Work, promise, task_error};
use offhand_core::hooks::macros::{self, SendShape, ViewError, WithOptions};
use offhand_core::{Executor, TaskErrorKind, TaskHandle};
use serde::de::DeserializeOwned;

use crate::caller::Sent;
use crate::setup;
use crate::task::RemoteTask;
use crate::wire::{ArgumentReader, ArgumentWriter, Malformed};
use crate::worker::CURRENT;

enum Route<T, E> {
    /// The call has gone to the broker, or has failed.
    Settled(TaskHandle<T, E>),
    InProcess,
    /// It stays in the process, and each attempt reads the arguments from this JSON, since they need not be `Clone`.
    Retrying(WithOptions, Arc<[u8]>),
    OnCaller(&'static Executor),
}

/// A call's arguments, and how to turn them into JSON and back.
pub struct Arguments<A> {
    /// A tuple.
    pub values: A,
    /// Writes each under its parameter's name.
    pub write: fn(&A, &mut ArgumentWriter),
    /// Reads what `write` wrote.
    pub read: fn(&ArgumentReader<'_>) -> Result<A, Malformed>,
}

impl<A> Arguments<A> {
    fn to_json(&self) -> ArgumentWriter {
        let mut json = ArgumentWriter::new();
        (self.write)(&self.values, &mut json);
        json
    }

    /// The JSON, if it reads back.
    fn to_checked_json(&self) -> Result<Arc<[u8]>, String> {
        let json = self.to_json().finish()?;
        let values = ArgumentReader::new(&json).and_then(|reader| (self.read)(&reader));
        values.map(|_| json.into()).map_err(|Malformed(why)| format!("the call could not be retried: {why}"))
    }

    fn reader(&self, json: Arc<[u8]>) -> impl FnOnce() -> A + Clone + Send + use<A> {
        let read = self.read;
        move || ArgumentReader::new(&json).and_then(|reader| read(&reader)).expect("it was read once before")
    }
}

fn route<S: SendShape<R>, R: DeserializeOwned + Send + 'static, A>(
    task: &'static RemoteTask,
    arguments: &Arguments<A>,
    view: impl ViewError<S::Error>,
) -> Route<S::Value, S::Error> {
    let Some(binding) = setup::binding(task.site.executor(), || format!("a call to `{}`", task.site.function())) else {
        let Some(policy) = setup::local_policy(task.site.executor()) else { return Route::InProcess };
        return match (arguments.to_checked_json(), task.site.resolve()) {
            (Ok(json), _) => Route::Retrying(WithOptions::with_policy(task.site, policy), json),
            (Err(_), Err(_)) => Route::InProcess,
            (Err(why), Ok(executor)) => {
                let (resolver, _, handle) = promise::<S, R>(&executor, task.site, view);
                resolver.fail(task_error(&executor, TaskErrorKind::Rejected, why));
                Route::Settled(handle)
            }
        };
    };
    match binding.caller.send::<S, R>(task, arguments.to_json(), view) {
        Sent::Handle(handle) => Route::Settled(handle),
        Sent::BackToCaller => Route::OnCaller(binding.caller.executor()),
    }
}

/// Calls a plain function, whose return type has the shape `S`.
pub fn call<S, R, A, V>(
    task: &'static RemoteTask,
    arguments: Arguments<A>,
    run: fn(A) -> R,
    view: V,
) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    A: Send + 'static,
    R: DeserializeOwned + Send + 'static,
    V: ViewError<S::Error>,
{
    let route = route::<S, R, A>(task, &arguments, view);
    // A body that runs on its caller's thread must not see the caller's `current_call()`.
    let run = move |values| CURRENT.sync_scope(None, || run(values));
    match route {
        Route::Settled(handle) => handle,
        Route::InProcess => macros::call::<S, R, _, V>(task.site, move || run(arguments.values), view),
        Route::Retrying(site, json) => {
            let read = arguments.reader(json);
            macros::call_retrying::<S, R, _, V>(site, move || run(read()), view, |_| true)
        }
        Route::OnCaller(executor) => {
            Work::plain::<S, R>(executor, task.site, move || run(arguments.values), view).run_on_caller()
        }
    }
}

/// Calls an `async fn`, whose return type has the shape `S`.
pub fn call_async<S, R, A, F, V>(
    task: &'static RemoteTask,
    arguments: Arguments<A>,
    run: fn(A) -> F,
    view: V,
) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    A: 'static,
    F: Future<Output = R> + Send + 'static,
    R: DeserializeOwned + Send + 'static,
    V: ViewError<S::Error>,
{
    let route = route::<S, R, A>(task, &arguments, view);
    let on_caller = match route {
        Route::Settled(handle) => return handle,
        Route::Retrying(site, json) => {
            let read = arguments.reader(json);
            let start = move || CURRENT.scope(None, run(read()));
            return macros::call_retrying_async::<S, R, _, _, V>(site, start, view, |_| true);
        }
        Route::InProcess => None,
        Route::OnCaller(executor) => Some(executor),
    };
    let body = run(arguments.values);
    offhand_core::with_boxed_if_bulky!(body: F => {
        let body = CURRENT.scope(None, body);
        match on_caller {
            None => macros::call_async::<S, R, _, V>(task.site, body, view),
            Some(executor) => Work::future::<S, R>(executor, task.site, body, view).run_on_caller(),
        }
    })
}
