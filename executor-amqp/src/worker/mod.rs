//! Takes calls from the broker, runs them on the executor, and acknowledges them last of all.

mod current;
mod disposition;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use offhand_config::Remote;
use offhand_core::hooks::broker::{self as remote, ActivityGuard, Unreported, Work};
use offhand_core::hooks::macros::{ErrorView, ReturnShape};
use offhand_core::{Executor, TaskError, TaskHandle};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;

pub(crate) use self::current::CURRENT;
pub use self::current::{Call, current_call};
use self::disposition::{Action, DeliveryPolicy, Disposition, Next, earlier_attempts};
use crate::broker::{Broker, ConfirmingPublisher, Message, Needs, Received, Source, subscribe};
use crate::io;
use crate::task::{Catalogue, RemoteTask, Returned, Runner};
use crate::wire::{self, ArgumentReader, History, Malformed, Reply};

/// Limits the prefetch of very large or unbounded executors. The broker's own limit is 2,000.
const MAX_PREFETCH: u16 = 1000;
/// How soon the prefetch follows `resize`, `pause`, `resume` and `shutdown`.
const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// The result of a run. It is `None` if the broker took the delivery back before the body could start.
type Run = Option<Result<Returned, Malformed>>;

struct Worker {
    policy: DeliveryPolicy,
    broker: Arc<Broker>,
    forwards: ConfirmingPublisher,
    replies: ConfirmingPublisher,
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

/// A worker that is taking calls.
pub(crate) struct RunningWorker {
    stop: oneshot::Sender<()>,
    consuming: JoinHandle<()>,
}

impl RunningWorker {
    pub fn start(executor: &Executor, broker: &Arc<Broker>, settings: &Remote, tasks: Catalogue) -> Self {
        let worker = Arc::new(Worker {
            policy: DeliveryPolicy { executor: executor.clone(), tasks, retry: settings.retry_policy() },
            broker: broker.clone(),
            forwards: ConfirmingPublisher::start(broker, Needs::SharedQueues, settings.confirm_timeout),
            replies: ConfirmingPublisher::start(broker, Needs::Nothing, settings.confirm_timeout),
        });
        let (stop, stopped) = oneshot::channel();
        Self { stop, consuming: io::runtime().spawn(worker.consume(stopped)) }
    }

    /// Returns once no more calls will arrive. It does not wait for the calls that have arrived.
    pub async fn end(self) {
        drop(self.stop);
        let _ = self.consuming.await;
    }
}

impl Worker {
    async fn consume(self: Arc<Self>, mut stopped: oneshot::Receiver<()>) {
        let slots = || u16::try_from(remote::open_slots(&self.policy.executor)).unwrap_or(u16::MAX).min(MAX_PREFETCH);
        let (work, work_prefetch) = watch::channel(slots());
        let (solo, solo_prefetch) = watch::channel(slots().min(1));
        let follow_the_executor = async move {
            while tokio::time::timeout(SIZE_CHECK_INTERVAL, &mut stopped).await.is_err() {
                for (prefetch, wanted) in [(&work, slots()), (&solo, slots().min(1))] {
                    prefetch.send_if_modified(|count| std::mem::replace(count, wanted) != wanted);
                }
            }
        };
        let this = &self;
        let consume = |source, prefetch| subscribe(&this.broker, source, prefetch, move |one| this.take(one, source));
        tokio::join!(follow_the_executor, consume(Source::Work, work_prefetch), consume(Source::Solo, solo_prefetch));
    }

    /// If the executor is shut down, the message stays unacknowledged. The broker requeues it when the channel closes.
    fn take(self: &Arc<Self>, received: Received, source: Source) {
        if let Some(activity) = remote::begin_delivery(&self.policy.executor) {
            tokio::spawn(self.clone().handle(received, source, activity));
        }
    }

    async fn handle(self: Arc<Self>, mut received: Received, source: Source, mut activity: ActivityGuard) {
        let body = Arc::new(std::mem::take(&mut received.delivery.data));
        let properties = &received.delivery.properties;
        let disposition = match self.policy.before_run(properties, source) {
            Action::Settle(disposition) => disposition,
            Action::Run(task, call) => {
                let (running, next_activity) = self.run(task, call, &received, body.clone());
                // The executor counts the call now. If the activity counted too, a body's `drain()` would never end.
                drop(activity);
                let run = running.await.or_else(TaskError::into_returned).transpose();
                activity = next_activity.await.expect("a body is dropped before its handle resolves");
                match run {
                    Some(run) => self.policy.after_run(task.site, History::read(properties), run),
                    None => Next::Leave.into(),
                }
            }
        };
        self.carry_out(disposition, &received, body, Arc::new(activity)).await;
    }

    fn run(
        &self,
        task: &'static RemoteTask,
        call: Call,
        received: &Received,
        body: Arc<Vec<u8>>,
    ) -> (TaskHandle<Run, Run>, oneshot::Receiver<ActivityGuard>) {
        let (executor, acker) = (&self.policy.executor, received.delivery.acker.clone());
        let (to, next_activity) = oneshot::channel();
        let activity_on_drop = ActivityOnDrop { executor: executor.clone(), to: Some(to) };
        let work = match task.runner {
            Runner::Plain(run) => {
                let run = move || run(&ArgumentReader::new(&body)?);
                let run = move || {
                    let _activity_on_drop = activity_on_drop;
                    acker.usable().then(|| CURRENT.sync_scope(Some(call), run))
                };
                Work::plain::<RunShape, _>(executor, task.site, run, view_failed_run)
            }
            Runner::Async(start) => {
                let run = async move { Ok(ArgumentReader::new(&body).and_then(|arguments| start(&arguments))?.await) };
                let run = async move {
                    let _activity_on_drop = activity_on_drop;
                    if acker.usable() { Some(CURRENT.scope(Some(call), run).await) } else { None }
                };
                Work::future::<RunShape, _>(executor, task.site, run, view_failed_run)
            }
        };
        (work.deliver(earlier_attempts(History::read(&received.delivery.properties))), next_activity)
    }

    /// The acknowledgement comes last, so a crash between two steps may repeat a call but cannot lose it.
    async fn carry_out(
        &self,
        Disposition { next, reply, report }: Disposition,
        received: &Received,
        body: Arc<Vec<u8>>,
        activity: Arc<ActivityGuard>,
    ) {
        if let Some((site, detail)) = report {
            let (failure, activity) = (Unreported::new(&self.policy.executor, site, detail), activity.clone());
            let _ = io::spawn_report(move || failure.report(&activity)).await;
        }
        let topology = &self.broker.topology;
        let onward = match &next {
            Next::Leave => return,
            Next::Done | Next::Reject => None,
            Next::Later(history, pause) => Some((topology.retry(*pause), *history, None)),
            Next::Solo(history) => Some((&topology.solo, *history, None)),
            Next::Dead(history, why) => Some((&topology.dead, *history, Some(why.as_str()))),
        };
        if let Some((queue, history, why)) = onward {
            let properties = wire::forwarded(&received.delivery.properties, history, why);
            if !self.forward(Message { queue: queue.name.clone(), properties, body }, received).await {
                return;
            }
        }
        if let Some(reply) = reply {
            self.reply(reply, received).await;
        }
        match next {
            Next::Reject => received.reject().await,
            _ => received.acknowledge().await,
        }
    }

    /// Returns false if the message could not be forwarded. The delivery must then stay unacknowledged.
    async fn forward(&self, message: Message, received: &Received) -> bool {
        while received.delivery.acker.usable() {
            if self.forwards.send_with_retry(message.clone()).await.is_ok() {
                return true;
            }
            if offhand_core::is_shutting_down() {
                break;
            }
        }
        false
    }

    /// A reply that cannot be sent is only logged, since requeueing the call would run its body again.
    async fn reply(&self, reply: Reply, received: &Received) {
        let call = &received.delivery.properties;
        let (Some(queue), Some(id)) = (call.reply_to(), call.message_id()) else { return };
        if self.broker.topology.is_reply_queue(queue.as_str()) {
            let (properties, body) = reply.write(id.clone());
            if let Err(error) =
                self.replies.send_once(Message { queue: queue.clone(), properties, body: body.into() }).await
            {
                self.broker.warn_once(format!("a reply {error}"));
            }
        }
    }
}

/// Gives a failed run as an `Err`, so that the executor counts it. The worker reads that `Err` from
/// the handle, and makes the report itself once no retry is left.
struct RunShape;

impl ReturnShape<Run> for RunShape {
    type Value = Run;
    type Error = Run;

    fn into_result(run: Run) -> Result<Run, Run> {
        if failure_of(&run).is_some() { Err(run) } else { Ok(run) }
    }
}

fn failure_of(run: &Run) -> Option<&dyn Display> {
    match run.as_ref()? {
        Ok(Returned { error: Some(detail), .. }) => Some(detail.cause()),
        Ok(Returned { json: Err(why), .. }) => Some(why),
        Err(Malformed(why)) => Some(why),
        Ok(_) => None,
    }
}

fn view_failed_run(run: &Run) -> ErrorView<'_> {
    ErrorView::Display(failure_of(run).expect("only a failed run is an `Err`"))
}
