//! What RabbitMQ cannot do for a task.

use std::collections::BTreeSet;
use std::time::Duration;

use offhand_core::hooks::broker::{Backoff, RetryPolicy};
use offhand_remote::hooks::broker::{Origin, PlannedTask};

/// Each distinct pause needs a replicated queue.
const MAX_PAUSES: usize = 32;

/// The pauses of the tasks' own retries.
///
/// # Errors
/// Names each task that needs more than RabbitMQ has.
pub(crate) fn retry_pauses(tasks: &[PlannedTask]) -> Result<BTreeSet<Duration>, String> {
    let (mut pauses, mut faults) = (BTreeSet::new(), Vec::new());
    for planned in tasks {
        match check(planned) {
            Ok(own) => pauses.extend(own),
            Err(why) => faults.push(format!("{} {why}", planned.task.place())),
        }
    }
    if faults.is_empty() { Ok(pauses) } else { Err(faults.join("; ")) }
}

fn check(PlannedTask { task, policy }: &PlannedTask) -> Result<BTreeSet<Duration>, String> {
    match (task.origin, &policy.retry) {
        (Origin::Calls, _) if task.site.has_key() => {
            Err("has a `key`, and RabbitMQ cannot keep calls in order: remove it, or use PostgreSQL".into())
        }
        (Origin::Schedule, _) => {
            Err("is a `remote` schedule, which RabbitMQ cannot keep: remove `remote`, or use PostgreSQL".into())
        }
        (_, Some(RetryPolicy { backoff: Backoff::Exponential { jitter, .. }, .. })) if !jitter.is_zero() => {
            Err("has a `jitter`, and RabbitMQ has only fixed pauses: remove it, or use PostgreSQL".into())
        }
        (_, Some(retry @ RetryPolicy { backoff: Backoff::Exponential { .. }, .. })) => distinct_pauses(retry),
        (_, _) => Ok(BTreeSet::new()),
    }
}

/// The pauses never shrink, so the list is complete once it has the last one.
fn distinct_pauses(retry: &RetryPolicy) -> Result<BTreeSet<Duration>, String> {
    let pauses: BTreeSet<_> = (0..).map_while(|retries| retry.pause(retries)).take(MAX_PAUSES).collect();
    match retry.max_retries.checked_sub(1).and_then(|last| retry.pause(last)) {
        Some(last) if !pauses.contains(&last) => Err(format!(
            "has more than {MAX_PAUSES} different pauses, and RabbitMQ needs a queue for each: lower `max_delay`, or \
             raise `multiplier`"
        )),
        _ => Ok(pauses),
    }
}
