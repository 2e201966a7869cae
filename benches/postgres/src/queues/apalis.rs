//! apalis-postgres, with the fastest settings that we found.

use std::time::Duration;

use anyhow::Result;
use apalis::prelude::*;
use apalis_postgres::queries::push_tasks;
use apalis_postgres::{Config, PostgresStorage};
use sqlx::PgPool;

use super::{Queue, spawn_worker};
use crate::job::Job;
use crate::plan::SLOTS;

const QUEUE: &str = "bench";
const PREFETCH: usize = 5_000;
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Apalis {
    pool: PgPool,
}

impl Apalis {
    pub async fn new(pool: &PgPool) -> Result<Self> {
        PostgresStorage::setup(pool).await?;
        Ok(Self { pool: pool.clone() })
    }
}

async fn run(job: Job) -> Result<(), BoxDynError> {
    job.run();
    Ok(())
}

impl Queue for Apalis {
    const ANY_UNFINISHED: &str = "SELECT EXISTS (SELECT FROM apalis.jobs WHERE status <> 'Done')";

    async fn enqueue(&self, job: Job) -> Result<()> {
        self.enqueue_batch(vec![job]).await
    }

    /// This is one statement, where the storage's `push` also sends `BEGIN` and `COMMIT`.
    async fn enqueue_batch(&self, jobs: Vec<Job>) -> Result<()> {
        let tasks = jobs.iter().map(|job| Ok(TaskBuilder::new(serde_json::to_vec(job)?).build()));
        let tasks = tasks.collect::<Result<_>>()?;
        let mut connection = self.pool.acquire().await?;
        Ok(push_tasks(&mut *connection, QUEUE, tasks).await?)
    }

    fn start_worker(&self) -> Result<()> {
        let config = Config::default().queue(QUEUE).batch_size(PREFETCH).lock_tasks(false);
        let storage = PostgresStorage::<Job>::new(&self.pool).with_config(config);
        let backend = storage.with_pubsub().poll_with_interval(POLL_INTERVAL);
        // Empty jobs are faster on the worker's own task than with `parallelize`.
        spawn_worker(WorkerBuilder::new("bench").backend(backend).concurrency(SLOTS).build(run).run());
        Ok(())
    }
}
