//! A message that a worker has been given, and the steps that settle it.

use std::sync::Arc;
use std::time::Duration;

use lapin::BasicProperties;
use lapin::types::ShortString;
use offhand_remote::hooks::broker::{Delivery, Envelope, History, Lane, Next, Reply, Settlement, Unreadable};

use crate::transport::{ConfirmingPublisher, Message, Needs, Received, Source, Transport};
use crate::wire;

/// What the deliveries of one worker publish with.
pub(crate) struct Publishers {
    transport: Arc<Transport>,
    forwards: ConfirmingPublisher,
    replies: ConfirmingPublisher,
}

impl Publishers {
    pub fn start(transport: &Arc<Transport>, timeout: Duration) -> Self {
        Self {
            transport: transport.clone(),
            forwards: ConfirmingPublisher::start(transport, Needs::SharedQueues, timeout),
            replies: ConfirmingPublisher::start(transport, Needs::Nothing, timeout),
        }
    }
}

pub(crate) struct ReceivedCall {
    pub received: Received,
    pub source: Source,
    pub publishers: Arc<Publishers>,
    /// While the call is held, a clone counts it among those that are beyond the prefetch.
    pub _extra: Option<Arc<()>>,
}

impl ReceivedCall {
    /// Puts the call at the end of the work queue, as a copy: the broker would count a requeue as a lost delivery.
    pub async fn give_back(&self) {
        let topology = &self.publishers.transport.topology;
        let copy_for = |queue| self.copy(queue, self.history(), None);
        // A full work queue may have no room until the waiting tasks end. A retry queue has no bound.
        if self.publishers.forwards.send_once(copy_for(&topology.work.name)).await.is_ok()
            || self.forward(copy_for(&topology.soonest_retry().name)).await
        {
            self.received.acknowledge().await;
        }
    }

    fn copy(&self, queue: &ShortString, history: History, why: Option<&str>) -> Message {
        let properties = wire::forwarded(self.properties(), history, why);
        Message { queue: queue.clone(), properties, body: self.body().into() }
    }

    fn properties(&self) -> &BasicProperties {
        &self.received.delivery.properties
    }

    /// Returns false if the message could not be forwarded. The delivery must then stay unacknowledged.
    async fn forward(&self, message: Message) -> bool {
        while self.is_held() {
            if self.publishers.forwards.send_with_retry(message.clone()).await.is_ok() {
                return true;
            }
            if offhand_core::is_shutting_down() {
                break;
            }
        }
        false
    }
}

impl Delivery for ReceivedCall {
    fn envelope(&self) -> Result<Envelope<'_>, Unreadable> {
        wire::read_envelope(self.properties())
    }

    fn history(&self) -> History {
        wire::read_history(self.properties())
    }

    fn lane(&self) -> Lane {
        if self.source == Source::Solo { Lane::Solo } else { wire::lane_of(self.properties()) }
    }

    fn body(&self) -> &[u8] {
        &self.received.delivery.data
    }

    fn wants_reply(&self) -> bool {
        self.properties().reply_to().is_some()
    }

    fn is_held(&self) -> bool {
        self.received.delivery.acker.usable()
    }

    /// The broker would count a returned message as a lost delivery.
    fn recalled(&self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }

    /// A reply that cannot be sent is only logged, since requeueing the call would run its body again.
    async fn reply(&self, reply: Reply) {
        let (Publishers { transport, replies, .. }, call) = (&*self.publishers, self.properties());
        let (Some(queue), Some(id)) = (call.reply_to(), call.message_id()) else { return };
        if transport.topology.is_reply_queue(queue.as_str()) {
            let (properties, body) = wire::write_reply(reply, id.clone());
            if let Err(error) = replies.send_once(Message { queue: queue.clone(), properties, body: body.into() }).await
            {
                transport.warnings.warn_once(format!("a reply {error}"));
            }
        }
    }

    /// The acknowledgement comes last. A message that gets none goes to another worker when its channel closes.
    async fn settle(&self, Settlement { next, reply, activity: _activity }: Settlement) {
        let topology = &self.publishers.transport.topology;
        // Such a message cannot be published again, so the broker has to move it to the dead letters.
        let must_reject = matches!(next, Next::Dead(..)) && wire::has_oversized_headers(self.properties());
        let onward = match &next {
            Next::Unstarted | Next::Aborted => return,
            Next::Done => None,
            Next::Later(history, pause) => Some((topology.retry(*pause), *history, None)),
            Next::Solo(history) => Some((&topology.solo, *history, None)),
            Next::Dead(history, why) => Some((&topology.dead, *history, Some(why.as_str()))),
        };
        if let Some((queue, history, why)) = onward.filter(|_| !must_reject)
            && !self.forward(self.copy(&queue.name, history, why)).await
        {
            return;
        }
        if let Some(reply) = reply {
            self.reply(reply).await;
        }
        if must_reject { self.received.reject().await } else { self.received.acknowledge().await }
    }
}
