//! Every meter's name and meaning.
//!
//! The names are spelled as Prometheus shows them, and carry no `Unit`: an exporter appends
//! suffixes only if it is told to, and would then append them in other places than Micrometer.

use std::time::SystemTime;

use metrics::{describe_counter, describe_gauge, describe_histogram};
use offhand_core::{Config, RunOutcome, ScheduleSnapshot, Stats};

pub(super) struct Meter<Read> {
    pub(super) name: &'static str,
    help: &'static str,
    pub(super) read: Read,
}

type Count = Meter<fn(&Stats) -> u64>;
type Level = Meter<fn(&Stats, &Config) -> usize>;

pub(super) const COUNTS: [Count; 7] = [
    Count { name: "executor_completed_tasks_total", help: "Calls run to their end", read: |stats| stats.completed },
    Count { name: "executor_failed_tasks_total", help: "Calls that panicked or gave Err", read: |stats| stats.failed },
    Count { name: "executor_retried_tasks_total", help: "Attempts after the first", read: |stats| stats.retried },
    Count { name: "executor_rejected_tasks_total", help: "Calls refused", read: |stats| stats.rejected },
    Count { name: "executor_discarded_tasks_total", help: "Calls dropped unrun", read: |stats| stats.discarded },
    Count { name: "executor_cancelled_tasks_total", help: "Calls cancelled in time", read: |stats| stats.cancelled },
    Count {
        name: "executor_ran_on_caller_tasks_total",
        help: "Calls run on their caller because the executor was full",
        read: |stats| stats.ran_on_caller,
    },
];

pub(super) const LEVELS: [Level; 10] = [
    Level { name: "executor_active_threads", help: "Calls that are running", read: |stats, _| stats.active },
    Level { name: "executor_queued_tasks", help: "Calls that wait", read: |stats, _| stats.queued },
    Level { name: "executor_delayed_tasks", help: "Calls that wait for their time", read: |stats, _| stats.delayed },
    Level {
        name: "executor_awaiting_retry_tasks",
        help: "Calls in the pause before a retry",
        read: |stats, _| stats.awaiting_retry,
    },
    Level {
        name: "executor_awaiting_key_tasks",
        help: "Calls that wait for their key",
        read: |stats, _| stats.awaiting_key,
    },
    Level {
        name: "executor_queue_remaining_tasks",
        help: "How many more calls may wait",
        read: |stats, _| stats.remaining_capacity.unwrap_or(Config::UNLIMITED.saturating_sub(stats.queued)),
    },
    Level { name: "executor_pool_size_threads", help: "Threads in the pool", read: |stats, _| stats.pool_size },
    Level { name: "executor_pool_core_threads", help: "The core size", read: |_, config| config.core_size },
    Level { name: "executor_pool_max_threads", help: "The max size", read: |_, config| config.max_size },
    Level {
        name: "executor_pool_largest_threads",
        help: "The most threads that the pool has had",
        read: |stats, _| stats.largest_pool_size,
    },
];

/// It has the further labels `function` and `trigger`, and reads zero where there is no value.
type OfSchedule = Meter<fn(&ScheduleSnapshot) -> f64>;

fn unix_seconds(time: Option<SystemTime>) -> f64 {
    time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default().as_secs_f64()
}

pub(super) const OF_SCHEDULES: [OfSchedule; 3] = [
    OfSchedule {
        name: "executor_schedule_next_run_timestamp_seconds",
        help: "When the next run is due",
        read: |schedule| unix_seconds(schedule.next_run),
    },
    OfSchedule {
        name: "executor_schedule_last_run_timestamp_seconds",
        help: "When the last run that has ended began",
        read: |schedule| unix_seconds(schedule.last_run),
    },
    OfSchedule {
        name: "executor_schedule_last_run_failed",
        help: "1 if the last run failed",
        read: |schedule| matches!(schedule.last_outcome, Some(RunOutcome::Failed(_))).into(),
    },
];

/// A histogram, and the gauge of its recent maximum.
pub(super) struct Timing {
    pub(super) name: &'static str,
    pub(super) max_name: &'static str,
    help: &'static str,
}

pub(super) struct Timings {
    pub(super) ran: Timing,
    pub(super) waited: Timing,
}

pub(super) const BY_EXECUTOR: Timings = Timings {
    ran: Timing { name: "executor_seconds", max_name: "executor_seconds_max", help: "Run time" },
    waited: Timing {
        name: "executor_idle_seconds",
        max_name: "executor_idle_seconds_max",
        help: "Wait from call to start",
    },
};

pub(super) const BY_FUNCTION: Timings = Timings {
    ran: Timing {
        name: "executor_function_seconds",
        max_name: "executor_function_seconds_max",
        help: "Run time, by function",
    },
    waited: Timing {
        name: "executor_function_idle_seconds",
        max_name: "executor_function_idle_seconds_max",
        help: "Wait from call to start, by function",
    },
};

pub(super) fn describe() {
    COUNTS.iter().for_each(|count| describe_counter!(count.name, count.help));
    LEVELS.iter().for_each(|level| describe_gauge!(level.name, level.help));
    OF_SCHEDULES.iter().for_each(|meter| describe_gauge!(meter.name, meter.help));
    for timing in [BY_EXECUTOR.ran, BY_EXECUTOR.waited, BY_FUNCTION.ran, BY_FUNCTION.waited] {
        describe_histogram!(timing.name, timing.help);
        describe_gauge!(timing.max_name, format!("{}: the longest in the last two to three minutes", timing.help));
    }
}
