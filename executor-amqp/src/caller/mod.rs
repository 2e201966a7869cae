//! Sends calls, and brings their results back to their handles.

mod backlog;
mod outstanding;

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use lapin::types::ShortString;
use offhand_config::{Remote, Role};
use offhand_core::hooks::remote::{self, Hold, PromiseRef, task_error};
use offhand_core::hooks::{SendShape, ViewError};
use offhand_core::{Executor, RejectionPolicy, TaskErrorKind, TaskHandle};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use uuid::Uuid;

use self::backlog::{Backlog, Slot, Wait};
use self::outstanding::Outstanding;
use crate::broker::{Broker, Lane, Message, Needs, Parcel, Publisher, Received, SendError, Source, subscribe};
use crate::task::RemoteTask;
use crate::wire::{ArgumentWriter, Envelope, Reply};
use crate::{io, lock};

const REPLY_PREFETCH: u16 = 256;
/// How long a thread that must not stall does so after all, once the backlog is full.
const RELUCTANT_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct Caller {
    executor: Executor,
    broker: Arc<Broker>,
    role: Role,
    confirm_timeout: Duration,
    backlog: Arc<Backlog>,
    publisher: Publisher<Outgoing>,
    outstanding: Outstanding,
    /// The newest reply that has been read, so that one acknowledgement covers a whole burst.
    unacknowledged: Mutex<Option<Received>>,
}

pub(crate) enum Sent<T, E> {
    Handle(TaskHandle<T, E>),
    /// The broker has certainly not stored the call, and the policy is `CallerRuns`.
    BackToCaller,
}

impl Caller {
    /// Replies are consumed until the returned sender is dropped.
    pub fn start(executor: &Executor, broker: &Arc<Broker>, settings: &Remote) -> (Arc<Self>, watch::Sender<u16>) {
        let lane = Lane { needs: Needs::AllQueues, timeout: settings.confirm_timeout };
        let caller = Arc::new(Self {
            executor: executor.clone(),
            broker: broker.clone(),
            role: settings.role,
            confirm_timeout: settings.confirm_timeout,
            backlog: Arc::default(),
            publisher: Publisher::start(broker.clone(), lane),
            outstanding: Outstanding::default(),
            unacknowledged: Mutex::default(),
        });
        let (listening, prefetch) = watch::channel(REPLY_PREFETCH);
        let (this, result_timeout) = (caller.clone(), settings.result_timeout);
        io::runtime().spawn(async move {
            tokio::select! {
                () = subscribe(&this.broker, Source::Replies, prefetch, |reply| this.take_reply(reply)) => {}
                () = this.outstanding.sweep(&this.executor, &this.broker.topology, result_timeout) => {}
            }
        });
        (caller, listening)
    }

    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    pub fn send<S, R>(
        self: &Arc<Self>,
        task: &'static RemoteTask,
        arguments: ArgumentWriter,
        view: impl ViewError<S::Error>,
    ) -> Sent<S::Value, S::Error>
    where
        S: SendShape<R>,
        R: DeserializeOwned + Send + 'static,
    {
        let (resolver, promise, handle) = remote::promise::<S, R>(&self.executor, task.site, view);
        let Some(hold) = remote::hold(&self.executor) else {
            resolver.refuse_as_shut_down();
            return Sent::Handle(handle);
        };
        let policy = self.executor.config().rejection_policy;
        let (body, slot) = match self.admit(arguments, &policy) {
            Ok(admitted) => admitted,
            Err((kind, reason)) => {
                resolver.fail(task_error(&self.executor, kind, reason));
                return Sent::Handle(handle);
            }
        };

        // Only the broker can say whether there is room, so `CallerRuns` has to wait for it.
        let (hand_back, handed_back) = matches!(policy, RejectionPolicy::CallerRuns).then(mpsc::channel).unzip();
        let (id, body) = (Uuid::new_v4(), Arc::new(body));
        self.outstanding.add(id, Box::new(resolver), promise.clone());
        self.publisher.send(Outgoing {
            caller: self.clone(),
            task,
            id,
            body,
            promise,
            policy,
            hand_back,
            reply_queue: None,
            slot,
            hold,
        });
        match handed_back.map(|answer| answer.recv()) {
            Some(Ok(())) => Sent::BackToCaller,
            Some(Err(_)) | None => Sent::Handle(handle),
        }
    }

    /// The drain stops this process's workers, which may be the only ones that could answer.
    pub fn shorten_waits(&self) {
        self.outstanding.begin_drain(self.confirm_timeout);
    }

    pub fn abandon_calls(&self) {
        self.outstanding.abandon();
    }

    fn admit(
        &self,
        arguments: ArgumentWriter,
        policy: &RejectionPolicy,
    ) -> Result<(Vec<u8>, Slot), (TaskErrorKind, String)> {
        if self.role == Role::Worker && !remote::is_task() {
            let reason = "its `role` is worker, so only tasks may make calls; set the role to both";
            return Err((TaskErrorKind::Unavailable, reason.into()));
        }
        let body = arguments.finish().map_err(|why| (TaskErrorKind::Rejected, why))?;
        // A task that waited for the queue could be the very one that has to empty it.
        let for_the_queue = !remote::is_task();
        let wait = match *policy {
            RejectionPolicy::Block if remote::must_not_stall() => {
                Wait { at_most: RELUCTANT_WAIT, for_the_queue: false }
            }
            RejectionPolicy::Block | RejectionPolicy::CallerRuns => Wait { at_most: Duration::MAX, for_the_queue },
            RejectionPolicy::BlockFor(at_most) => Wait { at_most, for_the_queue },
            _ => Wait { at_most: Duration::ZERO, for_the_queue: false },
        };
        let reason = "the call found no room: the broker's queue is full, or too many calls await its confirmation";
        let slot = self.backlog.reserve(body.len(), wait).ok_or_else(|| (kind_when_full(policy), reason.into()))?;
        Ok((body, slot))
    }

    fn take_reply(self: &Arc<Self>, mut received: Received) {
        let (properties, body) = (&received.delivery.properties, std::mem::take(&mut received.delivery.data));
        let id = properties.correlation_id().as_ref().and_then(|id| id.as_str().parse().ok());
        if let Some(resolver) = id.and_then(|id| self.outstanding.take(id)) {
            resolver.reply(&self.executor, Reply::read(properties, body));
        }
        if lock(&self.unacknowledged).replace(received).is_none() {
            let this = self.clone();
            tokio::spawn(async move {
                let newest = lock(&this.unacknowledged).take();
                if let Some(newest) = newest {
                    newest.acknowledge_with_all_before().await;
                }
            });
        }
    }
}

fn kind_when_full(policy: &RejectionPolicy) -> TaskErrorKind {
    match policy {
        RejectionPolicy::Discard | RejectionPolicy::DiscardOldest => TaskErrorKind::Discarded,
        _ => TaskErrorKind::Rejected,
    }
}

/// A call until the broker has answered. Drains wait for it.
struct Outgoing {
    caller: Arc<Caller>,
    task: &'static RemoteTask,
    id: Uuid,
    body: Arc<Vec<u8>>,
    promise: PromiseRef,
    policy: RejectionPolicy,
    hand_back: Option<mpsc::Sender<()>>,
    /// Where the last attempt asked for the reply, if it did.
    reply_queue: Option<Arc<ShortString>>,
    slot: Slot,
    hold: Hold,
}

impl Parcel for Outgoing {
    fn message(&mut self) -> Message {
        let topology = &self.caller.broker.topology;
        let envelope = Envelope { id: &self.id.to_string(), task: self.task.name, version: self.task.version };
        let mut properties = envelope.write();
        // A dropped handle never comes back, so its worker is spared the reply.
        self.reply_queue = self.promise.is_awaited().then(|| topology.reply_queue());
        if let Some(queue) = &self.reply_queue {
            properties = properties.with_reply_to(ShortString::clone(queue));
        }
        Message { queue: topology.work.name.clone(), properties, body: self.body.clone() }
    }

    fn patience(&self) -> Duration {
        match self.policy {
            RejectionPolicy::Block => self.caller.confirm_timeout,
            RejectionPolicy::BlockFor(patience) => patience,
            _ => Duration::ZERO,
        }
    }

    fn postponed(&mut self) {
        self.slot.postpone();
    }

    fn settle(self, outcome: Result<(), SendError>) {
        let Self { caller, id, promise, policy, hand_back, reply_queue, slot, hold, .. } = self;
        let Err(failure) = outcome else {
            promise.confirm();
            match reply_queue.filter(|_| promise.is_awaited()) {
                Some(queue) => caller.outstanding.await_reply(id, queue),
                None => drop(caller.outstanding.take(id)),
            }
            return;
        };
        // A reply may have overtaken the confirmation.
        let Some(resolver) = caller.outstanding.take(id) else { return };
        let kind = match failure {
            SendError::Refused => kind_when_full(&policy),
            SendError::NotSent(_) => TaskErrorKind::Unavailable,
            SendError::Unconfirmed(_) => TaskErrorKind::OutcomeUnknown,
        };
        let error = task_error(&caller.executor, kind, format!("the call {failure}"));
        if let (SendError::Refused, Some(hand_back)) = (failure, &hand_back) {
            resolver.give_up(error);
            let _ = hand_back.send(());
            return;
        }
        if let Some(failure) = resolver.fail(error) {
            // The slot stays taken, so that failures cannot pile up.
            io::spawn_report(move || {
                failure.report(&hold);
                drop((slot, hold));
            });
        }
    }
}
