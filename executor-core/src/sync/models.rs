//! Loom models of the protocol, each named for one race. A lost call shows as a deadlock or as a
//! failed assertion. `.ci/steps/loom.sh` runs them, and checks that they fail when a line that the
//! proof relies on is taken out.
//!
//! Timeouts do not exist in loom: a worker that retires is one whose keep-alive has passed.

use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Release};

use loom::sync::atomic::AtomicU64;
use loom::sync::{Arc, Condvar, Mutex, MutexGuard};
use loom::thread::{self, JoinHandle};

use super::{Alert, Alerts, Awake, Channel, Cursor, Pointer, Sleepers, Wakeups};

type Call = NonZero<usize>;

const FIRST: Call = Call::MIN;

#[allow(unsafe_code, reason = "the trait asks for it")]
impl Pointer for Call {
    fn into_raw(self) -> NonNull<()> {
        NonNull::without_provenance(self)
    }

    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        raw.addr()
    }
}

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
    sleepers: Sleepers<Token>,
    /// Whether idle workers leave: the pool is shut down, or their keep-alive has passed.
    leaving: bool,
}

struct Pool {
    channel: Channel<Call>,
    wakeups: Wakeups,
    state: Mutex<State>,
    /// A worker yields until a call that it has seen is written. Loom would let two workers yield
    /// to each other for ever, so here they wait for this.
    writing: Mutex<()>,
}

impl Pool {
    /// A pool with one permit, whose first call has come and gone.
    fn new() -> Arc<Self> {
        let pool = Self {
            channel: Channel::new(),
            wakeups: Wakeups::default(),
            state: Mutex::default(),
            writing: Mutex::default(),
        };
        pool.channel.send_and_grant(FIRST, 1);
        assert!(pool.receive());
        Arc::new(pool)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn has_calls(&self) -> bool {
        self.channel.len() > 0
    }

    fn receive(&self) -> bool {
        self.channel.try_recv(&mut Cursor::default(), || true).is_some()
    }

    fn wake_one(&self) {
        let sleeper = self.wakeups.wake_one(&mut self.lock().sleepers);
        sleeper.iter().for_each(Token::give);
    }

    /// False if the caller would have to ask under the lock.
    fn call(&self) -> bool {
        let writing = self.writing.lock();
        let queued = self.channel.try_send(FIRST).is_ok();
        drop(writing);
        if queued && self.wakeups.call_queued() {
            self.wake_one();
        }
        queued
    }

    fn call_without_permit(&self) {
        let writing = self.writing.lock();
        self.channel.send_and_grant(FIRST, 0);
        drop(writing);
        if self.wakeups.call_queued() {
            self.wake_one();
        }
    }

    /// A worker's way to its next call. False if it has left the pool.
    fn next_call(&self, mut awake: Awake) -> bool {
        let token = Token::default();
        loop {
            if self.receive() {
                if self.wakeups.stop_searching(&mut awake, || self.has_calls()) {
                    self.wake_one(); // the successor
                }
                return true;
            }
            let mut state = self.lock();
            let mut sleeps = false;
            if state.leaving {
                self.channel.revoke(); // the leaver's revocation
                let nothing_waits = !self.has_calls(); // the leaver's count
                if nothing_waits {
                    return false;
                }
            } else {
                sleeps = self.wakeups.try_sleep(&mut state.sleepers, (token.clone(), &mut awake), || self.has_calls());
            }
            drop(state);
            if sleeps { token.take() } else { drop(self.writing.lock()) }
        }
    }
}

fn worker(pool: &Arc<Pool>) -> JoinHandle<bool> {
    let pool = pool.clone();
    thread::spawn(move || {
        let mut awake = Awake::Working;
        pool.wakeups.search(&mut awake);
        pool.next_call(awake)
    })
}

fn model(scenario: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(scenario);
}

#[test]
fn a_call_wakes_the_last_worker_going_idle() {
    model(|| {
        let pool = Pool::new();
        let worker = worker(&pool);
        assert!(pool.call());
        assert!(worker.join().unwrap());
    });
}

/// Each worker takes one call and never comes back, as if the two met at a barrier.
#[test]
fn two_calls_that_block_get_two_workers() {
    model(|| {
        let pool = Pool::new();
        let workers = [worker(&pool), worker(&pool)];
        assert!(pool.call());
        pool.call_without_permit();
        assert!(workers.into_iter().all(|worker| worker.join().unwrap()));
    });
}

#[test]
fn a_call_is_not_left_behind_by_the_last_worker_retiring() {
    model(|| {
        let pool = Pool::new();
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
        let pool = Pool::new();
        let worker = worker(&pool);
        let caller = thread::spawn({
            let pool = pool.clone();
            move || pool.call()
        });
        let mut state = pool.lock();
        pool.channel.revoke(); // the closer's revocation
        let admitted = pool.channel.sent() - 1;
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

#[test]
fn two_receivers_get_each_call_once_and_in_order_across_blocks() {
    model(|| {
        let channel = Arc::new(Channel::<Call>::new());
        channel.send_and_grant(FIRST, 1);
        let take_all = |channel: &Channel<Call>| {
            let mut cursor = Cursor::default();
            std::iter::from_fn(|| channel.try_recv(&mut cursor, || true)).map(Call::get).collect::<Vec<_>>()
        };
        let receivers = [channel.clone(), channel.clone()].map(|channel| thread::spawn(move || take_all(&channel)));
        assert!(channel.try_send(FIRST.saturating_add(1)).is_ok());
        channel.send_and_grant(FIRST.saturating_add(2), 0);
        let received = receivers.map(|receiver| receiver.join().unwrap());
        assert!(received.iter().all(|calls| calls.is_sorted()));
        let mut all = [received.concat(), take_all(&channel)].concat();
        all.sort_unstable();
        assert_eq!(all, [1, 2, 3]);
    });
}
