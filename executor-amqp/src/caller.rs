//! Publishes calls, and consumes this process's reply queue.

use std::sync::{Arc, Mutex};

use offhand_core::hooks::lock;
use offhand_remote::hooks::broker::{Envelope, Outbox, OutgoingCall, Replies, runtime};
use tokio::sync::watch;

use crate::transport::{Message, Needs, Received, Source, Transport, publish, subscribe};
use crate::wire;

const REPLY_PREFETCH: u16 = 256;

/// Replies are consumed until the returned sender is dropped.
pub(crate) fn start(
    transport: &Arc<Transport>,
    calls: Outbox<OutgoingCall>,
    replies: Arc<Replies>,
) -> watch::Sender<u16> {
    let (shared, lost) = (transport.clone(), replies.clone());
    transport.topology.on_new_reply_queue(move || lost.note_address_lost());
    runtime().spawn(publish(transport.clone(), Needs::AllQueues, calls, move |call| to_message(&shared, call)));

    let (listening, prefetch) = watch::channel(REPLY_PREFETCH);
    let (transport, unacknowledged) = (transport.clone(), Arc::default());
    let take = move |reply| take_reply(reply, &replies, &unacknowledged);
    runtime().spawn(async move { subscribe(&transport, Source::Replies, prefetch, take).await });
    listening
}

fn to_message(transport: &Transport, outgoing: &mut OutgoingCall) -> Message {
    let ((wants_reply, lane), call) = (outgoing.begin_attempt(), outgoing.call());
    let envelope = Envelope { id: &call.id.to_string(), task: call.task, version: call.version, key: None };
    let mut properties = wire::write_envelope(&envelope, lane);
    if wants_reply {
        properties = properties.with_reply_to(transport.topology.reply_queue());
    }
    Message { queue: transport.topology.work.name.clone(), properties, body: call.body.as_bytes().into() }
}

/// `unacknowledged` is the newest reply that has been read, so that one acknowledgement covers a whole burst.
fn take_reply(mut received: Received, replies: &Replies, unacknowledged: &Arc<Mutex<Option<Received>>>) {
    let (properties, body) = (&received.delivery.properties, std::mem::take(&mut received.delivery.data));
    if let Some(id) = properties.correlation_id().as_ref().and_then(|id| id.as_str().parse().ok()) {
        replies.deliver(id, wire::read_reply(properties, body));
    }
    if lock(unacknowledged).replace(received).is_none() {
        let unacknowledged = unacknowledged.clone();
        tokio::spawn(async move {
            let newest = lock(&unacknowledged).take();
            if let Some(newest) = newest {
                newest.acknowledge_with_all_before().await;
            }
        });
    }
}
