//! PostgreSQL, behind the interface that all brokers share.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use offhand_remote::hooks::broker::{Broker, BrokerSpec, Outbox, OutgoingCall, Replies, Worker};
use offhand_remote::{BrokerError, DeadLetter};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::queue::Queue;
use crate::{caller, dead_letters, worker};

/// A refused call is a lost one, and a disk holds this many with ease.
const DEFAULT_CAPACITY: usize = 1_000_000;
/// How long an exit waits for a step whose failure loses nothing.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Postgres {
    queue: Arc<Queue>,
    capacity: Option<usize>,
    replies: OnceLock<Arc<Replies>>,
}

/// Checks the settings. Connects to nothing yet.
///
/// # Errors
/// What is wrong, and what to write instead.
pub fn new_broker(spec: &BrokerSpec<'_>) -> Result<Arc<dyn Broker>, String> {
    let capacity = spec.capacity.map_or(Some(DEFAULT_CAPACITY), |capacity| capacity.limit());
    if capacity == Some(0) {
        return Err("a queue on PostgreSQL cannot store any call with a `queue-capacity` of 0; raise it".into());
    }
    Ok(Arc::new(Postgres { queue: Queue::new(spec)?, capacity, replies: OnceLock::new() }))
}

impl Postgres {
    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }
}

impl Broker for Postgres {
    fn can_delay(&self) -> bool {
        true
    }

    fn check(self: Arc<Self>) -> BoxFuture<'static, Result<(), BrokerError>> {
        Box::pin(async move { self.queue.server().check().await })
    }

    fn start_caller(self: Arc<Self>, calls: Outbox<OutgoingCall>, replies: Arc<Replies>) {
        caller::start(&self.queue, self.capacity, calls, self.replies.get_or_init(|| replies).clone());
    }

    fn work(self: Arc<Self>, worker: Arc<Worker>, stop: oneshot::Receiver<()>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let replies = self.replies.get().expect("the caller starts first").clone();
            let stopped = worker::run_until(stop, &self.queue, worker, replies).await;
            let _ = timeout(CLOSE_TIMEOUT, stopped).await;
        })
    }

    fn list_dead_letters(self: Arc<Self>, limit: usize) -> Result<Vec<DeadLetter>, BrokerError> {
        dead_letters::list(&self.queue, limit)
    }

    fn put_back_dead_letters(
        self: Arc<Self>,
        choose: &mut dyn FnMut(&DeadLetter) -> bool,
    ) -> Result<usize, BrokerError> {
        dead_letters::put_back(&self.queue, choose)
    }

    fn close(self: Arc<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async move { drop(timeout(CLOSE_TIMEOUT, self.queue.close()).await) })
    }
}
