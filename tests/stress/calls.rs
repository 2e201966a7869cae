//! Calls that succeed, fail, panic and make further calls, and all that may befall their handles.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use offhand::{Executor, ExecutorBuilder, TaskError, TaskErrorKind, TaskHandle, async_task, executor};

use crate::ledger::{Ledger, Line, Witness};

/// What the text of each body's failure has before the call's number.
pub const FAILURE_MARK: &str = "call #";
const MAX_DEPTH: u8 = 3;

/// A panic that the panic hook does not print.
pub fn panic_quietly(message: String) -> ! {
    resume_unwind(Box::new(message))
}

pub struct World {
    pub ledger: Ledger,
    /// The first ones get the most calls.
    pub executors: Vec<Executor>,
    /// It takes the calls of plain helper threads. Nothing can tell that a task waits for such a
    /// thread, so those calls must not need a slot that a waiting task may hold.
    pub for_helpers: Executor,
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Plot {
    Succeeds,
    ReturnsAnError,
    Panics,
    ArgumentPanicsWhenDropped,
    ErrorPanicsWhenDropped,
    /// It marks the error of an attempt that is not the last.
    Retries,
}

#[derive(Clone)]
struct Call {
    world: Arc<World>,
    number: usize,
    plot: Plot,
}

impl Call {
    fn line(&self) -> &Line {
        &self.world.ledger.lines[self.number]
    }

    fn panic(&self) -> ! {
        panic_quietly(format!("{FAILURE_MARK}{}", self.number))
    }
}

struct Argument {
    call: Call,
    depth: u8,
    random: Rng,
}

impl Drop for Argument {
    fn drop(&mut self) {
        self.call.line().argument_drops.fetch_add(1, Relaxed);
        if self.call.plot == Plot::ArgumentPanicsWhenDropped {
            self.call.panic();
        }
    }
}

struct Error(Call);

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{FAILURE_MARK}{}", self.0.number)
    }
}

impl Drop for Error {
    fn drop(&mut self) {
        self.0.line().errors_alive.fetch_sub(1, Relaxed);
        if self.0.plot == Plot::ErrorPanicsWhenDropped {
            self.0.panic();
        }
    }
}

impl Argument {
    fn new(world: &Arc<World>, depth: u8) -> Option<Self> {
        let number = world.ledger.open_line()?;
        let mut random = Rng::with_seed(world.seed.rotate_left(32) ^ number as u64);
        let plot = match random.u8(..100) {
            0..4 => Plot::ReturnsAnError,
            4 => Plot::Panics,
            5 => Plot::ArgumentPanicsWhenDropped,
            6 => Plot::ErrorPanicsWhenDropped,
            _ => Plot::Succeeds,
        };
        Some(Self { call: Call { world: world.clone(), number, plot }, depth, random })
    }

    /// Notes that the body runs, and says how many calls it is to make.
    fn begin(&mut self) -> u8 {
        self.call.line().runs.fetch_add(1, Relaxed);
        let one_in = if self.depth == 0 { 64 } else { 4 };
        if self.depth < MAX_DEPTH && self.random.u8(..one_in) == 0 { self.random.u8(1..=3) } else { 0 }
    }

    fn end(self) -> Result<(), Error> {
        let call = &self.call;
        call.line().body_failed.store(call.plot != Plot::Succeeds, Relaxed);
        match call.plot {
            Plot::Succeeds | Plot::ArgumentPanicsWhenDropped => Ok(()),
            Plot::Panics => call.panic(),
            Plot::ReturnsAnError | Plot::ErrorPanicsWhenDropped | Plot::Retries => {
                call.line().errors_alive.fetch_add(1, Relaxed);
                Err(Error(call.clone()))
            }
        }
    }
}

fn plain_body(mut argument: Argument) -> Result<(), Error> {
    let (world, depth) = (&argument.call.world.clone(), argument.depth + 1);
    let children: Vec<_> = (0..argument.begin()).filter_map(|_| Pending::call(world, depth)).collect();
    children.into_iter().for_each(|child| child.settle(&mut argument.random));
    if argument.depth == 0 && argument.random.u16(..500) == 0 {
        std::thread::scope(|scope| _ = scope.spawn(|| call_from_a_helper(world)));
    }
    argument.end()
}

fn call_from_a_helper(world: &Arc<World>) {
    if let Some(argument) = Argument::new(world, MAX_DEPTH) {
        let call = argument.call.clone();
        read(&call, world.for_helpers.execute(|| plain_body(argument)).join());
    }
}

#[executor("fibers")]
fn fibers() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().core_size(2).max_size(16).queue_capacity(64)
}

#[async_task("fibers")]
async fn async_body(mut argument: Argument) -> Result<(), Error> {
    for _ in 0..argument.begin() {
        if let Some(child) = Argument::new(&argument.call.world, argument.depth + 1) {
            let call = child.call.clone();
            // An aborted body leaves its helper running, and the round has to wait for that.
            let helper = call.world.ledger.helpers.clone();
            match argument.random.u8(..16) {
                0 => tokio::spawn(async move {
                    read(&call, async_body(child).await);
                    drop(helper)
                })
                .await
                .unwrap(),
                1 => tokio::task::spawn_blocking(move || {
                    read(&call, async_body(child).join());
                    drop(helper)
                })
                .await
                .unwrap(),
                _ => read(&call, async_body(child).await),
            }
        }
    }
    tokio::task::yield_now().await;
    argument.end()
}

/// The argument is shared between the attempts, and only the last takes it.
#[async_task("options", retry(max_retries = 2, delay = "50us", when = |error: &Error| error.0.plot == Plot::Retries), timeout = "1h", key = key)]
async fn retried_body(key: u8, attempts: u32, argument: Arc<Mutex<Option<Argument>>>) -> Result<(), Error> {
    let _ = key;
    let mut argument = argument.lock().unwrap();
    if offhand::attempt() < attempts {
        let call = Call { plot: Plot::Retries, ..argument.as_ref().unwrap().call.clone() };
        call.line().errors_alive.fetch_add(1, Relaxed);
        return Err(Error(call));
    }
    let mut argument = argument.take().unwrap();
    argument.begin();
    argument.end()
}

#[executor("options")]
fn options() -> ExecutorBuilder {
    ExecutorBuilder::fixed(2).queue_capacity(32).rate_limit(100, Duration::from_millis(1))
}

pub struct Pending {
    call: Call,
    handle: TaskHandle<(), Error>,
}

impl Pending {
    /// `None` once the round has had all its calls.
    pub fn call(world: &Arc<World>, depth: u8) -> Option<Self> {
        let mut argument = Argument::new(world, depth)?;
        let call = argument.call.clone();
        let _request = argument.random.bool().then(|| tracing::info_span!("request").entered());
        let target = match argument.random.u16(..1000) {
            0..450 => 0,
            450..750 => 1,
            750..900 => 2,
            900..902 => 3,
            902..920 => 4,
            920..950 => {
                // A call that was asked to stop would end with the error of an earlier attempt.
                call.line().is_retried.store(true, Relaxed);
                let (key, attempts) = (argument.random.u8(..8), argument.random.u32(1..=3));
                let delay = argument.random.bool().then(|| Duration::from_micros(argument.random.u64(..500)));
                let make = || retried_body(key, attempts, Arc::new(Mutex::new(Some(argument))));
                return Some(Self {
                    call,
                    handle: if let Some(delay) = delay { offhand::after(delay, make) } else { make() },
                });
            }
            _ => return Some(Self { call, handle: async_body(argument) }),
        };
        Some(Self { call, handle: world.executors[target].execute(|| plain_body(argument)) })
    }

    pub fn settle(self, random: &mut Rng) {
        if let Some(Self { call, handle }) = self.keep_for_reading(random) {
            read(&call, handle.join());
        }
    }

    pub async fn settle_async(self, random: &mut Rng) {
        if let Some(Self { call, handle }) = self.keep_for_reading(random) {
            read(&call, handle.await);
        }
    }

    fn keep_for_reading(self, random: &mut Rng) -> Option<Self> {
        let (line, handle) = (self.call.line(), &self.handle);
        match random.u8(..12) {
            _ if line.is_retried.load(Relaxed) => {}
            0 => line.cancelled.store(handle.cancel(), Relaxed),
            1 if line.runs.load(Relaxed) == 1 => {
                line.aborted.store(true, Relaxed);
                handle.abort();
            }
            _ => {}
        }
        if random.u8(..100) == 0 {
            handle.wait_timeout(Duration::from_micros(20));
        }
        (random.u8(..100) < 40).then_some(self)
    }
}

fn read(call: &Call, outcome: Result<(), TaskError<Error>>) {
    let line = call.line();
    let mark = match outcome.map_err(TaskError::into_returned) {
        Ok(()) => &line.read_success,
        Err(Ok(error)) => {
            assert_eq!(error.0.number, call.number);
            drop(catch_unwind(AssertUnwindSafe(|| drop(error))));
            &line.read_failure
        }
        Err(Err(error)) if error.to_string().ends_with(&format!("{FAILURE_MARK}{}", call.number)) => &line.read_failure,
        Err(Err(error)) if error.kind() == TaskErrorKind::Cancelled && line.aborted.load(Relaxed) => return,
        Err(Err(error)) => {
            call.world.ledger.note_refusal(&error, Witness::Handle { was_cancelled: line.cancelled.load(Relaxed) });
            &line.read_refusal
        }
    };
    mark.store(true, Relaxed);
}
