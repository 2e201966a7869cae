//! The timed work, which is the same for every contestant.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sqlx::{Connection, PgConnection};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::job::Job;
use crate::ledger::{self, Ledger};
use crate::plan::{Row, SLOTS};
use crate::queues::Queue;

const BACKLOG_BATCH: usize = 1_000;
/// These jobs are not timed, since each connection first has to prepare and plan its statements.
const FLOW_WARM_UP: usize = 10 * SLOTS;
const LATENCY_WARM_UP: usize = 30;
/// A worker needs a moment to start listening.
const START_UP: Duration = Duration::from_millis(300);
/// Every queue is idle again after this long. It divides no polling interval, so jobs meet a poll only by chance.
const PAUSE: Duration = Duration::from_millis(23);

/// Gives the row's figure, in the row's unit.
pub async fn run<Q: Queue>(queue: Q, row: Row, jobs: usize, url: &str) -> Result<f64> {
    let warm_up_jobs = match row {
        Row::Drain | Row::ManyKeys | Row::OneKey => 0,
        Row::Flow | Row::OwnCommit => FLOW_WARM_UP,
        Row::Latency => LATENCY_WARM_UP,
    };
    let (ledger, observer) = (ledger::open(warm_up_jobs + jobs), PgConnection::connect(url).await?);
    let mut bench = Bench { queue: Arc::new(queue), jobs, ledger, observer };
    let figure = match row {
        Row::Drain | Row::ManyKeys | Row::OneKey => bench.drain().await?,
        Row::Flow | Row::OwnCommit => bench.flow().await?,
        Row::Latency => bench.latency().await?,
    };
    ledger.check_each_ran_once()?;
    Ok(figure)
}

pub fn median(mut figures: Vec<f64>) -> Option<f64> {
    figures.sort_by(f64::total_cmp);
    let last = figures.len().checked_sub(1)?;
    Some(figures[last / 2].midpoint(figures[last.div_ceil(2)]))
}

struct Bench<Q> {
    queue: Arc<Q>,
    jobs: usize,
    ledger: &'static Ledger,
    /// A connection of its own sees only what is committed.
    observer: PgConnection,
}

impl<Q: Queue> Bench<Q> {
    /// Finishes jobs that were enqueued first. The worker's start is part of the time.
    async fn drain(&mut self) -> Result<f64> {
        for first in (0..self.jobs).step_by(BACKLOG_BATCH) {
            self.queue.enqueue_batch((first..self.jobs.min(first + BACKLOG_BATCH)).map(Job::new).collect()).await?;
        }
        // Autovacuum would have analysed a real backlog, and a peer's plans may depend on that.
        sqlx::raw_sql("ANALYZE").execute(&mut self.observer).await?;
        let started = Instant::now();
        self.queue.start_worker()?;
        let ended = self.await_completions(self.jobs).await?;
        Ok(self.jobs as f64 / (ended - started).as_secs_f64())
    }

    /// Enqueues jobs while the worker runs.
    async fn flow(&mut self) -> Result<f64> {
        self.start_idle_worker().await?;
        self.flow_through(0..FLOW_WARM_UP).await?;
        let started = Instant::now();
        let ended = self.flow_through(FLOW_WARM_UP..FLOW_WARM_UP + self.jobs).await?;
        Ok(self.jobs as f64 / (ended - started).as_secs_f64())
    }

    /// Keeps single enqueues under way, each awaiting its commit, and gives the time of the last completion.
    async fn flow_through(&mut self, ids: Range<usize>) -> Result<Instant> {
        let mut callers = JoinSet::new();
        for caller in 0..SLOTS {
            let (queue, share) = (self.queue.clone(), ids.clone().skip(caller).step_by(SLOTS));
            callers.spawn(async move {
                for id in share {
                    queue.enqueue(Job::new(id)).await?;
                }
                anyhow::Ok(())
            });
        }
        callers.join_all().await.into_iter().collect::<Result<()>>()?;
        self.await_completions(ids.end).await
    }

    /// The median time from an enqueue to its job's start, on an idle queue.
    async fn latency(&mut self) -> Result<f64> {
        self.start_idle_worker().await?;
        let mut milliseconds = Vec::new();
        for id in 0..LATENCY_WARM_UP + self.jobs {
            sleep(PAUSE).await;
            let (job, enqueued) = (Job::new(id), Instant::now());
            self.queue.enqueue(job).await?;
            self.ledger.await_starts(id + 1).await;
            milliseconds.push((self.ledger.start_of(id)? - enqueued).as_secs_f64() * 1e3);
        }
        self.await_completions(milliseconds.len()).await?;
        median(milliseconds.split_off(LATENCY_WARM_UP)).context("no job was timed")
    }

    async fn start_idle_worker(&self) -> Result<()> {
        self.queue.start_worker()?;
        sleep(START_UP).await;
        Ok(())
    }

    /// Gives the time by which the last completion was committed.
    async fn await_completions(&mut self, jobs: usize) -> Result<Instant> {
        self.ledger.await_starts(jobs).await;
        loop {
            // A query sees the table as it was at its start, and the scan's time is not the contestant's.
            let asked = Instant::now();
            if !sqlx::query_scalar::<_, bool>(Q::ANY_UNFINISHED).fetch_one(&mut self.observer).await? {
                return Ok(asked);
            }
            sleep(Duration::from_millis(1)).await;
        }
    }
}
