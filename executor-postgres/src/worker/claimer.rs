//! A worker's loop, on a connection of its own.

use std::sync::Arc;
use std::time::Duration;

use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{Backoff, Delivery, Lane, Next, Replies, Worker};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::cursor::Cursor;
use super::delivery::{ClaimedCall, Row};
use super::leases::Leases;
use super::settlements::{Outcome, Settled, Settlements};
use super::step::{Step, Wants};
use crate::link::Link;
use crate::queue::{News, Queue};

/// After any activity the worker looks again this soon, and then ever less often. That finds the calls
/// of transactions that did not notify, and short retries.
const FIRST_POLL: Duration = Duration::from_millis(4);
/// How long a call that has ended waits for the others, so that one commit serves them all.
const LINGER: Duration = Duration::from_millis(1);

enum Phase {
    Claiming {
        stop: oneshot::Receiver<()>,
        _stopped: oneshot::Sender<()>,
    },
    /// It only renews and settles.
    Stopping {
        since: Instant,
    },
}

pub(super) struct Claimer {
    queue: Arc<Queue>,
    link: Link,
    worker: Arc<Worker>,
    phase: Phase,
    leases: Leases,
    cursor: Cursor,
    settlements: Settlements,
    outcomes: (mpsc::UnboundedSender<Outcome>, mpsc::UnboundedReceiver<Outcome>),
    next_poll: Duration,
}

impl Claimer {
    /// Dropping the sender ends the claiming. The receiver fires when that has happened.
    pub fn spawn(
        queue: &Arc<Queue>,
        worker: Arc<Worker>,
        replies: Arc<Replies>,
    ) -> (oneshot::Sender<()>, oneshot::Receiver<()>) {
        let ((stop_sender, stop), (_stopped, stopped)) = (oneshot::channel(), oneshot::channel());
        let claimer = Self {
            queue: queue.clone(),
            link: queue.server().link(),
            worker,
            phase: Phase::Claiming { stop, _stopped },
            leases: Leases::new(queue.settings().lease),
            cursor: Cursor::default(),
            settlements: Settlements::new(queue.caller_id(), replies),
            outcomes: mpsc::unbounded_channel(),
            next_poll: FIRST_POLL,
        };
        tokio::spawn(claimer.run());
        (stop_sender, stopped)
    }

    async fn run(mut self) {
        let mut failing = None;
        while self.take_in_changes() {
            let wants = self.wants();
            match self.step(wants, failing.is_some()).await {
                Ok(claimed) => {
                    failing.take().into_iter().for_each(|_| self.queue.warnings().note_recovery());
                    let is_backlog = claimed > 0 && claimed >= wants.any;
                    if !(is_backlog && self.leases.has_room_for_largest_claim(self.worker.slots())) {
                        self.pause(wants, is_backlog).await;
                    }
                }
                Err(error) => {
                    let (since, backoff) = failing.get_or_insert_with(|| (Instant::now(), Backoff::for_reconnecting()));
                    self.note_error(&error, *since);
                    tokio::select! {
                        () = sleep(backoff.pause()) => {}
                        () = self.phase.stop_requested() => self.stop(),
                    }
                }
            }
        }
        self.link.close().await;
    }

    /// Returns false once there is nothing left to do.
    fn take_in_changes(&mut self) -> bool {
        while let Ok(outcome) = self.outcomes.1.try_recv() {
            self.take_in(outcome);
        }
        if self.phase.is_stop_requested() {
            self.stop();
        }
        self.leases.recall_surplus(self.usable_slots(), Instant::now());
        self.phase.is_claiming() || self.leases.len() > 0 || !self.settlements.is_empty()
    }

    fn take_in(&mut self, outcome: Outcome) {
        if let Some(Settled { lease, next, .. }) = &outcome.settled {
            self.leases.remove(*lease, !matches!(next, Next::Unstarted));
        }
        self.settlements.push(outcome);
    }

    fn stop(&mut self) {
        self.leases.recall_all();
        self.phase = Phase::Stopping { since: Instant::now() };
    }

    /// A worker that is stopping waits only so long for a database that keeps failing.
    fn note_error(&mut self, error: &BrokerError, failing_since: Instant) {
        self.queue.warnings().warn_of_error(error);
        let limit = self.queue.settings().confirm_timeout;
        if matches!(self.phase, Phase::Stopping { since } if since.max(failing_since).elapsed() >= limit)
            && self.settlements.abandon() > 0
        {
            let warning =
                "the ends of some calls could not be stored within `confirm-timeout`, so those will run again";
            self.queue.warnings().warn_once(warning.into());
        }
    }

    /// How many held calls can expect a slot here. None can while tasks wait for nested calls, which may wait for these.
    fn usable_slots(&self) -> usize {
        if self.worker.lendable_slots() > 0 { 0 } else { self.worker.slots() }
    }

    fn wants(&self) -> Wants {
        let slots = self.worker.slots();
        if slots == 0 || !self.phase.is_claiming() {
            return Wants::default();
        }
        let (any, nested) = (self.leases.room(slots), self.worker.lendable_slots());
        Wants { any, nested, solo: usize::from(any + nested > 0 && !self.leases.has_solo_call()) }
    }

    /// Returns how many calls it has claimed.
    async fn step(&mut self, wants: Wants, is_retry: bool) -> Result<usize, BrokerError> {
        let sent = Instant::now();
        let (renew, after) = (self.leases.to_renew(sent), self.cursor.start(sent));
        if wants == Wants::default() && renew.is_empty() && self.settlements.is_empty() {
            return Ok(0);
        }
        // Solo calls are rare, so only a full scan looks for them.
        let wants = Wants { solo: if after.is_none() { wants.solo } else { 0 }, ..wants };
        let settle = self.settlements.next_batch();
        // While the settling lags, the calls that have ended must keep their leases, and must not pile up.
        let all_fit = self.settlements.all_fit_in(&settle);
        let wants = if all_fit { wants } else { Wants::default() };
        let all: Vec<_> =
            renew.iter().copied().chain(self.settlements.leases().filter(|_| is_retry || !all_fit)).collect();
        let stepped = Step { settle: &settle, renew: &all, wants, after }.run(&self.queue, &mut self.link).await?;

        if !(self.settlements.is_empty() && stepped.claimed.is_empty()) {
            self.next_poll = FIRST_POLL;
        }
        self.settlements.confirm(&settle, &stepped.superseded);
        self.leases.note_renewal(&renew, stepped.renewed, sent);
        if wants.any > 0 {
            let last = stepped.claimed.iter().rfind(|row| row.lane == Lane::Work);
            self.cursor.advance(after, sent, last.map(|row| (row.due, row.lease.seq)));
        }
        let claimed = stepped.claimed.len();
        self.deliver(stepped.claimed, sent);
        Ok(claimed)
    }

    fn deliver(&mut self, rows: Vec<Row>, sent: Instant) {
        let claim = self.leases.begin_claim(sent);
        for row in rows {
            self.leases.insert(row.lease, &claim, row.lane, row.body.len());
            if let Err(call) = self.worker.take(ClaimedCall::new(row, claim.clone(), self.outcomes.0.clone())) {
                let (lease, history) = (call.lease(), call.history());
                call.send(Some(Settled { lease, history, next: Next::Unstarted, _activity: None }), None);
            }
        }
    }

    /// Waits until another step may have something to do. The last one `wanted` so many calls.
    async fn pause(&mut self, wanted: Wants, is_backlog: bool) {
        let is_done = !self.phase.is_claiming() && self.leases.len() == 0;
        if is_done || !self.settlements.is_empty() {
            return;
        }
        let (now, wants) = (Instant::now(), self.wants());
        let poll = self.next_poll.min(self.queue.settings().poll_interval);
        self.next_poll = poll.saturating_mul(2);
        let deadline = self.leases.next_look(self.usable_slots(), now).map_or(now + poll, |look| look.min(now + poll));
        let may_lend = wanted.nested == 0 && self.worker.slots() > 0 && self.phase.is_claiming();
        tokio::select! {
            biased;
            () = self.phase.stop_requested() => self.stop(),
            Some(outcome) = self.outcomes.1.recv() => {
                self.take_in(outcome);
                self.linger(is_backlog).await;
            }
            () = self.queue.hear(News::Calls), if wants != Wants::default() => self.next_poll = FIRST_POLL,
            () = self.worker.any_lendable_slot(), if may_lend => {}
            () = sleep_until(deadline) => {}
        }
    }

    async fn linger(&mut self, is_backlog: bool) {
        let (deadline, slots) = (Instant::now() + LINGER, self.worker.slots());
        while self.leases.len() > 0
            && !(is_backlog && self.leases.has_room_for_largest_claim(slots))
            && let Ok(Some(outcome)) = timeout_at(deadline, self.outcomes.1.recv()).await
        {
            self.take_in(outcome);
        }
    }
}

impl Phase {
    fn is_claiming(&self) -> bool {
        matches!(self, Self::Claiming { .. })
    }

    fn is_stop_requested(&mut self) -> bool {
        match self {
            Self::Claiming { stop, .. } => stop.try_recv() != Err(oneshot::error::TryRecvError::Empty),
            Self::Stopping { .. } => false,
        }
    }

    /// It never returns if the worker is stopping already.
    async fn stop_requested(&mut self) {
        match self {
            Self::Claiming { stop, .. } => drop(stop.await),
            Self::Stopping { .. } => std::future::pending().await,
        }
    }
}
