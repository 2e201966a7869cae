//! Calls a flaky partner with retries, a time-out, order by key, a rate limit and a delay.
//!
//! `cargo run --example partner`

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use offhand::{ExecutorBuilder, async_task, attempt, enable_async, executor};

#[derive(Debug, thiserror::Error)]
enum PartnerError {
    #[error("the partner is busy")]
    Busy,
    #[error("the partner knows no such customer")]
    UnknownCustomer,
}

fn is_transient(error: &PartnerError) -> bool {
    matches!(error, PartnerError::Busy)
}

/// It stands in for somebody else's server.
struct Partner {
    began: Instant,
    received: Mutex<Vec<(u64, String)>>,
}

impl Partner {
    async fn post(&self, customer: u64, event: &str) -> Result<(), PartnerError> {
        let log = |answer| {
            println!(
                "{:>5} ms  customer {customer}  {event:<8}  attempt {}  {answer}",
                self.began.elapsed().as_millis(),
                attempt()
            )
        };
        match (customer, event, attempt()) {
            (1, "ordered", ..3) => Err(PartnerError::Busy).inspect_err(|_| log("503")),
            (2, "ordered", 1) => {
                log("no answer");
                std::future::pending().await
            }
            (3, ..) => Err(PartnerError::UnknownCustomer).inspect_err(|_| log("404")),
            _ => {
                log("200");
                self.received.lock().unwrap().push((customer, event.to_owned()));
                Ok(())
            }
        }
    }
}

#[executor("partner")]
fn partner_executor() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().max_size(20).queue_capacity(1000).rate_limit(4, Duration::from_millis(200))
}

#[async_task(
    "partner",
    retry(max_retries = 5, delay = "50ms", multiplier = 2, max_delay = "1s", when = is_transient),
    timeout = "${partner.timeout:100ms}",
    key = customer
)]
async fn notify(partner: &Arc<Partner>, customer: u64, event: &str) -> Result<(), PartnerError> {
    partner.post(customer, event).await
}

#[enable_async]
fn main() {
    let partner = Arc::new(Partner { began: Instant::now(), received: Mutex::default() });
    offhand::after(Duration::from_secs(1), || notify(&partner, 1, "reminded"));
    for event in ["ordered", "paid", "shipped"] {
        notify(&partner, 1, event);
        notify(&partner, 2, event);
    }
    notify(&partner, 3, "ordered"); // It is not retried, and its failure is logged.

    offhand::shutdown();
    for customer in [1, 2] {
        let received = partner.received.lock().unwrap();
        let events: Vec<_> =
            received.iter().filter(|(to, _)| *to == customer).map(|(_, event)| event.as_str()).collect();
        println!("customer {customer}: {}", events.join(", "));
    }
}
