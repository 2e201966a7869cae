//! The calls whose handles have not resolved.

use std::any::type_name;
use std::collections::HashMap;
use std::panic::catch_unwind;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use lapin::types::ShortString;
use offhand_core::hooks::remote::{Resolver, Ticket, Unreported, task_error};
use offhand_core::{Executor, TaskError, TaskErrorKind};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::broker::Topology;
use crate::lock;
use crate::wire::{Fault, Reply};

/// Deadlines are kept to within this, or to within a tenth of the timeout.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// A resolver, without its result's type.
pub(super) trait Ending: Send {
    fn reply(self: Box<Self>, executor: &Executor, reply: Reply);
    /// Ends a call that reached the broker.
    fn give_up(self: Box<Self>, error: TaskError);
    /// Ends a call that is not known to have. If its handle is gone, the report is left to make.
    fn fail(self: Box<Self>, error: TaskError) -> Option<Unreported>;
}

impl<R: DeserializeOwned + Send> Ending for Resolver<R> {
    fn reply(self: Box<Self>, executor: &Executor, reply: Reply) {
        let outcome = match reply {
            Reply::Returned(json) => {
                catch_unwind(|| serde_json::from_slice(&json).ok()).ok().flatten().ok_or_else(|| {
                    (Fault::ResultLost, format!("the task ran, but its result is not a `{}`", type_name::<R>()))
                })
            }
            Reply::Failed(fault, why) => Err((fault, why)),
        };
        self.answer(outcome.map_err(|(fault, why)| task_error(executor, fault.kind(), why)));
    }

    fn give_up(self: Box<Self>, error: TaskError) {
        self.answer(Err(error));
    }

    fn fail(self: Box<Self>, error: TaskError) -> Option<Unreported> {
        self.fail_without_reporting(error)
    }
}

struct Entry {
    ending: Box<dyn Ending>,
    ticket: Ticket,
    /// Since when, and from which queue, a confirmed call awaits its reply.
    awaiting: Option<(Instant, Arc<ShortString>)>,
}

/// Entries leave before they are ended or dropped, since both may run user code.
#[derive(Default)]
pub(super) struct Outstanding {
    calls: Mutex<HashMap<Uuid, Entry>>,
    has_deadlines: Notify,
    /// When the last drain began, and how long a reply may take from then on.
    drain: OnceLock<(Instant, Duration)>,
}

impl Outstanding {
    pub fn add(&self, id: Uuid, ending: Box<dyn Ending>, ticket: Ticket) {
        lock(&self.calls).insert(id, Entry { ending, ticket, awaiting: None });
    }

    /// `None` if the call has ended: the first reply wins.
    pub fn take(&self, id: Uuid) -> Option<Box<dyn Ending>> {
        let entry = lock(&self.calls).remove(&id);
        entry.map(|entry| entry.ending)
    }

    pub fn await_reply(&self, id: Uuid, queue: Arc<ShortString>) {
        if let Some(entry) = lock(&self.calls).get_mut(&id) {
            entry.awaiting = Some((Instant::now(), queue));
            self.has_deadlines.notify_one();
        }
    }

    pub fn begin_drain(&self, patience: Duration) {
        self.drain.get_or_init(|| (Instant::now(), patience));
    }

    /// Ends every handle. A call that was never confirmed is reported.
    pub fn abandon(&self) {
        let all = std::mem::take(&mut *lock(&self.calls));
        drop(all);
    }

    /// Ends the confirmed calls whose reply is late or lost, and forgets those without a handle.
    pub async fn sweep(&self, executor: &Executor, topology: &Topology, timeout: Duration) {
        loop {
            if lock(&self.calls).is_empty() {
                self.has_deadlines.notified().await;
            }
            tokio::time::sleep(SWEEP_INTERVAL.min(timeout / 10)).await;
            let (now, reply_queue) = (Instant::now(), topology.reply_queue());
            let outlasts_drain = |since: Instant| {
                self.drain.get().is_some_and(|&(began, limit)| now.saturating_duration_since(since.max(began)) >= limit)
            };
            let why_over = |entry: &Entry| {
                let (since, queue) = entry.awaiting.as_ref()?;
                if !Arc::ptr_eq(queue, &reply_queue) {
                    Some("the reply queue was lost with its node; the broker has the call, which may have run")
                } else if now.saturating_duration_since(*since) >= timeout {
                    Some("no result came within `result-timeout`; the broker has the call, which may still run")
                } else if outlasts_drain(*since) {
                    Some(
                        "the process is shutting down, and no result came within `confirm-timeout`; \
                         the broker has the call, which may still run",
                    )
                } else {
                    (!entry.ticket.is_awaited()).then_some("the handle was dropped")
                }
            };
            let over: Vec<_> = lock(&self.calls).extract_if(|_, entry| why_over(entry).is_some()).collect();
            for (_, entry) in over {
                let reason = why_over(&entry).unwrap_or_default();
                entry.ending.give_up(task_error(executor, TaskErrorKind::OutcomeUnknown, reason));
            }
        }
    }
}
