//! Loom models of the protocol, each named for one race. A lost call shows as a deadlock or as a
//! failed assertion. `.ci/steps/loom.sh` runs them, and checks that they fail when a line that the
//! proof relies on is taken out.
//!
//! Loom cannot see into crossbeam-channel, so the queue is a counter with no more than the
//! channel's guaranteed ordering. Timeouts do not exist in loom: a worker that retires is one
//! whose keep-alive has already passed.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use loom::sync::atomic::AtomicU64;
use loom::sync::{Arc, Condvar, Mutex, MutexGuard};
use loom::thread::{self, JoinHandle};

use super::{Alert, Alerts, Awake, Grants, Permits, Sleepers, Wakeups};

/// A flag to wait for. Loom's own `Notify` may wake spuriously, which would hide a lost wake-up.
#[derive(Clone, Default)]
struct Token(std::sync::Arc<(Mutex<bool>, Condvar)>);

impl Token {
    fn give(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_one();
    }

    fn take(&self) {
        let mut given = self.0.0.lock().unwrap();
        while !std::mem::take(&mut *given) {
            given = self.0.1.wait(given).unwrap();
        }
    }
}

#[derive(Default)]
struct State {
    grants: Grants,
    sleepers: Sleepers<Token>,
    workers: usize,
    /// Whether idle workers leave: the pool is shut down, or their keep-alive has passed.
    leaving: bool,
}

#[derive(Default)]
struct Pool {
    permits: Permits,
    wakeups: Wakeups,
    state: Mutex<State>,
    pushed: AtomicU64,
    popped: AtomicU64,
}

impl Pool {
    fn new(workers: usize, permits: u32) -> Arc<Self> {
        let pool = Self::default();
        pool.lock().workers = workers;
        pool.permits.replace(&mut pool.lock().grants, permits);
        Arc::new(pool)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn has_calls(&self) -> bool {
        self.popped.load(Relaxed) < self.pushed.load(Acquire)
    }

    fn pop(&self) -> bool {
        self.popped
            .fetch_update(Relaxed, Relaxed, |popped| (popped < self.pushed.load(Acquire)).then_some(popped + 1))
            .is_ok()
    }

    fn wake_one(&self) {
        let sleeper = self.wakeups.wake_one(&mut self.lock().sleepers);
        sleeper.iter().for_each(Token::give);
    }

    /// False if the caller would have to ask under the lock.
    fn call(&self) -> bool {
        if !self.permits.try_take() {
            return false;
        }
        self.pushed.fetch_add(1, Release);
        if self.wakeups.call_queued() {
            self.wake_one();
        }
        true
    }

    /// A worker's way to its next call. False if it has left the pool.
    fn next_call(&self, mut awake: Awake) -> bool {
        let token = Token::default();
        loop {
            if self.pop() {
                if self.wakeups.stop_searching(&mut awake, || self.has_calls()) {
                    self.wake_one(); // the successor
                }
                return true;
            }
            let mut state = self.lock();
            if state.leaving {
                self.permits.revoke(&mut state.grants); // the leaver's revocation
                let nothing_waits = self.permits.admitted(&state.grants) == self.popped.load(Relaxed); // the leaver's count
                if nothing_waits {
                    state.workers -= 1;
                    return false;
                }
                drop(state);
                thread::yield_now();
            } else if self.wakeups.try_sleep(&mut state.sleepers, (token.clone(), &mut awake), || self.has_calls()) {
                drop(state);
                token.take();
            }
        }
    }
}

fn worker(pool: &Arc<Pool>) -> JoinHandle<bool> {
    let pool = pool.clone();
    thread::spawn(move || {
        let mut awake = Awake::Working;
        pool.wakeups.try_search(&mut awake);
        pool.next_call(awake)
    })
}

fn model(scenario: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(scenario);
}

#[test]
fn a_call_wakes_the_last_worker_going_idle() {
    model(|| {
        let pool = Pool::new(1, 1);
        let worker = worker(&pool);
        assert!(pool.call());
        assert!(worker.join().unwrap());
    });
}

/// Each worker takes one call and never comes back, as if the two met at a barrier.
#[test]
fn two_calls_that_block_get_two_workers() {
    model(|| {
        let pool = Pool::new(2, 2);
        let workers = [worker(&pool), worker(&pool)];
        assert!(pool.call() && pool.call());
        assert!(workers.into_iter().all(|worker| worker.join().unwrap()));
    });
}

#[test]
fn a_call_is_not_left_behind_by_the_last_worker_retiring() {
    model(|| {
        let pool = Pool::new(1, 1);
        pool.lock().leaving = true;
        let worker = worker(&pool);
        let queued = pool.call();
        // Without a permit the caller asks under the lock, and starts a worker if there is none.
        assert_eq!(worker.join().unwrap(), queued);
    });
}

#[test]
fn a_call_is_run_or_refused_at_shutdown() {
    model(|| {
        let pool = Pool::new(1, 1);
        let worker = worker(&pool);
        let caller = thread::spawn({
            let pool = pool.clone();
            move || pool.call()
        });
        let mut state = pool.lock();
        pool.permits.revoke(&mut state.grants); // the closer's revocation
        let admitted = pool.permits.admitted(&state.grants);
        state.leaving = true;
        let sleeper = pool.wakeups.wake_newest(&mut state.sleepers);
        drop(state);
        sleeper.iter().for_each(Token::give);
        let queued = caller.join().unwrap();
        assert_eq!(admitted, u64::from(queued), "a call got in after the shutdown");
        assert_eq!(worker.join().unwrap(), queued);
    });
}

#[test]
fn a_caller_waiting_for_room_sees_a_finish_or_is_seen() {
    model(|| {
        let shared = Arc::new((Alerts::default(), AtomicU64::new(0)));
        let worker = thread::spawn({
            let shared = shared.clone();
            move || {
                shared.1.store(1, Release);
                shared.0.call_finished().has(Alert::ROOM_WANTED)
            }
        });
        shared.0.raise(Alert::ROOM_WANTED);
        let sees_room = shared.1.load(Acquire) == 1;
        assert!(worker.join().unwrap() || sees_room);
    });
}
