//! What the worker has decided, until the database has it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use offhand_config::Remote;
use offhand_core::hooks::broker::ActivityGuard;
use offhand_remote::hooks::broker::{History, Next, Replies, Reply};
use serde_json::{Value, json};
use uuid::Uuid;

use super::leases::Lease;

const MAX_REPLY_BYTES: usize = 8 << 20;

/// It has a settled delivery, an answer, or both.
pub(super) struct Outcome {
    pub settled: Option<Settled>,
    pub answer: Option<Answer>,
}

pub(super) struct Settled {
    pub lease: Lease,
    /// The history with which the call was delivered.
    pub history: History,
    pub next: Next,
    pub _activity: Option<Arc<ActivityGuard>>,
}

pub(super) struct Answer {
    pub caller: Uuid,
    pub call: Uuid,
    pub reply: Reply,
}

/// The oldest outcomes, as `offhand.settle` takes them.
#[derive(Default)]
pub(super) struct Batch {
    outcomes: usize,
    pub done: Vec<Lease>,
    pub moves: Vec<Value>,
    /// The `seq` of each call that ends here with an answer.
    pub answered: Vec<i64>,
    pub replies: Vec<Value>,
}

pub(super) struct Settlements {
    pending: VecDeque<Outcome>,
    /// An answer for this process does not go through the database.
    own_id: Uuid,
    own_replies: Arc<Replies>,
}

impl Settlements {
    pub fn new(own_id: Uuid, own_replies: Arc<Replies>) -> Self {
        Self { pending: VecDeque::new(), own_id, own_replies }
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn push(&mut self, outcome: Outcome) {
        self.pending.push_back(outcome);
    }

    /// The calls that have ended here, but are still leased in the database.
    pub fn leases(&self) -> impl Iterator<Item = Lease> {
        self.pending.iter().filter_map(|outcome| Some(outcome.settled.as_ref()?.lease))
    }

    pub fn all_fit_in(&self, batch: &Batch) -> bool {
        batch.outcomes == self.pending.len()
    }

    pub fn next_batch(&self) -> Batch {
        let (mut batch, mut bytes) = (Batch::default(), 0);
        for Outcome { settled, answer } in &self.pending {
            if let Some(settled) = settled {
                to_move(settled).map_or_else(|| batch.done.push(settled.lease), |change| batch.moves.push(change));
            }
            let seq = settled.as_ref().map(|settled| settled.lease.seq);
            batch.answered.extend(seq.filter(|_| answer.is_some()));
            if let Some(Answer { caller, call, reply }) = answer.as_ref().filter(|it| it.caller != self.own_id) {
                let (outcome, body) = reply.to_parts();
                bytes += body.len();
                let (caller, call, body) = (caller.to_string(), call.to_string(), String::from_utf8_lossy(&body));
                batch
                    .replies
                    .push(json!({ "seq": seq, "caller": caller, "call": call, "outcome": outcome, "body": body }));
            }
            batch.outcomes += 1;
            if bytes >= MAX_REPLY_BYTES {
                break;
            }
        }
        batch
    }

    /// The database has committed `batch`. Another worker will answer the `superseded` calls.
    pub fn confirm(&mut self, batch: &Batch, superseded: &[i64]) {
        for Outcome { answer, settled } in self.pending.drain(..batch.outcomes) {
            let counts = settled.as_ref().is_none_or(|settled| !superseded.contains(&settled.lease.seq));
            if let Some(Answer { call, reply, .. }) = answer.filter(|answer| counts && answer.caller == self.own_id) {
                self.own_replies.deliver(call, reply);
            }
        }
    }

    /// The calls are delivered again when their leases run out. Returns how many there were.
    pub fn abandon(&mut self) -> usize {
        self.pending.drain(..).filter(|outcome| outcome.settled.is_some()).count()
    }
}

/// It is `None` for a call that is done.
fn to_move(Settled { lease, history: delivered, next, .. }: &Settled) -> Option<Value> {
    let lost_again = History {
        attempt: delivered.attempt.saturating_add(1),
        lost_deliveries: delivered.lost_deliveries + 1,
        ..*delivered
    };
    let settled = |history: &History| History { lost_deliveries: 0, ..*history };
    let (history, pause, reason) = match next {
        Next::Done => return None,
        Next::Later(history, pause) => (settled(history), Some(Remote::MAX_DURATION.min(*pause)), None),
        Next::Solo(history) => (settled(history), None, None),
        // `text` cannot hold a NUL.
        Next::Dead(history, why) => (settled(history), None, Some(why.replace('\0', "\\0"))),
        Next::Unstarted => (*delivered, None, None),
        Next::Aborted => (lost_again, None, None),
    };
    Some(json!({
        "seq": lease.seq, "lease": lease.fence, "attempts": history.attempt.saturating_sub(1),
        "retries": history.retries, "deferrals": history.deferrals, "losses": history.lost_deliveries,
        "pause": pause.as_ref().map(Duration::as_secs_f64), "is_solo": matches!(next, Next::Solo(_)), "reason": reason,
    }))
}
