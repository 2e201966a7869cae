//! One call too many, under each policy, on a pool with one busy thread and a full queue of one.

use std::cell::Cell;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use offhand::{BoxError, ExecutorBuilder, RejectionPolicy, TaskHandle, enable_async};

thread_local! {
    /// Stands for what a caller keeps in thread-locals, such as its open transaction.
    static TRANSACTION: Cell<Option<u32>> = const { Cell::new(None) };
}

fn where_am_i() -> String {
    let thread = thread::current();
    let name = thread.name().unwrap_or("?");
    TRANSACTION.get().map_or_else(|| name.to_owned(), |id| format!("{name}, in transaction {id}"))
}

fn fate(call: TaskHandle<String>) -> String {
    call.join().unwrap_or_else(|error| format!("{:?}", error.kind()))
}

fn overfill(label: &str, policy: RejectionPolicy) -> Result<(), BoxError> {
    // `Block` returns only once the worker is free, so there the worker must finish by itself.
    let busy_for = if policy == RejectionPolicy::Block { Duration::from_millis(200) } else { Duration::MAX };
    let pool = ExecutorBuilder::fixed(1).name("worker").queue_capacity(1).rejection_policy(policy).build()?;
    let (release, released) = mpsc::channel::<()>();
    pool.execute(move || _ = released.recv_timeout(busy_for));

    let queued = pool.submit(where_am_i);
    let extra = pool.submit(where_am_i);

    drop(release);
    println!("{label:15}{:13}{}", fate(queued), fate(extra));
    Ok(())
}

#[enable_async]
fn main() -> Result<(), BoxError> {
    TRANSACTION.set(Some(42));
    let spill = ExecutorBuilder::fixed(1).name("spill").build()?;

    println!("{:15}{:13}extra call", "policy", "queued call");
    overfill("Block", RejectionPolicy::Block)?;
    overfill("BlockFor", RejectionPolicy::BlockFor(Duration::from_millis(10)))?;
    overfill("Abort", RejectionPolicy::Abort)?;
    overfill("CallerRuns", RejectionPolicy::CallerRuns)?;
    overfill("Discard", RejectionPolicy::Discard)?;
    overfill("DiscardOldest", RejectionPolicy::DiscardOldest)?;
    overfill("custom", RejectionPolicy::custom(move |call| call.forward(&spill)))
}
