//! The executor under test, in each way that a body can come to run.

use std::pin::Pin;
use std::task::Poll;
use std::thread;

use offhand::{
    AsyncConfigurer, Executor, ExecutorBuilder, Guard, RejectionPolicy, TaskFailure, TaskHandle, async_task,
};

use crate::support::Record;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Pool,
    ThreadPerTask,
    Inline,
    Adapter,
    Lightweight,
    CallerRuns,
}

/// A test for each way, which passes that to `$case`.
macro_rules! for_every_way {
    (@ $case:expr, $($test:ident: $way:ident),+) => {$(
        #[test]
        fn $test() {
            let case: fn(crate::subject::Way) = $case;
            case(crate::subject::Way::$way);
        }
    )+};
    ($case:expr) => {
        for_every_way!(@ $case, pool: Pool, thread_per_task: ThreadPerTask, inline: Inline, adapter: Adapter,
            lightweight: Lightweight, caller_runs: CallerRuns);
    };
}

/// Makes of each `fn case(way: Way)` a test for each way, in a process of its own.
macro_rules! in_every_way {
    ($($case:ident),+ $(,)?) => {$(
        mod $case {
            for_every_way!(|way| crate::support::alone(|| super::$case(way)));
        }
    )+};
}

/// The process's executor `subject`. Where it keeps threads it has one, which all calls meet on.
pub struct Subject {
    pub executor: Executor,
    failures: Record<String>,
    _guard: Guard,
}

struct Recorder(Record<String>);

impl AsyncConfigurer for Recorder {
    fn on_failure(&self, failure: &TaskFailure) {
        failure.log();
        self.0.push(failure.to_string());
    }
}

impl Way {
    pub fn start(self) -> Subject {
        self.start_with(|builder| builder)
    }

    pub fn start_with(self, configure: impl FnOnce(ExecutorBuilder) -> ExecutorBuilder) -> Subject {
        let builder = match self {
            Self::Pool => ExecutorBuilder::fixed(1),
            Self::ThreadPerTask => ExecutorBuilder::thread_per_task(),
            Self::Inline => ExecutorBuilder::inline(),
            Self::Adapter => {
                let foreign = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
                ExecutorBuilder::adapter(move |job| foreign.spawn(|| job.run()))
            }
            Self::Lightweight => ExecutorBuilder::lightweight().core_size(1),
            Self::CallerRuns => {
                ExecutorBuilder::fixed(1).queue_capacity(0).rejection_policy(RejectionPolicy::CallerRuns)
            }
        };
        let failures = Record::new();
        let setup = offhand::builder().executor("subject", configure(builder)).configurer(Recorder(failures.clone()));
        let guard = setup.start().unwrap();
        let executor = Executor::named("subject").unwrap();
        if self == Self::CallerRuns {
            // Paused and without a queue, it is always full.
            executor.pause();
        }
        Subject { executor, failures, _guard: guard }
    }
}

impl Subject {
    /// The unread failures so far, once all calls have ended.
    pub fn failures(&self) -> Vec<String> {
        offhand::drain();
        self.failures.entries()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Body {
    Closure,
    /// An `async fn` that does its work in its second poll.
    Future,
}

pub const BODIES: [Body; 2] = [Body::Closure, Body::Future];

impl Body {
    pub fn call<R: Send + 'static>(self, work: impl FnOnce() -> R + Send + 'static) -> TaskHandle<R> {
        match self {
            Self::Closure => Executor::named("subject").unwrap().submit(work),
            Self::Future => run_future(Box::pin(async {
                suspend().await;
                work()
            })),
        }
    }
}

#[async_task("subject")]
pub async fn run_future<R: Send + 'static>(future: Pin<Box<dyn Future<Output = R> + Send>>) -> R {
    future.await
}

/// Is pending once, and is woken from another thread.
pub async fn suspend() {
    let mut is_first_poll = true;
    std::future::poll_fn(|cx| {
        if !std::mem::take(&mut is_first_poll) {
            return Poll::Ready(());
        }
        let waker = cx.waker().clone();
        thread::spawn(|| waker.wake());
        Poll::Pending
    })
    .await;
}
