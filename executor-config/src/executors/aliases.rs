//! Keys that stand for others: Spring Boot's, and `unbounded-queue`.

use offhand_core::{Kind, QueueCapacity};

use super::keys::{QUEUE_CAPACITY, Values};
use super::syntax::{UNBOUNDED, UNLIMITED};
use crate::source::Unset;
use crate::value::{Expected, FromSetting, bare, choice};

pub(super) struct Alias {
    pub name: &'static str,
    pub translate: fn(&str, &Values) -> Result<Meaning, Expected>,
    pub unset: Unset,
}

pub(super) enum Meaning {
    /// The alias sets these keys of ours to these values.
    Sets(Vec<(&'static str, String)>),
    /// The alias has no effect, for this reason.
    Ignored(&'static str),
}

const NOTHING: Meaning = Meaning::Sets(Vec::new());

const fn alias(name: &'static str, translate: fn(&str, &Values) -> Result<Meaning, Expected>) -> Alias {
    Alias { name, translate, unset: Unset::RefuseByName }
}

pub(super) static UNBOUNDED_QUEUE: Alias =
    alias("unbounded-queue", |text, values| match (bool::from_setting(text)?, values.options.queue_capacity) {
        (true, _) => sets(QUEUE_CAPACITY, UNBOUNDED),
        (false, Some(QueueCapacity::Unbounded)) => Ok(Meaning::Ignored("only `queue-capacity` can bound the queue")),
        (false, _) => Ok(NOTHING),
    });

/// In a file, these names follow `spring.task.execution.`.
pub(super) static BOOT_KEYS: &[Alias] = &[
    alias("pool.core-size", |text, values| for_pool(values, sets("core-size", text))),
    alias("pool.max-size", |text, values| for_pool(values, sets("max-size", usize::from_setting(text)?))),
    alias("pool.queue-capacity", |text, values| for_pool(values, queue_capacity(text))),
    alias("pool.allow-core-thread-timeout", |text, values| for_pool(values, sets("allow-core-thread-timeout", text))),
    alias("pool.keep-alive", |text, values| for_pool(values, duration("keep-alive", text))),
    alias("pool.shutdown.accept-tasks-after-context-close", |text, _| {
        when(text, true, Meaning::Ignored("only tasks may make calls during the exit drain"))
    }),
    alias("shutdown.await-termination", |text, _| sets("wait-for-tasks-on-shutdown", text)),
    alias("shutdown.await-termination-period", |text, _| duration("shutdown-timeout", text)),
    Alias {
        // Boot files name threads after values that only Boot has, such as `${random.uuid}`.
        unset: Unset::Keep,
        ..alias("thread-name-prefix", |text, _| {
            if text.trim().is_empty() { Ok(NOTHING) } else { sets("thread-name-prefix", text) }
        })
    },
    alias("mode", |text, _| choice(text, &[("auto", ()), ("force", ())]).map(|()| NOTHING)),
    alias("propagate-context", |text, _| {
        when(text, false, Meaning::Ignored("a call always carries its caller's span"))
    }),
    alias("simple.concurrency-limit", |text, values| {
        let limit = i32::from_setting(text)?;
        for_simple(values, if limit < 0 { sets("max-size", UNLIMITED) } else { sets("max-size", limit) })
    }),
    alias("simple.reject-tasks-when-limit-reached", |text, values| {
        let rejects = vec![(QUEUE_CAPACITY, "0".to_owned()), ("rejection-policy", "abort".to_owned())];
        for_simple(values, when(text, true, Meaning::Sets(rejects)))
    }),
    alias("simple.cancel-remaining-tasks-on-close", |text, values| {
        for_simple(values, when(text, true, sets("wait-for-tasks-on-shutdown", false)?))
    }),
];

/// In a file, these names follow `spring.task.scheduling.`. Boot gives schedules a pool of their own, and the
/// default executor must not shrink to its size.
pub(super) static BOOT_SCHEDULING_KEYS: &[Alias] = &[
    alias("pool.size", |_, _| Ok(Meaning::Ignored(NO_POOL_OF_THEIR_OWN))),
    alias("simple.concurrency-limit", |_, _| Ok(Meaning::Ignored(NO_POOL_OF_THEIR_OWN))),
    Alias {
        unset: Unset::Keep,
        ..alias("thread-name-prefix", |_, _| {
            Ok(Meaning::Ignored("a schedule runs on its executor's threads; set that one's `thread-name-prefix`"))
        })
    },
    alias("shutdown.await-termination", |text, _| {
        when(text, false, Meaning::Ignored("the exit drain always waits for the runs in progress"))
    }),
    alias("shutdown.await-termination-period", |_, _| {
        Ok(Meaning::Ignored("a run is waited for as any call on its executor is; set that one's `shutdown-timeout`"))
    }),
];

const NO_POOL_OF_THEIR_OWN: &str =
    "schedules have no pool of their own; name an executor in `#[scheduled]`, and set that one's `max-size`";

fn sets(key: &'static str, value: impl ToString) -> Result<Meaning, Expected> {
    Ok(Meaning::Sets(vec![(key, value.to_string())]))
}

fn when(text: &str, flag: bool, meaning: Meaning) -> Result<Meaning, Expected> {
    Ok(if bool::from_setting(text)? == flag { meaning } else { NOTHING })
}

/// In Boot, a capacity of 0 or less is a hand-off, and a pool grows only when its queue is full.
fn queue_capacity(text: &str) -> Result<Meaning, Expected> {
    let capacity = i32::from_setting(text)?.max(0).to_string();
    Ok(Meaning::Sets(vec![(QUEUE_CAPACITY, capacity), ("grow-first", false.to_string())]))
}

/// In Boot, a bare number is milliseconds, and an empty value keeps the default.
fn duration(key: &'static str, text: &str) -> Result<Meaning, Expected> {
    match bare(text) {
        "" => Ok(NOTHING),
        millis if millis.parse::<u64>().is_ok() => sets(key, format!("{millis}ms")),
        text => sets(key, text),
    }
}

fn is_pool(values: &Values) -> bool {
    values.options.kind() == Kind::Pool
}

fn for_pool(values: &Values, meaning: Result<Meaning, Expected>) -> Result<Meaning, Expected> {
    meaning
        .map(|meaning| if is_pool(values) { meaning } else { Meaning::Ignored("the default executor is not a pool") })
}

fn for_simple(values: &Values, meaning: Result<Meaning, Expected>) -> Result<Meaning, Expected> {
    let reason = "the default executor is a pool; set `offhand.executors.default.kind` to change that";
    meaning.map(|meaning| if is_pool(values) { Meaning::Ignored(reason) } else { meaning })
}
