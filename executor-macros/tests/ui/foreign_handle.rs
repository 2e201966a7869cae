// Like sqlx's `PgPool`, this type is cheap to clone and belongs to another crate.
use tokio::runtime::Handle;

#[offhand::async_task]
fn query(runtime: &Handle) {
    runtime.runtime_flavor();
}

fn main() {}
