//! Follows the executors, and passes their figures to the recorder when they have changed.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use metrics::Label;
use offhand_core::hooks;
use offhand_core::hooks::metrics::{ExecutorView, Observer, TimeRecorder, TimedCall, observe};

use super::group::Group;
use super::recent_max::{WINDOW, Window};
use super::timers::Timers;

const PERIOD: Duration = Duration::from_millis(500);

/// A recorder never forgets a series, and each executor that is built without a name has a new one.
const NAME_LIMIT: usize = 1_000;
const OTHER_NAMES: &str = "(other)";

/// Like the recorder's series, a name's entry stays for good.
type ByName = BTreeMap<Arc<str>, (Group, &'static Timers)>;

static BY_NAME: Mutex<ByName> = Mutex::new(BTreeMap::new());
static HAS_CHANGED: AtomicBool = AtomicBool::new(false);
static WARNED_OF_NAME_LIMIT: AtomicBool = AtomicBool::new(false);
static THREAD: OnceLock<Thread> = OnceLock::new();

fn by_name() -> MutexGuard<'static, ByName> {
    BY_NAME.lock().unwrap_or_else(PoisonError::into_inner)
}

fn on_new_executor(executor: ExecutorView) -> &'static dyn TimeRecorder {
    let mut by_name = by_name();
    let has_own_series = by_name.len() < NAME_LIMIT || by_name.contains_key(executor.name());
    let name = if has_own_series { executor.name().clone() } else { OTHER_NAMES.into() };
    let (group, timers) = by_name.entry(name).or_insert_with_key(|name| {
        let name = Label::new("name", name.clone());
        (Group::new(name.clone()), Box::leak(Box::new(Timers::new(name))))
    });
    group.add(executor);
    let timers = *timers;
    drop(by_name);
    if !has_own_series && !WARNED_OF_NAME_LIMIT.swap(true, Relaxed) {
        hooks::warn(format_args!(
            "there are more than {NAME_LIMIT} executor names, so further ones are published as `{OTHER_NAMES}`; \
                 give executors that come and go a shared `name`"
        ));
    }
    timers
}

fn on_change() {
    if !HAS_CHANGED.load(Relaxed) && !HAS_CHANGED.swap(true, Relaxed) {
        THREAD.get().into_iter().for_each(Thread::unpark);
    }
}

impl TimeRecorder for Timers {
    fn record(&self, call: TimedCall) {
        on_change();
        Timers::record(self, call);
    }
}

pub(super) fn start() {
    static START: Once = Once::new();
    START.call_once(|| match thread::Builder::new().name("offhand-metrics".into()).spawn(publish_on_change) {
        Ok(handle) => drop(THREAD.set(handle.thread().clone())),
        Err(error) => {
            hooks::warn(format_args!("only `refresh` will update the metrics, for lack of a thread: {error}"))
        }
    });
    observe(Observer { on_new_executor, on_change });
}

/// Returns whether a `_max` is above zero, and so has yet to expire.
pub(super) fn publish() -> bool {
    let now = Window::at(Instant::now());
    // An executor holds the user's closures, so these are dropped after the lock.
    let mut gone = Vec::new();
    let mut has_max = false;
    for (group, timers) in by_name().values_mut() {
        gone.extend(group.retire());
        group.publish();
        has_max |= timers.publish(now) > 0.0;
    }
    has_max
}

fn publish_on_change() {
    loop {
        thread::sleep(PERIOD);
        let has_changed = HAS_CHANGED.swap(false, Relaxed);
        // The recorder is user code. The panic hook has told of its panic.
        let has_max = catch_unwind(AssertUnwindSafe(publish)).unwrap_or(false);
        // The flag may be set just before the figures change, so the thread sleeps only after a whole quiet period.
        if has_changed {
            continue;
        }
        // This consumes an unpark for a change that is already published. The flag shows any newer change.
        thread::park_timeout(Duration::ZERO);
        if !HAS_CHANGED.load(Relaxed) {
            if has_max { thread::park_timeout(WINDOW) } else { thread::park() }
        }
    }
}
