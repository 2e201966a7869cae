//! Runs one delivery's body on the executor.

use std::fmt::Display;
use std::sync::Arc;

use offhand_core::hooks::broker::{self as remote, ActivityGuard, Waiter, Work};
use offhand_core::hooks::macros::{ErrorView, ReturnShape};
use offhand_core::{Executor, TaskError, TaskHandle};
use tokio::sync::oneshot;

use super::catalogue::BoundTask;
use super::current::{CURRENT, Call};
use super::delivery::Delivery;
use crate::message::{ArgumentReader, Fault, Lane, Malformed, Reply};
use crate::task::{Invocation, Returned, Runner};

/// The result of a body. It is `None` if the delivery was lost or recalled before the body could start.
pub(super) type Output = Option<Result<Returned, Malformed>>;

/// A body that the executor has accepted.
pub(super) struct Run {
    handle: TaskHandle<Output, Output>,
    next_activity: oneshot::Receiver<ActivityGuard>,
}

/// Keeps the executor busy from the end of a body until its acknowledgement.
///
/// The body owns this value, and dropping it begins an activity. The executor still counts the body at
/// that moment, so a drain never sees the executor idle in between.
struct ActivityOnDrop {
    executor: Executor,
    to: Option<oneshot::Sender<ActivityGuard>>,
}

impl Drop for ActivityOnDrop {
    fn drop(&mut self) {
        if let Some(to) = self.to.take() {
            let _ = to.send(remote::begin_after_body(&self.executor));
        }
    }
}

impl Run {
    pub fn start(executor: &Executor, bound: &BoundTask, call: Call, delivery: Arc<impl Delivery>) -> Self {
        let (to, next_activity) = oneshot::channel();
        let activity_on_drop = ActivityOnDrop { executor: executor.clone(), to: Some(to) };
        let invocation = Invocation { receiver: bound.receiver.clone(), wants_reply: delivery.wants_reply() };
        let waiter = if delivery.lane() == Lane::Work { Waiter::Other } else { Waiter::MayBeTask };
        let (site, earlier_attempts) = (bound.task.site, call.attempt.saturating_sub(1));
        let work = match bound.task.runner {
            Runner::Plain(run) => {
                let run = move || {
                    let _activity_on_drop = activity_on_drop;
                    let run = || run(invocation, &ArgumentReader::new(delivery.body())?);
                    delivery.is_held().then(|| CURRENT.sync_scope(Some(call), run))
                };
                Work::plain::<RunShape, _>(executor, site, run, view_failed_run)
            }
            Runner::Async(start) => {
                let run = async move {
                    let _activity_on_drop = activity_on_drop;
                    let start = || start(invocation, &ArgumentReader::new(delivery.body())?);
                    if delivery.is_held() {
                        Some(CURRENT.scope(Some(call), async { Ok(start()?.await) }).await)
                    } else {
                        None
                    }
                };
                Work::future::<RunShape, _>(executor, site, run, view_failed_run)
            }
        };
        Self { handle: work.deliver(bound.one_attempt, earlier_attempts, waiter), next_activity }
    }

    /// Waits until the call has ended. A plain body that has passed its `timeout` may still be running then.
    pub async fn outcome(&mut self, executor: &Executor, delivery: &impl Delivery) -> Result<Output, TaskError> {
        let ended = tokio::select! {
            biased;
            ended = &mut self.handle => ended,
            () = delivery.recalled() => {
                let is_recalled = remote::recall(executor, &self.handle);
                (&mut self.handle).await.or_else(|error| if is_recalled { Ok(None) } else { Err(error) })
            }
        };
        ended.or_else(TaskError::into_returned)
    }

    /// Waits until the body is gone, and gives the activity that began then.
    pub async fn end(self) -> ActivityGuard {
        self.next_activity.await.expect("dropping the body sends it")
    }
}

/// Gives a failed run as an `Err`, so that the executor counts it. The worker reads that `Err` from
/// the handle, and makes the report itself once no retry is left.
struct RunShape;

impl ReturnShape<Output> for RunShape {
    type Value = Output;
    type Error = Output;

    fn into_result(output: Output) -> Result<Output, Output> {
        if failure_of(&output).is_some() { Err(output) } else { Ok(output) }
    }
}

fn failure_of(output: &Output) -> Option<&dyn Display> {
    match output.as_ref()? {
        Ok(Returned { error: Some(detail), .. }) => Some(detail.cause()),
        Ok(Returned { reply: Some(Reply::Failed(Fault::ResultLost, why)), .. }) | Err(Malformed(why)) => Some(why),
        Ok(_) => None,
    }
}

fn view_failed_run(output: &Output) -> ErrorView<'_> {
    ErrorView::Display(failure_of(output).expect("only a failed run is an `Err`"))
}
