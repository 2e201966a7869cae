//! Decides what becomes of a message, before and after its task has run.

use std::time::Duration;

use lapin::BasicProperties;
use offhand_core::hooks::broker::{FailureDetail, RetryPolicy, task_error};
use offhand_core::hooks::macros::{BodyKind, Site};
use offhand_core::{Executor, TaskError, TaskErrorKind};

use super::Call;
use crate::broker::Source;
use crate::task::{Catalogue, RemoteTask, Returned};
use crate::wire::{self, Envelope, Fault, History, Malformed, Reply, Unreadable};

/// After this many unacknowledged deliveries, a call moves to the solo queue.
const LOSSES_BEFORE_SOLO: u32 = 2;
/// After this many unacknowledged deliveries from the solo queue, a call becomes a dead letter.
const LOSSES_IN_SOLO: u32 = 3;
/// With the default delays, an unknown call waits 51 minutes for a worker that knows it.
const MAX_DEFERRALS: u32 = 8;

/// Failure reports name this site when a message names no function of this program.
static NO_FUNCTION: Site = Site::new(|| "an unknown task::", "", std::panic::Location::caller(), BodyKind::Plain, None);

pub(super) enum Action {
    Run(&'static RemoteTask, Call),
    Settle(Disposition),
}

pub(super) struct Disposition {
    pub next: Next,
    pub reply: Option<Reply>,
    pub report: Option<(&'static Site, FailureDetail)>,
}

pub(super) enum Next {
    Done,
    /// It goes back to the work queue after this pause.
    Later(History, Duration),
    Solo(History),
    Dead(History, String),
    /// The message is too large to publish again, so the broker has to move it to the dead letters.
    Reject,
    /// The message stays unacknowledged, so that the broker gives it to another worker.
    Leave,
}

impl From<Next> for Disposition {
    fn from(next: Next) -> Self {
        Self { next, reply: None, report: None }
    }
}

pub(super) struct DeliveryPolicy {
    pub executor: Executor,
    pub tasks: Catalogue,
    pub retry: RetryPolicy,
}

impl DeliveryPolicy {
    pub fn before_run(&self, properties: &BasicProperties, source: Source) -> Action {
        let history = History::read(properties);
        if wire::has_oversized_headers(properties) {
            let disposition = self.malformed(&NO_FUNCTION, history, "its headers are past 32 KiB");
            return Action::Settle(Disposition { next: Next::Reject, ..disposition });
        }
        let Envelope { id, task: name, version } = match Envelope::read(properties) {
            Ok(envelope) => envelope,
            Err(Unreadable::NewerFormat(format)) => {
                return Action::Settle(self.unknown(history, format!("format {format}")));
            }
            Err(Unreadable::Lacks(field)) => {
                return Action::Settle(self.malformed(&NO_FUNCTION, history, &format!("it has no valid `{field}`")));
            }
        };
        Action::Settle(match self.tasks.get(name) {
            None => self.unknown(history, format!("the task {name:?}")),
            Some(task) if version > task.version => self.unknown(history, format!("version {version} of {name:?}")),
            Some(_) if source == Source::Work && history.lost_deliveries >= LOSSES_BEFORE_SOLO => {
                Next::Solo(history).into()
            }
            Some(task) if history.lost_deliveries >= LOSSES_IN_SOLO => {
                let why = "the call was given up: again and again its worker died, was cut off or passed `ack-timeout`";
                self.dead(task.site, history, Fault::Crashed, why.into())
            }
            Some(task) => return Action::Run(task, Call { id: id.into(), attempt: history.attempt }),
        })
    }

    pub fn after_run(
        &self,
        site: &'static Site,
        history: History,
        run: Result<Result<Returned, Malformed>, TaskError>,
    ) -> Disposition {
        let ran = History { attempt: history.attempt.saturating_add(1), ..history };
        let Returned { json, error } = match run {
            Ok(Ok(returned)) => returned,
            Ok(Err(Malformed(why))) => return self.malformed(site, history, &why),
            // A shutdown dropped the call or aborted its body, so another worker has to run it.
            Err(error) if matches!(error.kind(), TaskErrorKind::ShutDown | TaskErrorKind::Cancelled) => {
                return Next::Leave.into();
            }
            Err(error) => {
                let fault = if error.kind() == TaskErrorKind::Panicked { Fault::Panicked } else { Fault::NotRun };
                let detail = FailureDetail::from(error).with_earlier_attempts(earlier_attempts(history));
                let disposition = self.dead(site, ran, fault, detail.cause().to_string());
                return Disposition { report: Some((site, detail)), ..disposition };
            }
        };
        let error = error.map(|detail| detail.with_earlier_attempts(earlier_attempts(history)));
        let next = match (error.as_ref().map(FailureDetail::cause), self.retry.pause(history.retries)) {
            (Some(_), Some(pause)) => {
                return Next::Later(History { retries: history.retries + 1, ..ran }, pause).into();
            }
            (Some(cause), None) if self.retry.max_retries > 0 => {
                Next::Dead(ran, format!("no retry was left, and {cause}"))
            }
            (_, _) => Next::Done,
        };
        let (reply, detail) = match json {
            Ok(json) => (Reply::Returned(json), error),
            Err(why) => {
                let why = format!("the task ran, but its result {why}");
                let lost = self.failure(Fault::ResultLost, &why, ran);
                (Reply::Failed(Fault::ResultLost, why), error.or(Some(lost)))
            }
        };
        Disposition { next, reply: Some(reply), report: detail.map(|detail| (site, detail)) }
    }

    /// Delays a call that this worker does not know, because a deployment may soon bring a worker that does.
    fn unknown(&self, history: History, what: String) -> Disposition {
        let deferrals = history.deferrals;
        if deferrals >= MAX_DEFERRALS {
            return self.dead(&NO_FUNCTION, history, Fault::NotRun, format!("no worker knows {what}"));
        }
        if deferrals == 0 {
            crate::warn(
                self.executor.name(),
                format_args!("this worker does not know {what}; the call waits for one that does"),
            );
        }
        Next::Later(History { deferrals: deferrals + 1, ..history }, self.retry.backoff.pause(deferrals)).into()
    }

    fn malformed(&self, site: &'static Site, history: History, why: &str) -> Disposition {
        self.dead(site, history, Fault::Malformed, format!("the call is malformed: {why}"))
    }

    fn dead(&self, site: &'static Site, history: History, fault: Fault, why: String) -> Disposition {
        let report = Some((site, self.failure(fault, &why, history)));
        Disposition { next: Next::Dead(history, why.clone()), reply: Some(Reply::Failed(fault, why)), report }
    }

    fn failure(&self, fault: Fault, why: &str, history: History) -> FailureDetail {
        let error = task_error(&self.executor, fault.kind(), why.to_owned());
        FailureDetail::from(error).with_earlier_attempts(earlier_attempts(history))
    }
}

/// `history.attempt` is the number of the attempt that comes next.
pub(super) fn earlier_attempts(history: History) -> u32 {
    history.attempt.saturating_sub(1)
}
