//! graphile_worker, with the fastest settings that we found.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use graphile_worker::{
    IntoTaskHandlerResult, JobSpec, LocalQueueConfig, RefetchDelayConfig, TaskHandler, Worker, WorkerContext,
    WorkerOptions, WorkerUtils,
};
use sqlx::PgPool;

use super::{Queue, spawn_worker};
use crate::job::Job;
use crate::plan::{Row, SLOTS};

const PREFETCH: usize = 1_000;
const COMPLETION_DELAY: Duration = Duration::from_millis(5);
/// Without it the local queue stops fetching in most flows. The other rows do not need it, and it would add latency.
const REFETCH_DELAY: Duration = Duration::from_millis(20);

pub struct Graphile {
    worker: Arc<Worker>,
    utils: WorkerUtils,
}

impl Graphile {
    pub async fn new(pool: &PgPool, row: Row) -> Result<Self> {
        let mut local_queue = LocalQueueConfig::default().with_size(PREFETCH);
        if row == Row::Flow {
            // With the default threshold, only an empty fetch would start the delay.
            let delay = RefetchDelayConfig::default().with_duration(REFETCH_DELAY).with_threshold(PREFETCH / 2);
            local_queue = local_queue.with_refetch_delay(delay);
        }
        let options = WorkerOptions::default()
            .pg_pool(pool.clone())
            .concurrency(SLOTS)
            .local_queue(local_queue)
            .complete_job_batch_delay(COMPLETION_DELAY)
            .listen_os_shutdown_signals(false)
            .define_job::<Job>();
        let worker = Arc::new(options.init().await?);
        Ok(Self { utils: worker.create_utils(), worker })
    }
}

impl TaskHandler for Job {
    const IDENTIFIER: &'static str = "bench";

    async fn run(self, _: WorkerContext) -> impl IntoTaskHandlerResult {
        Job::run(self);
    }
}

impl Queue for Graphile {
    const ANY_UNFINISHED: &str = "SELECT EXISTS (SELECT FROM graphile_worker._private_jobs)";

    async fn enqueue(&self, job: Job) -> Result<()> {
        self.utils.add_job(job, JobSpec::default()).await?;
        Ok(())
    }

    async fn enqueue_batch(&self, jobs: Vec<Job>) -> Result<()> {
        let spec = JobSpec::default();
        self.utils.add_jobs(&jobs.into_iter().map(|job| (job, &spec)).collect::<Vec<_>>()).await?;
        Ok(())
    }

    fn start_worker(&self) -> Result<()> {
        let worker = self.worker.clone();
        spawn_worker(async move { worker.run().await });
        Ok(())
    }
}
