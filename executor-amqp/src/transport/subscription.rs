//! Consumes one queue, and subscribes again after a lost connection or a cancelled consumer.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::StreamExt;
use lapin::message::Delivery;
use lapin::options::{
    BasicAckOptions, BasicCancelOptions, BasicConsumeOptions, BasicGetOptions, BasicQosOptions, BasicRejectOptions,
};
use lapin::types::{FieldTable, ShortString};
use lapin::{Channel, Consumer};
use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{Backoff, Severity};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use super::{Needs, Transport, answer};
use crate::error::from_client;

/// The broker buffers a channel's acknowledgements once 32 are waiting for its disk. A consumer with
/// at least this prefetch may get there, so its channel is flushed before it closes.
const BUFFERED_ACKS_PREFETCH: u16 = 16;
const FLUSH_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Work,
    Solo,
    Replies,
}

/// Keeps a channel open, since a message can be acknowledged only on the channel that delivered it.
type Lease = mpsc::Sender<Infallible>;

pub(crate) struct Received {
    pub delivery: Delivery,
    channel: Channel,
    _lease: Lease,
}

/// These methods ignore errors. If the channel has closed, the broker delivers the message again.
impl Received {
    pub async fn acknowledge(&self) {
        let _ = self.channel.basic_ack(self.delivery.delivery_tag, BasicAckOptions { multiple: false }).await;
    }

    pub async fn acknowledge_with_all_before(&self) {
        let _ = self.channel.basic_ack(self.delivery.delivery_tag, BasicAckOptions { multiple: true }).await;
    }

    pub async fn reject(&self) {
        let _ = self.delivery.reject(BasicRejectOptions { requeue: false }).await;
    }
}

/// Passes each message to `take`, with at most `prefetch` messages unacknowledged.
///
/// A prefetch of 0 pauses the subscription. It is never sent, because the broker would read it as 2,000.
/// This returns once the sender of `prefetch` is dropped and the messages in transit have reached `take`.
pub(crate) async fn subscribe(
    transport: &Transport,
    source: Source,
    mut prefetch: watch::Receiver<u16>,
    mut take: impl FnMut(Received),
) {
    let mut backoff = Backoff::for_reconnecting();
    while prefetch.has_changed().is_ok() {
        let Err(error) = consume(transport, source, &mut prefetch, &mut backoff, &mut take).await else {
            continue;
        };
        transport.warnings.warn_of_error(&error);
        tokio::select! {
            () = sleep(backoff.pause()) => {}
            _ = prefetch.changed() => {}
        }
    }
}

/// Consumes until the prefetch changes, since a new prefetch applies only to a new consumer.
async fn consume(
    transport: &Transport,
    source: Source,
    prefetch: &mut watch::Receiver<u16>,
    backoff: &mut Backoff,
    take: &mut impl FnMut(Received),
) -> Result<(), BrokerError> {
    let count = *prefetch.borrow_and_update();
    let needs = if source == Source::Replies { Needs::ReplyQueue } else { Needs::SharedQueues };
    let open = async {
        if count == 0 {
            std::future::pending::<()>().await;
        }
        let channel = transport.consuming_channel(needs).await?;
        answer(channel.basic_qos(count, BasicQosOptions { global: false })).await?;
        Ok(channel)
    };
    let channel = tokio::select! {
        opened = open => opened?,
        _ = prefetch.changed() => return Ok(()),
    };
    let may_buffer_acks = source == Source::Work && count >= BUFFERED_ACKS_PREFETCH;
    let lease = lease(transport, &channel, may_buffer_acks.then(|| transport.topology.barrier.name.clone()));

    let queue = match source {
        Source::Work => transport.topology.work.name.clone(),
        Source::Solo => transport.topology.solo.name.clone(),
        Source::Replies => transport.topology.reply_queue(),
    };
    let (any_tag, manual_acks) = (ShortString::default(), BasicConsumeOptions::default());
    let consume = channel.basic_consume(queue.clone(), any_tag, manual_acks, FieldTable::default());
    let mut consumer = answer(consume).await?;
    backoff.reset();
    transport.warnings.note_recovery();

    let mut hand_over = |delivery| take(Received { delivery, channel: channel.clone(), _lease: lease.clone() });
    loop {
        tokio::select! {
            next = consumer.next() => match next {
                Some(delivery) => hand_over(delivery.map_err(from_client)?),
                None => return Err(Severity::Transient.error(format!(
                    "the broker cancelled the consumer of `{queue}`"
                ))),
            },
            _ = prefetch.changed() => return cancel(&channel, consumer, hand_over).await,
        }
    }
}

/// Messages in transit are still handed over, because the broker would count each returned one as a failed delivery.
async fn cancel(
    channel: &Channel,
    mut consumer: Consumer,
    mut hand_over: impl FnMut(Delivery),
) -> Result<(), BrokerError> {
    answer(async {
        channel.basic_cancel(consumer.tag(), BasicCancelOptions::default()).await?;
        while let Some(delivery) = consumer.next().await {
            hand_over(delivery?);
        }
        Ok(())
    })
    .await
}

/// Takes single messages from the work queue, outside any prefetch.
pub(crate) struct Fetcher<'a> {
    transport: &'a Transport,
    open: Option<(Channel, Lease)>,
}

impl<'a> Fetcher<'a> {
    /// It opens its channel when it is first used.
    pub fn new(transport: &'a Transport) -> Self {
        Self { transport, open: None }
    }

    /// `None` if the queue is empty, or the broker fails.
    pub async fn fetch(&mut self) -> Option<Received> {
        self.try_fetch().await.inspect_err(|error| self.transport.warnings.warn_of_error(error)).ok()?
    }

    async fn try_fetch(&mut self) -> Result<Option<Received>, BrokerError> {
        let topology = &self.transport.topology;
        let (channel, lease) = match self.open.take() {
            Some(open) => open,
            None => {
                let channel = self.transport.consuming_channel(Needs::SharedQueues).await?;
                (channel.clone(), lease(self.transport, &channel, Some(topology.barrier.name.clone())))
            }
        };
        let message = answer(channel.basic_get(topology.work.name.clone(), BasicGetOptions::default())).await?;
        self.open = Some((channel.clone(), lease.clone()));
        Ok(message.map(|message| Received { delivery: message.delivery, channel, _lease: lease }))
    }
}

fn lease(transport: &Transport, channel: &Channel, barrier: Option<ShortString>) -> Lease {
    let (lease, leases) = mpsc::channel(1);
    tokio::spawn(keep_open(channel.clone(), leases, barrier, transport.open_channels.subscribe()));
    lease
}

/// Closes `channel` after its last lease.
///
/// RabbitMQ drops the acknowledgements that it has buffered when their channel closes, and those
/// calls run again. AMQP cannot ask for a flush, but a `get` from `barrier`, an empty quorum
/// queue, is answered only after a write to the same log.
async fn keep_open(
    channel: Channel,
    mut leases: mpsc::Receiver<Infallible>,
    barrier: Option<ShortString>,
    _open: watch::Receiver<()>,
) {
    leases.recv().await;
    for barrier in barrier.iter().cycle().take(2) {
        sleep(FLUSH_PAUSE).await;
        let _ = answer(channel.basic_get(barrier.clone(), BasicGetOptions::default())).await;
    }
    // Dropping the channel is not enough. A consumer whose start was answered too late would keep the
    // channel open, and hold calls that nobody runs.
    let _ = answer(channel.close(200, "done".into())).await;
}
