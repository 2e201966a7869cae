//! One executor's queue, as this process knows it.

use std::sync::{Arc, Once};
use std::time::Duration;

use offhand_config::Remote;
use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{Backoff, BrokerSpec, Warnings, runtime};
use sqlx::FromRow;
use sqlx::postgres::PgRow;
use tokio::sync::{Mutex, Notify, watch};
use tokio::time::sleep;
use uuid::Uuid;

use crate::address::Address;
use crate::link::{Link, Query, Server};
use crate::listener::{Heard, listen};
use crate::schema::Owner;

const MAX_NAME_BYTES: usize = 200;
/// A shorter lease could run out before its claim has been read.
const MIN_LEASE: Duration = Duration::from_millis(100);

/// Something that the database may have for this process.
#[derive(Clone, Copy)]
pub(crate) enum News {
    Calls,
    Replies,
}

pub(crate) struct Queue {
    settings: Remote,
    server: Arc<Server>,
    warnings: Warnings,
    /// Names this process in the calls whose replies it wants.
    caller_id: Uuid,
    /// It is indexed by `News`.
    news: [Notify; 2],
    listening: Once,
    /// For replies, schedules and tidying, which are not worth a connection each.
    shared_link: Mutex<Link>,
    is_closed: watch::Sender<bool>,
}

impl Queue {
    pub fn new(spec: &BrokerSpec<'_>) -> Result<Arc<Self>, String> {
        let settings = spec.settings.clone();
        if !(1..=MAX_NAME_BYTES).contains(&settings.queue.len()) || settings.queue.contains(char::is_control) {
            return Err(format!("`queue` must have 1 to {MAX_NAME_BYTES} bytes and no control character"));
        } else if settings.lease < MIN_LEASE {
            return Err(format!("`lease` must be {MIN_LEASE:?} or longer"));
        }
        let name = format!("offhand {} (process {})", spec.executor, std::process::id());
        let owner = if settings.declare_queues { Owner::Offhand } else { Owner::Operator };
        let server = Server::new(Address::parse(spec.url.expose(), &name)?, owner);
        Ok(Arc::new(Self {
            settings,
            shared_link: server.link().into(),
            server,
            warnings: Warnings::new(spec.executor),
            caller_id: Uuid::new_v4(),
            news: Default::default(),
            listening: Once::new(),
            is_closed: watch::Sender::new(false),
        }))
    }

    pub fn name(&self) -> &str {
        &self.settings.queue
    }

    pub fn settings(&self) -> &Remote {
        &self.settings
    }

    pub fn server(&self) -> &Arc<Server> {
        &self.server
    }

    pub fn warnings(&self) -> &Warnings {
        &self.warnings
    }

    pub fn caller_id(&self) -> Uuid {
        self.caller_id
    }

    pub fn announce(&self, news: News) {
        self.news[news as usize].notify_one();
    }

    /// Returns when there may be `news`. The first call begins to listen.
    pub async fn hear(self: &Arc<Self>, news: News) {
        self.listening.call_once(|| {
            if self.settings.notify {
                self.spawn_until_closed(self.clone().pass_on_notifications());
            }
        });
        self.news[news as usize].notified().await;
    }

    async fn pass_on_notifications(self: Arc<Self>) {
        let caller_id = self.caller_id.to_string();
        let hear = |heard: Heard<'_>| match heard {
            Heard::Payload(payload) if payload == self.name() => self.announce(News::Calls),
            Heard::Payload(payload) if payload == caller_id => self.announce(News::Replies),
            Heard::Payload(_) => {}
            Heard::Anything => [News::Calls, News::Replies].into_iter().for_each(|news| self.announce(news)),
        };
        listen(self.server.address(), &self.warnings, hear).await;
    }

    /// Runs a statement on the shared connection.
    pub async fn fetch<T: for<'r> FromRow<'r, PgRow>>(&self, query: Query<'_>) -> Result<Vec<T>, BrokerError> {
        Ok(self.shared_link.lock().await.fetch_all(query).await?)
    }

    /// Repeats `attempt` until it succeeds.
    pub async fn retry<T, F: Future<Output = Result<T, BrokerError>>>(&self, mut attempt: impl FnMut() -> F) -> T {
        let (mut backoff, mut has_failed) = (Backoff::for_reconnecting(), false);
        loop {
            match attempt().await {
                Ok(done) => {
                    has_failed.then(|| self.warnings.note_recovery());
                    return done;
                }
                Err(error) => self.warnings.warn_of_error(&error),
            }
            has_failed = true;
            sleep(backoff.pause()).await;
        }
    }

    pub fn spawn_until_closed(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut is_closed = self.is_closed.subscribe();
        runtime().spawn(async move {
            tokio::select! {
                () = work => {}
                _ = is_closed.wait_for(|is_closed| *is_closed) => {}
            }
        });
    }

    /// Ends the background work, and deletes this process's own rows.
    pub async fn close(&self) {
        self.is_closed.send_replace(true);
        let forget =
            "WITH replies AS (DELETE FROM offhand.reply WHERE caller = $1) DELETE FROM offhand.caller WHERE id = $1";
        let mut link = self.shared_link.lock().await;
        // If this fails, workers delete the rows when those expire.
        if self.server.has_schema() {
            let _ = link.execute(sqlx::query(forget).bind(self.caller_id)).await;
        }
        link.close().await;
    }
}
