//! The application behind the axum server and the actix-web server.
//!
//! Each step of a request prints a word and the request's id, and the tests compare those lines.

use std::io;
use std::time::Duration;

use offhand::{AsyncConfigurer, ExecutorBuilder, TaskFailure, async_configurer, async_task, executor};

/// What `main` returns. It is not 0, so that a test can tell it from a default.
pub const EXIT_STATUS: u8 = 7;

/// A request with this body makes a call that waits until standard input is closed.
pub const HOLD: &[u8] = b"hold";

#[executor("work")]
fn work() -> ExecutorBuilder {
    ExecutorBuilder::fixed(8)
}

#[executor("held")]
fn held() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1)
}

#[async_task("work")]
async fn run_briefly(id: u32) {
    tokio::time::sleep(Duration::from_millis(2)).await;
    println!("ran {id}");
}

#[async_task("held")]
fn run_after_input(id: u32) {
    io::read_to_string(io::stdin()).unwrap();
    println!("ran {id}");
}

#[derive(Default)]
struct PrintFailures;

#[async_configurer]
impl AsyncConfigurer for PrintFailures {
    fn on_failure(&self, failure: &TaskFailure) {
        println!("reported {failure}");
    }
}

/// Reads the request's body, and makes one call.
pub async fn handle(id: u32, body: impl Future<Output = impl AsRef<[u8]>>) {
    println!("opened {id}");
    let is_held = body.await.as_ref() == HOLD;
    // This stands for a database query, and keeps several requests open at any moment.
    tokio::time::sleep(Duration::from_millis(5)).await;
    println!("calling {id}");
    drop(if is_held { run_after_input(id) } else { run_briefly(id) });
    println!("called {id}");
}
