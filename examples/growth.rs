//! A pool with a queue capacity grows as Spring's does: only once the queue is full.

use std::sync::RwLock;

use offhand::{BoxError, Executor, ExecutorBuilder, async_task, enable_async, executor};

#[executor("work")]
fn work() -> ExecutorBuilder {
    Executor::builder().core_size(1).queue_capacity(5).max_size(5)
}

/// Keeps every call busy while `main` holds it.
static BRAKE: RwLock<()> = RwLock::new(());

#[async_task("work")]
fn slow_job() {
    drop(BRAKE.read());
}

#[enable_async]
fn main() -> Result<(), BoxError> {
    let pool = Executor::named("work")?;
    let _brake = BRAKE.write();
    println!("call  threads  active  queued  remaining");
    for call in 1..=10 {
        slow_job();
        let stats = pool.stats();
        let remaining = stats.remaining_capacity.ok_or("the queue has no bound")?;
        println!("{call:4}  {:7}  {:6}  {:6}  {remaining:9}", stats.pool_size, stats.active, stats.queued);
    }
    Ok(())
}
