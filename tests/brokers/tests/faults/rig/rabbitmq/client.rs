//! A plain AMQP client, to look at queues and to send what the library never would.

use futures_util::StreamExt;
use lapin::options::{BasicPublishOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties, Queue};
use tokio::runtime::{Builder, Runtime};

use crate::rig::{GIVE_UP, until};

pub struct Client {
    connection: Connection,
    runtime: Runtime,
}

/// The properties of a well-formed call, with `changes` made to its headers.
pub fn call_properties(changes: &[(&str, AMQPValue)]) -> BasicProperties {
    let usual = [
        ("offhand-format", AMQPValue::LongInt(1)),
        ("offhand-task", AMQPValue::LongString("work".into())),
        ("offhand-task-version", AMQPValue::LongInt(1)),
    ];
    let mut headers = FieldTable::default();
    for (key, value) in usual.iter().chain(changes) {
        headers.insert((*key).into(), value.clone());
    }
    let id = uuid::Uuid::new_v4().to_string();
    BasicProperties::default().with_message_id(id.into()).with_headers(headers)
}

impl Client {
    pub fn connect(url: &str) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let connection = runtime.block_on(Connection::connect(url, ConnectionProperties::default()));
        Self { connection: connection.unwrap(), runtime }
    }

    fn on_channel<T>(&self, act: impl AsyncFnOnce(Channel) -> lapin::Result<T>) -> lapin::Result<T> {
        self.runtime.block_on(async { act(self.connection.create_channel().await?).await })
    }

    pub fn publish(&self, queue: &str, properties: BasicProperties, body: &[u8]) {
        let confirmation = self.on_channel(async |channel| {
            channel.confirm_select(Default::default()).await?;
            let how = BasicPublishOptions::default();
            channel.basic_publish("".into(), queue.into(), how, body, properties).await?.await
        });
        assert!(confirmation.unwrap().is_ack());
    }

    pub fn look_at(&self, queue: &str) -> Option<Queue> {
        let only_look = QueueDeclareOptions::default().passive();
        let found = self
            .on_channel(async |channel| channel.queue_declare(queue.into(), only_look, FieldTable::default()).await);
        found.ok()
    }

    /// Waits until `count` messages wait in the queue, leaving out those that are with a worker.
    #[track_caller]
    pub fn await_depth(&self, queue: &str, count: u32) {
        until(&format!("{queue} holds {count}"), || {
            self.look_at(queue).is_some_and(|queue| queue.message_count() == count)
        });
    }

    #[track_caller]
    pub fn await_consumers(&self, queue: &str, count: u32) {
        until(&format!("{queue} has {count} consumers"), || {
            self.look_at(queue).is_some_and(|queue| queue.consumer_count() == count)
        });
    }

    /// Removes one waiting message, as a worker would.
    pub fn take_one(&self, queue: &str) {
        let taken = self.on_channel(async |channel| {
            let message = channel.basic_get(queue.into(), Default::default()).await?.unwrap();
            message.delivery.ack(Default::default()).await?;
            channel.close(200, "".into()).await
        });
        taken.unwrap();
    }

    /// Takes the message that `cause` brings about, and keeps it until [`release`](Self::release).
    pub fn hold_next(&self, queue: &str, cause: impl FnOnce()) -> Channel {
        let held = self.on_channel(async |channel| {
            channel.basic_qos(1, Default::default()).await?;
            let mut consumer =
                channel.basic_consume(queue.into(), "".into(), Default::default(), FieldTable::default()).await?;
            cause();
            tokio::time::timeout(GIVE_UP, consumer.next()).await.unwrap().unwrap()?;
            channel.basic_cancel(consumer.tag(), Default::default()).await?;
            Ok(channel)
        });
        held.unwrap()
    }

    pub fn release(&self, held: Channel) {
        self.runtime.block_on(held.close(200, "".into())).unwrap();
    }

    /// Whether anybody has had the queue's first message before.
    pub fn first_was_delivered(&self, queue: &str) -> bool {
        let message = self.on_channel(async |channel| channel.basic_get(queue.into(), Default::default()).await);
        message.unwrap().unwrap().delivery.redelivered
    }

    pub fn delete(&self, queue: &str) {
        self.on_channel(async |channel| channel.queue_delete(queue.into(), Default::default()).await).unwrap();
    }
}
