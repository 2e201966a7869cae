//! Runs each body on its caller.

use super::job::Job;
use super::launcher::Launch;
use crate::sys::os::OsThread;

pub(super) struct Inline;

impl Launch for Inline {
    const OVERTAKES_QUEUE: bool = true;

    fn launch(&self, job: Job) {
        if let Some(guard) = job.begin(Some(OsThread::current())) {
            guard.run_on_caller();
        }
    }
}
