//! A function that is marked `remote`.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;

use offhand_core::Problem;
use offhand_core::hooks::broker::{CallPolicy, FailureDetail, Receiver};
use offhand_core::hooks::macros::{ReceiverType, SendShape, Site, ViewError, inventory};
use offhand_core::hooks::settings::problem_of;

use crate::message::{ArgumentReader, Codec, Fault, Malformed, Reply};

/// The static that the attribute declares for each remote function.
pub struct RemoteTask {
    /// The function.
    pub site: &'static Site,
    /// The name under which its calls are sent.
    pub name: &'static str,
    /// The function also runs calls that were sent under these earlier names.
    pub aliases: &'static [&'static str],
    /// The function runs calls of this version and of lower versions.
    pub version: u32,
    /// Who makes its calls.
    pub origin: Origin,
    /// It is `None` for a function without `self`.
    pub receiver: Option<ReceiverType>,
    /// Reads the arguments and runs the body.
    pub runner: Runner,
}

/// Where a task's calls come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The program makes them.
    Calls,
    /// They are the runs of a schedule.
    Schedule,
}

/// Registers a remote function.
pub struct RemoteEntry(pub &'static RemoteTask);

inventory::collect!(RemoteEntry);

/// The body of an `async fn`, with its arguments.
pub type Running = Pin<Box<dyn Future<Output = Returned> + Send>>;

/// A function that reads a call's arguments from JSON, and runs the body.
#[derive(Clone, Copy)]
pub enum Runner {
    /// A plain function.
    Plain(fn(Invocation, &ArgumentReader<'_>) -> Result<Returned, Malformed>),
    /// An `async fn`.
    Async(fn(Invocation, &ArgumentReader<'_>) -> Result<Running, Malformed>),
}

/// What a worker gives a [`Runner`], apart from the arguments.
pub struct Invocation {
    /// Only a method has one.
    pub(crate) receiver: Option<Receiver>,
    pub(crate) wants_reply: bool,
}

impl Invocation {
    /// The value that was provided for the task's [`ReceiverType`], which must be `T`.
    pub fn receiver<T: Send + Sync + 'static>(&mut self) -> Arc<T> {
        self.receiver.take().and_then(|it| it.downcast().ok()).expect("a receiver is found by its type")
    }

    /// Describes what the body has returned. `when` says whether an error may be retried.
    pub fn returned<S: SendShape<R>, R>(
        self,
        output: R,
        codec: Codec<R>,
        view: impl ViewError<S::Error>,
        when: fn(&S::Error) -> bool,
    ) -> Returned {
        let json = self.wants_reply.then(|| (codec.write)(&output));
        let error = S::into_result(output).err();
        let may_retry = error.as_ref().is_some_and(when);
        let error = error.map(|error| FailureDetail::of_returned(error, view));
        let reply = json.map(|json| match json {
            Some(Ok(json)) => Reply::Returned(json),
            Some(Err(why)) => Reply::Failed(Fault::ResultLost, format!("the task ran, but its result {why}")),
            None => Reply::Failed(Fault::Failed, error.iter().map(|error| error.cause().to_string()).collect()),
        });
        Returned { reply, error, may_retry }
    }
}

/// A body's result, without its type.
pub struct Returned {
    /// It is `None` if nobody waits for it.
    pub(crate) reply: Option<Reply>,
    /// Set if the body returned `Err`.
    pub(crate) error: Option<FailureDetail>,
    pub(crate) may_retry: bool,
}

/// A remote function, with what the settings make of its options.
#[derive(Clone, Copy)]
pub struct PlannedTask {
    /// The function.
    pub task: &'static RemoteTask,
    /// Without a `retry` of its own, the task has its executor's.
    pub policy: &'static CallPolicy,
}

/// The program's remote functions, by executor.
pub(crate) fn by_executor(problems: &mut Vec<Problem>) -> BTreeMap<&'static str, Vec<&'static RemoteTask>> {
    let mut tasks: Vec<_> = inventory::iter::<RemoteEntry>.into_iter().map(|entry| entry.0).collect();
    tasks.sort_by_key(|task| task.site.location());
    let (mut names, mut by_executor) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for task in tasks {
        let executor = task.site.executor();
        by_executor.entry(executor).or_default().push(task);
        for name in task.names() {
            if let Some(first) = names.insert((executor, name), task) {
                let (first, second) = (first.place(), task.place());
                let message = format!(
                    "executor `{executor}`: {first} and {second} are both called {name:?} on the wire; rename one"
                );
                problems.push(problem_of(executor, message));
            }
        }
    }
    by_executor
}

/// The executors that have remote functions.
pub fn executors_with_tasks() -> Vec<&'static str> {
    inventory::iter::<RemoteEntry>.into_iter().map(|entry| entry.0.site.executor()).collect()
}

impl RemoteTask {
    /// Its name on the wire, and its aliases.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// The function's path, file and line, for a message.
    pub fn place(&self) -> String {
        let location = self.site.location();
        format!("`{}` ({}:{})", self.site.function(), location.file(), location.line())
    }
}
