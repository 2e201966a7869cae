//! One program that renders invoices in its own process, or on any number of workers.
//!
//! ```text
//! cargo run --features amqp --example rabbitmq            # calls, and prints the results
//! cargo run --features amqp --example rabbitmq -- serve   # works until Ctrl-C
//! ```
//!
//! Only the settings decide where the task runs: see `docs/rabbitmq.md`.

use std::time::Duration;
use std::{env, process, thread};

use offhand::{BoxError, Executor, ExecutorBuilder, async_task, enable_async, executor};

#[executor("invoices")]
fn invoices() -> ExecutorBuilder {
    Executor::builder().core_size(2)
}

#[async_task("invoices", remote = "render-invoice")]
fn render(customer: &str, number: u32) -> Result<String, String> {
    if customer.is_empty() {
        return Err(format!("invoice {number} has no customer"));
    }
    thread::sleep(Duration::from_millis(200));
    Ok(format!("invoice {number} for {customer}, rendered by process {}", process::id()))
}

#[enable_async]
fn main() -> Result<(), BoxError> {
    if env::args().nth(1).as_deref() == Some("serve") {
        offhand::serve();
    }
    // With the role `both`, this process also takes calls from the broker.
    offhand::start_background()?;
    let handles: Vec<_> = (1..=12).map(|number| render("Ann", number)).collect();
    for handle in handles {
        println!("{}", handle.join()?);
    }
    Ok(())
}
