use super::*;
use crate::ids::{ExecutorId, TaskId};
use crate::task::test_call;

fn new_call(arrival: Arrival) -> (Claim, TaskRef) {
    let claim = test_call(|| ()).0.claim().unwrap();
    claim.assign(ExecutorId(1), arrival);
    let task = claim.share();
    (claim, task)
}

fn push(queue: &mut Queue, calls: usize) -> Vec<TaskRef> {
    let push_one = |_| {
        let (claim, task) = new_call(Arrival::Early);
        queue.push(claim, 0);
        task
    };
    (0..calls).map(push_one).collect()
}

fn ids<'a>(tasks: impl IntoIterator<Item = &'a TaskRef>) -> Vec<TaskId> {
    tasks.into_iter().map(|task| task.id()).collect()
}

fn remove_all(queue: &mut Queue) -> Vec<TaskId> {
    queue.remove_all().iter().map(|claim| claim.id()).collect()
}

#[test]
fn calls_leave_in_order_and_a_removed_one_is_skipped() {
    let mut queue = Queue::new();
    let tasks = push(&mut queue, 4);
    assert!(queue.remove(&tasks[1]).is_some());
    assert!(queue.remove(&tasks[1]).is_none());
    assert_eq!(queue.counts(0).waiting, 3);
    assert_eq!(queue.pop_for_worker().unwrap().id(), tasks[0].id());
    assert_eq!(queue.evict_oldest().unwrap().id(), tasks[2].id());
    assert_eq!((queue.counts(1).waiting, queue.counts(1).admitted), (1, 4));
}

#[test]
fn only_as_many_calls_skip_the_lock_as_there_are_permits() {
    let mut queue = Queue::new();
    let try_push = |queue: &Queue| queue.injector().try_push(test_call(|| ()).0).is_ok();
    assert!(!try_push(&queue));
    queue.push(new_call(Arrival::Early).0, 2);
    assert_eq!([(); 3].map(|()| try_push(&queue)), [true, true, false]);
    queue.push(new_call(Arrival::Early).0, 2);
    queue.revoke_permits();
    assert!(!try_push(&queue));
    assert_eq!(remove_all(&mut queue).len(), 4);
}

#[test]
fn peeking_keeps_the_order_and_sends_workers_to_the_lock() {
    let mut queue = Queue::new();
    let tasks = push(&mut queue, 3);
    drop(queue.remove(&tasks[0]));
    assert_eq!(queue.peek_oldest().unwrap().id(), tasks[1].id());
    assert!(queue.needs_lock() && queue.injector().try_pop(&mut Cursor::default()).is_none());
    assert_eq!(remove_all(&mut queue), ids(&tasks[1..]));
}

#[test]
fn tombstones_do_not_pile_up() {
    let mut queue = Queue::new();
    let survivor = push(&mut queue, 1);
    for _ in 0..if cfg!(miri) { 1100 } else { 10_000 } {
        let task = push(&mut queue, 1);
        drop(queue.remove(&task[0]));
        assert!(queue.front.len() + queue.injector.channel.len() <= TOLERATED_TOMBSTONES + 1);
    }
    assert_eq!(remove_all(&mut queue), ids(&survivor));
}

#[test]
fn a_reserved_call_still_waits_and_can_be_removed() {
    let mut queue = Queue::new();
    let tasks = push(&mut queue, 2);
    let [first, second] = [(); 2].map(|()| queue.reserve_oldest().unwrap());
    assert_eq!((queue.counts(0).waiting, queue.has_entries()), (2, false));
    drop(queue.remove(&tasks[0]));
    assert!(queue.redeem(first).is_none());
    assert_eq!(queue.redeem(second).unwrap().id(), tasks[1].id());
    assert_eq!((queue.counts(0).waiting, queue.reservations()), (0, 0));
}

#[test]
fn calls_that_are_put_back_keep_their_order() {
    let mut queue = Queue::new();
    let tasks = push(&mut queue, 3);
    [(); 2].map(|()| queue.reserve_oldest().unwrap()).into_iter().for_each(|reserved| queue.put_back(reserved));
    assert_eq!(remove_all(&mut queue), ids(&tasks));
}

#[test]
fn late_calls_are_counted_and_taken_only_under_the_lock() {
    let mut queue = Queue::new();
    queue.push(new_call(Arrival::Late).0, 0);
    assert!(queue.injector().try_pop(&mut Cursor::default()).is_none());
    assert_eq!(queue.counts(0), QueueCounts { admitted: 1, waiting: 1, late_admitted: 1, late_waiting: 1 });
    drop(queue.pop_for_worker());
    assert_eq!(queue.counts(1), QueueCounts { admitted: 1, waiting: 0, late_admitted: 1, late_waiting: 0 });
    assert!(!queue.needs_lock());
}
