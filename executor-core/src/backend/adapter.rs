//! Hands each call to a foreign executor.

use std::sync::Arc;

use super::job::Job;
use super::launcher::Launch;
use crate::sys::unwind::contain;

pub(crate) type Adapter = Arc<dyn Fn(Job) + Send + Sync>;

impl Launch for Adapter {
    fn launch(&self, job: Job) {
        contain(|| self(job));
    }
}
