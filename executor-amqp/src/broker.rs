//! RabbitMQ, behind the interface that all brokers share.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use offhand_core::hooks::lock;
use offhand_remote::hooks::broker::{Broker, BrokerSpec, Outbox, OutgoingCall, Replies, Worker};
use offhand_remote::{BrokerError, DeadLetter};
use tokio::sync::{oneshot, watch};

use crate::transport::{Needs, Topology, Transport};
use crate::{caller, dead_letters, limits, worker};

/// Most kinds of executor have no queue by default, but the broker's queue always needs a capacity.
const DEFAULT_CAPACITY: usize = 65_536;

struct RabbitMq {
    transport: Arc<Transport>,
    confirm_timeout: Duration,
    listening_for_replies: Mutex<Option<watch::Sender<u16>>>,
}

/// Checks the settings and the tasks. Connects to nothing yet.
///
/// # Errors
/// What is wrong, and what to write instead.
pub fn new_broker(spec: &BrokerSpec<'_>) -> Result<Arc<dyn Broker>, String> {
    let capacity = spec.capacity.map_or(Some(DEFAULT_CAPACITY), |capacity| capacity.limit());
    let topology = Topology::new(spec.settings, capacity, limits::retry_pauses(spec.tasks)?)?;
    Ok(Arc::new(RabbitMq {
        transport: Transport::new(spec.executor, spec.url, topology)?.into(),
        confirm_timeout: spec.settings.confirm_timeout,
        listening_for_replies: Mutex::default(),
    }))
}

impl Broker for RabbitMq {
    fn can_delay(&self) -> bool {
        false
    }

    fn check(self: Arc<Self>) -> BoxFuture<'static, Result<(), BrokerError>> {
        Box::pin(async move { self.transport.consuming_channel(Needs::SharedQueues).await.map(drop) })
    }

    fn start_caller(self: Arc<Self>, calls: Outbox<OutgoingCall>, replies: Arc<Replies>) {
        *lock(&self.listening_for_replies) = Some(caller::start(&self.transport, calls, replies));
    }

    fn work(self: Arc<Self>, worker: Arc<Worker>, stop: oneshot::Receiver<()>) -> BoxFuture<'static, ()> {
        Box::pin(worker::consume(self.transport.clone(), self.confirm_timeout, worker, stop))
    }

    fn list_dead_letters(self: Arc<Self>, limit: usize) -> Result<Vec<DeadLetter>, BrokerError> {
        dead_letters::list(&self.transport, limit)
    }

    fn put_back_dead_letters(
        self: Arc<Self>,
        choose: &mut dyn FnMut(&DeadLetter) -> bool,
    ) -> Result<usize, BrokerError> {
        dead_letters::put_back(&self.transport, self.confirm_timeout, choose)
    }

    fn close(self: Arc<Self>) -> BoxFuture<'static, ()> {
        lock(&self.listening_for_replies).take();
        Box::pin(async move { self.transport.close().await })
    }
}
