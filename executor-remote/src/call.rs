//! What a remote function's expansion calls.

use std::sync::Arc;

use offhand_core::hooks::broker::{self as remote, NotBefore, PostponedCall, Work};
use offhand_core::hooks::macros::{self, Key, SendShape, ViewError, WithOptions};
use offhand_core::hooks::settings::in_test_scope;
use offhand_core::{Executor, TaskErrorKind, TaskHandle};
use uuid::Uuid;

use crate::binding::Binding;
use crate::caller::Sent;
use crate::capture::{self, Captured};
use crate::message::{ArgumentReader, ArgumentWriter, Codec, Malformed, NewCall, stored_key};
use crate::setup;
use crate::task::RemoteTask;
use crate::worker::CURRENT;

/// One call to a function that returns `R`.
pub struct Request<A, R> {
    /// The function.
    pub task: &'static RemoteTask,
    /// What its `key` came to.
    pub key: Option<Key>,
    /// Its arguments.
    pub arguments: Arguments<A>,
    /// Reads its result.
    pub codec: Codec<R>,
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
    fn to_json(&self) -> Result<String, String> {
        let mut json = ArgumentWriter::new();
        (self.write)(&self.values, &mut json);
        json.finish()
    }

    /// Gives the arguments as often as it is cloned, although they need not be `Clone` themselves.
    fn to_copier(&self) -> Result<impl FnOnce() -> A + Clone + Send + use<A>, String> {
        let (json, read) = (Arc::<[u8]>::from(self.to_json()?.into_bytes()), self.read);
        let copy = move || read(&ArgumentReader::new(&json)?);
        copy().map_err(|Malformed(why)| format!("the call could not be retried: {why}"))?;
        Ok(move || copy().expect("it was read once before"))
    }
}

enum Route<T, E, C> {
    /// The call has gone to the broker, or has failed.
    Settled(TaskHandle<T, E>),
    InProcess(WithOptions),
    /// It stays in the process, and each attempt gets its arguments from a clone of the closure.
    Retrying(WithOptions, C),
    OnCaller(&'static Executor),
}

impl<A, R: Send + 'static> Request<A, R> {
    fn binding(&self) -> Option<&'static Binding> {
        let site = self.task.site;
        setup::binding(site.executor(), || format!("a call to `{}`", site.function()))
    }

    fn to_new_call(&self) -> Result<NewCall, String> {
        let (RemoteTask { name, version, .. }, key) = (self.task, self.key.as_ref().map(stored_key));
        let (id, not_before) = (Uuid::new_v4(), NotBefore::current());
        Ok(NewCall { id, task: name, version: *version, key, not_before, body: self.arguments.to_json()? })
    }

    fn route<S: SendShape<R>, V: ViewError<S::Error>>(
        &mut self,
        view: V,
    ) -> Route<S::Value, S::Error, impl FnOnce() -> A + Clone + Send + use<A, R, S, V>> {
        let site = self.task.site;
        if let Some(caller) = self.binding().map(Binding::caller) {
            return match caller.send::<S, R>(site, self.to_new_call(), &self.codec, view) {
                Sent::Handle(handle) => Route::Settled(handle),
                Sent::BackToCaller => Route::OnCaller(caller.executor()),
            };
        }
        let policy = setup::local_policy(site);
        let options = WithOptions::with_policy(site, self.key.take(), policy);
        if policy.retry.is_none() {
            return Route::InProcess(options);
        }
        match (self.arguments.to_copier(), site.resolve()) {
            (Ok(copier), _) => Route::Retrying(options, copier),
            (Err(_), Err(_)) => Route::InProcess(options),
            (Err(why), Ok(executor)) => {
                let (resolver, _, handle) = remote::promise::<S, R>(&executor, site, view);
                resolver.fail(remote::task_error(&executor, TaskErrorKind::Rejected, why));
                Route::Settled(handle)
            }
        }
    }

    /// Leaves the call to whoever runs this thread's closure. In a test scope, `make` makes it later.
    fn capture<T, E>(self, make: impl FnOnce(Self) + Send + 'static) -> TaskHandle<T, E>
    where
        A: Send + 'static,
        T: Send + 'static,
        E: Send + 'static,
    {
        let task = self.task;
        let captured = task.site.resolve().map_err(|error| error.to_string()).and_then(|_| {
            let call = self.to_new_call()?;
            if in_test_scope() {
                return Ok(Captured::InTestScope(PostponedCall::new(|| make(self)).expect("this is a test scope")));
            }
            let binding = self.binding().ok_or(capture::NEEDS_POSTGRES)?;
            binding.caller().check_role().map_err(|error| error.to_string())?;
            Ok(Captured::ForBroker(binding.broker(), call))
        });
        capture::add(task, captured);
        remote::without_outcome(task.site, "a call that is stored in a transaction gives no result")
    }
}

/// Calls a plain function, whose return type has the shape `S`. An error is retried if `when` accepts it.
pub fn call<S, R, A, V>(
    mut request: Request<A, R>,
    run: impl FnOnce(A) -> R + Clone + Send + 'static,
    view: V,
    when: fn(&S::Error) -> bool,
) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R> + 'static,
    A: Send + 'static,
    R: Send + 'static,
    V: ViewError<S::Error>,
{
    if remote::is_captured() {
        return request.capture(move |request| drop(call::<S, R, A, V>(request, run, view, when)));
    }
    let (route, site, values) = (request.route::<S, V>(view), request.task.site, request.arguments.values);
    // A body that runs on its caller's thread must not see the caller's `current_call()`.
    let run = move |values| CURRENT.sync_scope(None, || run(values));
    match route {
        Route::Settled(handle) => handle,
        Route::InProcess(options) => macros::call::<S, R, _, V>(options, move || run(values), view),
        Route::Retrying(options, copy) => macros::call_retrying::<S, R, _, V>(options, move || run(copy()), view, when),
        Route::OnCaller(executor) => Work::plain::<S, R>(executor, site, move || run(values), view).run_on_caller(),
    }
}

/// As [`call`], for an `async fn`.
pub fn call_async<S, R, A, F, V>(
    mut request: Request<A, R>,
    run: impl FnOnce(A) -> F + Clone + Send + 'static,
    view: V,
    when: fn(&S::Error) -> bool,
) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R> + 'static,
    A: Send + 'static,
    F: Future<Output = R> + Send + 'static,
    R: Send + 'static,
    V: ViewError<S::Error>,
{
    if remote::is_captured() {
        return request.capture(move |request| drop(call_async::<S, R, A, F, V>(request, run, view, when)));
    }
    let (route, site, values) = (request.route::<S, V>(view), request.task.site, request.arguments.values);
    let start = move |values| CURRENT.scope(None, Box::pin(run(values)));
    match route {
        Route::Settled(handle) => handle,
        Route::InProcess(options) => macros::call_async::<S, R, _, V>(options, start(values), view),
        Route::Retrying(options, copy) => {
            macros::call_retrying_async::<S, R, _, _, V>(options, move || start(copy()), view, when)
        }
        Route::OnCaller(executor) => Work::future::<S, R>(executor, site, start(values), view).run_on_caller(),
    }
}
