//! A function that is marked `remote`.

use std::collections::BTreeMap;
use std::pin::Pin;

use offhand_core::Problem;
use offhand_core::hooks::broker::FailureDetail;
use offhand_core::hooks::macros::{SendShape, Site, ViewError, inventory};
use offhand_core::hooks::settings::problem_of;
use serde::Serialize;

use crate::wire::{self, ArgumentReader, Malformed};

/// The static that the attribute declares in each remote function.
pub struct RemoteTask {
    /// The function.
    pub site: &'static Site,
    /// The name under which its calls are sent.
    pub name: &'static str,
    /// The function also runs calls that were sent under these earlier names.
    pub aliases: &'static [&'static str],
    /// The function runs calls of this version and of lower versions.
    pub version: u32,
    /// Reads the arguments and runs the body.
    pub runner: Runner,
}

/// Registers a remote function.
pub struct RemoteEntry(pub &'static RemoteTask);

inventory::collect!(RemoteEntry);

type Running = Pin<Box<dyn Future<Output = Returned> + Send>>;

/// A function that reads a call's arguments from JSON, and runs the body.
#[derive(Clone, Copy)]
pub enum Runner {
    /// A plain function.
    Plain(fn(&ArgumentReader<'_>) -> Result<Returned, Malformed>),
    /// An `async fn`.
    Async(fn(&ArgumentReader<'_>) -> Result<Running, Malformed>),
}

/// A body's result, without its type.
pub struct Returned {
    pub(crate) json: Result<Vec<u8>, &'static str>,
    /// Set if the body returned `Err`.
    pub(crate) error: Option<FailureDetail>,
}

impl Returned {
    /// The JSON is that of the body's own return type `R`, so a plain value is not wrapped in `Ok`.
    pub fn of<S: SendShape<R>, R: Serialize>(output: R, view: impl ViewError<S::Error>) -> Self {
        let mut json = Vec::new();
        let written = wire::write_json(&mut json, &output);
        let error = S::into_result(output).err().map(|error| FailureDetail::of_returned(error, view));
        Self { json: written.map(|()| json), error }
    }
}

/// One executor's remote functions, by name and by alias.
pub(crate) type Catalogue = BTreeMap<&'static str, &'static RemoteTask>;

/// The program's remote functions, by executor.
pub(crate) fn catalogues(problems: &mut Vec<Problem>) -> BTreeMap<&'static str, Catalogue> {
    let mut tasks: Vec<_> = inventory::iter::<RemoteEntry>.into_iter().map(|entry| entry.0).collect();
    tasks.sort_by_key(|task| task.site.location());
    let mut catalogues = BTreeMap::<_, Catalogue>::new();
    for task in tasks {
        let executor = task.site.executor();
        for &name in std::iter::once(&task.name).chain(task.aliases) {
            if let Some(first) = catalogues.entry(executor).or_default().insert(name, task) {
                let (first, second) = (first.place(), task.place());
                let message = format!(
                    "executor `{executor}`: {first} and {second} are both called {name:?} on the wire; rename one"
                );
                problems.push(problem_of(executor, message));
            }
        }
    }
    catalogues
}

/// The executors that have remote functions.
pub fn executors_with_tasks() -> Vec<&'static str> {
    inventory::iter::<RemoteEntry>.into_iter().map(|entry| entry.0.site.executor()).collect()
}

impl RemoteTask {
    fn place(&self) -> String {
        let location = self.site.location();
        format!("`{}` ({}:{})", self.site.function(), location.file(), location.line())
    }
}
