//! What one task waits for, and the loans of its slot.
//!
//! A task that awaits a call which is queued on its own executor lends that call its slot, and the
//! call starts on a stand-in. A combinator polls again only the handle that woke it, so the set
//! remembers all the handles, and passes the slot from one call to the next by itself.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use super::awaited_room::AwaitedRoom;
use super::remote_waits::{self, Owner};
use crate::engine::{self, CallFrame, Condition, Engine, Engines, Lender, Loan, Phase, Role, StandIn, Waiter};
use crate::ids::TaskId;
use crate::refusal::Refusal;
use crate::sys::lock;
use crate::sys::stall::Stall;
use crate::task::{ConfirmState, Hold, Status, TaskRef, Watcher};
use crate::wait::{self, AwaitedCalls, Blocker, Target, Wait, WaitEntry, WouldDeadlock};

pub(crate) struct WaitSet {
    task: TaskId,
    engine: Arc<Engine>,
    frame: Arc<CallFrame>,
    state: Mutex<Waits>,
}

#[derive(Default)]
struct Waits {
    /// The calls whose handles the task has polled, oldest first.
    awaited: Vec<Watcher>,
    ids: BTreeSet<TaskId>,
    /// The length of `awaited` at which to forget the calls that no longer matter.
    sweep_at: usize,
    /// Those that were queued on the task's own executor.
    to_lend: VecDeque<TaskRef>,
    /// Those on that executor that may be queued later, after a delay, a retry's pause or their key.
    to_lend_later: VecDeque<TaskRef>,
    until_released: Option<Waiter>,
    /// Those that went to that executor's broker. It is `None` if there has been none.
    remote: Option<Vec<TaskRef>>,
    /// The awaited call that has the slot.
    join_loan: Option<TaskRef>,
    /// The call that runs to make room for one of the task's, and since when.
    room_loan: Option<(TaskRef, Instant)>,
    /// How many calls the task has had to make room for on its own executor.
    fed_calls: usize,
    stall: Stall<u64>,
    room: Weak<AwaitedRoom>,
    until_resumed: Option<Waiter>,
    /// Wakes the task while it waits, to look again.
    waker: Option<Waker>,
    /// Whether any call that the task has awaited has a key.
    has_awaited_keys: bool,
    is_closed: bool,
}

/// A deadlock over a later call is left to the graph of waits, so that a long list costs no more than this.
const HELD_CALLS_WATCHED: usize = 64;

fn still_matters(task: &TaskRef) -> bool {
    task.has_handle() && task.status() != Status::Done
}

impl Waits {
    fn sweep(&mut self) {
        self.awaited.retain(|call| still_matters(call));
        self.ids = self.awaited.iter().map(|call| call.id()).collect();
        self.to_lend.retain(|call| call.status() == Status::Queued && call.has_handle());
        self.to_lend_later.retain(still_matters);
        self.remote.iter_mut().for_each(|remote| remote.retain(still_matters));
        self.sweep_at = 2 * self.awaited.len() + 8;
    }

    /// An awaited call, queued on any executor, that the slot could be lent to.
    /// For a call that waits for its key, it is the first in that line.
    fn lendable(&self) -> Option<TaskRef> {
        let candidates = self.awaited.iter().filter(|call| self.join_loan.is_none() && call.has_handle());
        candidates.map(|call| engine::next_to_run(call)).find(|call| call.status() == Status::Queued)
    }

    /// An executor on which an awaited delayed call finds no room, and to which the slot could be lent.
    fn lendable_to_overdue(&self) -> Option<Arc<Engine>> {
        let mut candidates = self.awaited.iter().filter(|call| self.join_loan.is_none() && call.has_handle());
        candidates.find_map(|call| engine::overdue_on(call))
    }

    /// Whether the task awaits a call that its executor's broker has.
    fn awaits_remote_call(&mut self) -> bool {
        let Some(remote) = &mut self.remote else { return false };
        while remote.pop_if(|call| !still_matters(call)).is_some() {}
        remote.iter().rev().any(|call| still_matters(call) && call.confirm_state() == ConfirmState::Confirmed)
    }

    fn awaited_behind_keys(&self) -> impl Iterator<Item = &TaskRef> {
        self.awaited
            .iter()
            .map(|call| &**call)
            .filter(|call| call.has_handle() && call.status() == Status::Held(Hold::Key))
    }
}

impl WaitSet {
    pub(super) fn new(task: TaskId, engine: &Arc<Engine>, frame: &Arc<CallFrame>) -> Arc<Self> {
        Arc::new(Self { task, engine: engine.clone(), frame: frame.clone(), state: Mutex::default() })
    }

    pub(crate) fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    pub(crate) fn room_depth(&self) -> u8 {
        self.frame.room_depth
    }

    /// Notes that the task awaits `call`, and lends it the slot if it can.
    pub(super) fn want(self: &Arc<Self>, call: TaskRef) {
        let mut state = lock(&self.state);
        if state.ids.contains(&call.id()) {
            return;
        }
        if state.awaited.len() >= state.sweep_at {
            state.sweep();
        }
        state.ids.insert(call.id());
        state.has_awaited_keys |= call.key().is_some();
        let is_ours = call.queued_on() == Some(self.engine.id());
        state.to_lend.extend(is_ours.then(|| call.clone()));
        let may_be_held = matches!(call.status(), Status::Held(_))
            || call.options().is_some_and(|options| options.has_retry() || options.key().is_some());
        let is_ours_later = may_be_held && call.executor_id() == self.engine.id();
        state.to_lend_later.extend(is_ours_later.then(|| call.clone()));
        let is_remote = !is_ours && call.executor_id() == self.engine.id() && remote_waits::is_remote(&call);
        if is_remote {
            state.remote.get_or_insert_default().push(call.clone());
        }
        let is_behind_this_task =
            is_ours_later && call.id() != self.task && engine::next_to_run(&call).id() == self.task;
        // The handle may have been polled with some other waker, and its call's end can close a cycle.
        state.awaited.push(call.watch(self.clone().into()));
        drop(state);
        if is_behind_this_task {
            self.fail_call_behind_key();
        } else if is_ours || is_ours_later || is_remote {
            self.clone().lend_next();
        }
    }

    /// Notes that the task awaits room, for as long as `room` is kept. Returns what was noted before.
    pub(crate) fn replace_awaited_room(&self, room: Weak<AwaitedRoom>) -> Weak<AwaitedRoom> {
        std::mem::replace(&mut lock(&self.state).room, room)
    }

    /// Enters the task in the graph of waits, until the result is dropped.
    pub(crate) fn begin_wait(&self, blocker: Blocker, waker: &Waker) -> Result<WaitEntry, WouldDeadlock> {
        let replaced = lock(&self.state).waker.replace(waker.clone());
        drop(replaced);
        let slot_of = (self.frame.role == Role::Slot).then(|| self.engine.id());
        wait::begin(self.task, Wait { slot_of, blocker, waker: waker.clone() }, &Engines)
    }

    /// For a task that has just returned `Pending`. If waiting would be a deadlock, this breaks it
    /// and returns `None`, and the task has to be polled again.
    pub(crate) fn suspend(self: &Arc<Self>, waker: &Waker) -> Option<WaitEntry> {
        let room = lock(&self.state).room.upgrade();
        let room = room.filter(|room| room.is_pending());
        let blocker = room.as_ref().map_or_else(|| Blocker::Calls(self.clone()), |room| Blocker::Room(room.executor()));
        let entry = self.begin_wait(blocker, waker).ok();
        if entry.is_none() {
            room.map_or_else(|| self.break_cycle(), |room| room.let_through());
        }
        entry
    }

    fn break_cycle(self: &Arc<Self>) {
        let state = lock(&self.state);
        let (queued, overdue) = (state.lendable(), state.lendable_to_overdue());
        drop(state);
        let call = match (queued, overdue) {
            (None, None) => return self.fail_call_behind_key(),
            (None, Some(engine)) => engine.update_and_dispatch(engine::State::release_overdue),
            (queued, _) => queued,
        };
        let Some((engine, call)) = call.and_then(|call| Some((engine::find(call.queued_on()?)?, call))) else { return };
        let mut state = lock(&self.state);
        if state.join_loan.is_some() {
            return;
        }
        state.join_loan = Some(call.clone());
        drop(state);
        match self.start_stand_in(&engine, &call, 0) {
            StandIn::Started => return,
            StandIn::NotQueued | StandIn::Paused => {}
            // Nothing else will ever run the call.
            StandIn::NoThread(reason) => {
                if let Some(claim) = engine.update(|state| state.queue_mut().remove(&call)) {
                    engine.refuse(claim, Refusal::Unavailable(reason.into()));
                }
            }
        }
        self.take_back(call.id());
        self.clone().lend_next();
    }

    /// Breaks a cycle in which the task waits for a call that waits for a key which the cycle holds.
    fn fail_call_behind_key(&self) {
        let state = lock(&self.state);
        let first_of = |call: &TaskRef| engine::next_to_run(call);
        // A plain body keeps its key after its `timeout` has ended its call.
        let has_begun = |call: TaskRef| matches!(call.status(), Status::Running | Status::Done);
        let behind_running = state.awaited_behind_keys().filter(|call| has_begun(first_of(call)));
        let call = behind_running.min_by_key(|call| first_of(call).id() != self.task).cloned();
        drop(state);
        let Some((engine, call)) = call.and_then(|call| Some((engine::find(call.executor_id())?, call))) else {
            return;
        };
        if let Some(claim) = engine.update(|state| state.remove(&call)) {
            let reason = "the call could never start, as the task that has its key waits for it; drop the handle \
                          instead of waiting, or use another key";
            engine.refuse(claim, Refusal::Unavailable(reason.into()));
        }
    }

    /// Runs a call on a stand-in to make room on `engine`, unless an earlier such call still runs.
    ///
    /// If another thread takes the candidate first, it makes room only for itself, so the next is tried.
    /// Returns whether one was started.
    pub(crate) fn lend_for_room(
        self: &Arc<Self>,
        engine: &Arc<Engine>,
        mut candidate: impl FnMut() -> Option<TaskRef>,
    ) -> bool {
        while let Some(call) = self.room_loan().is_none().then(&mut candidate).flatten() {
            lock(&self.state).room_loan = Some((call.clone(), Instant::now()));
            let stand_in = self.start_stand_in(engine, &call, 1);
            if !matches!(stand_in, StandIn::Started) {
                self.take_back(call.id());
            }
            if !matches!(stand_in, StandIn::NotQueued) || engine.phase() >= Phase::Stopped {
                return matches!(stand_in, StandIn::Started);
            }
        }
        false
    }

    /// The call that runs to make room, and since when.
    pub(crate) fn room_loan(&self) -> Option<(TaskId, Instant)> {
        lock(&self.state).room_loan.as_ref().map(|(call, began)| (call.id(), *began))
    }

    /// For how long the task has seen this same count of completed calls while it made room.
    pub(crate) fn stalled_for(&self, completed: u64) -> Duration {
        lock(&self.state).stall.duration(completed)
    }

    /// Counts a call that the task has to make room for on its own executor. Returns how many there have been.
    pub(crate) fn count_fed_call(&self) -> usize {
        let mut state = lock(&self.state);
        state.fed_calls += 1;
        let fed_calls = state.fed_calls;
        drop(state);
        if fed_calls == 1 {
            self.engine.update(engine::State::add_feeder);
        }
        fed_calls
    }

    fn start_stand_in(self: &Arc<Self>, engine: &Arc<Engine>, call: &TaskRef, added_room_depth: u8) -> StandIn {
        let mut frame = CallFrame::new(engine.id(), Role::StandIn, Some(self.frame.clone()));
        frame.room_depth += added_room_depth;
        engine.backend().start_stand_in(engine, call, Loan { lender: self.clone(), frame })
    }

    fn reserve_next(&self) -> Option<TaskRef> {
        let mut state = lock(&self.state);
        if state.join_loan.is_some() {
            return None;
        }
        let is_waiting = |call: &TaskRef| call.has_handle() && call.status() == Status::Queued;
        let call = std::iter::from_fn(|| state.to_lend.pop_front()).find(is_waiting).or_else(|| {
            let watched = state.to_lend_later.iter().filter(|call| still_matters(call)).take(HELD_CALLS_WATCHED);
            watched.map(engine::next_to_run).find(|call| call.queued_on() == Some(self.engine.id()))
        })?;
        Some(state.join_loan.insert(call).clone())
    }

    /// While the task awaits a remote call, this takes a delivered call to lend to, or offers the slot for the next.
    fn reserve_delivered(self: &Arc<Self>) -> Option<TaskRef> {
        let mut state = lock(&self.state);
        state.remote.as_ref()?;
        if state.join_loan.is_some() || !state.awaits_remote_call() {
            remote_waits::withdraw(self.engine.id(), Owner::Task(self.task));
            return None;
        }
        match remote_waits::next_borrower(self.engine.id(), Owner::Task(self.task), Arc::downgrade(self) as _) {
            Ok(call) => Some(state.join_loan.insert(call).clone()),
            Err(worker) => {
                drop(state);
                worker.into_iter().for_each(Waker::wake);
                None
            }
        }
    }

    /// Has the lending go on when a held call is queued, if the task awaits one that may be.
    fn lend_after_release(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        let ended = state.to_lend_later.iter().take_while(|call| !still_matters(call)).count();
        state.to_lend_later.drain(..ended);
        if state.to_lend_later.is_empty() {
            return;
        }
        drop(state);
        let mut waiter = Waiter::new(&self.engine, Condition::CallReleased);
        waiter.poll(&self.clone().into());
        let mut state = lock(&self.state);
        let unused = if state.is_closed { Some(waiter) } else { state.until_released.replace(waiter) };
        drop((state, unused));
    }

    /// Has the lending go on when the pause ends. False if it has ended already.
    fn lend_after_pause(self: &Arc<Self>) -> bool {
        let mut waiter = Waiter::new(&self.engine, Condition::MayStart);
        let is_paused = waiter.poll(&self.clone().into()).is_none();
        let mut state = lock(&self.state);
        let unused = if is_paused && !state.is_closed { state.until_resumed.replace(waiter) } else { Some(waiter) };
        drop((state, unused));
        is_paused
    }

    fn wake_task(&self) {
        let waker = lock(&self.state).waker.take();
        waker.into_iter().for_each(Waker::wake);
    }

    /// Ends the lending, at the end of the task. Returns whether a stand-in still has the slot.
    #[cold]
    pub(super) fn close(&self) -> bool {
        let mut state = lock(&self.state);
        let (join_loan, room_loan) = (state.join_loan.take(), state.room_loan.take());
        let open = std::mem::replace(&mut *state, Waits { join_loan, room_loan, is_closed: true, ..Waits::default() });
        drop(state);
        if open.remote.is_some() {
            remote_waits::withdraw(self.engine.id(), Owner::Task(self.task));
        }
        if open.fed_calls > 0 {
            self.engine.update(engine::State::remove_feeder);
        }
        self.is_lent()
    }

    pub(crate) fn is_lent(&self) -> bool {
        let state = lock(&self.state);
        state.join_loan.is_some() || state.room_loan.is_some()
    }
}

impl Lender for WaitSet {
    fn take_back(&self, call: TaskId) {
        let mut state = lock(&self.state);
        let loans =
            (state.join_loan.take_if(|lent| lent.id() == call), state.room_loan.take_if(|lent| lent.0.id() == call));
        drop((state, loans));
        self.wake_task();
    }

    fn lend_next(self: Arc<Self>) {
        self.lend_after_release();
        while let Some(call) = self.reserve_next().or_else(|| self.reserve_delivered()) {
            let stand_in = self.start_stand_in(&self.engine, &call, 0);
            match stand_in {
                StandIn::Started => return,
                StandIn::Paused => lock(&self.state).to_lend.push_front(call.clone()),
                // Without a thread the call stays queued, for any worker that lives.
                StandIn::NotQueued | StandIn::NoThread(_) => {}
            }
            self.take_back(call.id());
            // A call that was held would be chosen again.
            if call.status() == Status::Queued && lock(&self.state).to_lend.is_empty() {
                return;
            }
            if matches!(stand_in, StandIn::Paused) && self.lend_after_pause() {
                return;
            }
        }
    }
}

/// It fires when an awaited call ends or is confirmed, when the executor's pause does, and when a held call is queued.
impl Wake for WaitSet {
    fn wake(self: Arc<Self>) {
        self.wake_task();
        self.lend_next();
    }
}

impl AwaitedCalls for WaitSet {
    fn all_targets(&self, is_stuck: &mut dyn FnMut(Target) -> bool) -> bool {
        let mut state = lock(&self.state);
        // Calls mostly end in order, so the newest is the likeliest to settle the question.
        while let Some(ended) = state.awaited.pop_if(|call| !still_matters(call)) {
            state.ids.remove(&ended.id());
        }
        // While the slot is lent, the calls behind the stand-in wait for it.
        let room_loan = state.room_loan.iter().filter(|_| state.is_closed).map(|(call, _)| call);
        let lent = state.join_loan.iter().chain(room_loan).map(|call| Target::Task(call.id()));
        let awaited = state.awaited.iter().rev().filter(|call| still_matters(call));
        let awaited = awaited.map(|call| engine::next_to_run(call));
        let needs_slot_of = |call: &TaskRef| call.queued_on().or_else(|| Some(engine::overdue_on(call)?.id()));
        let awaited = awaited.map(|call| needs_slot_of(&call).map_or(Target::Task(call.id()), Target::Queue));
        let mut targets = lent.chain(awaited).peekable();
        targets.peek().is_some() && targets.all(is_stuck)
    }

    fn can_lend(&self) -> bool {
        let state = lock(&self.state);
        state.lendable().is_some() || state.lendable_to_overdue().is_some()
    }

    fn may_wait_for_key(&self) -> bool {
        lock(&self.state).has_awaited_keys
    }

    fn waits_for_key(&self) -> bool {
        lock(&self.state).awaited_behind_keys().next().is_some()
    }
}
