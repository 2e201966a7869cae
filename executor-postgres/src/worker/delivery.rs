//! A call that this worker has claimed.

use std::sync::Arc;

use offhand_remote::hooks::broker::{Delivery, Envelope, History, Lane, Reply, Settlement, Unreadable};
use tokio::sync::mpsc;
use uuid::Uuid;

use super::leases::{Claim, Lease};
use super::settlements::{Answer, Outcome, Settled};
use crate::time::ServerTime;

/// A row of `offhand.call`, as a claim gives it.
pub(super) struct Row {
    pub lease: Lease,
    pub due: ServerTime,
    pub id: Uuid,
    pub reply_to: Option<Uuid>,
    pub task: String,
    pub version: u32,
    pub key: Option<String>,
    pub history: History,
    pub lane: Lane,
    pub body: String,
}

pub(super) struct ClaimedCall {
    row: Row,
    id: String,
    claim: Arc<Claim>,
    outcomes: mpsc::UnboundedSender<Outcome>,
}

impl ClaimedCall {
    pub fn new(row: Row, claim: Arc<Claim>, outcomes: mpsc::UnboundedSender<Outcome>) -> Self {
        Self { id: row.id.to_string(), row, claim, outcomes }
    }

    pub fn send(&self, settled: Option<Settled>, reply: Option<Reply>) {
        let answer = self.row.reply_to.zip(reply).map(|(caller, reply)| Answer { caller, call: self.row.id, reply });
        // The receiver lives for as long as any call is held.
        let _ = self.outcomes.send(Outcome { settled, answer });
    }

    pub fn lease(&self) -> Lease {
        self.row.lease
    }
}

impl Delivery for ClaimedCall {
    fn envelope(&self) -> Result<Envelope<'_>, Unreadable> {
        Ok(Envelope { id: &self.id, task: &self.row.task, version: self.row.version, key: self.row.key.as_deref() })
    }

    fn history(&self) -> History {
        self.row.history
    }

    fn lane(&self) -> Lane {
        self.row.lane
    }

    fn body(&self) -> &[u8] {
        self.row.body.as_bytes()
    }

    fn wants_reply(&self) -> bool {
        self.row.reply_to.is_some()
    }

    fn is_held(&self) -> bool {
        self.claim.is_held()
    }

    fn recalled(&self) -> impl Future<Output = ()> + Send {
        self.claim.recalled()
    }

    async fn reply(&self, reply: Reply) {
        self.send(None, Some(reply));
    }

    async fn settle(&self, Settlement { next, reply, activity }: Settlement) {
        self.send(
            Some(Settled { lease: self.row.lease, history: self.row.history, next, _activity: Some(activity) }),
            reply,
        );
    }
}
