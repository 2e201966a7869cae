//! Sets up one contestant in this process, and measures it once.

use anyhow::Result;
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;
use tokio::runtime::Runtime;

use crate::plan::{Contestant, Row, SLOTS, Size, Trial};
use crate::queues::apalis::Apalis;
use crate::queues::graphile::Graphile;
use crate::queues::library::{Library, Pool};
use crate::workloads;

/// What a peer's worker needs to listen, fetch and complete, with one to spare for a lone caller.
const BASE_CONNECTIONS: u32 = 5;

pub fn measure(trial: Trial, size: Size, url: &str) -> Result<f64> {
    let (row, jobs) = (trial.row, trial.jobs(size));
    let runtime = Runtime::new()?;
    // It is dropped first, since lightweight calls need the runtime until offhand has shut down.
    let _guard = (!trial.contestant.is_peer()).then(|| offhand::builder().start()).transpose()?;
    runtime.block_on(async {
        let pool = connect(url, row).await?;
        match trial.contestant {
            Contestant::Threads => workloads::run(Library::new(Pool::Threads, &pool, row), row, jobs, url).await,
            Contestant::Lightweight => {
                workloads::run(Library::new(Pool::Lightweight, &pool, row), row, jobs, url).await
            }
            Contestant::Apalis => workloads::run(Apalis::new(&pool).await?, row, jobs, url).await,
            Contestant::Graphile => workloads::run(Graphile::new(&pool, row).await?, row, jobs, url).await,
        }
    })
}

/// All connections are opened before the clock starts, and none is pinged before its use.
async fn connect(url: &str, row: Row) -> Result<PgPool> {
    // The pool uses its connections in turn, so needless ones would only meet a peer with cold caches.
    let size = BASE_CONNECTIONS + if matches!(row, Row::Flow | Row::OwnCommit) { SLOTS as u32 } else { 0 };
    let options = PgPoolOptions::new().min_connections(size).max_connections(size);
    Ok(options.test_before_acquire(false).connect(url).await?)
}
