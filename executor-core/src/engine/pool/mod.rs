//! The thread pool: workers that fetch calls from the queue.

mod staffing;
mod tally;
mod worker;

pub(super) use worker::Worker;
