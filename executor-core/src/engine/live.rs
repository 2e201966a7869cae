//! What all executors of the process share: the list of them, and how near its end it is.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, PoisonError, RwLock};

use crossbeam_utils::atomic::AtomicCell;

use super::{Engine, seat};
use crate::ids::ExecutorId;
use crate::sys::park::park_forever;
use crate::sys::runtime;

struct Engines {
    by_id: BTreeMap<ExecutorId, Arc<Engine>>,
    last_id: u32,
}

/// Holds each engine until it has terminated, so a queued call's executor is always here.
static ENGINES: RwLock<Engines> = RwLock::new(Engines { by_id: BTreeMap::new(), last_id: 0 });

pub(super) fn register(make: impl FnOnce(ExecutorId) -> Arc<Engine>) -> Arc<Engine> {
    let mut engines = ENGINES.write().unwrap_or_else(PoisonError::into_inner);
    let id = loop {
        engines.last_id = engines.last_id.wrapping_add(1);
        if !engines.by_id.contains_key(&ExecutorId(engines.last_id)) {
            break ExecutorId(engines.last_id);
        }
    };
    engines.by_id.entry(id).or_insert(make(id)).clone()
}

pub(super) fn unregister(id: ExecutorId) {
    let engine = ENGINES.write().unwrap_or_else(PoisonError::into_inner).by_id.remove(&id);
    drop(engine);
}

pub(crate) fn find(id: ExecutorId) -> Option<Arc<Engine>> {
    ENGINES.read().unwrap_or_else(PoisonError::into_inner).by_id.get(&id).cloned()
}

pub(crate) fn all() -> Vec<Arc<Engine>> {
    ENGINES.read().unwrap_or_else(PoisonError::into_inner).by_id.values().cloned().collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix has signals"))]
pub(crate) enum Stage {
    Running,
    /// An exit drain is under way.
    Exiting,
    /// A signal drain is under way.
    Signalled,
    /// The signal drain found nothing left, and is looking one last time.
    Ending,
}

static EXIT_DRAINS: AtomicUsize = AtomicUsize::new(0);
static SIGNAL_STAGE: AtomicCell<Stage> = AtomicCell::new(Stage::Running);
static CALLER_HELD: AtomicBool = AtomicBool::new(false);

/// Engines read this under their lock, so a change applies once each has been locked.
pub(crate) fn stage() -> Stage {
    match SIGNAL_STAGE.load() {
        Stage::Running if EXIT_DRAINS.load(SeqCst) > 0 => Stage::Exiting,
        stage => stage,
    }
}

#[cfg(unix)]
pub(crate) fn set_signal_stage(stage: Stage) {
    SIGNAL_STAGE.store(stage);
}

/// The process counts as exiting while one of these lives.
pub(crate) struct Exiting(());

impl Exiting {
    pub(crate) fn begin() -> Self {
        EXIT_DRAINS.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Exiting {
    fn drop(&mut self) {
        EXIT_DRAINS.fetch_sub(1, SeqCst);
    }
}

/// What the process's stage means for a call from this thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Door {
    Open,
    Shut,
    /// Either the process ends in a moment, or the drain goes on and takes this call too.
    Undecided,
    /// The call never returns, so that the program cannot record it as handed over.
    Holds,
}

pub(super) fn door() -> Door {
    match stage() {
        Stage::Running => Door::Open,
        _ if seat::is_task() => Door::Open,
        Stage::Exiting => Door::Shut,
        Stage::Signalled if (runtime::thread_kind() != runtime::ThreadKind::Plain) => Door::Open,
        Stage::Ending if (runtime::thread_kind() != runtime::ThreadKind::Plain) => Door::Undecided,
        Stage::Signalled | Stage::Ending => Door::Holds,
    }
}

pub(super) fn hold_caller_forever() -> ! {
    CALLER_HELD.store(true, SeqCst);
    park_forever()
}

/// A held caller may own a lock that a task needs.
pub(crate) fn is_caller_held() -> bool {
    CALLER_HELD.load(SeqCst)
}
