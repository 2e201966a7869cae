//! What a workload needs of a contestant.

pub mod apalis;
pub mod graphile;
pub mod library;

use std::fmt::Debug;

use anyhow::Result;

use crate::job::Job;

pub trait Queue: Send + Sync + 'static {
    /// A query that is true until the completion of every job is committed.
    const ANY_UNFINISHED: &str;

    /// Ends when the job is committed.
    fn enqueue(&self, job: Job) -> impl Future<Output = Result<()>> + Send;

    /// Builds a backlog, which is not timed.
    async fn enqueue_batch(&self, jobs: Vec<Job>) -> Result<()>;

    fn start_worker(&self) -> Result<()>;
}

/// A worker that ends would otherwise pass for one that stalls.
fn spawn_worker(worker: impl Future<Output: Debug> + Send + 'static) {
    tokio::spawn(async move {
        let result = worker.await;
        eprintln!("the worker ended: {result:?}");
        std::process::exit(1);
    });
}
