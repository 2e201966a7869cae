//! The failed calls whose handles are still held. Nobody drops those when the process ends.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::task_ref::TaskRef;
use super::trailer::Report;
use crate::context::CallSpan;
use crate::failure::{FailureDetail, TaskFailure};
use crate::sys::{fork, lock, log};

struct Unread {
    /// It may also have calls whose handles have been read or dropped since.
    calls: VecDeque<TaskRef>,
    /// The length at which to forget those.
    sweep_at: usize,
    /// How many calls the reports at exit have taken.
    taken: u64,
    is_process_ending: bool,
}

static UNREAD: Mutex<Unread> =
    Mutex::new(Unread { calls: VecDeque::new(), sweep_at: 0, taken: 0, is_process_ending: false });

/// `task` must be done.
#[cold]
pub(super) fn track(task: TaskRef) {
    // A forked child runs no drain, and its parent may have held the lock.
    if fork::is_broken() {
        return report(&task);
    }
    let mut unread = lock(&UNREAD);
    if unread.is_process_ending {
        drop(unread);
        return report(&task);
    }
    if unread.calls.len() >= unread.sweep_at {
        unread.calls.retain(|call| call.has_handle());
        unread.sweep_at = 2 * unread.calls.len() + 32;
    }
    unread.calls.push_back(task);
}

/// At most this many failures are unread.
pub(crate) fn unread_failures() -> usize {
    lock(&UNREAD).calls.len()
}

/// It rises as [`report_unread`] goes on, whatever fails meanwhile.
pub(crate) fn report_progress() -> u64 {
    lock(&UNREAD).taken
}

/// The calls that have failed so far. Traffic may add new ones faster than they are reported.
fn take_backlog() -> impl Iterator<Item = TaskRef> {
    let take_oldest = || {
        let mut unread = lock(&UNREAD);
        unread.taken += 1;
        unread.calls.pop_front()
    };
    std::iter::from_fn(take_oldest).take(unread_failures())
}

/// Reports every such failure, oldest first. Its handle still gives the error, and does not report it again.
pub(crate) fn report_unread() {
    take_backlog().for_each(|task| report(&task));
}

/// As [`report_unread`], and from now on a call that fails is reported at once.
pub(crate) fn report_unread_from_now_on() {
    lock(&UNREAD).is_process_ending = true;
    report_unread();
}

/// As [`report_unread`], but straight to stderr, for when the handler or the subscriber is stuck.
pub(crate) fn print_unread() {
    for (Report { reporter, origin, detail, .. }, _) in take_backlog().filter_map(|task| take_report(&task)) {
        let executor = reporter.executor.clone();
        let failure = TaskFailure { function: origin.function(), location: origin.location, executor, detail };
        log::stderr_line(format_args!("{failure}"));
    }
}

pub(super) fn report(task: &TaskRef) {
    if let Some((report, span)) = take_report(task) {
        report.deliver_in(&span);
    }
}

/// The error stays with its handle, so the report has only its text.
fn take_report(task: &TaskRef) -> Option<(Report, CallSpan)> {
    let mut join = task.join_state();
    let reporter = join.take_unread()?;
    let detail = match &join.error {
        Some(error) => error.without_payload().into(),
        None if task.state.load().has_output() => {
            // SAFETY: the failure was unread and we hold the lock, so the output is there, and is not used meanwhile.
            let error = unsafe { (task.vtable.error_of)(task.0.payload()).map(|error| error.as_ref()) };
            FailureDetail::describing(error?, task.vtable.view_error)
        }
        None => return None,
    };
    let detail = FailureDetail::with_earlier_attempts(detail, task.earlier_attempts());
    let (within_handler, span) = (join.within_handler, std::mem::take(&mut join.span));
    Some((Report { reporter, within_handler, origin: task.origin(), detail }, span))
}
