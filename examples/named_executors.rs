//! One service whose three steps run on three executors, so that a slow step starves no other.

use std::sync::Arc;
use std::thread;

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, async_task, enable_async, executor};

#[executor("asyncExecutor")]
fn async_executor() -> ExecutorBuilder {
    Executor::builder().core_size(20).max_size(50).queue_capacity(100).rejection_policy(RejectionPolicy::CallerRuns)
}

#[executor("fixedThreadPool")]
fn fixed_thread_pool() -> std::io::Result<ExecutorBuilder> {
    Ok(ExecutorBuilder::fixed(5 * thread::available_parallelism()?.get()))
}

struct OrderService;

impl OrderService {
    #[async_task]
    fn check(self: &Arc<Self>, order: u32) {
        self.log(order, "checked");
        // Unlike in Spring, a call on `self` changes executor too.
        self.charge(order);
    }

    #[async_task("asyncExecutor")]
    fn charge(self: &Arc<Self>, order: u32) {
        self.log(order, "charged");
        self.invoice(order);
    }

    #[async_task("fixedThreadPool")]
    fn invoice(self: &Arc<Self>, order: u32) {
        self.log(order, "invoiced");
    }

    fn log(&self, order: u32, step: &str) {
        println!("order {order}: {step} on {}", thread::current().name().unwrap_or("?"));
    }
}

#[enable_async]
fn main() {
    // The program ends only when this call and its two follow-ups have.
    Arc::new(OrderService).check(7);
}
