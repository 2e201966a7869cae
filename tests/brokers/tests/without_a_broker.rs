//! An executor's `retries` when it has no broker. They come from the environment, so each case runs in a child.

#[path = "../../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use offhand::{TaskErrorKind, async_task, attempt, test_scope};
use serde::{Deserialize, Serialize};

use crate::support::{child_command, run};

/// It is not `Clone`.
#[derive(Serialize, Deserialize)]
struct Order(u32);

#[async_task(remote = "plain")]
fn plain(order: Order, succeeding: u32) -> Result<u32, u32> {
    if attempt() < succeeding { Err(attempt()) } else { Ok(order.0) }
}

#[async_task(remote = "async")]
async fn asynchronous(order: Order, succeeding: u32) -> Result<u32, u32> {
    if attempt() < succeeding { Err(attempt()) } else { Ok(order.0) }
}

#[async_task(remote = "not-json")]
fn not_json(_by_pair: BTreeMap<(u8, u8), u8>) {}

#[async_task]
fn local() -> Result<(), u32> {
    Err(attempt())
}

fn with_retries(delays: &str, case: impl FnOnce()) {
    let variables = [("OFFHAND_EXECUTORS_DEFAULT_RETRIES", "2"), ("OFFHAND_EXECUTORS_DEFAULT_RETRY_DELAYS", delays)];
    run(child_command(case).envs(variables)).assert_success().assert_stdout("running 1 test");
}

#[test]
fn remote_tasks_are_retried_and_others_are_not() {
    with_retries("1h", || {
        let _scope = test_scope();
        for task in [plain, asynchronous] {
            assert_eq!(task(Order(7), 3).join().unwrap(), 7);
            assert_eq!(task(Order(7), 4).join().unwrap_err().returned(), Some(&3));
        }
        assert_eq!(local().join().unwrap_err().returned(), Some(&1));
        assert_eq!(not_json([((1, 2), 3)].into()).join().unwrap_err().kind(), TaskErrorKind::Rejected);
    });
}

#[test]
fn the_pauses_are_the_listed_ones() {
    with_retries("10ms,100ms", || {
        let called = Instant::now();
        plain(Order(7), 3).join().unwrap();
        assert!(called.elapsed() >= Duration::from_millis(110));
    });
}
