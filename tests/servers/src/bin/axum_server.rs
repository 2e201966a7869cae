//! An axum server. The argument `graceful` gives it `shutdown_signal()`, and `plain` leaves signals to offhand.

use std::env;
use std::process::ExitCode;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Path;
use axum::routing::post;
use offhand::{BoxError, enable_async};
use offhand_server_tests::{EXIT_STATUS, handle};
use tokio::net::TcpListener;

async fn call(Path(id): Path<u32>, body: Body) {
    handle(id, async { to_bytes(body, usize::MAX).await.unwrap() }).await;
}

#[enable_async]
#[tokio::main]
async fn main() -> Result<ExitCode, BoxError> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("listening {}", listener.local_addr()?);
    let server = axum::serve(listener, Router::new().route("/{id}", post(call)));
    match env::args().nth(1).as_deref() {
        Some("graceful") => server.with_graceful_shutdown(offhand::shutdown_signal()).await?,
        Some("plain") => server.await?,
        _ => return Err("the argument must be graceful or plain".into()),
    }
    Ok(EXIT_STATUS.into())
}
