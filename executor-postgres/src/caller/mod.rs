//! Stores this process's calls, and fetches their replies.

mod room;
mod sender;

use std::sync::Arc;

use offhand_remote::hooks::broker::{Outbox, OutgoingCall, Replies, Reply, runtime};
use tokio::time::timeout;
use uuid::Uuid;

use self::sender::Sender;
use crate::queue::{News, Queue};

pub(crate) fn start(queue: &Arc<Queue>, capacity: Option<usize>, calls: Outbox<OutgoingCall>, replies: Arc<Replies>) {
    runtime().spawn(Sender::new(queue, capacity, calls).run());
    queue.spawn_until_closed(fetch_replies(queue.clone(), replies));
    queue.spawn_until_closed(create_schema(queue.clone()));
}

/// A process that makes its calls only in transactions would otherwise never connect after a failed start-up check.
async fn create_schema(queue: Arc<Queue>) {
    if !queue.server().has_schema() {
        queue.retry(|| queue.server().check()).await;
    }
}

/// A reply is deleted only by the statement after the one that read it, so a lost answer loses no reply.
async fn fetch_replies(queue: Arc<Queue>, replies: Arc<Replies>) {
    let mut read: Vec<Uuid> = Vec::new();
    loop {
        if read.is_empty() {
            replies.any_expected().await;
            let _ = timeout(queue.settings().poll_interval, queue.hear(News::Replies)).await;
        }
        let take = || sqlx::query("SELECT * FROM offhand.take_replies($1, $2)").bind(queue.caller_id()).bind(&read);
        let rows: Vec<(Uuid, String, String)> = queue.retry(|| queue.fetch(take())).await;
        read = rows.iter().map(|(id, ..)| *id).collect();
        rows.into_iter().for_each(|(id, outcome, body)| replies.deliver(id, Reply::from_parts(&outcome, body.into())));
    }
}
