//! The messages that wait to be sent to a broker, each until it is stored, refused or out of time.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval};

use crate::backoff::Backoff;
use crate::error::{BrokerError, Severity, unanswered};
use crate::io;

/// How often deadlines are checked while anything is waiting.
const TICK: Duration = Duration::from_millis(25);

/// Something to send. Its methods run on the I/O thread.
pub trait Outgoing: Send + 'static {
    /// How long to keep trying while the broker refuses every message.
    fn max_wait(&self) -> Duration;
    /// Whether a full queue may still take it. If so, it does not fail for the refusals of other messages.
    fn may_pass_bound(&self) -> bool {
        false
    }
    /// The queue was full, and there will be another attempt.
    fn postponed(&mut self) {}
    /// Takes the outcome.
    fn settle(self, outcome: Result<(), SendError>);
}

/// Why a message is not known to be stored.
#[derive(Debug)]
pub enum SendError {
    /// The broker refused it, which mostly means that the queue is full.
    Refused,
    /// The broker certainly does not have it.
    NotSent(BrokerError),
    /// The message was sent, and the broker may or may not have stored it.
    Unconfirmed(BrokerError),
}

impl fmt::Display for SendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused => f.write_str("was refused by the broker, whose queue is full or failing"),
            Self::NotSent(cause) => write!(f, "was not sent within `confirm-timeout`: {cause}"),
            Self::Unconfirmed(cause) => write!(f, "was sent but not confirmed, and may have arrived: {cause}"),
        }
    }
}

/// A message that has not been settled.
pub struct Entry<P> {
    /// The message.
    pub outgoing: P,
    /// Its place in the order.
    serial: u64,
    since: Instant,
    /// When it was first sent without getting an answer.
    in_doubt_since: Option<Instant>,
    was_refused: bool,
}

impl<P: Outgoing> Entry<P> {
    /// The attempt that began at `sent` got no answer.
    pub fn note_doubt(&mut self, sent: Instant) {
        self.in_doubt_since.get_or_insert(sent);
    }

    /// If any attempt went unanswered, the message may have arrived, so it fails as `Unconfirmed`.
    pub fn fail(self, error: SendError) {
        self.outgoing.settle(Err(match (self.in_doubt_since, error) {
            (Some(_), SendError::NotSent(cause)) => SendError::Unconfirmed(cause),
            (Some(_), SendError::Refused) => SendError::Unconfirmed(
                Severity::Transient.error("the broker did not confirm it, and refused it when it was sent again"),
            ),
            (_, error) => error,
        }));
    }
}

/// Its buffer is unbounded, so each user must limit its own unsettled messages.
pub struct OutboxSender<P>(mpsc::UnboundedSender<Entry<P>>);

impl<P: Outgoing> OutboxSender<P> {
    /// Returns at once.
    pub fn send(&self, outgoing: P) {
        let entry = Entry { outgoing, serial: 0, since: Instant::now(), in_doubt_since: None, was_refused: false };
        if let Err(mpsc::error::SendError(entry)) = self.0.send(entry) {
            entry.fail(SendError::NotSent(Severity::Transient.error("the publisher has stopped")));
        }
    }
}

/// While the broker refuses messages, it is asked only now and then whether it still does.
struct Full {
    backoff: Backoff,
    next_try: Instant,
}

/// The side that a broker's publisher takes messages from.
pub struct Outbox<P> {
    timeout: Duration,
    incoming: mpsc::UnboundedReceiver<Entry<P>>,
    tick: Interval,
    /// Oldest first.
    waiting: VecDeque<Entry<P>>,
    last_serial: u64,
    last_confirm: Instant,
    last_error: Option<BrokerError>,
    full: Option<Full>,
}

/// A message fails once the broker has confirmed nothing for `timeout`.
pub fn outbox<P>(timeout: Duration) -> (OutboxSender<P>, Outbox<P>) {
    let (sender, incoming) = mpsc::unbounded_channel();
    let _entered = io::runtime().enter();
    let mut tick = interval(TICK);
    tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (waiting, last_serial, last_error, full) = Default::default();
    (
        OutboxSender(sender),
        Outbox { timeout, incoming, tick, waiting, last_serial, last_confirm: Instant::now(), last_error, full },
    )
}

impl<P: Outgoing> Outbox<P> {
    /// How long the broker may confirm nothing.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// When the broker last stored a message.
    pub fn last_confirm(&self) -> Instant {
        self.last_confirm
    }

    /// Whether the broker refused the last message.
    pub fn is_full(&self) -> bool {
        self.full.is_some()
    }

    /// Whether a message waits, and it is time to try it.
    pub fn is_ready(&self) -> bool {
        !self.waiting.is_empty() && self.full.as_ref().is_none_or(|full| Instant::now() >= full.next_try)
    }

    /// Returns once [`is_ready`](Self::is_ready) holds, or false once it never will.
    pub async fn ready(&mut self) -> bool {
        while !self.is_ready() {
            if !self.changed(false).await {
                return false;
            }
        }
        self.receive_all();
        true
    }

    /// Waits for new messages, or for the next look at the deadlines. Without a waiting message, that
    /// look comes only if the publisher `has_deadlines` of its own. Returns false if nothing can come.
    pub async fn changed(&mut self, has_deadlines: bool) -> bool {
        tokio::select! {
            Some(entry) = self.incoming.recv() => {
                self.push(entry);
                self.receive_all();
            }
            _ = self.tick.tick(), if has_deadlines || !self.waiting.is_empty() => self.expire(),
            else => return false,
        }
        true
    }

    fn receive_all(&mut self) {
        while let Ok(entry) = self.incoming.try_recv() {
            self.push(entry);
        }
    }

    fn push(&mut self, entry: Entry<P>) {
        self.last_serial += 1;
        self.waiting.push_back(Entry { serial: self.last_serial, ..entry });
    }

    /// Awaits `work`, and meanwhile accepts new messages and fails the overdue ones.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                done = &mut work => return done,
                true = self.changed(false) => {}
            }
        }
    }

    /// The oldest message.
    pub fn pop(&mut self) -> Option<Entry<P>> {
        self.waiting.pop_front()
    }

    /// Returns a message to its place in the order.
    pub fn put_back(&mut self, entry: Entry<P>) {
        let place = self.waiting.partition_point(|other| other.serial < entry.serial);
        self.waiting.insert(place, entry);
    }

    /// The broker has stored these messages. Returns whether that ends a spell of errors.
    pub fn confirm(&mut self, entries: impl IntoIterator<Item = Entry<P>>) -> bool {
        (self.last_confirm, self.full) = (Instant::now(), None);
        entries.into_iter().for_each(|entry| entry.outgoing.settle(Ok(())));
        self.last_error.take().is_some()
    }

    /// The broker's queue has no room for this message. It fails, or is tried again later.
    pub fn refuse(&mut self, mut entry: Entry<P>) {
        if entry.outgoing.max_wait().is_zero() {
            return entry.fail(SendError::Refused);
        }
        let now = Instant::now();
        let full = self.full.get_or_insert(Full { backoff: Backoff::for_a_full_queue(), next_try: now });
        if full.next_try <= now {
            full.next_try = now + full.backoff.pause();
        }
        entry.was_refused = true;
        entry.outgoing.postponed();
        self.put_back(entry);
    }

    /// Messages that run out of time from now on name this cause.
    pub fn note_error(&mut self, error: BrokerError) {
        (self.last_error, self.full) = (Some(error), None);
    }

    /// A message that only waits its turn at a broker that is making progress does not expire.
    fn expire(&mut self) {
        let (is_full, timeout, last_confirm) = (self.full.is_some(), self.timeout, self.last_confirm);
        let overdue = |entry: &Entry<P>| {
            let lacks_room = is_full && (entry.was_refused || !entry.outgoing.may_pass_bound());
            let max_wait = if lacks_room { entry.outgoing.max_wait() } else { timeout };
            entry.in_doubt_since.unwrap_or(entry.since.max(last_confirm)).elapsed() > max_wait
        };
        while self.waiting.front().is_some_and(overdue) {
            let Some(entry) = self.waiting.pop_front() else { break };
            entry.fail(match &self.full {
                Some(_) => SendError::Refused,
                None => SendError::NotSent(self.last_error.clone().unwrap_or_else(unanswered)),
            });
        }
    }
}
