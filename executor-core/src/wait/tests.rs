use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;

const A: ExecutorId = ExecutorId(1);
const B: ExecutorId = ExecutorId(2);

/// Executors that are full, and all have this many slots.
struct Full {
    slots: usize,
    has_room: Cell<bool>,
}

impl Executors for Full {
    fn is_blocked(&self, _: ExecutorId, waiting_tasks: usize) -> bool {
        waiting_tasks >= self.slots
    }

    fn has_room(&self, _: ExecutorId) -> bool {
        self.has_room.get()
    }
}

struct Awaits {
    targets: Vec<Target>,
    looks: Arc<AtomicUsize>,
}

impl AwaitedCalls for Awaits {
    fn all_targets(&self, is_stuck: &mut dyn FnMut(Target) -> bool) -> bool {
        self.looks.fetch_add(1, Relaxed);
        !self.targets.is_empty() && self.targets.iter().copied().all(is_stuck)
    }

    fn can_lend(&self) -> bool {
        self.targets.iter().any(|target| matches!(target, Target::Queue(_)))
    }
}

#[derive(Debug, PartialEq)]
enum Seen {
    Waits,
    Wakes(usize),
    Deadlock,
}

struct Case {
    graph: WaitGraph,
    executors: Full,
    looks: Arc<AtomicUsize>,
}

impl Case {
    fn with_slots(slots: usize) -> Self {
        Self { graph: WaitGraph::new(), executors: Full { slots, has_room: Cell::new(false) }, looks: Arc::default() }
    }

    fn wait(&mut self, task: usize, slot_of: ExecutorId, blocker: Blocker) -> Seen {
        let wait = Wait { slot_of: Some(slot_of), blocker, waker: Waker::noop().clone() };
        match self.graph.insert(TaskId(task), wait, &self.executors) {
            Verdict::Deadlock(_) => Seen::Deadlock,
            Verdict::Wait { wake } if wake.is_empty() => Seen::Waits,
            Verdict::Wait { wake } => Seen::Wakes(wake.len()),
        }
    }

    fn join(&mut self, task: usize, slot_of: ExecutorId, targets: &[Target]) -> Seen {
        let awaits = Awaits { targets: targets.to_vec(), looks: self.looks.clone() };
        self.wait(task, slot_of, Blocker::Calls(Arc::new(awaits)))
    }
}

#[test]
fn only_the_last_slot_holder_to_wait_for_room_is_in_a_cycle() {
    let mut case = Case::with_slots(2);
    assert_eq!(case.wait(1, A, Blocker::Room(A)), Seen::Waits);
    assert_eq!(case.wait(2, A, Blocker::Room(A)), Seen::Deadlock);
    case.graph.remove(TaskId(1));
    assert_eq!(case.wait(2, A, Blocker::Room(A)), Seen::Waits);
}

#[test]
fn a_cycle_passes_through_several_executors() {
    let mut case = Case::with_slots(1);
    assert_eq!(case.join(1, A, &[Target::Queue(B)]), Seen::Waits);
    assert_eq!(case.join(2, B, &[Target::Queue(A)]), Seen::Deadlock);
}

#[test]
fn one_target_that_can_go_on_means_that_there_is_no_cycle() {
    let mut case = Case::with_slots(1);
    assert_eq!(case.join(1, A, &[Target::Queue(A), Target::Task(TaskId(9))]), Seen::Waits);
}

#[test]
fn a_task_that_cannot_break_the_cycle_wakes_one_that_can() {
    let mut case = Case::with_slots(2);
    assert_eq!(case.wait(1, A, Blocker::Room(A)), Seen::Waits);
    assert_eq!(case.join(2, A, &[Target::Task(TaskId(1))]), Seen::Wakes(1));
}

#[test]
fn a_task_that_has_room_is_woken_in_place_of_a_cycle() {
    let mut case = Case::with_slots(1);
    case.executors.has_room.set(true);
    assert_eq!(case.wait(1, A, Blocker::Room(A)), Seen::Wakes(1));
}

#[test]
fn a_task_stops_waiting_for_a_stand_in_that_waits_for_it() {
    let mut case = Case::with_slots(8);
    assert_eq!(case.join(2, B, &[Target::Task(TaskId(1))]), Seen::Waits);
    assert_eq!(case.wait(1, A, Blocker::StandIn(TaskId(2))), Seen::Deadlock);
}

#[test]
fn a_chain_of_waits_takes_one_look_at_each_link() {
    let (mut case, links) = (Case::with_slots(usize::MAX), 200);
    (1..=links).for_each(|task| assert_eq!(case.join(task, A, &[Target::Task(TaskId(task - 1))]), Seen::Waits));
    assert_eq!(case.looks.load(Relaxed), links);
}
