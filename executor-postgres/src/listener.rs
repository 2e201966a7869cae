//! Receives notifications. They only save waiting: polling finds everything without them.

use std::convert::Infallible;
use std::time::Duration;

use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{Backoff, Warnings, in_context, unanswered};
use sqlx::Executor;
use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::time::{sleep, timeout};

use crate::address::Address;
use crate::error::from_client;
use crate::link::ANSWER_TIMEOUT;

/// Its payloads are the names of queues that have new calls, and the ids of callers that have new replies.
const CHANNEL: &str = "offhand";
/// After this much silence, a query shows whether the connection still works.
const PING_INTERVAL: Duration = Duration::from_secs(30);

pub(crate) enum Heard<'a> {
    Payload(&'a str),
    /// The listener has connected, and may have missed anything.
    Anything,
}

pub(crate) async fn listen(address: &Address, warnings: &Warnings, hear: impl Fn(Heard<'_>)) -> Infallible {
    let mut backoff = Backoff::for_reconnecting();
    loop {
        if let Err(error) = listen_until_lost(address, &mut backoff, &hear).await {
            warnings.warn_of_error(&in_context("cannot listen for notifications", error));
        }
        sleep(backoff.pause()).await;
    }
}

async fn listen_until_lost(
    address: &Address,
    backoff: &mut Backoff,
    hear: &impl Fn(Heard<'_>),
) -> Result<(), BrokerError> {
    // sqlx listens only on a connection from a pool.
    let options = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
    let pool = options.connect_lazy_with(address.options().clone());
    let mut listener = answer(PgListener::connect_with(&pool)).await?;
    listener.eager_reconnect(false);
    answer(listener.listen(CHANNEL)).await?;
    backoff.reset();
    hear(Heard::Anything);
    loop {
        match timeout(PING_INTERVAL, listener.try_recv()).await {
            Ok(Ok(Some(notification))) => hear(Heard::Payload(notification.payload())),
            Ok(Ok(None)) => return Ok(()),
            Ok(Err(error)) => return Err(from_client(&error)),
            Err(_) => _ = answer(listener.execute("SELECT")).await?,
        }
    }
}

async fn answer<T>(request: impl Future<Output = sqlx::Result<T>>) -> Result<T, BrokerError> {
    timeout(ANSWER_TIMEOUT, request).await.map_err(|_| unanswered())?.map_err(|error| from_client(&error))
}
