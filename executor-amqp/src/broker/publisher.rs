//! Publishes messages until each is confirmed, refused or out of time.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use lapin::options::BasicPublishOptions;
use lapin::types::ShortString;
use lapin::{BasicProperties, Channel, Confirmation};
use tokio::sync::mpsc;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval, sleep};

use super::backoff::Backoff;
use super::{Broker, Needs};
use crate::error::BrokerError;
use crate::io;

/// The most messages that are sent and unconfirmed.
const WINDOW: usize = 256;
/// How often deadlines are checked while anything is waiting.
const TICK: Duration = Duration::from_millis(25);

#[derive(Clone)]
pub(crate) struct Message {
    pub queue: ShortString,
    pub properties: BasicProperties,
    pub body: Arc<Vec<u8>>,
}

/// Something to publish. Its methods run on the I/O thread.
pub(crate) trait Outgoing: Send + 'static {
    /// Called for each attempt.
    fn message(&mut self) -> Message;
    /// How long to keep trying while the broker refuses every message.
    fn max_wait(&self) -> Duration;
    /// The queue was full, and there will be another attempt.
    fn postponed(&mut self) {}
    fn settle(self, outcome: Result<(), SendError>);
}

#[derive(Debug)]
pub(crate) enum SendError {
    /// The broker refused it, which mostly means that the queue is full.
    Refused,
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

/// The options of one publisher, which has a channel to itself.
pub(crate) struct PublisherOptions {
    /// With `Nothing`, a message whose queue is gone is dropped and counts as sent.
    pub needs: Needs,
    /// How long to keep trying while the broker confirms nothing.
    pub timeout: Duration,
}

/// The publisher's buffer is unbounded, so each user must limit its own unsettled messages.
pub(crate) struct Publisher<P>(mpsc::UnboundedSender<Entry<P>>);

impl<P: Outgoing> Publisher<P> {
    /// Connects when there is something to send.
    pub fn start(broker: Arc<Broker>, options: PublisherOptions) -> Self {
        let (sender, incoming) = mpsc::unbounded_channel();
        let _entered = io::runtime().enter();
        let mut tick = interval(TICK);
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let outbox = Outbox {
            options,
            incoming,
            tick,
            waiting: VecDeque::new(),
            last_confirm: Instant::now(),
            last_error: None,
            full: None,
        };
        tokio::spawn(outbox.run(broker));
        Self(sender)
    }

    pub fn send(&self, outgoing: P) {
        let entry = Entry { outgoing, since: Instant::now(), in_doubt_since: None };
        if let Err(mpsc::error::SendError(entry)) = self.0.send(entry) {
            entry.fail(SendError::NotSent(BrokerError::transient("the publisher has stopped")));
        }
    }
}

struct Entry<P> {
    outgoing: P,
    since: Instant,
    /// When it was first sent without getting an answer.
    in_doubt_since: Option<Instant>,
}

impl<P: Outgoing> Entry<P> {
    /// If any attempt went unanswered, the message may have arrived, so it fails as `Unconfirmed`.
    fn fail(self, error: SendError) {
        self.outgoing.settle(Err(match (self.in_doubt_since, error) {
            (Some(_), SendError::NotSent(cause)) => SendError::Unconfirmed(cause),
            (Some(_), SendError::Refused) => SendError::Unconfirmed(BrokerError::transient(
                "the broker did not confirm it, and refused it when it was sent again",
            )),
            (_, error) => error,
        }));
    }
}

struct InFlight<P> {
    entry: Entry<P>,
    id: Option<ShortString>,
    sent: Instant,
}

/// While the broker refuses messages, one is sent now and then to see whether it still does.
struct Full {
    backoff: Backoff,
    next_try: Instant,
}

struct Outbox<P> {
    options: PublisherOptions,
    incoming: mpsc::UnboundedReceiver<Entry<P>>,
    tick: Interval,
    /// Oldest first.
    waiting: VecDeque<Entry<P>>,
    last_confirm: Instant,
    last_error: Option<BrokerError>,
    full: Option<Full>,
}

impl<P: Outgoing> Outbox<P> {
    async fn run(mut self, broker: Arc<Broker>) {
        let mut backoff = Backoff::for_reconnecting();
        loop {
            if self.waiting.is_empty() {
                let Some(entry) = self.incoming.recv().await else { return };
                self.waiting.push_back(entry);
            }
            let started = Instant::now();
            let ended = match self.during(broker.publishing_channel(self.options.needs)).await {
                Ok(channel) => self.use_channel(&broker, &channel).await,
                Err(error) => Err(error),
            };
            if self.last_confirm > started {
                backoff.reset();
            }
            self.full = None;
            if let Err(error) = ended {
                broker.warn_of_error(&error);
                self.last_error = Some(error);
            }
            self.during(sleep(backoff.pause())).await;
        }
    }

    /// Awaits `work`, and meanwhile accepts new messages and fails the overdue ones.
    async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                done = &mut work => return done,
                Some(entry) = self.incoming.recv() => self.waiting.push_back(entry),
                _ = self.tick.tick(), if !self.waiting.is_empty() => self.expire(),
            }
        }
    }

    async fn use_channel(&mut self, broker: &Broker, channel: &Channel) -> Result<(), BrokerError> {
        let mut in_flight = VecDeque::new();
        let ended = self.publish_until_closed(broker, channel, &mut in_flight).await;
        for InFlight { mut entry, sent, .. } in in_flight {
            entry.in_doubt_since.get_or_insert(sent);
            self.put_back(entry);
        }
        ended
    }

    /// Returns `Ok` if the channel closed while nothing was in flight.
    async fn publish_until_closed(
        &mut self,
        broker: &Broker,
        channel: &Channel,
        in_flight: &mut VecDeque<InFlight<P>>,
    ) -> Result<(), BrokerError> {
        let mandatory = self.options.needs != Needs::Nothing;
        let how = BasicPublishOptions { mandatory, immediate: false };
        // The client attaches a returned message to the next confirmation, which may belong to an earlier
        // message. Reading confirmations in order reveals the return before the returned message's own
        // confirmation. Every other message in flight then counts as unconfirmed.
        let mut confirmations = FuturesOrdered::new();
        loop {
            while in_flight.len() < self.window() && channel.status().connected() {
                let Some(mut entry) = self.waiting.pop_front() else { break };
                let message = entry.outgoing.message();
                let id = message.properties.message_id().clone();
                confirmations.push_back(publish(channel, message, how));
                in_flight.push_back(InFlight { entry, id, sent: Instant::now() });
            }
            if in_flight.is_empty() && !channel.status().connected() {
                return Ok(());
            }
            let busy = !(in_flight.is_empty() && self.waiting.is_empty());
            tokio::select! {
                Some(entry) = self.incoming.recv() => {
                    self.waiting.push_back(entry);
                    self.waiting.extend(std::iter::from_fn(|| self.incoming.try_recv().ok()));
                }
                Some(confirmation) = confirmations.next() => {
                    self.answered(confirmation.map_err(BrokerError::from_client)?, in_flight)?;
                    if self.last_error.take().is_some() {
                        broker.note_recovery();
                    }
                }
                _ = self.tick.tick(), if busy => {
                    if let Some(alarm) = broker.publishing.alarm() {
                        broker.warn_of_error(&alarm);
                        self.last_error = Some(alarm);
                    }
                    if in_flight.front().is_some_and(|one| one.sent.elapsed() > self.options.timeout) {
                        return Err(broker.publishing.alarm().unwrap_or_else(super::unanswered));
                    }
                    self.expire();
                }
                else => return Ok(()),
            }
        }
    }

    fn window(&self) -> usize {
        match &self.full {
            None => WINDOW,
            Some(full) => usize::from(Instant::now() >= full.next_try),
        }
    }

    /// Deals with the broker's answer to the oldest message in flight.
    fn answered(
        &mut self,
        confirmation: Confirmation,
        in_flight: &mut VecDeque<InFlight<P>>,
    ) -> Result<(), BrokerError> {
        let stored = confirmation.is_ack();
        if let Some(returned) = confirmation.take_message() {
            let id = returned.properties.message_id();
            let position = in_flight.iter().position(|one| one.id == *id);
            if let Some(certainly_lost) = position.and_then(|at| in_flight.remove(at)) {
                self.put_back(certainly_lost.entry);
            }
            let queue = &returned.routing_key;
            return Err(BrokerError::transient(format!("the queue `{queue}` does not exist")));
        }
        let Some(InFlight { mut entry, .. }) = in_flight.pop_front() else { return Ok(()) };
        let now = Instant::now();
        if stored {
            self.last_confirm = now;
            self.full = None;
            entry.outgoing.settle(Ok(()));
        } else if entry.outgoing.max_wait().is_zero() {
            entry.fail(SendError::Refused);
        } else {
            let backoff = Backoff::for_a_full_queue();
            let full = self.full.get_or_insert(Full { backoff, next_try: now });
            if full.next_try <= now {
                full.next_try = now + full.backoff.pause();
            }
            entry.outgoing.postponed();
            self.put_back(entry);
        }
        Ok(())
    }

    fn put_back(&mut self, entry: Entry<P>) {
        let place = self.waiting.partition_point(|other| other.since <= entry.since);
        self.waiting.insert(place, entry);
    }

    /// A message that only waits its turn at a broker that is making progress does not expire.
    fn expire(&mut self) {
        let (is_full, timeout, last_confirm) = (self.full.is_some(), self.options.timeout, self.last_confirm);
        let overdue = |entry: &Entry<P>| {
            let max_wait = if is_full { entry.outgoing.max_wait() } else { timeout };
            entry.in_doubt_since.unwrap_or(entry.since.max(last_confirm)).elapsed() > max_wait
        };
        while self.waiting.front().is_some_and(overdue) {
            let Some(entry) = self.waiting.pop_front() else { break };
            entry.fail(match (&self.full, &self.last_error) {
                (Some(_), _) => SendError::Refused,
                (None, Some(error)) => SendError::NotSent(error.clone()),
                (None, None) => SendError::NotSent(super::unanswered()),
            });
        }
    }
}

async fn publish(
    channel: &Channel,
    Message { queue, properties, body }: Message,
    how: BasicPublishOptions,
) -> lapin::Result<Confirmation> {
    let default_exchange = ShortString::default();
    channel.basic_publish(default_exchange, queue, how, &body, properties).await?.await
}
