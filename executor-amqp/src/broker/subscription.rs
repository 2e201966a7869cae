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
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use super::backoff::Backoff;
use super::{Broker, Needs, answer};
use crate::error::BrokerError;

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

pub(crate) struct Received {
    pub delivery: Delivery,
    channel: Channel,
    /// Keeps the channel open, since a message can be acknowledged only on the channel that delivered it.
    _lease: mpsc::Sender<Infallible>,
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
    broker: &Broker,
    source: Source,
    mut prefetch: watch::Receiver<u16>,
    mut take: impl FnMut(Received),
) {
    let mut backoff = Backoff::for_reconnecting();
    while prefetch.has_changed().is_ok() {
        let Err(error) = consume(broker, source, &mut prefetch, &mut backoff, &mut take).await else {
            continue;
        };
        broker.warn_of_error(&error);
        tokio::select! {
            () = sleep(backoff.pause()) => {}
            _ = prefetch.changed() => {}
        }
    }
}

/// Consumes until the prefetch changes, since a new prefetch applies only to a new consumer.
async fn consume(
    broker: &Broker,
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
        let channel = broker.consuming_channel(needs).await?;
        answer(channel.basic_qos(count, BasicQosOptions { global: false })).await?;
        Ok(channel)
    };
    let channel = tokio::select! {
        opened = open => opened?,
        _ = prefetch.changed() => return Ok(()),
    };
    let (lease, leases) = mpsc::channel(1);
    let may_buffer_acks = source == Source::Work && count >= BUFFERED_ACKS_PREFETCH;
    let barrier = may_buffer_acks.then(|| broker.topology.barrier.name.clone());
    tokio::spawn(keep_open(channel.clone(), leases, barrier, broker.open_channels.subscribe()));

    let queue = match source {
        Source::Work => broker.topology.work.name.clone(),
        Source::Solo => broker.topology.solo.name.clone(),
        Source::Replies => ShortString::clone(&broker.topology.reply_queue()),
    };
    let (any_tag, manual_acks) = (ShortString::default(), BasicConsumeOptions::default());
    let consume = channel.basic_consume(queue.clone(), any_tag, manual_acks, FieldTable::default());
    let mut consumer = answer(consume).await?;
    backoff.reset();
    broker.note_recovery();

    let mut hand_over = |delivery| take(Received { delivery, channel: channel.clone(), _lease: lease.clone() });
    loop {
        tokio::select! {
            next = consumer.next() => match next {
                Some(delivery) => hand_over(delivery.map_err(BrokerError::from_client)?),
                None => return Err(BrokerError::transient(format!(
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
