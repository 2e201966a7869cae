//! The calls whose handles have not resolved.

use std::any::type_name;
use std::collections::HashMap;
use std::panic::catch_unwind;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use lapin::types::ShortString;
use offhand_core::hooks::broker::{PromiseRef, Resolver, Unreported, task_error};
use offhand_core::{Executor, TaskError, TaskErrorKind};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::broker::Topology;
use crate::lock;
use crate::wire::{Fault, Reply};

/// How often deadlines are checked. A short timeout is checked more often, at a tenth of its length.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// A resolver, without its result's type.
pub(super) trait ErasedResolver: Send {
    fn reply(self: Box<Self>, executor: &Executor, reply: Reply);
    /// Ends a call that reached the broker.
    fn give_up(self: Box<Self>, error: TaskError);
    /// Ends a call that may not have reached the broker. If its handle is gone, the caller must make the report.
    fn fail(self: Box<Self>, error: TaskError) -> Option<Unreported>;
}

impl<R: DeserializeOwned + Send> ErasedResolver for Resolver<R> {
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
    resolver: Box<dyn ErasedResolver>,
    promise: PromiseRef,
    /// When the broker confirmed the call, and the queue on which the reply will arrive.
    awaiting: Option<(Instant, Arc<ShortString>)>,
}

/// An entry is removed from the map before it is ended or dropped, since both may run user code.
#[derive(Default)]
pub(super) struct Outstanding {
    calls: Mutex<HashMap<Uuid, Entry>>,
    has_deadlines: Notify,
    /// When the last drain began, and how long a reply may take from then on.
    drain: OnceLock<(Instant, Duration)>,
}

impl Outstanding {
    pub fn add(&self, id: Uuid, resolver: Box<dyn ErasedResolver>, promise: PromiseRef) {
        lock(&self.calls).insert(id, Entry { resolver, promise, awaiting: None });
    }

    /// Returns `None` if the call has ended already, so only the first reply counts.
    pub fn take(&self, id: Uuid) -> Option<Box<dyn ErasedResolver>> {
        let entry = lock(&self.calls).remove(&id);
        entry.map(|entry| entry.resolver)
    }

    pub fn await_reply(&self, id: Uuid, queue: Arc<ShortString>) {
        if let Some(entry) = lock(&self.calls).get_mut(&id) {
            entry.awaiting = Some((Instant::now(), queue));
            self.has_deadlines.notify_one();
        }
    }

    pub fn begin_drain(&self, max_wait: Duration) {
        self.drain.get_or_init(|| (Instant::now(), max_wait));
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
                    (!entry.promise.is_awaited()).then_some("the handle was dropped")
                }
            };
            let over: Vec<_> = lock(&self.calls).extract_if(|_, entry| why_over(entry).is_some()).collect();
            for (_, entry) in over {
                let reason = why_over(&entry).unwrap_or_default();
                entry.resolver.give_up(task_error(executor, TaskErrorKind::OutcomeUnknown, reason));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use offhand_core::ExecutorBuilder;
    use offhand_core::hooks::broker as remote;
    use offhand_core::hooks::macros::{
        BodyKind, ErrorView, ResultShape, SendShape, Site, ValueShape, ViewError, no_error,
    };
    use serde::Serialize;

    use super::*;
    use crate::task::Returned;

    static SITE: Site = Site::new(|| "task", "mail", std::panic::Location::caller(), BodyKind::Plain, None);

    /// Checks that a worker writes `output` as `json`, and gives what a caller reads from that reply.
    fn exchange<S: SendShape<R>, R: Serialize + DeserializeOwned + Send + 'static>(
        output: R,
        json: &str,
        view: impl ViewError<S::Error>,
    ) -> Result<S::Value, TaskError<S::Error>> {
        assert_eq!(Returned::of::<S, R>(output, view).json.unwrap(), json.as_bytes());
        let executor = ExecutorBuilder::fixed(1).name("mail").build().unwrap();
        let (resolver, _, handle) = remote::promise::<S, R>(&executor, &SITE, view);
        Box::new(resolver).reply(&executor, Reply::Returned(json.into()));
        handle.join()
    }

    #[test]
    fn a_version_1_reply_is_the_json_of_the_return_type_as_written() {
        assert_eq!(exchange::<ValueShape, u16>(250, "250", no_error).unwrap(), 250);
        exchange::<ValueShape, ()>((), "null", no_error).unwrap();

        let result = |output, json| {
            exchange::<ResultShape, Result<u16, String>>(output, json, |error| ErrorView::Display(error))
        };
        assert_eq!(result(Ok(250), r#"{"Ok":250}"#).unwrap(), 250);
        let error = result(Err("full".into()), r#"{"Err":"full"}"#).unwrap_err();
        assert_eq!((error.kind(), error.executor()), (TaskErrorKind::Failed, "mail"));
        assert_eq!(error.into_returned().unwrap(), "full");
    }

    #[test]
    fn a_confirmed_call_is_not_taken_for_a_finished_one() {
        let executor = ExecutorBuilder::fixed(1).build().unwrap();
        let (resolver, promise, handle) = remote::promise::<ValueShape, u16>(&executor, &SITE, no_error);
        let mut order = offhand_core::finishing_order([handle], Some(Duration::ZERO));
        promise.confirm();
        assert!(order.next().is_none());
        resolver.answer(Ok(250));
        assert_eq!(order.next().unwrap().1.unwrap(), 250);
    }
}
