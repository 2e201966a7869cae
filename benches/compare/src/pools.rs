//! The contenders, behind one interface. Each has its default settings but for the size.

use std::convert::Infallible;

use offhand::{Executor, ExecutorBuilder, TaskHandle, async_task};
use qubit_executor::service::ExecutorService;

pub trait Pool: Sync + Sized + 'static {
    const NAME: &str;

    fn new(workers: usize) -> Self;

    fn fire(&self, body: impl FnOnce() + Send + 'static);

    /// Returns a function that waits for the result. A pool without handles uses a channel.
    fn call(&self, body: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        let (sender, receiver) = oneshot::channel();
        self.fire(move || drop(sender.send(body())));
        move || receiver.recv().unwrap()
    }
}

/// Makes `builder` the default executor for the rest of the process.
pub fn start_default(builder: ExecutorBuilder) -> Executor {
    std::mem::forget(offhand::builder().executor("default", builder).start().unwrap());
    Executor::named("default").unwrap()
}

#[async_task]
pub fn annotated<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Through `#[async_task]`.
pub struct Offhand;

impl Pool for Offhand {
    const NAME: &str = "offhand";

    fn new(workers: usize) -> Self {
        start_default(ExecutorBuilder::fixed(workers));
        Self
    }

    fn fire(&self, body: impl FnOnce() + Send + 'static) {
        annotated(body);
    }

    fn call(&self, body: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        joiner(annotated(body))
    }
}

fn joiner(handle: TaskHandle<u64>) -> impl FnOnce() -> u64 {
    move || handle.join().unwrap()
}

/// Through `execute` and `submit`.
pub struct OffhandClosures(pub Executor);

impl Pool for OffhandClosures {
    const NAME: &str = Offhand::NAME;

    fn new(workers: usize) -> Self {
        Self(ExecutorBuilder::fixed(workers).build().unwrap())
    }

    fn fire(&self, body: impl FnOnce() + Send + 'static) {
        self.0.execute(body);
    }

    fn call(&self, body: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        joiner(self.0.submit(body))
    }
}

pub fn tokio_runtime(workers: usize) -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(workers).build().unwrap()
}

pub struct SpawnBlocking(pub tokio::runtime::Runtime);

impl Pool for SpawnBlocking {
    const NAME: &str = "tokio spawn_blocking";

    fn new(workers: usize) -> Self {
        Self(
            tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .max_blocking_threads(workers)
                .build()
                .unwrap(),
        )
    }

    fn fire(&self, body: impl FnOnce() + Send + 'static) {
        self.0.spawn_blocking(body);
    }

    fn call(&self, body: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        let handle = self.0.spawn_blocking(body);
        move || self.0.block_on(handle).unwrap()
    }
}

pub struct TokioSpawn(tokio::runtime::Runtime);

impl Pool for TokioSpawn {
    const NAME: &str = "tokio spawn";

    fn new(workers: usize) -> Self {
        Self(tokio_runtime(workers))
    }

    fn fire(&self, body: impl FnOnce() + Send + 'static) {
        self.0.spawn(async { body() });
    }

    fn call(&self, body: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        let handle = self.0.spawn(async { body() });
        move || self.0.block_on(handle).unwrap()
    }
}

pub struct Rayon(pub rayon::ThreadPool);

impl Pool for Rayon {
    const NAME: &str = "rayon";

    fn new(workers: usize) -> Self {
        Self(rayon::ThreadPoolBuilder::new().num_threads(workers).build().unwrap())
    }

    fn fire(&self, body: impl FnOnce() + Send + 'static) {
        self.0.spawn(body);
    }
}

pub struct Threadpool(threadpool::ThreadPool);

impl Pool for Threadpool {
    const NAME: &str = "threadpool";

    fn new(workers: usize) -> Self {
        Self(threadpool::ThreadPool::new(workers))
    }

    fn fire(&self, body: impl FnOnce() + Send + 'static) {
        self.0.execute(body);
    }
}

pub struct RustyPool(pub rusty_pool::ThreadPool);

impl Pool for RustyPool {
    const NAME: &str = "rusty_pool";

    fn new(workers: usize) -> Self {
        Self(rusty_pool::Builder::new().core_size(workers).max_size(workers).build())
    }

    fn fire(&self, body: impl FnOnce() + Send + 'static) {
        self.0.execute(body);
    }
}

pub struct Qubit(qubit_thread_pool::FixedThreadPool);

impl Pool for Qubit {
    const NAME: &str = "qubit-thread-pool";

    fn new(workers: usize) -> Self {
        Self(qubit_thread_pool::FixedThreadPool::builder().pool_size(workers).build().unwrap())
    }

    fn fire(&self, body: impl FnOnce() + Send + 'static) {
        self.0.submit(callable(body)).unwrap();
    }

    fn call(&self, body: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        let handle = self.0.submit_callable(callable(body)).unwrap();
        move || handle.get().unwrap()
    }
}

fn callable<R>(body: impl FnOnce() -> R + Send) -> impl FnMut() -> Result<R, Infallible> + Send {
    let mut body = Some(body);
    move || Ok(body.take().unwrap()())
}

type Boxed = Box<dyn FnOnce() + Send>;

/// Boxed closures on crossbeam-channel, with no pool around it. It is no published pool.
pub struct BareChannel(crossbeam_channel::Sender<Boxed>);

impl BareChannel {
    pub fn serving(
        (sender, receiver): (crossbeam_channel::Sender<Boxed>, crossbeam_channel::Receiver<Boxed>),
        workers: usize,
    ) -> Self {
        for receiver in vec![receiver; workers] {
            std::thread::spawn(move || receiver.iter().for_each(|body| body()));
        }
        Self(sender)
    }
}

impl Pool for BareChannel {
    const NAME: &str = "bare channel";

    fn new(workers: usize) -> Self {
        Self::serving(crossbeam_channel::unbounded(), workers)
    }

    fn fire(&self, body: impl FnOnce() + Send + 'static) {
        self.0.send(Box::new(body)).unwrap();
    }
}
