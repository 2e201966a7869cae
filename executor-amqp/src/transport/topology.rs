//! The queues of one executor: their names and arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use lapin::Channel;
use lapin::options::QueueDeclareOptions;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use offhand_config::Remote;
use offhand_core::hooks::lock;
use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::Severity;
use tokio::time::timeout;
use uuid::Uuid;

use super::ANSWER_TIMEOUT;
use crate::error::from_client;

/// Leaves room for the longest suffix within the protocol's 255 bytes.
const MAX_QUEUE_NAME: usize = 200;
const MAX_QUEUE_BYTES: i64 = 1 << 30;
/// The broker's own limit is a last resort. Workers give up on a call sooner, because they can also tell its caller.
const DELIVERY_LIMIT: i64 = 20;
const REPLY_LIFETIME: Duration = Duration::from_secs(30 * 60);
const MAX_RETRY_DELAYS: usize = 16;
const CHANGED_ARGUMENT: &str = "a queue keeps the arguments that it was made with (x-max-length is `queue-capacity`). \
    Only a new `queue` can raise the capacity, and a policy can lower it: restore the setting, name a new `queue`, \
    or set `declare-queues = false` to use the queues as they are";

pub(crate) struct Queue {
    pub name: ShortString,
    arguments: FieldTable,
}

pub(crate) struct Topology {
    pub work: Queue,
    /// Holds calls whose worker died. Each worker takes one of these calls at a time, which separates
    /// a call that kills its process from the calls that only ran beside it.
    pub solo: Queue,
    pub dead: Queue,
    /// A `get` from this queue flushes acknowledgements. It stays empty, so the `get` never delivers a message.
    pub barrier: Queue,
    /// RabbitMQ 4.2 ignores a changed `x-consumer-timeout` without a word, and AMQP cannot read it. So this
    /// empty queue has the same value as its `x-message-ttl`, where the broker refuses a change.
    ack_timeout: Queue,
    /// The name of this process's own queue.
    reply: Mutex<ShortString>,
    declaring_reply: tokio::sync::Mutex<()>,
    on_new_reply_queue: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// Each delay has its own queue, since messages expire only at the head of a queue.
    retries: BTreeMap<i64, Queue>,
    declare_shared: bool,
}

impl Topology {
    /// `pauses` are those of the tasks' own retries.
    pub fn new(settings: &Remote, capacity: Option<usize>, pauses: BTreeSet<Duration>) -> Result<Self, String> {
        check(settings)?;
        let base = &settings.queue;
        let dead = Queue::quorum(format!("{base}.dead")).with("x-delivery-limit", -1);
        let consumed = |name| {
            Queue::quorum(name)
                .dead_letters_to(dead.name.as_str())
                .with("x-delivery-limit", DELIVERY_LIMIT)
                .with("x-consumer-timeout", millis(settings.ack_timeout))
        };
        let mut work = consumed(base.clone()).with("x-max-length-bytes", MAX_QUEUE_BYTES);
        if let Some(capacity) = capacity {
            work = work.with("x-max-length", i64::try_from(capacity).unwrap_or(i64::MAX));
        }
        let solo = consumed(format!("{base}.solo"));
        let retry =
            |delay| Queue::quorum(format!("{base}.retry.{delay}")).with("x-message-ttl", delay).dead_letters_to(base);
        let delays = settings.retry_delays.iter().copied().chain(pauses).map(millis);
        let retries = delays.map(|delay| (delay, retry(delay))).collect();
        Ok(Self {
            work,
            solo,
            dead,
            barrier: Queue::quorum(format!("{base}.barrier")),
            ack_timeout: Queue::quorum(format!("{base}.ack-timeout"))
                .with("x-message-ttl", millis(settings.ack_timeout)),
            retries,
            reply: Mutex::new(new_reply_name(base)),
            declaring_reply: tokio::sync::Mutex::default(),
            on_new_reply_queue: OnceLock::new(),
            declare_shared: settings.declare_queues,
        })
    }

    /// Where a call waits out `pause`, which is one of the settings' delays or the tasks' pauses.
    pub fn retry(&self, pause: Duration) -> &Queue {
        &self.retries[&millis(pause)]
    }

    /// The retry queue with the shortest delay.
    pub fn soonest_retry(&self) -> &Queue {
        self.retries.values().next().expect("`retry-delays` is not empty")
    }

    /// Whether `name` is some caller's reply queue. Workers check this, so that no reply goes to another queue.
    pub fn is_reply_queue(&self, name: &str) -> bool {
        name.strip_prefix(self.work.name.as_str()).is_some_and(|rest| rest.starts_with(".reply."))
    }

    pub fn reply_queue(&self) -> ShortString {
        lock(&self.reply).clone()
    }

    /// `listener` is called whenever the reply queue has been lost, and has got a new name.
    pub fn on_new_reply_queue(&self, listener: impl Fn() + Send + Sync + 'static) {
        self.on_new_reply_queue.get_or_init(|| Box::new(listener));
    }

    pub async fn declare_shared(&self, channel: &Channel) -> Result<(), BrokerError> {
        let how = QueueDeclareOptions { passive: !self.declare_shared, ..QueueDeclareOptions::durable() };
        if self.declare_shared {
            let declared = self.ack_timeout.declare(channel, how).await;
            declared.map_err(|error| explain_change(error, || self.changed_ack_timeout()))?;
        }
        // A queue is declared after the queue that takes its dead letters.
        for queue in [&self.dead, &self.work, &self.solo, &self.barrier].into_iter().chain(self.retries.values()) {
            queue.declare(channel, how).await.map_err(|error| explain_change(error, || CHANGED_ARGUMENT.into()))?;
        }
        Ok(())
    }

    fn changed_ack_timeout(&self) -> String {
        let [work, solo, record] = [&self.work, &self.solo, &self.ack_timeout].map(|queue| &queue.name);
        format!(
            "`ack-timeout` is not what `{work}` was made with, and the broker would keep the old value. Only a new \
             `queue` can raise it: restore the setting, name a new `queue`, or delete `{work}`, `{solo}` and \
             `{record}` once they are empty. A `consumer-timeout` policy can lower it"
        )
    }

    /// The reply queue lives on one node, which may be gone for good. The broker takes a minute to report
    /// that, and calls would wait meanwhile. So after a timeout, the next attempt uses a new name.
    pub async fn declare_reply(&self, channel: &Channel) -> Result<(), BrokerError> {
        let _alone = self.declaring_reply.lock().await;
        let queue = Queue::of_type("classic", self.reply_queue().to_string())
            .with("x-expires", millis(REPLY_LIFETIME))
            .with("x-message-ttl", millis(REPLY_LIFETIME));
        match timeout(ANSWER_TIMEOUT, queue.declare(channel, QueueDeclareOptions::durable())).await {
            Ok(Err(error)) if error.to_string().starts_with("NOT_FOUND") => {}
            Ok(declared) => return declared,
            Err(_) => {}
        }
        *lock(&self.reply) = new_reply_name(self.work.name.as_str());
        self.on_new_reply_queue.get().into_iter().for_each(|listener| listener());
        Err(Severity::Transient.error("the node that holds this process's reply queue is gone"))
    }
}

fn new_reply_name(base: &str) -> ShortString {
    format!("{base}.reply.{}", Uuid::new_v4().simple()).into()
}

fn check(settings: &Remote) -> Result<(), String> {
    let name = &settings.queue;
    if !(1..=MAX_QUEUE_NAME).contains(&name.len()) || name.starts_with("amq.") || name.contains(char::is_control) {
        return Err(format!(
            "`queue` must have 1 to {MAX_QUEUE_NAME} bytes and no control character, \
             and must not start with `amq.`"
        ));
    }
    if !(1..=MAX_RETRY_DELAYS).contains(&settings.retry_delays.len()) {
        return Err(format!("`retry-delays` must list 1 to {MAX_RETRY_DELAYS} durations"));
    }
    Ok(())
}

fn millis(duration: Duration) -> i64 {
    duration.clamp(Duration::from_millis(1), Remote::MAX_DURATION).as_millis() as i64
}

impl Queue {
    fn of_type(kind: &str, name: String) -> Self {
        Self { name: name.into(), arguments: FieldTable::default() }.with_text("x-queue-type", kind)
    }

    fn quorum(name: String) -> Self {
        Self::of_type("quorum", name).with("x-quorum-initial-group-size", 3).with_text("x-overflow", "reject-publish")
    }

    /// The broker's default strategy, at-most-once, can lose dead letters.
    fn dead_letters_to(self, queue: &str) -> Self {
        self.with_text("x-dead-letter-exchange", "")
            .with_text("x-dead-letter-routing-key", queue)
            .with_text("x-dead-letter-strategy", "at-least-once")
    }

    fn with(mut self, key: &str, value: i64) -> Self {
        self.arguments.insert(key.into(), AMQPValue::LongLongInt(value));
        self
    }

    fn with_text(mut self, key: &str, value: &str) -> Self {
        self.arguments.insert(key.into(), AMQPValue::LongString(value.into()));
        self
    }

    async fn declare(&self, channel: &Channel, how: QueueDeclareOptions) -> Result<(), BrokerError> {
        let declared = channel.queue_declare(self.name.clone(), how, self.arguments.clone()).await;
        declared.map(drop).map_err(from_client)
    }
}

/// Puts `advice` first, if the broker has refused a queue because it exists with other arguments.
fn explain_change(error: BrokerError, advice: impl FnOnce() -> String) -> BrokerError {
    if !error.to_string().contains("inequivalent arg") {
        return error;
    }
    Severity::Permanent.error(format!("{}. The broker says: {error}", advice()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topology(change: impl FnOnce(&mut Remote)) -> Result<Topology, String> {
        let mut settings = Remote::defaults("mail");
        change(&mut settings);
        settings.check_durations()?;
        Topology::new(&settings, Some(10), BTreeSet::new())
    }

    #[test]
    fn the_longest_name_and_delay_fit_the_protocol() {
        let longest = topology(|settings| {
            settings.queue = "q".repeat(MAX_QUEUE_NAME);
            settings.retry_delays = vec![Remote::MAX_DURATION];
        });
        assert!(longest.unwrap().reply_queue().len() <= 255);
    }

    #[test]
    fn what_the_broker_would_refuse_is_refused_first() {
        for name in [&"q".repeat(256), "", "amq.mail", "a\0b", "a\nb"] {
            assert!(topology(|o| o.queue = name.into()).err().unwrap().contains("`queue`"));
        }
        for delays in [vec![], vec![Duration::ZERO], vec![Duration::MAX]] {
            let error = topology(|o| o.retry_delays = delays).err().unwrap();
            assert!(error.contains("`retry-delays`"));
        }
    }

    #[test]
    fn the_last_delay_repeats() {
        let topology = topology(|_| ()).unwrap();
        assert_eq!(topology.retry(Duration::from_secs(1)).name.as_str(), "offhand.mail.retry.1000");
        assert_eq!(topology.retry(Duration::from_secs(600)).name.as_str(), "offhand.mail.retry.600000");
    }

    #[test]
    fn replies_go_to_reply_queues_alone() {
        let topology = topology(|_| ()).unwrap();
        assert!(topology.is_reply_queue(topology.reply_queue().as_str()));
        assert!(!topology.is_reply_queue("offhand.mail"));
        assert!(!topology.is_reply_queue("payments.reply.1"));
    }
}
