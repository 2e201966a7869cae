//! The clock by which calls fall due. That of a test scope runs ahead of real time by what it has skipped.

use std::collections::BTreeMap;
use std::ops::Add;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::{Duration, Instant, SystemTime};

use crate::ids::ScopeId;
use crate::sys::lock;
use crate::sys::park::Deadline;

/// How soon something that is due by the wall clock notices that the clock has been set forward.
pub(crate) const WALL_CLOCK_CHECK: Duration = Duration::from_secs(10);

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Nanoseconds after a clock's origin. It takes half the space of an `Instant`, and saturates after 584 years.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timestamp(pub(crate) u64);

fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Timestamp {
    /// A time on the wall clock.
    pub(crate) fn of_wall(time: SystemTime) -> Self {
        Self(nanos(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()))
    }

    pub(crate) fn to_wall(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.0)
    }

    /// It is zero if `earlier` is later.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanos(duration)))
    }
}

/// When a delayed call may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Due {
    Monotonic(Timestamp),
    /// It follows the wall clock if that is set.
    Wall(Timestamp),
}

#[derive(Clone, Default)]
pub(crate) struct Clock {
    /// The nanoseconds that have been skipped. It is `None` outside tests.
    skips: Option<Arc<AtomicU64>>,
}

impl Clock {
    /// A scope's clock lives as long as its executors do.
    pub(crate) fn of(scope: Option<ScopeId>) -> Self {
        static CLOCKS: Mutex<BTreeMap<ScopeId, Weak<AtomicU64>>> = Mutex::new(BTreeMap::new());
        let skips = scope.map(|scope| {
            let mut clocks = lock(&CLOCKS);
            clocks.get(&scope).and_then(Weak::upgrade).unwrap_or_else(|| {
                let skips = Arc::default();
                clocks.retain(|_, clock| clock.strong_count() > 0);
                clocks.insert(scope, Arc::downgrade(&skips));
                skips
            })
        });
        Self { skips }
    }

    fn skipped(&self) -> Duration {
        Duration::from_nanos(self.skips.as_ref().map_or(0, |skips| skips.load(Relaxed)))
    }

    pub(crate) fn now(&self) -> Timestamp {
        Timestamp(nanos(START.elapsed())) + self.skipped()
    }

    pub(crate) fn wall(&self) -> Timestamp {
        Timestamp::of_wall(SystemTime::now()) + self.skipped()
    }

    /// Where `due` lies on the monotonic clock, unless the wall clock is set meanwhile.
    pub(crate) fn estimate(&self, due: Due) -> Timestamp {
        match due {
            Due::Monotonic(time) => time,
            Due::Wall(time) => {
                let left = time.since(self.wall());
                self.now() + left
            }
        }
    }

    pub(crate) fn estimate_on_wall(&self, due: Due) -> Timestamp {
        match due {
            Due::Monotonic(time) => self.wall() + time.since(self.now()),
            Due::Wall(time) => time,
        }
    }

    /// The real moment at which this clock shows `time`, unless it skips.
    pub(crate) fn deadline(&self, time: Timestamp) -> Deadline {
        let after_start = Duration::from_nanos(time.0).saturating_sub(self.skipped());
        START.checked_add(after_start).map_or(Deadline::Never, Deadline::At)
    }

    /// Only a virtual clock skips, and never backwards.
    pub(crate) fn skip_to(&self, time: Timestamp) {
        if let Some(skips) = &self.skips {
            skips.fetch_max(time.0.saturating_sub(nanos(START.elapsed())), Relaxed);
        }
    }

    /// A clock that shows the same time now, and skips by itself from here on.
    pub(crate) fn detached(&self) -> Self {
        Self { skips: self.skips.as_ref().map(|skips| Arc::new(skips.load(Relaxed).into())) }
    }
}
