//! Publishes the messages of an outbox, and reads the broker's confirmations.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use lapin::options::BasicPublishOptions;
use lapin::types::ShortString;
use lapin::{BasicProperties, Channel, Confirmation};
use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{Backoff, Entry, Outbox, Outgoing, Severity, unanswered};
use tokio::time::{Instant, sleep};

use super::{Needs, Transport};
use crate::error::from_client;

/// The most messages that are sent and unconfirmed.
const WINDOW: usize = 256;

#[derive(Clone)]
pub(crate) struct Message {
    pub queue: ShortString,
    pub properties: BasicProperties,
    pub body: Arc<[u8]>,
}

struct InFlight<P> {
    entry: Entry<P>,
    id: Option<ShortString>,
    sent: Instant,
}

struct Publisher<P, F> {
    transport: Arc<Transport>,
    needs: Needs,
    outbox: Outbox<P>,
    to_message: F,
    in_flight: VecDeque<InFlight<P>>,
}

/// Has a channel to itself, and connects when there is something to send. `to_message` is called for each attempt.
///
/// With `Needs::Nothing`, a message whose queue is gone is dropped and counts as sent.
pub(crate) async fn publish<P: Outgoing>(
    transport: Arc<Transport>,
    needs: Needs,
    outbox: Outbox<P>,
    to_message: impl FnMut(&mut P) -> Message,
) {
    let mut publisher = Publisher { transport, needs, outbox, to_message, in_flight: VecDeque::new() };
    let mut backoff = Backoff::for_reconnecting();
    while publisher.outbox.ready().await {
        let started = Instant::now();
        if let Err(error) = publisher.use_a_channel().await {
            publisher.note_error(error);
        }
        if publisher.outbox.last_confirm() > started {
            backoff.reset();
        }
        publisher.outbox.during(sleep(backoff.pause())).await;
    }
}

impl<P: Outgoing, F: FnMut(&mut P) -> Message> Publisher<P, F> {
    fn note_error(&mut self, error: BrokerError) {
        self.transport.warnings.warn_of_error(&error);
        self.outbox.note_error(error);
    }

    async fn use_a_channel(&mut self) -> Result<(), BrokerError> {
        let channel = self.outbox.during(self.transport.publishing_channel(self.needs)).await?;
        let ended = self.publish_until_closed(&channel).await;
        for InFlight { mut entry, sent, .. } in self.in_flight.drain(..) {
            entry.note_doubt(sent);
            self.outbox.put_back(entry);
        }
        ended
    }

    /// Returns `Ok` if the channel closed while nothing was in flight.
    async fn publish_until_closed(&mut self, channel: &Channel) -> Result<(), BrokerError> {
        let how = BasicPublishOptions { mandatory: self.needs != Needs::Nothing, immediate: false };
        // The client attaches a returned message to the next confirmation, which may belong to an earlier
        // message. Reading confirmations in order reveals the return before the returned message's own
        // confirmation. Every other message in flight then counts as unconfirmed.
        let mut confirmations = FuturesOrdered::new();
        loop {
            // While the broker refuses messages, a single one shows whether it still does.
            let window = if self.outbox.is_full() { 1 } else { WINDOW };
            while self.in_flight.len() < window && self.outbox.is_ready() && channel.status().connected() {
                let Some(mut entry) = self.outbox.pop() else { break };
                let message = (self.to_message)(&mut entry.outgoing);
                let id = message.properties.message_id().clone();
                confirmations.push_back(send(channel, message, how));
                self.in_flight.push_back(InFlight { entry, id, sent: Instant::now() });
            }
            if self.in_flight.is_empty() && !channel.status().connected() {
                return Ok(());
            }
            tokio::select! {
                Some(confirmation) = confirmations.next() => self.answered(confirmation.map_err(from_client)?)?,
                true = self.outbox.changed(!self.in_flight.is_empty()) => self.check_progress()?,
                else => return Ok(()),
            }
        }
    }

    fn check_progress(&mut self) -> Result<(), BrokerError> {
        let alarm = self.transport.publishing.alarm();
        alarm.clone().into_iter().for_each(|alarm| self.note_error(alarm));
        if self.in_flight.front().is_some_and(|one| one.sent.elapsed() > self.outbox.timeout()) {
            return Err(alarm.unwrap_or_else(unanswered));
        }
        Ok(())
    }

    /// Deals with the broker's answer to the oldest message in flight.
    fn answered(&mut self, confirmation: Confirmation) -> Result<(), BrokerError> {
        let stored = confirmation.is_ack();
        if let Some(returned) = confirmation.take_message() {
            let id = returned.properties.message_id();
            let position = self.in_flight.iter().position(|one| one.id == *id);
            if let Some(certainly_lost) = position.and_then(|at| self.in_flight.remove(at)) {
                self.outbox.put_back(certainly_lost.entry);
            }
            let queue = &returned.routing_key;
            return Err(Severity::Transient.error(format!("the queue `{queue}` does not exist")));
        }
        let Some(InFlight { entry, .. }) = self.in_flight.pop_front() else { return Ok(()) };
        if !stored {
            self.outbox.refuse(entry);
        } else if self.outbox.confirm([entry]) {
            self.transport.warnings.note_recovery();
        }
        Ok(())
    }
}

async fn send(
    channel: &Channel,
    Message { queue, properties, body }: Message,
    how: BasicPublishOptions,
) -> lapin::Result<Confirmation> {
    let default_exchange = ShortString::default();
    channel.basic_publish(default_exchange, queue, how, &body, properties).await?.await
}
