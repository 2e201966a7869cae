//! Decides what becomes of a message, before and after its task has run.

use offhand_core::hooks::broker::{Backoff, FailureDetail, task_error};
use offhand_core::hooks::macros::{BodyKind, Site};
use offhand_core::{Executor, TaskError, TaskErrorKind};

use super::catalogue::{BoundTask, Catalogue};
use super::current::Call;
use super::delivery::{Delivery, Next};
use super::run::Output;
use crate::message::{Envelope, Fault, History, Lane, Malformed, Reply, Unreadable, shortened};
use crate::task::Returned;
use crate::warnings::warn;

/// After this many lost deliveries, a call moves to the solo lane.
const LOSSES_BEFORE_SOLO: u32 = 2;
/// After this many lost deliveries from the solo lane, a call becomes a dead letter.
const LOSSES_IN_SOLO: u32 = 3;
/// With the default delays, an unknown call waits 51 minutes for a worker that knows it.
const MAX_DEFERRALS: u32 = 8;

/// Failure reports name this site when a message names no function of this program.
static NO_FUNCTION: Site = Site::new(|| "an unknown task::", "", std::panic::Location::caller(), BodyKind::Plain, None);

pub(super) enum Action<'a> {
    Run(&'a BoundTask, Call),
    Settle(Disposition),
}

pub(super) struct Disposition {
    pub next: Next,
    pub reply: Option<Reply>,
    pub report: Option<(&'static Site, FailureDetail)>,
}

impl From<Next> for Disposition {
    fn from(next: Next) -> Self {
        Self { next, reply: None, report: None }
    }
}

pub(super) struct DeliveryPolicy {
    executor: Executor,
    tasks: Catalogue,
    /// The pauses of a call whose task is unknown.
    deferral: Backoff,
}

impl DeliveryPolicy {
    pub fn new(executor: &Executor, tasks: Catalogue, deferral: Backoff) -> Self {
        Self { executor: executor.clone(), tasks, deferral }
    }

    pub fn tasks(&self) -> &Catalogue {
        &self.tasks
    }

    pub fn before_run(&self, delivery: &impl Delivery) -> Action<'_> {
        let history = delivery.history();
        let Envelope { id, task: name, version, key } = match delivery.envelope() {
            Ok(envelope) => envelope,
            Err(Unreadable::NewerFormat(format)) => {
                return Action::Settle(self.unknown(history, format!("format {format}")));
            }
            Err(Unreadable::Malformed(why)) => return Action::Settle(self.malformed(&NO_FUNCTION, history, &why)),
        };
        Action::Settle(match self.tasks.get(name) {
            None => self.unknown(history, format!("the task {name:?}")),
            Some(known) if version > known.task.version => {
                self.unknown(history, format!("version {version} of {name:?}"))
            }
            Some(_) if delivery.lane() != Lane::Solo && history.lost_deliveries >= LOSSES_BEFORE_SOLO => {
                Next::Solo(history).into()
            }
            Some(known) if history.lost_deliveries >= LOSSES_IN_SOLO => {
                let why = "the call was given up: again and again its worker died, was cut off, or held it past \
                           its `lease` or `ack-timeout`";
                self.dead(known.task.site, history, Fault::Crashed, why.into())
            }
            Some(known) => {
                return Action::Run(known, Call { id: id.into(), attempt: history.attempt, key: key.map(Into::into) });
            }
        })
    }

    pub fn after_run(&self, bound: &BoundTask, history: History, run: Result<Output, TaskError>) -> Disposition {
        let site = bound.task.site;
        let ran = History { attempt: history.attempt.saturating_add(1), ..history };
        let retry = || {
            let pause = bound.retry?.pause(history.retries)?;
            Some(Next::Later(History { retries: history.retries + 1, ..ran }, pause).into())
        };
        let Returned { reply, error, may_retry } = match run {
            Ok(Some(Ok(returned))) => returned,
            Ok(Some(Err(Malformed(why)))) => return self.malformed(site, history, &why),
            Ok(None) => return Next::Unstarted.into(),
            Err(error) => {
                let fault = match error.kind() {
                    TaskErrorKind::ShutDown => return Next::Unstarted.into(),
                    TaskErrorKind::Cancelled => return Next::Aborted.into(),
                    TaskErrorKind::Panicked => Fault::Panicked,
                    TaskErrorKind::TimedOut => Fault::TimedOut,
                    _ => Fault::NotRun,
                };
                let may_retry = fault == Fault::TimedOut && site.body() == BodyKind::Async;
                return may_retry.then(retry).flatten().unwrap_or_else(|| {
                    let detail = FailureDetail::from(error).with_earlier_attempts(earlier_attempts(history));
                    let disposition = self.dead(site, ran, fault, detail.cause().to_string());
                    Disposition { report: Some((site, detail)), ..disposition }
                });
            }
        };
        if let Some(retry) = may_retry.then(retry).flatten() {
            return retry;
        }
        let error = error.map(|detail| detail.with_earlier_attempts(earlier_attempts(history)));
        let next = match &error {
            Some(error) if bound.retry.is_some_and(|policy| policy.max_retries > 0) => {
                let why = if may_retry { "no retry was left" } else { "`when` allowed no retry" };
                Next::Dead(ran, shortened(&format!("{why}, and {}", error.cause())))
            }
            _ => Next::Done,
        };
        let lost = || match &reply {
            Some(Reply::Failed(fault, why)) => Some(self.failure(*fault, why, ran)),
            _ => None,
        };
        Disposition { next, report: error.or_else(lost).map(|detail| (site, detail)), reply }
    }

    /// Delays a call that this worker does not know, because a deployment may soon bring a worker that does.
    fn unknown(&self, history: History, what: String) -> Disposition {
        let deferrals = history.deferrals;
        if deferrals >= MAX_DEFERRALS {
            return self.dead(&NO_FUNCTION, history, Fault::NotRun, format!("no worker knows {what}"));
        }
        if deferrals == 0 {
            warn(
                self.executor.name(),
                format_args!("this worker does not know {what}; the call waits for one that does"),
            );
        }
        Next::Later(History { deferrals: deferrals + 1, ..history }, self.deferral.pause(deferrals)).into()
    }

    fn malformed(&self, site: &'static Site, history: History, why: &str) -> Disposition {
        self.dead(site, history, Fault::Malformed, format!("the call is malformed: {why}"))
    }

    fn dead(&self, site: &'static Site, history: History, fault: Fault, why: String) -> Disposition {
        let report = Some((site, self.failure(fault, &why, history)));
        Disposition { next: Next::Dead(history, shortened(&why)), reply: Some(Reply::Failed(fault, why)), report }
    }

    fn failure(&self, fault: Fault, why: &str, history: History) -> FailureDetail {
        let error = task_error(&self.executor, fault.kind(), why.to_owned());
        FailureDetail::from(error).with_earlier_attempts(earlier_attempts(history))
    }
}

/// `history.attempt` is the number of the attempt that comes next.
fn earlier_attempts(history: History) -> u32 {
    history.attempt.saturating_sub(1)
}
