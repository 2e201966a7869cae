//! offhand, with the broker's default settings.

use anyhow::Result;
use offhand::postgres::in_transaction;
use offhand::{Executor, ExecutorBuilder, TaskHandle, async_task, executor};
use sqlx::PgPool;

use super::Queue;
use crate::job::Job;
use crate::plan::{Contestant, Row, SLOTS};

#[executor("threads")]
fn threads() -> ExecutorBuilder {
    Executor::builder().core_size(SLOTS)
}

#[executor("lightweight")]
fn lightweight() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().max_size(SLOTS)
}

/// Only the executor that is measured gets a broker, so the other one does not poll.
pub fn broker_variable(contestant: Contestant) -> Option<&'static str> {
    match contestant {
        Contestant::Threads => Some("OFFHAND_EXECUTORS_THREADS_BROKER"),
        Contestant::Lightweight => Some("OFFHAND_EXECUTORS_LIGHTWEIGHT_BROKER"),
        Contestant::Apalis | Contestant::Graphile => None,
    }
}

#[async_task("threads", remote = "on-thread")]
fn on_thread(job: Job) {
    job.run();
}

#[async_task("threads", remote = "keyed-on-thread", key = job.id % _keys)]
fn keyed_on_thread(job: Job, _keys: usize) {
    job.run();
}

#[async_task("lightweight", remote = "on-task")]
async fn on_task(job: Job) {
    job.run();
}

#[async_task("lightweight", remote = "keyed-on-task", key = job.id % _keys)]
async fn keyed_on_task(job: Job, _keys: usize) {
    job.run();
}

#[derive(Clone, Copy)]
pub enum Pool {
    Threads,
    Lightweight,
}

pub struct Library {
    pool: Pool,
    /// They stand for the application's own connections.
    connections: PgPool,
    row: Row,
}

impl Library {
    pub fn new(pool: Pool, connections: &PgPool, row: Row) -> Self {
        Self { pool, connections: connections.clone(), row }
    }

    fn call(&self, job: Job) -> TaskHandle<()> {
        match (self.pool, self.row.keys()) {
            (Pool::Threads, None) => on_thread(job),
            (Pool::Threads, Some(keys)) => keyed_on_thread(job, keys),
            (Pool::Lightweight, None) => on_task(job),
            (Pool::Lightweight, Some(keys)) => keyed_on_task(job, keys),
        }
    }
}

impl Queue for Library {
    const ANY_UNFINISHED: &str = "SELECT EXISTS (SELECT FROM offhand.call)";

    async fn enqueue(&self, job: Job) -> Result<()> {
        if self.row == Row::OwnCommit {
            // The statement commits by itself, as the peers' do.
            let mut connection = self.connections.acquire().await?;
            in_transaction(&mut connection, || self.call(job)).await?;
        } else {
            self.call(job).confirmed().await?;
        }
        Ok(())
    }

    async fn enqueue_batch(&self, jobs: Vec<Job>) -> Result<()> {
        let mut connection = self.connections.acquire().await?;
        in_transaction(&mut connection, || jobs.into_iter().map(|job| self.call(job)).collect::<Vec<_>>()).await?;
        Ok(())
    }

    fn start_worker(&self) -> Result<()> {
        Ok(offhand::start_background()?)
    }
}
