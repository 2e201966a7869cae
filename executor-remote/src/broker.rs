//! The interface behind which every broker stands.

use std::any::Any;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use offhand_config::{BrokerUrl, Remote};
use offhand_core::QueueCapacity;
use tokio::sync::oneshot;

use crate::caller::{OutgoingCall, Replies};
use crate::dead_letter::DeadLetter;
use crate::error::BrokerError;
use crate::outbox::Outbox;
use crate::task::PlannedTask;
use crate::worker::Worker;

/// All that a broker is made from. Making one checks these, and connects to nothing.
pub struct BrokerSpec<'a> {
    /// The executor's name.
    pub executor: &'a str,
    /// Where the broker is.
    pub url: &'a BrokerUrl,
    /// The executor's other settings.
    pub settings: &'a Remote,
    /// It is `None` if the broker's own default applies.
    pub capacity: Option<QueueCapacity>,
    /// The executor's remote functions.
    pub tasks: &'a [PlannedTask],
}

/// One executor's side of a broker. It stores and delivers messages, and decides nothing about them.
///
/// Its futures run on the I/O runtime.
pub trait Broker: Any + Send + Sync {
    /// Whether it can keep a call until its delay is over.
    fn can_delay(&self) -> bool;

    /// Connects, and makes the queues or tables.
    fn check(self: Arc<Self>) -> BoxFuture<'static, Result<(), BrokerError>>;

    /// Begins to send `calls`, and to pass their results to `replies`.
    fn start_caller(self: Arc<Self>, calls: Outbox<OutgoingCall>, replies: Arc<Replies>);

    /// Passes deliveries to `worker` until the sender of `stop` is dropped. Returns once no more will come.
    fn work(self: Arc<Self>, worker: Arc<Worker>, stop: oneshot::Receiver<()>) -> BoxFuture<'static, ()>;

    /// The oldest dead letters. It blocks.
    ///
    /// # Errors
    /// If the broker cannot be reached.
    fn list_dead_letters(self: Arc<Self>, limit: usize) -> Result<Vec<DeadLetter>, BrokerError>;

    /// Queues the chosen dead letters again, and counts them. It blocks.
    ///
    /// # Errors
    /// If the broker cannot be reached, or has no room.
    fn put_back_dead_letters(
        self: Arc<Self>,
        choose: &mut dyn FnMut(&DeadLetter) -> bool,
    ) -> Result<usize, BrokerError>;

    /// The process's drain has ended, so nobody waits for a reply any more.
    fn close(self: Arc<Self>) -> BoxFuture<'static, ()>;
}
