//! The same annotated functions on every kind of executor. Each executor has two slots and a queue of four.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, TaskErrorKind, TaskHandle, TestScope, async_task, executor, test_scope};

use crate::support::{GIVE_UP, Record};

pub const HOUR: Duration = Duration::from_secs(3600);
/// How long to watch for something that must not happen. Too short, it could only miss a fault.
pub const A_WHILE: Duration = Duration::from_millis(50);

pub type Outcome = Result<u32, String>;
pub type Handle = TaskHandle<u32, String>;
pub type Body = Arc<dyn Fn() -> Pin<Box<dyn Future<Output = Outcome> + Send>> + Send + Sync>;

pub fn body(work: impl Fn() -> Outcome + Send + Sync + 'static) -> Body {
    Arc::new(move || Box::pin(std::future::ready(work())))
}

/// Notes each attempt's number, and fails until `succeeding`.
pub fn failing_until(succeeding: u32, attempts: &Record<u32>) -> Body {
    let attempts = attempts.clone();
    body(move || {
        let attempt = offhand::attempt();
        attempts.push(attempt);
        if attempt < succeeding { Err(format!("attempt {attempt}")) } else { Ok(attempt) }
    })
}

pub fn noting(record: &Record<u32>, number: u32) -> Body {
    let record = record.clone();
    body(move || {
        record.push(number);
        Ok(number)
    })
}

#[track_caller]
pub fn kind<T, E>(handle: TaskHandle<T, E>) -> TaskErrorKind {
    assert!(handle.wait_timeout(GIVE_UP), "gave up waiting for {handle:?}");
    handle.join().err().expect("the call succeeded").kind()
}

#[derive(Clone, Copy)]
pub struct Functions {
    pub name: &'static str,
    pub is_async: bool,
    /// It has no option.
    pub plain: fn(Body) -> Handle,
    /// It has three retries, an hour apart.
    pub retried: fn(Body) -> Handle,
    /// It has those retries and a key.
    pub keyed: fn(&str, Body) -> Handle,
}

macro_rules! functions {
    ($name:literal = $builder:expr, $($async:ident)? |$body:ident| $run:expr) => {{
        #[executor($name)]
        fn define() -> ExecutorBuilder {
            $builder.max_size(2).queue_capacity(4)
        }
        #[async_task($name)]
        $($async)? fn plain($body: Body) -> Outcome {
            $run
        }
        #[async_task($name, retry(delay = "1h"))]
        $($async)? fn retried($body: Body) -> Outcome {
            $run
        }
        #[async_task($name, retry(delay = "1h"), key = key)]
        $($async)? fn keyed(key: &str, $body: Body) -> Outcome {
            let _ = key;
            $run
        }
        Functions { name: $name, is_async: !stringify!($($async)?).is_empty(), plain, retried, keyed }
    }};
}

fn adapter() -> ExecutorBuilder {
    ExecutorBuilder::adapter(|job| drop(std::thread::spawn(|| job.run())))
}

pub const POOL: Functions = functions!("pool" = Executor::builder(), |body| futures::executor::block_on(body()));

const KINDS: [Functions; 6] = [
    POOL,
    functions!("growing" = Executor::builder().core_size(0).grow_first(true), async |body| body().await),
    functions!("threads" = ExecutorBuilder::thread_per_task(), |body| futures::executor::block_on(body())),
    functions!("adapter" = adapter(), async |body| body().await),
    functions!("lightweight" = ExecutorBuilder::lightweight().core_size(3), async |body| body().await),
    functions!("async-pool" = Executor::builder(), async |body| body().await),
];

/// Runs `case` in a scope of its own for each kind.
pub fn on_every_kind(case: impl Fn(Functions, &Executor, &TestScope)) {
    for functions in KINDS {
        println!("on {}", functions.name);
        let scope = test_scope();
        case(functions, &Executor::named(functions.name).unwrap(), &scope);
    }
}
