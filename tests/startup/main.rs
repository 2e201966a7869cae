//! Starting a program whose attributes are sound. A process starts once, so each case has its own.

#[path = "../support/mod.rs"]
mod support;

mod builder;
mod first_use;

use offhand::{ExecutorBuilder, async_task, executor};

#[executor("mail")]
fn mail() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1)
}

#[async_task("mail")]
fn on_mail() -> String {
    support::thread_name()
}

#[async_task]
fn on_default() -> String {
    support::thread_name()
}
