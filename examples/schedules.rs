//! Runs a method at a fixed delay, and two functions by cron expressions, for two seconds.
//!
//! `cargo run --example schedules --features cron`, or with `CACHE_REFRESH=-` to turn one schedule off.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use offhand::{BoxError, enable_async, scheduled};

#[derive(Default)]
struct Cache {
    version: AtomicU32,
}

#[offhand::service]
impl Cache {
    #[scheduled(fixed_delay = "${cache.refresh:400ms}", timeout = "30s")]
    fn refresh(self: &Arc<Self>) {
        println!("refresh {}", self.version.fetch_add(1, Ordering::Relaxed) + 1);
    }
}

#[scheduled(cron = "* * * * * *")]
fn heartbeat() {
    println!("heartbeat");
}

#[scheduled(cron = "0 0 3 * * MON-FRI", zone = "Europe/Berlin", retry(delay = "5m"))]
async fn nightly_report() -> std::io::Result<()> {
    println!("the nightly report");
    Ok(())
}

#[enable_async]
fn main() -> Result<(), BoxError> {
    offhand::provide(Arc::new(Cache::default()));
    offhand::start_background()?;

    // A service would serve here, or call `offhand::serve()`.
    std::thread::sleep(Duration::from_secs(2));
    offhand::snapshot().iter().for_each(|executor| println!("{executor}"));
    Ok(())
}
