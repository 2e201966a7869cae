//! One call on a lightweight executor, which is polled whenever it is woken.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Poll, Wake, Waker};

use super::scheduler::{Runnable, Scheduler};
use crate::backend::job::Job;
use crate::backend::threads::ThreadWork;
use crate::context::Context;
use crate::current::{CurrentTask, ThreadUse};
use crate::run::{Polls, RunGuard, poll_once};
use crate::sys::lock;
use crate::wait::WaitEntry;

/// The task is in the scheduler's channel, or goes back there after this poll.
const NOTIFIED: u8 = 1;
/// The task is being polled. It stays set when the call has ended, so that no wake-up schedules it.
const RUNNING: u8 = 1 << 1;

struct Task {
    state: AtomicU8,
    call: Mutex<Option<Call>>,
    scheduler: Arc<Scheduler>,
}

#[expect(clippy::large_enum_variant, reason = "every reserved call becomes a begun one, in the same allocation")]
enum Call {
    Reserved(Job),
    Begun(Begun),
}

struct Begun {
    guard: RunGuard,
    task: CurrentTask,
    context: Option<Context>,
    polls: Polls,
    wait: Option<WaitEntry>,
}

pub(super) fn spawn_job(scheduler: &Arc<Scheduler>, job: Job) {
    spawn(scheduler, Call::Reserved(job));
}

pub(super) fn spawn_begun(scheduler: &Arc<Scheduler>, guard: RunGuard) {
    spawn(scheduler, Call::Begun(Begun::new(guard)));
}

fn spawn(scheduler: &Arc<Scheduler>, call: Call) {
    let task = Task { state: AtomicU8::new(NOTIFIED), call: Mutex::new(Some(call)), scheduler: scheduler.clone() };
    scheduler.schedule(Arc::new(task));
}

impl Begun {
    fn new(mut guard: RunGuard) -> Self {
        let task = guard.task(ThreadUse::Shared(guard.engine().clone()));
        let context = guard.parts().1.take_context();
        Self { guard, task, context, polls: Polls::new(), wait: None }
    }

    fn poll(&mut self, waker: &Waker, abort_waker: impl Fn() -> Waker) -> Poll<()> {
        let Self { guard, task, context, polls, wait } = self;
        *wait = None;
        let (engine, claim) = guard.parts();
        let polled = task.enter(|| poll_once(engine, claim, (task, context), (waker, abort_waker), polls));
        if polled.is_pending()
            && let Some(waits) = task.existing_wait_set()
        {
            *wait = waits.suspend(waker);
            if wait.is_none() {
                waker.wake_by_ref();
            }
        }
        polled
    }

    /// A body that has not ended fails as `Unavailable`.
    fn conclude(self) {
        let Self { mut guard, task, context, polls, wait } = self;
        drop(wait);
        let (engine, claim) = guard.parts();
        polls.end(engine, claim);
        context.into_iter().for_each(|context| claim.set_context(context));
        // This thread is shared, so it cannot wait for a lent slot to come back.
        drop(task.end());
        task.enter(|| guard.conclude(&task, || ()));
    }
}

impl Runnable for Task {
    fn run(self: Arc<Self>) {
        self.state.swap(RUNNING, AcqRel);
        let begun = match lock(&self.call).take() {
            Some(Call::Begun(begun)) => Ok(begun),
            Some(Call::Reserved(job)) => Err(job),
            None => return,
        };
        let Some(mut begun) = begun.map_or_else(|job| job.begin(None).map(Begun::new), Some) else { return };
        let abort_waker = || Arc::new(WeakWaker(Arc::downgrade(&self))).into();
        if begun.poll(&self.clone().into(), abort_waker).is_ready() {
            return begun.conclude();
        }
        *lock(&self.call) = Some(Call::Begun(begun));
        if self.state.fetch_and(!RUNNING, AcqRel) & NOTIFIED != 0 {
            self.scheduler.schedule(self.clone());
        }
    }

    fn abandon(&self, reason: &str) {
        let call = lock(&self.call).take();
        match call {
            Some(Call::Reserved(job)) => job.abandon(reason.into()),
            Some(Call::Begun(begun)) => begun.conclude(),
            None => {}
        }
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.fetch_or(NOTIFIED, AcqRel) == 0 {
            self.scheduler.schedule(self.clone());
        }
    }
}

/// An abort wakes a task through this, so that the task is still dropped when nothing else can wake it.
struct WeakWaker(Weak<Task>);

impl Wake for WeakWaker {
    fn wake(self: Arc<Self>) {
        self.0.upgrade().into_iter().for_each(Task::wake);
    }
}

/// The last waker may be dropped under any lock, so the body is dropped on the executor's threads.
impl Drop for Task {
    fn drop(&mut self) {
        if let Some(Call::Begun(begun)) = lock(&self.call).take() {
            self.scheduler.schedule(Arc::new(Unwakeable(Mutex::new(Some(begun)))));
        }
    }
}

struct Unwakeable(Mutex<Option<Begun>>);

impl Runnable for Unwakeable {
    fn run(self: Arc<Self>) {
        self.abandon("");
    }

    fn abandon(&self, _: &str) {
        let begun = lock(&self.0).take();
        begun.into_iter().for_each(Begun::conclude);
    }
}
