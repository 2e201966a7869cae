//! The threads that run a queued call in the slot of a task that waits.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::threads::{ThreadSpawner, ThreadWork};
use crate::engine::{Engine, Loan, StandIn, State};
use crate::run::RunGuard;
use crate::sys::lock;
use crate::sys::spin::Spin;
use crate::task::TaskRef;

/// This is long enough to serve the next join of a recursion.
const KEEP_ALIVE: Duration = Duration::from_secs(1);
/// By default Linux runs out of memory mappings at about 16,000 threads, and std then aborts.
const MAX_THREADS: usize = 10_000;

/// The stand-in threads of all executors.
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// Takes `task` from the queue, and puts it on the books as a stand-in's.
pub(super) fn begin(engine: &Arc<Engine>, task: &TaskRef, loan: Loan) -> Result<RunGuard, StandIn> {
    let Loan { lender, frame } = loan;
    let begun = engine.update(|state| {
        check_not_halted(state)?;
        let claim = state.queue_mut().remove(task).ok_or(StandIn::NotQueued)?;
        Ok(RunGuard::begin(engine, state, claim, frame, None))
    });
    begun.map(|guard| guard.lent_by(lender))
}

fn check_not_halted(state: &State) -> Result<(), StandIn> {
    match (state.is_paused() || state.is_throttled(), state.is_halted()) {
        (true, _) => Err(StandIn::Paused),
        (false, true) => Err(StandIn::NotQueued),
        (false, false) => Ok(()),
    }
}

/// One executor's stand-in threads.
pub(super) struct StandInThreads {
    spawner: Arc<ThreadSpawner>,
    idle: IdleThreads,
}

/// It is `None` once the executor has terminated.
type IdleThreads = Arc<Mutex<Option<Vec<ThreadHandle>>>>;

/// The only way to reach a stand-in thread, which ends when this is dropped.
struct ThreadHandle {
    sender: Sender<(RunGuard, Self)>,
    id: ThreadId,
}

impl StandInThreads {
    pub(super) fn new(spawner: Arc<ThreadSpawner>) -> Self {
        Self { spawner, idle: Arc::new(Mutex::new(Some(Vec::new()))) }
    }

    pub(super) fn start(&self, engine: &Arc<Engine>, task: &TaskRef, loan: Loan) -> StandIn {
        // The thread comes first: without one, the call stays queued for any worker that lives.
        let thread = match engine.read(check_not_halted).and_then(|()| self.acquire().map_err(StandIn::NoThread)) {
            Ok(thread) => thread,
            Err(not_started) => return not_started,
        };
        match begin(engine, task, loan) {
            Ok(guard) => {
                // A thread outlives its handle, so this cannot fail.
                drop(thread.sender.clone().send((guard, thread)));
                StandIn::Started
            }
            Err(not_started) => {
                release(&self.idle, thread);
                not_started
            }
        }
    }

    pub(super) fn terminate(&self) {
        *lock(&self.idle) = None;
    }

    fn acquire(&self) -> Result<ThreadHandle, String> {
        if let Some(idle) = &mut *lock(&self.idle) {
            // A thread is listed while it may still run a failure handler, which may join a call.
            let this = thread::current().id();
            if let Some(position) = idle.iter().rposition(|thread| thread.id != this) {
                return Ok(idle.remove(position));
            }
        }
        let (sender, calls) = crossbeam_channel::unbounded();
        let (started, start) = crossbeam_channel::bounded(1);
        let thread = StandInThread { idle: self.idle.clone(), calls, started, _permit: ThreadPermit::acquire()? };
        self.spawner.spawn(thread).map_err(|failure| failure.reason)?;
        let id = start.recv().expect("the work either runs or is abandoned")?;
        Ok(ThreadHandle { sender, id })
    }
}

fn release(idle: &IdleThreads, thread: ThreadHandle) {
    if let Some(idle) = &mut *lock(idle) {
        idle.push(thread);
    }
}

struct ThreadPermit(());

impl ThreadPermit {
    fn acquire() -> Result<Self, String> {
        match THREADS.fetch_update(Relaxed, Relaxed, |threads| (threads < MAX_THREADS).then_some(threads + 1)) {
            Ok(_) => Ok(Self(())),
            Err(_) => Err(format!(
                "all {MAX_THREADS} stand-in threads are taken by tasks that wait for other tasks; nest joins less \
                 deeply, or await them on a `lightweight()` executor"
            )),
        }
    }
}

impl Drop for ThreadPermit {
    fn drop(&mut self) {
        THREADS.fetch_sub(1, Relaxed);
    }
}

struct StandInThread {
    idle: IdleThreads,
    calls: Receiver<(RunGuard, ThreadHandle)>,
    started: Sender<Result<ThreadId, String>>,
    _permit: ThreadPermit,
}

impl ThreadWork for StandInThread {
    fn run(self) {
        let this = thread::current().id();
        drop(self.started.send(Ok(this)));
        loop {
            Spin::new().until(|| !self.calls.is_empty());
            match self.calls.recv_timeout(KEEP_ALIVE) {
                Ok((guard, handle)) => {
                    guard.attach_to_this_thread();
                    guard.run(|| release(&self.idle, handle));
                }
                // If this thread is not in the list, somebody has just taken it, and a call follows.
                Err(RecvTimeoutError::Timeout) => {
                    lock(&self.idle).iter_mut().for_each(|idle| idle.retain(|thread| thread.id != this));
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn abandon(self, reason: String) {
        drop(self.started.send(Err(reason)));
    }
}
