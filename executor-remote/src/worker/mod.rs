//! Runs the calls that a broker delivers, and settles each one last of all.

mod catalogue;
mod current;
mod delivery;
mod disposition;
mod run;

use std::sync::Arc;
use std::task::Poll;
use std::time::SystemTime;

use offhand_config::Remote;
use offhand_core::hooks::broker::{self as remote, ActivityGuard, StoredSchedule, Unreported};
use offhand_core::hooks::macros::BodyKind;
use offhand_core::hooks::settings::Registry;
use offhand_core::{Cause, Executor, RunOutcome, TaskErrorKind};

use self::catalogue::{BoundTask, Catalogue};
pub(crate) use self::current::{CURRENT, current_key_is};
pub use self::current::{Call, current_call};
pub use self::delivery::{Delivery, Next, Settlement};
use self::disposition::{Action, DeliveryPolicy, Disposition};
use self::run::Run;
use crate::io;
use crate::task::{Origin, PlannedTask, RemoteTask};

/// Limits the prefetch of very large or unbounded executors.
const MAX_SLOTS: usize = 1000;

/// Where a broker hands in its deliveries.
pub struct Worker {
    executor: Executor,
    policy: DeliveryPolicy,
}

/// For the broker.
impl Worker {
    /// How many calls can run at once now.
    pub fn slots(&self) -> usize {
        remote::open_slots(&self.executor).min(MAX_SLOTS)
    }

    /// How many more calls from [`Lane::Nested`](crate::message::Lane) can run, in the slots of tasks that wait.
    pub fn lendable_slots(&self) -> usize {
        remote::lendable_slots(&self.executor, None)
    }

    /// Returns once [`lendable_slots`](Self::lendable_slots) is above zero.
    pub async fn any_lendable_slot(&self) {
        let is_any = |waker: &_| remote::lendable_slots(&self.executor, Some(waker)) > 0;
        std::future::poll_fn(|cx| if is_any(cx.waker()) { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// The schedules that the broker has to keep.
    pub fn schedules(&self) -> impl Iterator<Item = (&'static RemoteTask, Arc<StoredSchedule>)> {
        self.policy.tasks().schedules()
    }

    /// Runs and settles `delivery` in the background.
    ///
    /// # Errors
    /// Gives it back if the executor is shut down.
    pub fn take<D: Delivery>(self: &Arc<Self>, delivery: D) -> Result<(), D> {
        let Some(activity) = remote::begin_delivery(&self.executor) else { return Err(delivery) };
        tokio::spawn(self.clone().handle(Arc::new(delivery), activity));
        Ok(())
    }
}

impl Worker {
    pub(crate) fn new(executor: &Executor, settings: &Remote, tasks: &[PlannedTask], registry: &Registry) -> Self {
        let policy = DeliveryPolicy::new(executor, Catalogue::new(tasks, registry), settings.retry_policy().backoff);
        Self { executor: executor.clone(), policy }
    }

    pub(crate) fn is_turned_off(planned: &PlannedTask, registry: &Registry) -> bool {
        planned.task.origin == Origin::Schedule && !registry.plan().has_schedule(planned.task.site)
    }

    async fn handle(self: Arc<Self>, delivery: Arc<impl Delivery>, activity: ActivityGuard) {
        let (mut disposition, activity) = match self.policy.before_run(&*delivery) {
            Action::Settle(disposition) => (disposition, activity),
            Action::Run(task, call) => self.run(task, call, &delivery, activity).await,
        };
        let activity = Arc::new(activity);
        self.report(&mut disposition, &activity).await;
        delivery.settle(Settlement { next: disposition.next, reply: disposition.reply, activity }).await;
    }

    async fn run(
        &self,
        bound: &BoundTask,
        call: Call,
        delivery: &Arc<impl Delivery>,
        activity: ActivityGuard,
    ) -> (Disposition, ActivityGuard) {
        let schedule = bound.schedule.as_ref().map(|schedule| (schedule, SystemTime::now()));
        let mut run = Run::start(&self.executor, bound, call, delivery.clone());
        // The executor counts the call now. If the activity counted too, a body's `drain()` would never end.
        drop(activity);
        let outcome = run.outcome(&self.executor, &**delivery).await;
        let is_timeout = outcome.as_ref().is_err_and(|error| error.kind() == TaskErrorKind::TimedOut);
        let mut disposition = self.policy.after_run(bound, delivery.history(), outcome);
        if let Some(((schedule, began), outcome)) = schedule.zip(outcome_of(&disposition)) {
            schedule.show_last_run(began, outcome);
        }
        // A plain body keeps its lease and its key until it returns, but its caller is told at the deadline.
        if is_timeout && bound.task.site.body() == BodyKind::Plain {
            self.report(&mut disposition, &remote::begin_after_body(&self.executor).into()).await;
            if let Some(reply) = disposition.reply.take() {
                delivery.reply(reply).await;
            }
        }
        (disposition, run.end().await)
    }

    async fn report(&self, disposition: &mut Disposition, activity: &Arc<ActivityGuard>) {
        if let Some((site, detail)) = disposition.report.take() {
            let (failure, activity) = (Unreported::new(&self.executor, site, detail), activity.clone());
            let _ = io::spawn_report(move || failure.report(&activity)).await;
        }
    }
}

/// It is `None` if the call will be delivered again.
fn outcome_of(disposition: &Disposition) -> Option<RunOutcome> {
    let outcome = disposition.report.as_ref().map_or(RunOutcome::Succeeded, |(_, detail)| match detail.cause() {
        Cause::Task(error) => RunOutcome::Failed(error.kind()),
        _ => RunOutcome::Failed(TaskErrorKind::Failed),
    });
    matches!(disposition.next, Next::Done | Next::Dead(..)).then_some(outcome)
}
