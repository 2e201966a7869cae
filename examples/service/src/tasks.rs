//! The executors and what runs on them. Their sizes are in `service.toml`.

use std::sync::Arc;

use axum::body::Bytes;
use minijinja::context;
use offhand::{BoxError, Executor, ExecutorBuilder, RejectionPolicy, async_task, executor};
use tracing::info;

use crate::avatar;
use crate::mailer::Mailer;

#[executor("mail")]
fn mail() -> ExecutorBuilder {
    shedding_load()
}

#[executor("avatars")]
fn avatars() -> ExecutorBuilder {
    shedding_load()
}

/// When it is full it refuses the call, so that the client can be told to come back later.
fn shedding_load() -> ExecutorBuilder {
    Executor::builder().rejection_policy(RejectionPolicy::Abort)
}

#[async_task("mail")]
pub fn send_welcome(mailer: &Arc<Mailer>, name: &str, email: &str) -> Result<(), BoxError> {
    mailer.deliver("Welcome", email, "welcome.html", context!(name))?;
    // This line carries the request's id, because the caller's span follows the call.
    info!("sent the welcome mail");
    Ok(())
}

#[async_task("avatars")]
pub fn draw_avatar(name: &str) -> Result<Bytes, BoxError> {
    let png = avatar::draw(name)?;
    info!("drew the avatar");
    Ok(png.into())
}
