//! Claims calls under leases, renews those, and settles the calls, all in batches.

mod claimer;
mod cursor;
mod delivery;
mod leases;
mod schedule;
mod settlements;
mod step;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use offhand_remote::hooks::broker::{Replies, Worker};
use tokio::sync::oneshot;
use tokio::time::sleep;

use self::claimer::Claimer;
use crate::queue::Queue;

const TIDY_INTERVAL: Duration = Duration::from_secs(60);

/// Works until `stop` fires. The receiver that it gives fires once the last claim has been handed to `worker`.
/// The calls that are running by then keep their leases, and are settled when they end.
pub(crate) async fn run_until(
    stop: oneshot::Receiver<()>,
    queue: &Arc<Queue>,
    worker: Arc<Worker>,
    replies: Arc<Replies>,
) -> oneshot::Receiver<()> {
    let schedules = join_all(worker.schedules().map(|(task, schedule)| schedule::keep(queue, task, schedule)));
    let (stop_claiming, stopped) = Claimer::spawn(queue, worker.clone(), replies);
    tokio::select! {
        _ = stop => {}
        _ = async { tokio::join!(schedules, tidy(queue)) } => {}
    }
    drop(stop_claiming);
    stopped
}

async fn tidy(queue: &Queue) {
    loop {
        // The claims report any trouble with the server, and the next round makes up for this one.
        let _ = queue.fetch::<()>(sqlx::query("SELECT offhand.tidy()")).await;
        sleep(TIDY_INTERVAL.min(queue.settings().result_timeout.max(Duration::from_secs(1)))).await;
    }
}
