//! The calls whose handles have not resolved.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use offhand_core::hooks::broker::{NotBefore, PromiseRef, task_error};
use offhand_core::hooks::lock;
use offhand_core::{Executor, TaskError, TaskErrorKind};
use tokio::sync::Notify;
use uuid::Uuid;

use super::resolver::ErasedResolver;
use crate::message::Reply;

/// How often deadlines are checked. A short timeout is checked more often, at a tenth of its length.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// Counts the places at which this process has received its replies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Address(u64);

struct Entry {
    resolver: Box<dyn ErasedResolver>,
    promise: PromiseRef,
    /// It is set once the broker has confirmed the call.
    expected: Option<Expected>,
}

struct Expected {
    since: Instant,
    /// What was left of the call's delay then.
    delay: Duration,
    address: Address,
}

/// Where a broker hands in the replies for this process.
///
/// An entry is removed from the map before it is ended or dropped, since both may run user code.
pub struct Replies {
    executor: Executor,
    calls: Mutex<HashMap<Uuid, Entry>>,
    address: AtomicU64,
    newly_expected: Notify,
    /// When the last drain began, and how long a reply may take from then on.
    drain: OnceLock<(Instant, Duration)>,
}

/// For the broker.
impl Replies {
    /// Only the first reply to a call counts.
    pub fn deliver(&self, id: Uuid, reply: Reply) {
        if let Some(resolver) = self.take(id) {
            resolver.reply(&self.executor, reply);
        }
    }

    /// Returns once a reply may come.
    pub async fn any_expected(&self) {
        let notified = self.newly_expected.notified();
        if lock(&self.calls).is_empty() {
            notified.await;
        }
    }

    /// No reply will come for the calls that have been sent so far.
    pub fn note_address_lost(&self) {
        self.address.fetch_add(1, Relaxed);
    }
}

impl Replies {
    pub(super) fn new(executor: &Executor) -> Self {
        let (calls, address, newly_expected, drain) = Default::default();
        Self { executor: executor.clone(), calls, address, newly_expected, drain }
    }

    pub(super) fn error(&self, kind: TaskErrorKind, reason: impl Into<Cow<'static, str>>) -> TaskError {
        task_error(&self.executor, kind, reason)
    }

    pub(super) fn address(&self) -> Address {
        Address(self.address.load(Relaxed))
    }

    pub(super) fn add(&self, id: Uuid, resolver: Box<dyn ErasedResolver>, promise: PromiseRef) {
        lock(&self.calls).insert(id, Entry { resolver, promise, expected: None });
    }

    /// Returns `None` if the call has ended already.
    pub(super) fn take(&self, id: Uuid) -> Option<Box<dyn ErasedResolver>> {
        let entry = lock(&self.calls).remove(&id);
        entry.map(|entry| entry.resolver)
    }

    pub(super) fn expect(&self, id: Uuid, address: Address, not_before: Option<NotBefore>) {
        let delay = not_before.map(NotBefore::wait).unwrap_or_default();
        if let Some(entry) = lock(&self.calls).get_mut(&id) {
            entry.expected = Some(Expected { since: Instant::now(), delay, address });
        }
        self.newly_expected.notify_waiters();
    }

    /// Ends the handle of a call that the broker has.
    pub(super) fn give_up(&self, id: Uuid, reason: &'static str) {
        self.take(id).into_iter().for_each(|it| it.give_up(self.error(TaskErrorKind::OutcomeUnknown, reason)));
    }

    /// Limits how long handles wait during a drain. The drain stops this process's workers, and there may be no others.
    pub(crate) fn begin_drain(&self, max_wait: Duration) {
        self.drain.get_or_init(|| (Instant::now(), max_wait));
    }

    /// Ends every handle. A call that was never confirmed is reported.
    pub(crate) fn abandon(&self) {
        let all = std::mem::take(&mut *lock(&self.calls));
        drop(all);
    }

    /// Ends the confirmed calls whose reply is late or lost, and forgets those without a handle.
    pub(super) async fn sweep(self: Arc<Self>, timeout: Duration) {
        loop {
            self.any_expected().await;
            tokio::time::sleep(SWEEP_INTERVAL.min(timeout / 10)).await;
            let now = Instant::now();
            let why_over = |(id, entry): (&Uuid, &Entry)| Some((*id, self.why_over(entry, now, timeout)?));
            let over: Vec<_> = lock(&self.calls).iter().filter_map(why_over).collect();
            over.into_iter().for_each(|(id, reason)| self.give_up(id, reason));
        }
    }

    fn why_over(&self, entry: &Entry, now: Instant, timeout: Duration) -> Option<&'static str> {
        let Expected { since, delay, address } = *entry.expected.as_ref()?;
        let outlasts_drain = |&(began, limit): &_| now.saturating_duration_since(since.max(began)) >= limit;
        if address != self.address() {
            Some("the reply queue was lost with its node; the broker has the call, which may have run")
        } else if now.saturating_duration_since(since).saturating_sub(delay) >= timeout {
            Some("no result came within `result-timeout`; the broker has the call, which may still run")
        } else if self.drain.get().is_some_and(outlasts_drain) {
            Some(
                "the process is shutting down, and no result came within `confirm-timeout`; \
                 the broker has the call, which may still run",
            )
        } else {
            (!entry.promise.is_awaited()).then_some("the handle was dropped")
        }
    }
}
