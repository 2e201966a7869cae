//! Group commit: one statement stores all the calls that have gathered while the one before was under way.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{Backoff, Entry, Lane, Outbox, Outgoing, OutgoingCall, SendError};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::room::Room;
use crate::link::{Failure, Link, Query};
use crate::queue::{News, Queue};
use crate::time::delay_and_time;

const MAX_CALLS: usize = 1000;
const MAX_BYTES: usize = 8 << 20;
/// A worker that has been notified soon looks again by itself, so a stream of batches notifies only this often.
const NOTIFY_INTERVAL: Duration = Duration::from_millis(4);

/// It has one batch under way at a time, which keeps this process's calls in order.
pub(super) struct Sender {
    queue: Arc<Queue>,
    link: Link,
    outbox: Outbox<OutgoingCall>,
    /// It is `None` for an unbounded queue.
    room: Option<Room>,
    batches: i64,
    /// It is `None` once the stream of batches has had a gap.
    notified_at: Option<Instant>,
    backoff: Backoff,
}

#[derive(Default)]
struct Batch {
    entries: Vec<Entry<OutgoingCall>>,
    reply_tos: Vec<Option<Uuid>>,
    nested: Vec<bool>,
    /// How many of the calls take room in the queue.
    bounded: usize,
}

impl Sender {
    pub fn new(queue: &Arc<Queue>, capacity: Option<usize>, outbox: Outbox<OutgoingCall>) -> Self {
        let (link, room, backoff) = (queue.server().link(), capacity.map(Room::new), Backoff::for_reconnecting());
        Self { queue: queue.clone(), link, outbox, room, batches: 0, notified_at: None, backoff }
    }

    pub async fn run(mut self) {
        while self.outbox.ready().await {
            match self.count_room().await {
                Ok(room) => {
                    let batch = self.gather(room);
                    self.store(batch).await;
                }
                Err(error) => self.pause_after(error).await,
            }
        }
    }

    async fn pause_after(&mut self, error: BrokerError) {
        self.queue.warnings().warn_of_error(&error);
        self.outbox.note_error(error);
        self.notified_at = None;
        self.outbox.during(sleep(self.backoff.pause())).await;
    }

    /// How many more calls the queue takes.
    async fn count_room(&mut self) -> Result<usize, BrokerError> {
        let (Some(room), began) = (&mut self.room, std::time::Instant::now()) else { return Ok(usize::MAX) };
        if let Some(most) = room.wanted_count(began) {
            let count = sqlx::query("SELECT offhand.count_waiting($1, $2)").bind(self.queue.name());
            let count = count.bind(i64::try_from(most).unwrap_or(i64::MAX));
            let (waiting,): (i64,) = self.outbox.during(self.link.fetch_one(count)).await?;
            room.note_count(waiting as usize, began.elapsed(), std::time::Instant::now());
        }
        Ok(room.left())
    }

    /// Calls that find no room are refused only if there was none to begin with, since a new count may find more.
    fn gather(&mut self, room: usize) -> Batch {
        let (mut batch, mut bytes) = (Batch::default(), 0);
        let (mut left_out, mut held_keys) = (Vec::new(), HashSet::new());
        while batch.entries.len() < MAX_CALLS
            && bytes < MAX_BYTES
            && (room == 0 || batch.bounded < room)
            && let Some(mut entry) = self.outbox.pop()
        {
            let ((wants_reply, lane), call) = (entry.outgoing.begin_attempt(), entry.outgoing.call());
            // A task that waited for room for its nested call could be the one that has to make it.
            let is_bounded = lane == Lane::Work && call.not_before.is_none();
            if room == 0 && is_bounded {
                held_keys.extend(call.key.clone().filter(|_| !entry.outgoing.max_wait().is_zero()));
                left_out.push((entry, Outbox::refuse as fn(&mut _, _)));
                continue;
            }
            // No call may overtake one with its key that will be tried again.
            if call.key.as_ref().is_some_and(|key| held_keys.contains(key)) {
                left_out.push((entry, Outbox::put_back));
                continue;
            }
            bytes += call.body.len();
            batch.bounded += usize::from(is_bounded);
            batch.reply_tos.push(wants_reply.then(|| self.queue.caller_id()));
            batch.nested.push(lane == Lane::Nested);
            batch.entries.push(entry);
        }
        left_out.into_iter().for_each(|(entry, give_back)| give_back(&mut self.outbox, entry));
        batch
    }

    /// If the answer is lost, the very same batch is sent again, and the server stores it only once.
    async fn store(&mut self, mut batch: Batch) {
        self.batches += 1;
        let mut in_doubt_since = None;
        while !batch.entries.is_empty() {
            let sent = Instant::now();
            let notify = self.notified_at.is_none_or(|time| sent >= time + NOTIFY_INTERVAL);
            if notify {
                self.notified_at = Some(sent);
            }
            let query = put_batch(&self.queue, self.batches, notify, &batch);
            let Err(Failure { error, may_have_committed }) = self.outbox.during(self.link.execute(query)).await else {
                return self.confirm(batch);
            };
            if may_have_committed {
                in_doubt_since.get_or_insert(sent);
                batch.entries.iter_mut().for_each(|entry| entry.note_doubt(sent));
            }
            match in_doubt_since {
                None => batch.entries.drain(..).for_each(|entry| self.outbox.put_back(entry)),
                Some(since) if since.elapsed() > self.outbox.timeout() => {
                    batch.entries.drain(..).for_each(|entry| entry.fail(SendError::Unconfirmed(error.clone())));
                }
                Some(_) => {}
            }
            self.pause_after(error).await;
        }
    }

    fn confirm(&mut self, batch: Batch) {
        self.room.iter_mut().for_each(|room| room.take(batch.bounded));
        self.backoff.reset();
        self.notified_at.take_if(|_| !self.outbox.is_ready());
        self.queue.announce(News::Calls);
        if self.outbox.confirm(batch.entries) {
            self.queue.warnings().note_recovery();
        }
    }
}

fn put_batch<'a>(queue: &Queue, number: i64, notify: bool, batch: &Batch) -> Query<'a> {
    let calls = || batch.entries.iter().map(|entry| entry.outgoing.call());
    let (delays, times): (Vec<_>, Vec<_>) = calls().map(|call| delay_and_time(call.not_before)).unzip();
    sqlx::query("SELECT offhand.put_batch($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)")
        .bind(queue.caller_id())
        .bind(number)
        .bind(notify && queue.settings().notify)
        .bind(queue.name())
        .bind(calls().map(|call| call.id).collect::<Vec<_>>())
        .bind(calls().map(|call| call.task).collect::<Vec<_>>())
        .bind(calls().map(|call| i64::from(call.version)).collect::<Vec<_>>())
        .bind(calls().map(|call| call.key.as_deref()).collect::<Vec<_>>())
        .bind(calls().map(|call| call.body.as_str()).collect::<Vec<_>>())
        .bind(delays)
        .bind(times)
        .bind(&batch.reply_tos)
        .bind(&batch.nested)
}
