//! Sends calls, and brings their results back to their handles.

mod backlog;
mod outgoing;
mod replies;
mod resolver;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use offhand_config::{Remote, Role};
use offhand_core::hooks::broker as remote;
use offhand_core::hooks::macros::{SendShape, Site, ViewError};
use offhand_core::{Executor, RejectionPolicy, TaskError, TaskErrorKind, TaskHandle};

use self::backlog::{Backlog, Permit};
pub use self::outgoing::OutgoingCall;
use self::outgoing::{Maker, WhenFull};
pub use self::replies::Replies;
use self::resolver::TypedResolver;
use crate::io;
use crate::message::{Codec, NewCall};
use crate::outbox::OutboxSender;
use crate::worker::current_key_is;

pub(crate) struct Caller {
    executor: Executor,
    role: Role,
    can_delay: bool,
    confirm_timeout: Duration,
    backlog: Arc<Backlog>,
    outbox: OutboxSender<OutgoingCall>,
    replies: Arc<Replies>,
}

pub(crate) enum Sent<T, E> {
    Handle(TaskHandle<T, E>),
    /// The broker has certainly not stored the call, and the policy is `CallerRuns`.
    BackToCaller,
}

impl Caller {
    pub fn start(
        executor: &Executor,
        settings: &Remote,
        outbox: OutboxSender<OutgoingCall>,
        can_delay: bool,
    ) -> Arc<Self> {
        let replies = Arc::new(Replies::new(executor));
        io::runtime().spawn(replies.clone().sweep(settings.result_timeout));
        let Remote { role, confirm_timeout, .. } = *settings;
        let (executor, backlog) = (executor.clone(), Arc::default());
        Arc::new(Self { executor, role, can_delay, confirm_timeout, backlog, outbox, replies })
    }

    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    pub fn replies(&self) -> &Arc<Replies> {
        &self.replies
    }

    /// Fails if this thread may make no call.
    pub fn check_role(&self) -> Result<(), TaskError> {
        if self.role == Role::Worker && !remote::is_task() {
            let reason = "its `role` is worker, so only tasks may make calls; set the role to both";
            return Err(self.replies.error(TaskErrorKind::Unavailable, reason));
        }
        Ok(())
    }

    /// `call` is an error if its arguments could not be written.
    pub fn send<S: SendShape<R>, R: Send + 'static>(
        &self,
        site: &'static Site,
        call: Result<NewCall, String>,
        codec: &Codec<R>,
        view: impl ViewError<S::Error>,
    ) -> Sent<S::Value, S::Error> {
        let (resolver, promise, handle) = remote::promise::<S, R>(&self.executor, site, view);
        let policy = self.policy_for(site, call.as_ref().ok());
        let admitted = remote::begin_call(&self.executor).map(|activity| (self.admit(call, &policy), activity));
        let (call, permit, activity) = match admitted {
            Ok((Ok((call, permit)), activity)) => (call, permit, activity),
            // The activity lasts until the failure has been reported.
            Ok((Err(error), _)) | Err(error) => {
                resolver.fail(error);
                return Sent::Handle(handle);
            }
        };

        // Only the broker can say whether there is room, so `CallerRuns` has to wait for it.
        let (hand_back, handed_back) = matches!(policy, RejectionPolicy::CallerRuns).then(mpsc::channel).unzip();
        let max_wait = match policy {
            RejectionPolicy::Block => self.confirm_timeout,
            _ => remote::max_wait(&policy).unwrap_or_default(),
        };
        let when_full = WhenFull { max_wait, kind: remote::kind_when_full(&policy), hand_back };
        self.replies.add(call.id, Box::new(TypedResolver { resolver, read: codec.read }), promise.clone());
        let (maker, replies) = (self.maker_of(&call), self.replies.clone());
        self.outbox.send(OutgoingCall { call, maker, replies, promise, when_full, reply_to: None, permit, activity });
        match handed_back.map(|answer| remote::block_in_place(|| answer.recv())) {
            Some(Ok(())) => Sent::BackToCaller,
            Some(Err(_)) | None => Sent::Handle(handle),
        }
    }

    /// On its caller, a call would run without its options and before its time.
    fn policy_for(&self, site: &Site, call: Option<&NewCall>) -> RejectionPolicy {
        let must_be_stored = site.has_options() || call.is_some_and(|call| call.not_before.is_some());
        match self.executor.config().rejection_policy {
            RejectionPolicy::CallerRuns if must_be_stored => RejectionPolicy::Block,
            policy => policy,
        }
    }

    fn maker_of(&self, call: &NewCall) -> Maker {
        match (remote::is_task_of(&self.executor), &call.key) {
            (false, _) => Maker::Other,
            (true, Some(key)) if current_key_is(key) => Maker::TaskWithSameKey,
            (true, _) => Maker::TaskOfSameExecutor,
        }
    }

    fn admit(&self, call: Result<NewCall, String>, policy: &RejectionPolicy) -> Result<(NewCall, Permit), TaskError> {
        self.check_role()?;
        let call = call.map_err(|why| self.replies.error(TaskErrorKind::Rejected, why))?;
        if call.not_before.is_some() && !self.can_delay {
            let reason = "its broker cannot delay a call; make the call from a delayed task that is not `remote`, \
                          or use PostgreSQL";
            return Err(self.replies.error(TaskErrorKind::Unavailable, reason));
        }
        let reason = "the call found no room: the broker's queue is full, or too many calls await its confirmation";
        let permit = self.backlog.acquire(&self.executor, call.body.len(), policy);
        Ok((call, permit.map_err(|kind| self.replies.error(kind, reason))?))
    }
}
