//! The transport: connections, queues, confirmed publishing and consuming. It knows nothing about tasks.

mod address;
mod confirming;
mod link;
mod publisher;
mod subscription;
mod tls;
mod topology;

use std::sync::Arc;
use std::time::Duration;

use lapin::Channel;
use lapin::options::{ConfirmSelectOptions, QueueDeleteOptions};
use offhand_config::BrokerUrl;
use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{Warnings, unanswered};
use tokio::sync::watch;
use tokio::time::timeout;

pub(crate) use self::confirming::ConfirmingPublisher;
use self::link::Link;
pub(crate) use self::publisher::{Message, publish};
pub(crate) use self::subscription::{Fetcher, Received, Source, subscribe};
pub(crate) use self::topology::Topology;
use crate::error::from_client;

/// How long the broker may take to answer a request. Confirmations have `confirm-timeout` instead.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// The queues that must exist before a channel is used.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    Nothing,
    SharedQueues,
    ReplyQueue,
    AllQueues,
}

/// One executor's side of a broker.
pub(crate) struct Transport {
    pub topology: Topology,
    pub warnings: Warnings,
    /// Publishing has its own connection. A broker that is short of memory stops reading from
    /// connections that publish, so it would miss acknowledgements on a shared connection.
    publishing: Link,
    consuming: Link,
    /// Has a receiver for each channel on which something may still be acknowledged.
    open_channels: watch::Sender<()>,
}

impl Transport {
    /// Checks the settings. Connects to nothing yet.
    pub fn new(executor: &str, url: &BrokerUrl, topology: Topology) -> Result<Self, String> {
        let nodes: Arc<[_]> = address::parse_nodes(url.expose())?.into();
        let link = |job| {
            let name = format!("offhand {executor} {job} (process {})", std::process::id());
            Link::new(name, nodes.clone())
        };
        Ok(Self {
            topology,
            warnings: Warnings::new(executor),
            publishing: link("publishing"),
            consuming: link("consuming"),
            open_channels: watch::Sender::new(()),
        })
    }

    pub async fn publishing_channel(&self, needs: Needs) -> Result<Channel, BrokerError> {
        let channel = self.open(&self.publishing, needs).await?;
        answer(channel.confirm_select(ConfirmSelectOptions::default())).await?;
        Ok(channel)
    }

    pub async fn consuming_channel(&self, needs: Needs) -> Result<Channel, BrokerError> {
        self.open(&self.consuming, needs).await
    }

    /// Deletes the reply queue, which would otherwise linger until it expires.
    pub async fn close(&self) {
        let _ = timeout(2 * CLOSE_TIMEOUT, self.open_channels.closed()).await;
        let delete = async {
            let channel = self.consuming.channel().await.ok()?;
            channel.queue_delete(self.topology.reply_queue(), QueueDeleteOptions::default()).await.ok()
        };
        let _ = timeout(CLOSE_TIMEOUT, delete).await;
        tokio::join!(self.publishing.close(), self.consuming.close());
    }

    async fn open(&self, link: &Link, needs: Needs) -> Result<Channel, BrokerError> {
        let channel = link.channel().await?;
        let declare = async {
            if matches!(needs, Needs::SharedQueues | Needs::AllQueues) {
                self.topology.declare_shared(&channel).await?;
            }
            if matches!(needs, Needs::ReplyQueue | Needs::AllQueues) {
                self.topology.declare_reply(&channel).await?;
            }
            Ok(())
        };
        // Making a replicated queue takes an election, and there are several.
        timeout(3 * ANSWER_TIMEOUT, declare).await.map_err(|_| unanswered())??;
        Ok(channel)
    }
}

/// Awaits a request to the broker, for a limited time.
pub(crate) async fn answer<T>(request: impl Future<Output = lapin::Result<T>>) -> Result<T, BrokerError> {
    let answered = timeout(ANSWER_TIMEOUT, request).await.map_err(|_| unanswered())?;
    answered.map_err(from_client)
}
