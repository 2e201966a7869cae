//! All that has begun on an executor and is not over: its workers, and the calls that run elsewhere.

use std::sync::Arc;
use std::time::Instant;

use slab::Slab;

use super::worker_stats::{Progress, WorkerStats};
use crate::ids::ExecutorId;
use crate::origin::Origin;
use crate::sys::os::OsThread;
use crate::task::Arrival;

/// How a running call relates to `max_size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It holds one of the `max_size` slots.
    Slot,
    /// It uses the slot of a task that waits for it.
    StandIn,
    /// It runs on its caller, because the executor was full.
    OnCaller,
}

/// A running call's executor, and the calls that cannot go on until it ends.
#[derive(Clone)]
pub(crate) struct CallFrame {
    pub(crate) executor: ExecutorId,
    pub(crate) role: Role,
    /// The task that lent its slot, or on whose thread this call runs.
    pub(crate) outer: Option<Arc<CallFrame>>,
    /// How many stand-ins in this chain were started to make room.
    pub(crate) room_depth: u8,
}

impl CallFrame {
    pub(crate) fn new(executor: ExecutorId, role: Role, outer: Option<Arc<Self>>) -> Self {
        Self { executor, role, room_depth: outer.as_ref().map_or(0, |outer| outer.room_depth), outer }
    }

    pub(crate) fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| frame.outer.as_deref())
    }
}

#[derive(Clone)]
pub(crate) struct RunningCall {
    pub(crate) role: Role,
    pub(crate) arrival: Arrival,
    pub(crate) progress: Progress,
    pub(crate) origin: Origin,
    pub(crate) began: Option<Instant>,
    /// `None` for a body that shares its threads with others, and until a thread has taken the call.
    pub(crate) thread: Option<OsThread>,
    pub(crate) outer: Option<Arc<CallFrame>>,
}

/// The key of a call that runs anywhere but on a worker.
pub(crate) struct RunKey(usize);

/// Work that is no running body, and that a drain has to wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    /// A call is on its way to a broker, or awaits its acknowledgement.
    Broker,
    /// Calls that will never run are being reported.
    Reporting,
}

/// Why a running task must not be waited for.
#[derive(Clone, Copy)]
pub(crate) enum Excuse {
    /// It is ending the process.
    Exiting,
    /// It is blocked in `drain()`.
    Draining,
}

/// One reading of an executor's slots. Workers may finish calls meanwhile.
#[derive(Clone, Copy, Default)]
pub(super) struct SlotCounts {
    pub(super) started_by_workers: u64,
    pub(super) completed: u64,
    pub(super) completed_in_slots: u64,
    pub(super) occupied: usize,
    pub(super) busy: usize,
    pub(super) late_busy: usize,
}

#[derive(Default)]
pub(crate) struct Slots {
    workers: Vec<Arc<WorkerStats>>,
    calls: Slab<RunningCall>,
    /// The counts of everything but the workers that are alive.
    counts: SlotCounts,
    broker_activities: usize,
    /// The most threads or occupied slots so far, as of the last time that their number fell.
    largest: usize,
    exiting: usize,
    draining: usize,
    /// The slots of excused tasks. The executor gets as many more, for the calls behind them.
    excused_slots: usize,
}

impl Slots {
    pub(super) fn counts(&self) -> SlotCounts {
        let mut counts = self.counts;
        for reading in self.workers.iter().map(|worker| worker.read()) {
            let is_busy = reading.progress != Progress::Idle;
            counts.started_by_workers += reading.started();
            counts.completed += reading.finished;
            counts.completed_in_slots += reading.finished;
            counts.occupied += usize::from(reading.progress == Progress::Running);
            counts.busy += usize::from(is_busy);
            counts.late_busy += usize::from(is_busy && reading.arrival == Arrival::Late);
        }
        counts
    }

    pub(crate) fn workers(&self) -> usize {
        self.workers.len()
    }

    /// The slots that are held by calls which run on no worker.
    pub(crate) fn held_off_worker(&self) -> usize {
        self.counts.occupied
    }

    pub(crate) fn largest(&self) -> usize {
        self.largest
    }

    pub(crate) fn excused_slots(&self) -> usize {
        self.excused_slots
    }

    pub(crate) fn excused(&self, excuse: Excuse) -> usize {
        match excuse {
            Excuse::Exiting => self.exiting,
            Excuse::Draining => self.draining,
        }
    }

    pub(crate) fn broker_activities(&self) -> usize {
        self.broker_activities
    }

    /// Also those that are concluding.
    pub(crate) fn running_calls(&self) -> impl Iterator<Item = RunningCall> {
        let on_workers = self.workers.iter().filter_map(|worker| {
            let (reading, origin, began) = worker.call()?;
            let (arrival, progress) = (reading.arrival, reading.progress);
            Some(RunningCall {
                role: Role::Slot,
                arrival,
                progress,
                origin,
                began,
                thread: worker.thread(),
                outer: None,
            })
        });
        on_workers.chain(self.calls.iter().map(|(_, call)| call.clone()))
    }

    pub(super) fn add_worker(&mut self, timed: bool) -> Arc<WorkerStats> {
        let worker = Arc::new(WorkerStats::new(timed));
        self.workers.push(worker.clone());
        worker
    }

    pub(super) fn remove_worker(&mut self, worker: &Arc<WorkerStats>) {
        if worker.thread().is_some() {
            self.largest = self.largest.max(self.workers.len());
        }
        self.workers.retain(|other| !Arc::ptr_eq(other, worker));
        let reading = worker.read();
        self.counts.started_by_workers += reading.started();
        self.counts.completed += reading.finished;
        self.counts.completed_in_slots += reading.finished;
    }

    pub(super) fn begin_call(&mut self, call: RunningCall) -> RunKey {
        self.begin_work(call.arrival);
        if call.role == Role::Slot {
            self.counts.occupied += 1;
            self.largest = self.largest.max(self.counts.occupied);
        }
        RunKey(self.calls.insert(call))
    }

    pub(super) fn attach_to_this_thread(&mut self, key: &RunKey) {
        self.calls[key.0].thread = Some(OsThread::current());
    }

    /// Frees the call's slot, and at `Idle` forgets the call.
    pub(super) fn advance_call(&mut self, key: &RunKey, progress: Progress) {
        let call = &mut self.calls[key.0];
        if std::mem::replace(&mut call.progress, progress) == Progress::Running {
            self.counts.completed += u64::from(call.role != Role::OnCaller);
            self.counts.completed_in_slots += u64::from(call.role == Role::Slot);
            self.counts.occupied -= usize::from(call.role == Role::Slot);
        }
        if progress == Progress::Idle {
            let call = self.calls.remove(key.0);
            self.end_work(call.arrival);
        }
    }

    pub(super) fn begin_activity(&mut self, activity: Activity, arrival: Arrival) {
        self.broker_activities += usize::from(activity == Activity::Broker);
        self.begin_work(arrival);
    }

    pub(super) fn end_activity(&mut self, activity: Activity, arrival: Arrival) {
        self.broker_activities -= usize::from(activity == Activity::Broker);
        self.end_work(arrival);
    }

    fn begin_work(&mut self, arrival: Arrival) {
        self.counts.busy += 1;
        self.counts.late_busy += usize::from(arrival == Arrival::Late);
    }

    fn end_work(&mut self, arrival: Arrival) {
        self.counts.busy -= 1;
        self.counts.late_busy -= usize::from(arrival == Arrival::Late);
    }

    /// `step` adds or subtracts one.
    pub(super) fn count_excused(&mut self, role: Role, excuse: Excuse, step: fn(&mut usize)) {
        step(match excuse {
            Excuse::Exiting => &mut self.exiting,
            Excuse::Draining => &mut self.draining,
        });
        if role == Role::Slot {
            step(&mut self.excused_slots);
        }
    }
}
