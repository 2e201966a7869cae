//! Consumes one queue, through lost connections and cancelled consumers.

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

/// The broker buffers a channel's acknowledgements once 32 are waiting for its disk.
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
    /// An acknowledgement belongs to its channel, which stays open while any of these lives.
    _lease: mpsc::Sender<Infallible>,
}

/// None can fail in a way that matters: on a closed channel the broker delivers the message again.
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

/// Holds up to `prefetch` unacknowledged messages, and none at 0 (which the broker would take for
/// 2,000). Returns once its sender is dropped and all that was on its way has been handed over.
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
        broker.note_trouble(&error);
        tokio::select! {
            () = sleep(backoff.pause()) => {}
            _ = prefetch.changed() => {}
        }
    }
}

/// Consumes until the prefetch changes, which takes a new consumer.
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
                None => return Err(BrokerError::passing(format!(
                    "the broker cancelled the consumer of `{queue}`"
                ))),
            },
            _ = prefetch.changed() => return cancel(&channel, consumer, hand_over).await,
        }
    }
}

/// What is already on its way is taken too: handing it back would count as a failed delivery.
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
    // Dropping it is not enough: a consumer whose start was answered too late would keep the
    // channel open, and hold calls that nobody runs.
    let _ = answer(channel.close(200, "done".into())).await;
}
