//! Listing the calls that were set aside, and putting them back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lapin::Channel;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicGetOptions, QueueDeclareOptions};
use lapin::types::{FieldTable, ShortString};
use offhand_remote::hooks::broker::{Severity, in_context, new_dead_letter, wait_for};
use offhand_remote::{BrokerError, DeadLetter};

use crate::transport::{ConfirmingPublisher, Message, Needs, Transport, answer};
use crate::wire;

/// How long to wait for the broker to requeue the letters that were read and not removed.
const RETURN_TIMEOUT: Duration = Duration::from_secs(5);

fn take_letter(delivery: &mut Delivery) -> DeadLetter {
    let properties = &delivery.properties;
    let id = properties.message_id().as_ref().map(ShortString::to_string);
    let task = wire::read_envelope(properties).ok().map(|envelope| envelope.task.into());
    new_dead_letter(id, task, wire::dead_reason(properties), std::mem::take(&mut delivery.data))
}

pub(crate) fn list(transport: &Arc<Transport>, limit: usize) -> Result<Vec<DeadLetter>, BrokerError> {
    let mut reading = Reading::begin(transport.clone())?;
    let letters = reading.by_ref().take(limit).map(|delivery| Ok(take_letter(&mut delivery?)));
    let letters = letters.collect::<Result<_, _>>()?;
    reading.end(0).map(|()| letters)
}

pub(crate) fn put_back(
    transport: &Arc<Transport>,
    confirm_timeout: Duration,
    choose: &mut dyn FnMut(&DeadLetter) -> bool,
) -> Result<usize, BrokerError> {
    let publisher = Arc::new(ConfirmingPublisher::start(transport, Needs::SharedQueues, confirm_timeout));
    let (mut reading, mut moved) = (Reading::begin(transport.clone())?, 0);
    for delivery in reading.by_ref() {
        let mut delivery = delivery?;
        let letter = take_letter(&mut delivery);
        // A worker would reject a letter with oversized headers again.
        if wire::has_oversized_headers(&delivery.properties) || !choose(&letter) {
            continue;
        }
        let history = wire::restarted(wire::read_history(&delivery.properties));
        let properties = wire::forwarded(&delivery.properties, history, None);
        let message = Message { queue: transport.topology.work.name.clone(), properties, body: letter.body().into() };
        let publisher = publisher.clone();
        let step = wait_for(async move {
            let sent = publisher.send_with_retry(message).await;
            sent.map_err(|error| Severity::Transient.error(format!("a letter {error}")))?;
            answer(delivery.ack(BasicAckOptions::default())).await
        });
        step.map_err(|error| in_context(format_args!("after putting back {moved}"), error))?;
        moved += 1;
    }
    reading.end(moved).map(|()| moved as usize)
}

/// Reads letters without acknowledging them, so the broker requeues them when the channel closes or the process dies.
struct Reading {
    transport: Arc<Transport>,
    channel: Channel,
    /// The queue's length at the start. Reading stops there, so a call that fails again is not read twice.
    depth: u32,
    taken: u32,
}

impl Reading {
    fn begin(transport: Arc<Transport>) -> Result<Self, BrokerError> {
        wait_for(async move {
            let channel = transport.consuming_channel(Needs::SharedQueues).await?;
            Ok(Self { depth: depth(&transport, &channel).await?, transport, channel, taken: 0 })
        })
    }

    /// The broker returns the letters a moment after the close, and the next reader should see them.
    fn end(self, removed: u32) -> Result<(), BrokerError> {
        wait_for(async move {
            answer(self.channel.close(200, "done".into())).await?;
            let (channel, closed) = (self.transport.consuming_channel(Needs::Nothing).await?, Instant::now());
            loop {
                let missing = (self.depth - removed).saturating_sub(depth(&self.transport, &channel).await?);
                if missing == 0 {
                    return Ok(());
                }
                if closed.elapsed() >= RETURN_TIMEOUT {
                    warn_of_missing(&self.transport.topology.dead.name, missing);
                    return Ok(());
                }
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        })
    }
}

impl Iterator for Reading {
    type Item = Result<Delivery, BrokerError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.taken == self.depth {
            return None;
        }
        self.taken += 1;
        let (channel, queue) = (self.channel.clone(), self.transport.topology.dead.name.clone());
        let message = wait_for(async move { answer(channel.basic_get(queue, BasicGetOptions::default())).await });
        message.map(|message| Some(message?.delivery)).transpose()
    }
}

/// A policy's limit overrides the queue's own "no limit", and AMQP cannot ask which policy applies.
fn warn_of_missing(queue: &ShortString, missing: u32) {
    offhand_core::hooks::warn(format_args!(
        "`{queue}` has {missing} dead letters fewer after it was read. Unless another reader has them, the broker has \
         deleted them: each reading counts as a delivery, so leave this queue out of every `delivery-limit` policy"
    ));
}

async fn depth(transport: &Transport, channel: &Channel) -> Result<u32, BrokerError> {
    let (queue, only_look) = (transport.topology.dead.name.clone(), QueueDeclareOptions::default().passive());
    Ok(answer(channel.queue_declare(queue, only_look, FieldTable::default())).await?.message_count())
}
