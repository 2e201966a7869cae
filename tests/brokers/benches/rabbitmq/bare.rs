//! The measured work on lapin alone, with the same guarantees: a bounded quorum queue, persistent and
//! mandatory messages, 256 unconfirmed, and an acknowledgement only after the reply is confirmed.
//! It has no pool: the consumer does the work in its own task.

use std::collections::BTreeMap;
use std::env;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use lapin::options::{BasicPublishOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Confirmation, Connection, Consumer};
use offhand::BoxError;
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Runtime};

use crate::{CALLS, PAYLOAD_BYTES, Results, THREADS, setting};

const WINDOW: u16 = 256;

#[derive(Serialize, Deserialize)]
struct Arguments<'a> {
    text: &'a str,
}

fn runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

async fn connect(urls: &str) -> lapin::Result<Connection> {
    Connection::connect(urls.split(',').next().unwrap_or(urls), Default::default()).await
}

pub fn run(results: Results) -> Result<Duration, BoxError> {
    let (url, queue) = (env::var(setting("BROKER"))?, env::var(setting("QUEUE"))?);
    let reply_queue = format!("{queue}.reply");
    runtime()?.block_on(async {
        let (publishing, consuming) = (connect(&url).await?, connect(&url).await?);
        let (calls, replies) = (confirming(&publishing).await?, confirming(&publishing).await?);
        let (_channel, deliveries) = consume(&consuming, &queue, bounded_quorum(&queue), THREADS).await?;
        let (_channel, answers) = consume(&consuming, &reply_queue, FieldTable::default(), WINDOW).await?;
        let text = "x".repeat(PAYLOAD_BYTES);

        let call = async |_| {
            let id = uuid::Uuid::new_v4().to_string();
            let mut properties = BasicProperties::default().with_message_id(id.into());
            if results == Results::Awaited {
                properties = properties.with_reply_to(reply_queue.as_str().into());
            }
            publish(&calls, &queue, properties, &Arguments { text: &text }).await
        };
        let work = async |delivery: lapin::message::Delivery| {
            let length = serde_json::from_slice::<Arguments>(&delivery.data)?.text.len();
            if let (Some(to), Some(id)) = (delivery.properties.reply_to(), delivery.properties.message_id()) {
                let properties = BasicProperties::default().with_correlation_id(id.clone());
                publish(&replies, to.as_str(), properties, &length).await?;
            }
            delivery.ack(Default::default()).await?;
            Ok(())
        };
        let read = async |answer: lapin::message::Delivery| {
            assert_eq!(serde_json::from_slice::<usize>(&answer.data)?, PAYLOAD_BYTES);
            answer.ack(Default::default()).await?;
            Ok(())
        };

        let expected_answers = if results == Results::Awaited { CALLS } else { 0 };
        let started = Instant::now();
        tokio::try_join!(
            stream::iter(0..CALLS).map(Ok).try_for_each_concurrent(usize::from(WINDOW), call),
            deliveries.take(CALLS as usize).err_into().try_for_each_concurrent(None, work),
            answers.take(expected_answers as usize).err_into().try_for_each_concurrent(None, read),
        )?;
        Ok(started.elapsed())
    })
}

pub fn await_consumers(url: &str, queue: &str, count: u32) -> Result<(), BoxError> {
    runtime()?.block_on(async {
        let connection = connect(url).await?;
        for _ in 0..600 {
            let channel = connection.create_channel().await?;
            let only_look = QueueDeclareOptions::default().passive();
            let found = channel.queue_declare(queue.into(), only_look, Default::default()).await;
            if found.is_ok_and(|queue| queue.consumer_count() == count) {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Err("the workers did not start".into())
    })
}

async fn confirming(connection: &Connection) -> lapin::Result<Channel> {
    let channel = connection.create_channel().await?;
    channel.confirm_select(Default::default()).await?;
    Ok(channel)
}

fn bounded_quorum(queue: &str) -> FieldTable {
    let text = |value: &str| AMQPValue::LongString(value.into());
    let arguments = [
        ("x-queue-type", text("quorum")),
        ("x-overflow", text("reject-publish")),
        ("x-max-length", AMQPValue::LongLongInt(65_536)),
        ("x-max-length-bytes", AMQPValue::LongLongInt(1 << 30)),
        ("x-dead-letter-exchange", text("")),
        ("x-dead-letter-routing-key", text(&format!("{queue}.dead"))),
        ("x-dead-letter-strategy", text("at-least-once")),
    ];
    BTreeMap::from(arguments.map(|(key, value)| (key.into(), value))).into()
}

/// The channel is returned too, since it closes when dropped.
async fn consume(
    connection: &Connection,
    queue: &str,
    arguments: FieldTable,
    prefetch: u16,
) -> lapin::Result<(Channel, Consumer)> {
    let channel = connection.create_channel().await?;
    channel.queue_declare(queue.into(), QueueDeclareOptions::durable(), arguments).await?;
    channel.basic_qos(prefetch, Default::default()).await?;
    let consumer = channel.basic_consume(queue.into(), "".into(), Default::default(), Default::default()).await?;
    Ok((channel, consumer))
}

async fn publish(
    channel: &Channel,
    queue: &str,
    properties: BasicProperties,
    body: &impl Serialize,
) -> Result<(), BoxError> {
    let how = BasicPublishOptions { mandatory: true, immediate: false };
    let (body, persistent) = (serde_json::to_vec(body)?, properties.with_delivery_mode(2));
    match channel.basic_publish("".into(), queue.into(), how, &body, persistent).await?.await? {
        Confirmation::Ack(None) => Ok(()),
        _ => Err("the broker refused a message".into()),
    }
}
