//! Listing the calls that were set aside, and putting them back.

use std::fmt;
use std::time::{Duration, Instant};

use lapin::Channel;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicGetOptions, QueueDeclareOptions};
use lapin::types::{FieldTable, ShortString};

use crate::binding::Binding;
use crate::broker::{ConfirmingPublisher, Message, Needs, answer};
use crate::error::{BrokerError, Severity};
use crate::wire::{self, Envelope, History};
use crate::{io, setup};

/// How long to wait for the broker to requeue the letters that were read and not removed.
const RETURN_TIMEOUT: Duration = Duration::from_secs(5);

/// An executor's dead letters. The methods block, and need the broker to be up.
#[derive(Clone, Copy)]
pub struct DeadLetters(&'static Binding);

/// A call that was set aside. Its `Debug` leaves out the arguments.
#[derive(Clone)]
pub struct DeadLetter {
    id: Option<String>,
    task: Option<String>,
    reason: String,
    body: Vec<u8>,
}

impl DeadLetter {
    /// The call's id, unless the message has none.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The task's name on the wire, unless the message is not a call that this release can read.
    pub fn task(&self) -> Option<&str> {
        self.task.as_deref()
    }

    /// Why it was set aside.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The bytes that were sent: for a well-formed call, its arguments as a JSON object.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    fn take_from(delivery: &mut Delivery) -> Self {
        let properties = &delivery.properties;
        Self {
            id: properties.message_id().as_ref().map(ShortString::to_string),
            task: Envelope::read(properties).ok().map(|envelope| envelope.task.into()),
            reason: wire::dead_reason(properties),
            body: std::mem::take(&mut delivery.data),
        }
    }
}

impl DeadLetters {
    /// The dead letters of the executor with this name.
    ///
    /// # Errors
    /// If there is no such executor, or it has no broker.
    pub fn of(executor: &str) -> Result<Self, BrokerError> {
        let unbound = || BrokerError::new(Severity::Permanent, format!("no executor `{executor}` has a `broker`"));
        setup::binding(executor, || format!("`DeadLetters::of({executor:?})`")).map(Self).ok_or_else(unbound)
    }

    /// The first `limit` letters. They stay in the queue, though others cannot see them meanwhile.
    ///
    /// # Errors
    /// If the broker cannot be reached.
    pub fn list(&self, limit: usize) -> Result<Vec<DeadLetter>, BrokerError> {
        let mut reading = Reading::begin(self.0)?;
        let letters = reading.by_ref().take(limit).map(|delivery| Ok(DeadLetter::take_from(&mut delivery?)));
        let letters = letters.collect::<Result<_, _>>()?;
        reading.end(0).map(|()| letters)
    }

    /// Sends each letter that `choose` picks to the work queue again, with its id and a fresh set
    /// of retries, and returns how many were sent. Their handles have ended, and get no new result.
    ///
    /// # Errors
    /// If the broker cannot be reached, or the work queue stays full. No letter is lost.
    pub fn put_back(&self, mut choose: impl FnMut(&DeadLetter) -> bool) -> Result<usize, BrokerError> {
        let Binding { broker, settings, .. } = self.0;
        let publisher =
            std::sync::Arc::new(ConfirmingPublisher::start(broker, Needs::SharedQueues, settings.confirm_timeout));
        let (mut reading, mut moved) = (Reading::begin(self.0)?, 0);
        for delivery in reading.by_ref() {
            let mut delivery = delivery?;
            let letter = DeadLetter::take_from(&mut delivery);
            // A worker would reject a letter with oversized headers again.
            if wire::has_oversized_headers(&delivery.properties) || !choose(&letter) {
                continue;
            }
            let properties =
                wire::forwarded(&delivery.properties, History::read(&delivery.properties).restarted(), None);
            let message = Message { queue: broker.topology.work.name.clone(), properties, body: letter.body.into() };
            let publisher = publisher.clone();
            let step = io::wait_for(async move {
                publisher
                    .send_with_retry(message)
                    .await
                    .map_err(|error| BrokerError::transient(format!("a letter {error}")))?;
                answer(delivery.ack(BasicAckOptions::default())).await
            });
            step.map_err(|error| error.context(format_args!("after putting back {moved}")))?;
            moved += 1;
        }
        reading.end(moved).map(|()| moved as usize)
    }
}

/// Reads letters without acknowledging them, so the broker requeues them when the channel closes or the process dies.
struct Reading {
    binding: &'static Binding,
    channel: Channel,
    /// The queue's length at the start. Reading stops there, so a call that fails again is not read twice.
    depth: u32,
    taken: u32,
}

impl Reading {
    fn begin(binding: &'static Binding) -> Result<Self, BrokerError> {
        io::wait_for(async move {
            let channel = binding.broker.consuming_channel(Needs::SharedQueues).await?;
            Ok(Self { binding, depth: depth(binding, &channel).await?, channel, taken: 0 })
        })
    }

    /// The broker returns the letters a moment after the close, and the next reader should see them.
    fn end(self, removed: u32) -> Result<(), BrokerError> {
        io::wait_for(async move {
            answer(self.channel.close(200, "done".into())).await?;
            let (channel, closed) = (self.binding.broker.consuming_channel(Needs::Nothing).await?, Instant::now());
            while depth(self.binding, &channel).await? < self.depth - removed && closed.elapsed() < RETURN_TIMEOUT {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            Ok(())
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
        let (channel, queue) = (self.channel.clone(), self.binding.broker.topology.dead.name.clone());
        let message = io::wait_for(async move { answer(channel.basic_get(queue, BasicGetOptions::default())).await });
        message.map(|message| Some(message?.delivery)).transpose()
    }
}

async fn depth(binding: &Binding, channel: &Channel) -> Result<u32, BrokerError> {
    let (queue, only_look) = (binding.broker.topology.dead.name.clone(), QueueDeclareOptions::default().passive());
    Ok(answer(channel.queue_declare(queue, only_look, FieldTable::default())).await?.message_count())
}

impl fmt::Debug for DeadLetters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DeadLetters").field(&self.0.broker.topology.dead.name.as_str()).finish()
    }
}

impl fmt::Debug for DeadLetter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, task, reason, .. } = self;
        f.debug_struct("DeadLetter").field("id", id).field("task", task).field("reason", reason).finish_non_exhaustive()
    }
}
