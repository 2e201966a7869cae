//! The program under test.

use offhand::{AsyncConfigurer, ExecutorBuilder, TaskFailure, async_configurer, async_task, executor};

use crate::support::{Gate, Record, thread_name};

#[executor("mail")]
fn mail() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1).queue_capacity(10).task_decorator(|| offhand::carry(&TENANT))
}

#[executor("feeds")]
fn feeds() -> ExecutorBuilder {
    ExecutorBuilder::lightweight()
}

thread_local!(pub static TENANT: std::cell::RefCell<u32> = const { std::cell::RefCell::new(0) });

/// The failures that `on_failure` has seen, in all tests.
pub static SEEN: std::sync::LazyLock<Record<String>> = std::sync::LazyLock::new(Record::new);

#[derive(Default)]
struct Configurer;

#[async_configurer]
impl AsyncConfigurer for Configurer {
    fn on_failure(&self, failure: &TaskFailure) {
        SEEN.push(failure.to_string());
        if failure.to_string().contains("raise the alarm") {
            send(Record::new());
        }
    }
}

#[async_task("mail")]
pub fn send(sent: Record<String>) {
    sent.push(thread_name());
}

#[async_task("mail")]
pub fn hold(gate: Gate) {
    gate.pass();
}

#[async_task("mail")]
pub fn fail(reason: &str) -> Result<(), String> {
    Err(reason.to_owned())
}

#[async_task("feeds")]
pub async fn announce(sent: Record<String>) {
    send(sent).await.unwrap();
}

/// Reaches `send` through two other executors.
#[async_task]
pub fn register(sent: Record<String>) {
    announce(sent);
}

pub fn mail_stats() -> offhand::Stats {
    offhand::Executor::named("mail").unwrap().stats()
}
