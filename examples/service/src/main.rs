//! A sign-up service that answers at once, and leaves the mail and the avatar to two executors.
//!
//! Run `cargo run -p signup-service` in the repository's root, and open <http://127.0.0.1:3000>.
//! It starts a slow SMTP server of its own, unless `SMTP_URL` names a real one.

mod avatar;
mod jobs;
#[path = "../../mail/mailer.rs"]
mod mailer;
mod monitor;
mod signup;
mod tasks;
#[path = "../../mail/toy_smtp.rs"]
mod toy_smtp;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use offhand::{BoxError, enable_async};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tracing::{info, warn};

use jobs::Jobs;
use mailer::Mailer;

#[enable_async(config = concat!(env!("CARGO_MANIFEST_DIR"), "/service.toml"))]
#[tokio::main]
async fn main() -> Result<(), BoxError> {
    tracing_subscriber::fmt().with_thread_names(true).with_target(false).init();
    let settings = offhand::settings::current()?;
    let address: String = settings.get("signup.listen")?;
    let client_grace = settings.get("signup.client-grace")?;

    let mailer = Arc::new(Mailer::from_env(|| toy_smtp::start(|_| {}))?);
    let jobs = Arc::new(Jobs::keeping(settings.get("signup.kept-jobs")?));
    let app = signup::routes(mailer, jobs.clone()).merge(jobs::routes(jobs)).merge(monitor::routes()?);

    let listener = TcpListener::bind(&address)
        .await
        .map_err(|error| format!("cannot listen on {address}: {error}; set SIGNUP_LISTEN to another address"))?;
    serve_until_signal(listener, app, client_grace).await?;
    info!("finishing the accepted tasks");
    Ok(())
}

/// With `shutdown_signal()`, the open requests are answered first, and the executors drain when `main` returns.
/// axum waits for its clients without a limit, so this function gives up on them after `client_grace`.
async fn serve_until_signal(listener: TcpListener, app: Router, client_grace: Duration) -> io::Result<()> {
    let signal = offhand::shutdown_signal();
    info!("listening on http://{}", listener.local_addr()?);
    let (stop, stopped) = oneshot::channel::<()>();
    let server = axum::serve(listener, app).with_graceful_shutdown(async { _ = stopped.await });
    let server = tokio::spawn(server.into_future());

    signal.await;
    info!("answering the open requests");
    drop(stop);
    if tokio::time::timeout(client_grace, server).await.is_err() {
        warn!("giving up on the clients that are still connected after {client_grace:?}");
    }
    Ok(())
}
