//! The functions that one worker can run.

use std::collections::BTreeMap;
use std::sync::Arc;

use offhand_core::hooks::broker::{CallPolicy, Receiver, RetryPolicy, StoredSchedule};
use offhand_core::hooks::settings::Registry;

use crate::task::{Origin, PlannedTask, RemoteTask};

/// A remote function, with all that is needed to call it.
pub(super) struct BoundTask {
    pub task: &'static RemoteTask,
    pub receiver: Option<Receiver>,
    pub retry: Option<&'static RetryPolicy>,
    /// The broker makes the retries, so the executor sees only the time limit.
    pub one_attempt: &'static CallPolicy,
    pub schedule: Option<Arc<StoredSchedule>>,
}

/// The functions by name and by alias.
pub(super) struct Catalogue(BTreeMap<&'static str, Arc<BoundTask>>);

impl Catalogue {
    /// Leaves out a schedule that is turned off, so that its runs wait for a worker that has it on.
    pub fn new(tasks: &[PlannedTask], registry: &Registry) -> Self {
        let bind = |&PlannedTask { task, policy }: &PlannedTask| {
            let schedule = match task.origin {
                Origin::Schedule => Some(registry.stored_schedule(task.site)?.into()),
                Origin::Calls => None,
            };
            let receiver = Some(registry.receiver(task.site, task.receiver).ok()?).filter(|_| task.receiver.is_some());
            let one_attempt = CallPolicy { retry: None, timeout: policy.timeout }.intern();
            Some(Arc::new(BoundTask { task, receiver, retry: policy.retry.as_ref(), one_attempt, schedule }))
        };
        let by_name = |bound: Arc<BoundTask>| bound.task.names().map(move |name| (name, bound.clone()));
        Self(tasks.iter().filter_map(bind).flat_map(by_name).collect())
    }

    pub fn get(&self, name: &str) -> Option<&BoundTask> {
        self.0.get(name).map(Arc::as_ref)
    }

    pub fn schedules(&self) -> impl Iterator<Item = (&'static RemoteTask, Arc<StoredSchedule>)> {
        let once_each = self.0.iter().filter(|(name, bound)| **name == bound.task.name);
        once_each.filter_map(|(_, bound)| Some((bound.task, bound.schedule.clone()?)))
    }
}
