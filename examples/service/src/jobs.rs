//! `GET /jobs/{id}`: the result of a task, some time after the request that started it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use offhand::{BoxError, TaskHandle};
use tracing::{Instrument, error};
use uuid::Uuid;

pub type AvatarHandle = TaskHandle<Bytes, BoxError>;

#[derive(Clone)]
enum Job {
    Pending,
    Done(Bytes),
    Failed,
}

/// The newest jobs. Version 7 ids sort by time, so the first one is the oldest.
pub struct Jobs {
    by_id: Mutex<BTreeMap<Uuid, Job>>,
    limit: usize,
}

impl Jobs {
    pub fn keeping(limit: usize) -> Self {
        Self { by_id: Mutex::default(), limit }
    }

    /// Records the job as pending now, and its outcome once the task has ended.
    pub fn insert(self: Arc<Self>, id: Uuid, avatar: AvatarHandle) {
        let mut by_id = self.lock();
        by_id.insert(id, Job::Pending);
        if by_id.len() > self.limit {
            by_id.pop_first();
        }
        drop(by_id);

        let record_outcome = async move {
            let outcome = avatar.await.inspect_err(|error| error!("no avatar: {error}"));
            self.lock().entry(id).and_modify(|job| *job = outcome.map_or(Job::Failed, Job::Done));
        };
        tokio::spawn(record_outcome.in_current_span());
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Uuid, Job>> {
        self.by_id.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn routes(jobs: Arc<Jobs>) -> Router {
    Router::new().route("/jobs/{id}", get(fetch)).with_state(jobs)
}

async fn fetch(State(jobs): State<Arc<Jobs>>, Path(id): Path<Uuid>) -> Response {
    let job = jobs.lock().get(&id).cloned();
    match job {
        Some(Job::Done(png)) => ([(header::CONTENT_TYPE, "image/png")], png).into_response(),
        Some(Job::Pending) => (StatusCode::ACCEPTED, [(header::RETRY_AFTER, "1")], "not done yet").into_response(),
        Some(Job::Failed) => (StatusCode::INTERNAL_SERVER_ERROR, "the job failed").into_response(),
        None => (StatusCode::NOT_FOUND, format!("no such job; the newest {} are kept", jobs.limit)).into_response(),
    }
}
