//! The threads of a lightweight executor, and the tasks that are ready to be polled.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use crate::backend::threads::{NoThread, SPAWN_BACKOFF, ThreadSpawner, ThreadWork};
use crate::config::Config;
use crate::engine::SharedThreads;
use crate::sys::lock;
use crate::sys::os::OsThread;
use crate::sys::park::Deadline;

/// When every thread is blocked and no other has started for this long, the ready tasks fail.
const REPLACEMENT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) trait Runnable: Send + Sync {
    fn run(self: Arc<Self>);

    /// There is no thread to run it.
    fn abandon(&self, reason: &str);
}

enum Message {
    Run(Arc<dyn Runnable>),
    /// Has an idle thread look whether it should leave.
    Recheck,
}

pub(super) struct Scheduler {
    /// At most one entry for each call in progress waits here.
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    core_size: usize,
    /// It is set if idle threads leave.
    keep_alive: Option<Duration>,
    spawner: Arc<ThreadSpawner>,
    counts: Mutex<Counts>,
    /// Whether fewer than `core_size` threads can poll. It changes only under the lock of `counts`.
    lacks_threads: AtomicBool,
    is_closed: AtomicBool,
}

#[derive(Default)]
struct Counts {
    /// It includes the threads that are starting.
    threads: usize,
    started: Vec<OsThread>,
    blocked: usize,
    largest: usize,
}

impl Counts {
    fn unblocked(&self) -> usize {
        self.threads.saturating_sub(self.blocked)
    }
}

impl Scheduler {
    pub(super) fn new(config: &Config, spawner: Arc<ThreadSpawner>) -> Arc<Self> {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Arc::new(Self {
            sender,
            receiver,
            core_size: config.core_size,
            keep_alive: config.allow_core_thread_timeout.then_some(config.keep_alive),
            spawner,
            counts: Mutex::default(),
            lacks_threads: AtomicBool::new(true),
            is_closed: AtomicBool::new(false),
        })
    }

    pub(super) fn schedule(self: &Arc<Self>, task: Arc<dyn Runnable>) {
        self.send(Message::Run(task));
        // A thread that leaves sets this flag, and then looks at the channel. So one of us sees the other.
        if self.lacks_threads.load(SeqCst) {
            self.add_thread();
        }
    }

    pub(super) fn prestart(self: &Arc<Self>) {
        (0..self.core_size).for_each(|_| self.add_thread());
    }

    /// How many threads there are, and the most that there have been.
    pub(super) fn threads(&self) -> (usize, usize) {
        let counts = lock(&self.counts);
        (counts.threads, counts.largest)
    }

    pub(super) fn close(&self) {
        self.is_closed.store(true, SeqCst);
        self.send(Message::Recheck);
    }

    fn send(&self, message: Message) {
        // The receiver is ours too, so this cannot fail.
        drop(self.sender.send(message));
    }

    fn update<R>(&self, change: impl FnOnce(&mut Counts) -> R) -> R {
        let mut counts = lock(&self.counts);
        let result = change(&mut counts);
        self.lacks_threads.store(counts.unblocked() < self.core_size, SeqCst);
        result
    }

    fn add_thread(self: &Arc<Self>) {
        let is_added = self.update(|counts| {
            let is_added =
                counts.unblocked() < self.core_size && (counts.threads == 0 || !self.spawner.has_just_failed());
            counts.threads += usize::from(is_added);
            is_added
        });
        if is_added && let Err(NoThread { work, reason }) = self.spawner.spawn(PollThread(self.clone())) {
            work.abandon(reason);
        }
    }

    /// Abandons the ready tasks for as long as `applies` holds. Each may wake another, so this must not nest.
    fn abandon_ready(&self, reason: &str, applies: impl Fn(&Counts) -> bool) {
        thread_local!(static IS_ABANDONING: std::cell::Cell<*const Scheduler> = const { std::cell::Cell::new(std::ptr::null()) });
        let outer = IS_ABANDONING.replace(self);
        while !std::ptr::eq(outer, self)
            && applies(&lock(&self.counts))
            && let Ok(message) = self.receiver.try_recv()
        {
            if let Message::Run(task) = message {
                task.abandon(reason);
            }
        }
        IS_ABANDONING.set(outer);
    }

    fn try_leave(&self, has_timed_out: bool) -> bool {
        let (has_left, threads) = self.update(|counts| {
            let is_surplus = counts.unblocked() > self.core_size;
            // A blocked thread relies on its replacement, which therefore does not time out.
            let may_stop = self.is_closed.load(SeqCst) || has_timed_out && counts.blocked == 0;
            self.lacks_threads.fetch_or(may_stop, SeqCst);
            let leaves = is_surplus || may_stop && self.receiver.is_empty();
            if leaves {
                counts.threads -= 1;
                let this = counts.started.iter().position(|thread| *thread == OsThread::current());
                counts.started.swap_remove(this.expect("a thread lists itself when it starts"));
            }
            (leaves, counts.threads)
        });
        if has_left && threads > 0 && self.is_closed.load(SeqCst) {
            self.send(Message::Recheck);
        }
        has_left
    }
}

impl SharedThreads for Arc<Scheduler> {
    fn begin_blocking(&self) {
        self.update(|counts| counts.blocked += 1);
        self.add_thread();
    }

    fn end_blocking(&self) {
        self.update(|counts| counts.blocked -= 1);
        self.send(Message::Recheck);
    }

    fn ensure_replacement(&self, since: Instant) -> Deadline {
        let can_poll = |counts: &Counts| counts.started.len() > counts.blocked;
        if can_poll(&lock(&self.counts)) {
            return Deadline::Never;
        }
        self.add_thread();
        if since.elapsed() >= REPLACEMENT_TIMEOUT {
            self.abandon_ready("all its threads are blocked, and no other could be started", |counts| {
                counts.unblocked() == 0
            });
        }
        Deadline::after(SPAWN_BACKOFF)
    }

    fn os_threads(&self) -> Vec<OsThread> {
        lock(&self.counts).started.clone()
    }
}

struct PollThread(Arc<Scheduler>);

impl ThreadWork for PollThread {
    fn run(self) {
        let scheduler = &*self.0;
        scheduler.update(|counts| {
            counts.started.push(OsThread::current());
            counts.largest = counts.largest.max(counts.threads);
        });
        loop {
            let message = match scheduler.keep_alive {
                Some(keep_alive) => scheduler.receiver.recv_timeout(keep_alive).ok(),
                None => scheduler.receiver.recv().ok(),
            };
            let has_left = match message {
                Some(Message::Run(task)) => {
                    task.run();
                    scheduler.is_closed.load(SeqCst) && scheduler.try_leave(false)
                }
                Some(Message::Recheck) => scheduler.try_leave(false),
                None => scheduler.try_leave(true),
            };
            if has_left {
                return;
            }
        }
    }

    fn abandon(self, reason: String) {
        self.0.update(|counts| counts.threads -= 1);
        self.0.abandon_ready(&reason, |counts| counts.threads == 0);
    }
}
