//! A call that the broker has not yet confirmed or refused.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use offhand_core::TaskErrorKind;
use offhand_core::hooks::broker::{ActivityGuard, PromiseRef};

use super::backlog::Permit;
use super::replies::{Address, Replies};
use crate::io;
use crate::message::{Lane, NewCall};
use crate::outbox::{Outgoing, SendError};

/// Drains wait for such calls.
pub struct OutgoingCall {
    pub(super) call: NewCall,
    pub(super) maker: Maker,
    pub(super) replies: Arc<Replies>,
    pub(super) promise: PromiseRef,
    pub(super) when_full: WhenFull,
    /// Where the last attempt asked for the reply, if it did.
    pub(super) reply_to: Option<Address>,
    pub(super) permit: Permit,
    pub(super) activity: ActivityGuard,
}

/// Who has made the call, and so may wait for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Maker {
    Other,
    TaskOfSameExecutor,
    /// The call cannot start before that task has ended.
    TaskWithSameKey,
}

/// What the rejection policy says about a full queue.
pub(super) struct WhenFull {
    pub max_wait: Duration,
    pub kind: TaskErrorKind,
    /// Under `CallerRuns`, this tells the caller to run the call.
    pub hand_back: Option<mpsc::Sender<()>>,
}

impl OutgoingCall {
    /// What to store.
    pub fn call(&self) -> &NewCall {
        &self.call
    }

    /// Whether this attempt should ask for a reply, and in which lane the call belongs.
    pub fn begin_attempt(&mut self) -> (bool, Lane) {
        // Nobody can read the result once the handle is dropped.
        let wants_reply = self.promise.is_awaited() && self.maker != Maker::TaskWithSameKey;
        self.reply_to = wants_reply.then(|| self.replies.address());
        (wants_reply, if wants_reply && self.maker == Maker::TaskOfSameExecutor { Lane::Nested } else { Lane::Work })
    }

    fn confirm(self) {
        self.promise.confirm();
        match self.reply_to.filter(|_| self.promise.is_awaited()) {
            Some(address) => self.replies.expect(self.call.id, address, self.call.not_before),
            None if self.maker == Maker::TaskWithSameKey => self.replies.give_up(
                self.call.id,
                "the call is stored, and starts only when the task that made it has ended, as both have the same \
                 key; drop the handle instead of waiting, or use another key",
            ),
            None => drop(self.replies.take(self.call.id)),
        }
    }

    fn fail(self, failure: SendError) {
        let Self { call, replies, when_full, permit, activity, .. } = self;
        // A reply may have overtaken the confirmation.
        let Some(resolver) = replies.take(call.id) else { return };
        let kind = match failure {
            SendError::Refused => when_full.kind,
            SendError::NotSent(_) => TaskErrorKind::Unavailable,
            SendError::Unconfirmed(_) => TaskErrorKind::OutcomeUnknown,
        };
        let error = replies.error(kind, format!("the call {failure}"));
        if let (SendError::Refused, Some(hand_back)) = (failure, when_full.hand_back) {
            resolver.give_up(error);
            let _ = hand_back.send(());
        } else if let Some(failure) = resolver.fail(error) {
            // The report keeps the permit, so that the backlog's bound also limits the reports that wait.
            io::spawn_report(move || {
                failure.report(&activity);
                drop((permit, activity));
            });
        }
    }
}

impl Outgoing for OutgoingCall {
    fn max_wait(&self) -> Duration {
        self.when_full.max_wait
    }

    fn may_pass_bound(&self) -> bool {
        self.call.not_before.is_some() || self.maker == Maker::TaskOfSameExecutor
    }

    fn postponed(&mut self) {
        self.permit.postpone();
    }

    fn settle(self, outcome: Result<(), SendError>) {
        match outcome {
            Ok(()) => self.confirm(),
            Err(failure) => self.fail(failure),
        }
    }
}
