//! The executors and the configurer of this binary, and small probes.

use std::sync::mpsc::Sender;
use std::sync::{Mutex, PoisonError};

use offhand::{AsyncConfigurer, Executor, ExecutorBuilder, TaskFailure, async_configurer, executor};

#[executor("first")]
fn first() -> ExecutorBuilder {
    ExecutorBuilder::fixed(2)
}

#[executor("second")]
fn second() -> ExecutorBuilder {
    ExecutorBuilder::fixed(2)
}

static FAILURES: Mutex<Vec<Failure>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub struct Failure {
    pub function: String,
    pub line: u32,
    pub cause: String,
}

#[derive(Default)]
struct Configurer;

#[async_configurer]
impl AsyncConfigurer for Configurer {
    fn default_executor(&self) -> ExecutorBuilder {
        Executor::builder().thread_name_prefix("configured-")
    }

    fn on_failure(&self, failure: &TaskFailure) {
        FAILURES.lock().unwrap_or_else(PoisonError::into_inner).push(Failure {
            function: failure.function().to_owned(),
            line: failure.location().line(),
            cause: failure.cause().to_string(),
        });
    }
}

/// Waits for all tasks, and takes what was reported about the function at `path`.
pub fn failures_of(path: &str) -> Vec<Failure> {
    offhand::drain();
    FAILURES.lock().unwrap().extract_if(.., |failure| failure.function == path).collect()
}

/// This thread's name up to its number: `first` on `first-2`.
pub fn pool() -> String {
    crate::support::thread_name().split('-').next().unwrap().to_owned()
}

/// Says when, and on which pool, it is dropped.
pub struct Noisy(pub &'static str, pub Sender<(&'static str, String)>);

impl Drop for Noisy {
    fn drop(&mut self) {
        self.1.send((self.0, pool())).unwrap();
    }
}
