//! Stores each run of a `remote` schedule when it is due. Every worker tries, and one succeeds.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use offhand_core::hooks::broker::{Overrun, StoredSchedule};
use offhand_remote::hooks::macros::RemoteTask;
use tokio::time::sleep;
use uuid::Uuid;

use crate::queue::{News, Queue};
use crate::time::ServerTime;

/// Another process may change the next time, as a new release with a new trigger does.
const MAX_SLEEP: Duration = Duration::from_secs(60);
/// How long a process leaves the next step to those that have the stored trigger.
const HEAD_START: Duration = Duration::from_secs(5);

/// The columns of `offhand.read_schedule`.
type ScheduleRow = (ServerTime, Option<String>, Option<ServerTime>, i64, bool);

/// What the database says about a schedule. Its times are on the server's clock.
struct State {
    now: SystemTime,
    /// Whether it was last written with this process's trigger. It is `None` if it has never been written.
    has_our_trigger: Option<bool>,
    next_run: Option<SystemTime>,
    is_running: bool,
}

enum Action {
    Sleep(Duration),
    AwaitRun,
    Plan(Option<SystemTime>),
    RunAndPlan(Option<SystemTime>),
}

/// A changed trigger takes effect at start-up. Later, two releases would take turns in undoing each other's.
fn decide(schedule: &StoredSchedule, state: &State, is_start: bool) -> Action {
    let State { now, has_our_trigger, next_run, is_running } = *state;
    let is_missed = next_run.is_some_and(|due| due <= now);
    if has_our_trigger.is_none() || is_start && has_our_trigger == Some(false) && !is_missed {
        return Action::Plan(schedule.first(now));
    }
    match (next_run, schedule.overrun()) {
        (Some(due), _) if !is_missed => Action::Sleep(due.duration_since(now).unwrap_or_default()),
        (Some(due), Overrun::Skip) if is_running => Action::Plan(schedule.next(due, now)),
        _ if is_running => Action::AwaitRun,
        (Some(_), Overrun::Impossible) => Action::RunAndPlan(None),
        (Some(due), _) => Action::RunAndPlan(schedule.next(due, now)),
        (None, _) => schedule.next(now, now).map_or(Action::Sleep(MAX_SLEEP), |next| Action::Plan(Some(next))),
    }
}

pub(super) async fn keep(queue: &Queue, task: &'static RemoteTask, schedule: Arc<StoredSchedule>) {
    let (key, trigger, mut is_start) = (format!("schedule {}", task.name), schedule.describe(), true);
    let call = |sql| sqlx::query(sql).bind(queue.name()).bind(task.name).bind(&key);
    let mut waited_at_revision = None;
    loop {
        let read = || queue.fetch(call("SELECT * FROM offhand.read_schedule($1, $2, $3)"));
        let rows: Vec<ScheduleRow> = queue.retry(read).await;
        let Some((now, stored_trigger, next_run, revision, is_running)) = rows.into_iter().next() else { return };
        let has_our_trigger = stored_trigger.map(|stored| stored == trigger);
        let state = State { now: now.into(), has_our_trigger, next_run: next_run.map(Into::into), is_running };
        schedule.show_next_run(state.next_run);

        let is_start = std::mem::take(&mut is_start);
        // A newer release has stored its trigger, and each step of this one would put the old trigger back.
        let is_outdated = has_our_trigger == Some(false) && !is_start;
        let (next_run, run_id) = match decide(&schedule, &state, is_start) {
            Action::Plan(_) | Action::RunAndPlan(_) if is_outdated && waited_at_revision != Some(revision) => {
                waited_at_revision = Some(revision);
                sleep(HEAD_START).await;
                continue;
            }
            Action::Plan(next_run) => (next_run, None),
            Action::RunAndPlan(next_run) => (next_run, Some(Uuid::new_v4())),
            Action::Sleep(duration) => {
                sleep(duration.min(MAX_SLEEP)).await;
                continue;
            }
            Action::AwaitRun => {
                sleep(queue.settings().poll_interval).await;
                continue;
            }
        };
        // The revision makes it safe to send this again.
        let advance = || {
            let advance = call("SELECT offhand.advance_schedule($1, $2, $3, $4, $5, $6, $7, $8)").bind(&trigger);
            let advance = advance.bind(next_run.map(ServerTime::from)).bind(revision);
            queue.fetch::<()>(advance.bind(run_id).bind(i64::from(task.version)))
        };
        queue.retry(advance).await;
        queue.announce(News::Calls);
    }
}
