//! Sends calls, and brings their results back to their handles.

mod backlog;
mod outstanding;

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use lapin::types::ShortString;
use offhand_config::{Remote, Role};
use offhand_core::hooks::broker::{self as remote, ActivityGuard, PromiseRef, task_error};
use offhand_core::hooks::macros::{SendShape, ViewError};
use offhand_core::{Executor, RejectionPolicy, TaskErrorKind, TaskHandle};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use uuid::Uuid;

use self::backlog::{Backlog, Permit};
use self::outstanding::Outstanding;
use crate::broker::{
    Broker, Message, Needs, Outgoing, Publisher, PublisherOptions, Received, SendError, Source, subscribe,
};
use crate::task::RemoteTask;
use crate::wire::{ArgumentWriter, Envelope, Reply};
use crate::{io, lock};

const REPLY_PREFETCH: u16 = 256;

pub(crate) struct Caller {
    executor: Executor,
    broker: Arc<Broker>,
    role: Role,
    confirm_timeout: Duration,
    backlog: Arc<Backlog>,
    publisher: Publisher<OutgoingCall>,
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
        let options = PublisherOptions { needs: Needs::AllQueues, timeout: settings.confirm_timeout };
        let caller = Arc::new(Self {
            executor: executor.clone(),
            broker: broker.clone(),
            role: settings.role,
            confirm_timeout: settings.confirm_timeout,
            backlog: Arc::default(),
            publisher: Publisher::start(broker.clone(), options),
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
        let activity = match remote::begin_call(&self.executor) {
            Ok(activity) => activity,
            Err(error) => {
                resolver.fail(error);
                return Sent::Handle(handle);
            }
        };
        let policy = self.executor.config().rejection_policy;
        let (body, permit) = match self.admit(arguments, &policy) {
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
        self.publisher.send(OutgoingCall {
            caller: self.clone(),
            task,
            id,
            body,
            promise,
            policy,
            hand_back,
            reply_queue: None,
            permit,
            activity,
        });
        match handed_back.map(|answer| remote::block_in_place(|| answer.recv())) {
            Some(Ok(())) => Sent::BackToCaller,
            Some(Err(_)) | None => Sent::Handle(handle),
        }
    }

    /// Limits how long handles wait during a drain. The drain stops this process's workers, and there may be no others.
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
    ) -> Result<(Vec<u8>, Permit), (TaskErrorKind, String)> {
        if self.role == Role::Worker && !remote::is_task() {
            let reason = "its `role` is worker, so only tasks may make calls; set the role to both";
            return Err((TaskErrorKind::Unavailable, reason.into()));
        }
        let body = arguments.finish().map_err(|why| (TaskErrorKind::Rejected, why))?;
        let reason = "the call found no room: the broker's queue is full, or too many calls await its confirmation";
        let permit = self.backlog.acquire(&self.executor, body.len(), policy).map_err(|kind| (kind, reason.into()))?;
        Ok((body, permit))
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

/// A call that the broker has not yet confirmed or refused. Drains wait for such calls.
struct OutgoingCall {
    caller: Arc<Caller>,
    task: &'static RemoteTask,
    id: Uuid,
    body: Arc<Vec<u8>>,
    promise: PromiseRef,
    policy: RejectionPolicy,
    hand_back: Option<mpsc::Sender<()>>,
    /// Where the last attempt asked for the reply, if it did.
    reply_queue: Option<Arc<ShortString>>,
    permit: Permit,
    activity: ActivityGuard,
}

impl Outgoing for OutgoingCall {
    fn message(&mut self) -> Message {
        let topology = &self.caller.broker.topology;
        let envelope = Envelope { id: &self.id.to_string(), task: self.task.name, version: self.task.version };
        let mut properties = envelope.write();
        // Nobody can read the result once the handle is dropped, so the call asks for no reply.
        self.reply_queue = self.promise.is_awaited().then(|| topology.reply_queue());
        if let Some(queue) = &self.reply_queue {
            properties = properties.with_reply_to(ShortString::clone(queue));
        }
        Message { queue: topology.work.name.clone(), properties, body: self.body.clone() }
    }

    fn max_wait(&self) -> Duration {
        match self.policy {
            RejectionPolicy::Block => self.caller.confirm_timeout,
            _ => remote::max_wait(&self.policy).unwrap_or_default(),
        }
    }

    fn postponed(&mut self) {
        self.permit.postpone();
    }

    fn settle(self, outcome: Result<(), SendError>) {
        let Self { caller, id, promise, policy, hand_back, reply_queue, permit, activity, .. } = self;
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
            SendError::Refused => remote::kind_when_full(&policy),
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
            // The report keeps the permit, so that the backlog's bound also limits the reports that wait.
            io::spawn_report(move || {
                failure.report(&activity);
                drop((permit, activity));
            });
        }
    }
}
