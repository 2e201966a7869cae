//! The job that every contestant runs.

use serde::{Deserialize, Serialize};

use crate::ledger;

/// With this, a job is about 100 bytes of JSON.
const TEXT_BYTES: usize = 80;

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: usize,
    text: String,
}

impl Job {
    pub fn new(id: usize) -> Self {
        Self { id, text: "x".repeat(TEXT_BYTES) }
    }

    pub fn run(self) {
        ledger::get().record(self.id);
    }
}
