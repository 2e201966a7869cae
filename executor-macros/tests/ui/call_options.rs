use std::time::Duration;

use offhand::async_task;

struct Connection;

#[async_task(retry)]
fn not_clone(_connection: Connection) -> Result<(), String> {
    Ok(())
}

#[async_task(retry)]
fn not_a_result() -> u32 {
    1
}

#[async_task(key = _connection)]
fn not_display(_connection: Connection) {}

#[async_task(retry(attempts = 3))]
fn unknown_option() {}

#[async_task(retry = 3)]
fn count_without_its_name() {}

#[async_task(timeout = 10)]
fn without_a_unit() {}

#[async_task(timeout = Duration::from_secs(1))]
fn expression() {}

#[async_task]
async fn remind() {}

fn main() {
    offhand::after(Duration::from_secs(1), || async { remind().await });
}
