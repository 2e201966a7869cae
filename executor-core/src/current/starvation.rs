//! Breaks the deadlock of tasks that wait for their own executor through `tokio::spawn` or
//! `spawn_blocking`.
//!
//! The graph of waits cannot see who waits for spawned work. So when such work waits for a queued
//! call, and the executor's slots have all been stuck for a while, the call runs on a stand-in.
//! The awaited call may also have begun, and wait for room. So tasks then make room for themselves.
//! If the awaited call is remote, the stand-in is offered to the broker's worker.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use super::remote_waits::{self, Owner, is_remote};
use crate::engine::{self, CallFrame, Engine, Lender, Loan, Role, StandIn};
use crate::ids::{ExecutorId, TaskId};
use crate::sys::lock;
use crate::sys::park::Deadline;
use crate::sys::stall::Stall;
use crate::sys::unwind::contain;
use crate::task::{Status, TaskRef};
use crate::time::TimerEntry;

const STALL_LIMIT: Duration = Duration::from_millis(100);
/// A stand-in's call may itself wait through spawned work. After this long, a call that has been
/// awaited since then gets a second stand-in. Each further one takes twice as long.
const NESTED_STALL_LIMIT: Duration = Duration::from_secs(1);

/// An executor is here only while spawned work waits for it. This is locked before a monitor's state.
static MONITORS: Mutex<BTreeMap<ExecutorId, Arc<Monitor>>> = Mutex::new(BTreeMap::new());

struct Monitor {
    engine: Arc<Engine>,
    state: Mutex<State>,
    /// Whether it has seen a stall, and so counts as one of the executor's feeders.
    is_feeder: AtomicBool,
}

#[derive(Default)]
struct State {
    /// All the awaited calls that have not ended.
    unfinished: BTreeMap<TaskId, TaskRef>,
    /// Those that are queued, each with the time at which it was first awaited.
    awaited: VecDeque<(TaskRef, Instant)>,
    ids: BTreeSet<TaskId>,
    /// When the newest remote call was first awaited. It is `None` if none is unfinished.
    newest_remote: Option<Instant>,
    /// The threads and futures that wait for room, and look again when woken.
    blocked: Vec<Waker>,
    stand_ins: Vec<(TaskId, Instant)>,
    stall: Stall<u64>,
    next_look: Option<TimerEntry>,
}

/// For spawned work that awaits a call.
pub(super) fn watch(call: TaskRef) {
    let Some(engine) = engine::find(call.executor_id()) else { return };
    let is_queued = call.status() == Status::Queued;
    let (monitor, ()) = Monitor::with(&engine, |state| {
        if state.unfinished.insert(call.id(), call.clone()).is_none() && is_remote(&call) {
            state.newest_remote = Some(Instant::now());
        }
        if is_queued && state.ids.insert(call.id()) {
            state.awaited.push_back((call, Instant::now()));
        }
    });
    if is_queued {
        monitor.lend_next();
    }
}

/// For spawned work that waits for room. True if its call should pass the bound, in exchange for
/// the oldest queued one, which then starts. Otherwise `waker` fires when it is worth asking again.
pub(crate) fn poll_room_while_starving(engine: &Arc<Engine>, waker: &Waker) -> bool {
    let waker = waker.clone();
    let (monitor, is_starving) = Monitor::with(engine, |state| {
        state.blocked.push(waker);
        state.is_stalled(engine) && state.may_add_stand_in(Instant::now())
    });
    if is_starving && let Some(oldest) = engine.update(|state| state.queue_mut().peek_oldest()) {
        let mut state = lock(&monitor.state);
        // Blocked callers wake together, so another may have taken the turn meanwhile.
        if !state.may_add_stand_in(Instant::now()) {
            return false;
        }
        state.stand_ins.push((oldest.id(), Instant::now()));
        drop(state);
        monitor.start(&oldest);
    }
    is_starving
}

impl State {
    /// The stand-ins' own calls do not count as progress, so the next one follows at once.
    fn is_stalled(&mut self, engine: &Engine) -> bool {
        let (waits_for_time, completed) = engine.read(|state| {
            let load = state.load();
            (!state.may_start() || load.waiting == 0 && state.has_paused_calls(), load.completed_in_slots)
        });
        self.stall.duration(completed) >= STALL_LIMIT && !waits_for_time
    }

    /// Forgets the calls that have ended, and finds those that have been queued after a hold.
    fn refresh(&mut self) {
        self.unfinished.retain(|_, call| call.status() != Status::Done && call.has_handle());
        self.newest_remote.take_if(|_| !self.unfinished.values().any(is_remote));
        let queued = self.unfinished.values().map(engine::next_to_run).filter(|call| call.status() == Status::Queued);
        let mut queued: BTreeMap<_, _> = queued.map(|call| (call.id(), call)).collect();
        self.ids = queued.keys().copied().collect();
        self.awaited.retain(|(call, _)| queued.remove(&call.id()).is_some());
        self.awaited.extend(queued.into_values().map(|call| (call, Instant::now())));
    }

    fn may_add_stand_in(&self, awaited_since: Instant) -> bool {
        self.stand_ins.last().is_none_or(|(_, began)| {
            let limit = NESTED_STALL_LIMIT.saturating_mul(2_u32.saturating_pow(self.stand_ins.len() as u32 - 1));
            awaited_since >= *began && began.elapsed() >= limit
        })
    }

    fn reserve_next(&mut self, engine: &Engine) -> Option<TaskRef> {
        if !self.is_stalled(engine) {
            return None;
        }
        // With a slot free, a new call is only on its way to a thread.
        let has_free_slot = engine.read(|state| state.load().free > 0);
        loop {
            let index = if self.stand_ins.is_empty() { 0 } else { self.awaited.len().checked_sub(1)? };
            let (call, since) = self.awaited.get(index)?;
            let is_queued = call.status() == Status::Queued;
            if is_queued && (!self.may_add_stand_in(*since) || has_free_slot && since.elapsed() < STALL_LIMIT) {
                return None;
            }
            let (call, _) = self.awaited.remove(index)?;
            self.ids.remove(&call.id());
            if is_queued && (call.has_handle() || call.key().is_some()) {
                self.stand_ins.push((call.id(), Instant::now()));
                return Some(call);
            }
        }
    }

    /// A free slot does not help, since the calls on stand-ins may have used up what the worker takes from its broker.
    fn may_lend_to_delivered(&mut self, engine: &Engine) -> bool {
        self.newest_remote.is_some_and(|since| self.may_add_stand_in(since))
            && self.is_stalled(engine)
            && engine.read(|state| state.load().occupied > 0)
    }
}

impl Monitor {
    /// Changes the state of the executor's monitor, and sees that it is looked at again.
    fn with<R>(engine: &Arc<Engine>, change: impl FnOnce(&mut State) -> R) -> (Arc<Self>, R) {
        let mut monitors = lock(&MONITORS);
        let new = || Arc::new(Self { engine: engine.clone(), state: Mutex::default(), is_feeder: false.into() });
        let monitor = monitors.entry(engine.id()).or_insert_with(new).clone();
        let mut state = lock(&monitor.state);
        let result = change(&mut state);
        state.next_look.get_or_insert_with(|| monitor.look_again());
        drop(state);
        (monitor, result)
    }

    fn look_again(self: &Arc<Self>) -> TimerEntry {
        TimerEntry::new(Deadline::after(STALL_LIMIT), self.clone().into())
    }

    /// Takes a delivered call to run on a stand-in, or offers one for the next. The waker is to be fired.
    fn reserve_delivered(self: &Arc<Self>, state: &mut State) -> Result<TaskRef, Option<Waker>> {
        if !state.may_lend_to_delivered(&self.engine) {
            remote_waits::withdraw(self.engine.id(), Owner::Unknown);
            return Err(None);
        }
        let call = remote_waits::next_borrower(self.engine.id(), Owner::Unknown, Arc::downgrade(self) as _)?;
        state.stand_ins.push((call.id(), Instant::now()));
        Ok(call)
    }

    /// `call` must be among the stand-ins already.
    fn start(self: &Arc<Self>, call: &TaskRef) {
        let loan = Loan { lender: self.clone(), frame: CallFrame::new(self.engine.id(), Role::StandIn, None) };
        if !matches!(self.engine.backend().start_stand_in(&self.engine, call, loan), StandIn::Started) {
            let mut state = lock(&self.state);
            state.stand_ins.retain(|(other, _)| *other != call.id());
            // If the call is still queued, the next look tries again.
            if state.ids.insert(call.id()) {
                state.awaited.push_front((call.clone(), Instant::now()));
            }
        }
    }
}

impl Lender for Monitor {
    fn take_back(&self, call: TaskId) {
        lock(&self.state).stand_ins.retain(|(other, _)| *other != call);
    }

    fn lend_next(self: Arc<Self>) {
        let mut state = lock(&self.state);
        let next = state.reserve_next(&self.engine).map_or_else(|| self.reserve_delivered(&mut state), Ok);
        let blocked = std::mem::take(&mut state.blocked);
        drop(state);
        blocked.into_iter().for_each(|waker| contain(|| waker.wake()));
        match next {
            Ok(call) => self.start(&call),
            Err(worker) => worker.into_iter().for_each(Waker::wake),
        }
    }
}

/// The timer fires it.
impl Wake for Monitor {
    fn wake(self: Arc<Self>) {
        let (mut monitors, mut state) = (lock(&MONITORS), lock(&self.state));
        state.refresh();
        let is_stalled = !state.unfinished.is_empty() && state.is_stalled(&self.engine);
        let is_needed = !(state.unfinished.is_empty()
            && state.awaited.is_empty()
            && state.blocked.is_empty()
            && state.stand_ins.is_empty());
        state.next_look = is_needed.then(|| self.look_again());
        if !is_needed {
            monitors.remove(&self.engine.id());
        }
        drop((state, monitors));
        if is_stalled && !self.is_feeder.swap(true, Relaxed) {
            self.engine.update(engine::State::add_feeder);
        }
        self.lend_next();
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        if *self.is_feeder.get_mut() {
            self.engine.update(engine::State::remove_feeder);
        }
    }
}
