//! How to stop actix-web when tasks use connections that handlers opened.
//!
//! Each actix worker has its own runtime, and a connection works only while the runtime that opened
//! it is running. actix drops those runtimes when the server stops, before `main` returns. So this
//! program drains the executors first, and lets the server stop afterwards.

use std::time::Duration;
use std::{env, io};

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::{Next, from_fn};
use actix_web::{App, HttpResponse, HttpServer, web};
use offhand::{ExecutorBuilder, async_task, enable_async, executor};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::RwLock;

/// Each open request holds a read lock, so the write lock waits for all of them.
static OPEN_REQUESTS: RwLock<()> = RwLock::const_new(());

/// Refuses requests after the signal, because the drain would refuse their calls.
async fn refuse_after_signal(request: ServiceRequest, next: Next<BoxBody>) -> actix_web::Result<ServiceResponse> {
    match OPEN_REQUESTS.try_read() {
        Ok(_open) if !offhand::is_shutting_down() => next.call(request).await,
        _ => Ok(request.into_response(HttpResponse::ServiceUnavailable().force_close().finish())),
    }
}

#[enable_async]
#[actix_web::main]
async fn main() -> io::Result<()> {
    let signal = offhand::shutdown_signal();
    let app = || App::new().wrap(from_fn(refuse_after_signal)).route("/{id}", web::post().to(order));
    let server = HttpServer::new(app).bind("127.0.0.1:0")?;
    println!("listening {}", server.addrs()[0]);
    let drained = async {
        signal.await;
        // The limit keeps a stalled client from holding up the exit.
        let _ = tokio::time::timeout(Duration::from_secs(30), OPEN_REQUESTS.write()).await;
        offhand::shutdown_async().await;
    };
    server.shutdown_signal(drained).run().await
}

/// Opens a connection on this worker's runtime, as a connection pool does when it grows.
async fn order(id: web::Path<u32>, body: web::Payload) -> actix_web::Result<HttpResponse> {
    let address = env::var("STORE_ADDRESS").map_err(io::Error::other)?;
    let connection = TcpStream::connect(address).await?;
    body.to_bytes().await?;
    store(connection, *id);
    Ok(HttpResponse::Ok().finish())
}

#[executor("orders")]
fn orders() -> ExecutorBuilder {
    ExecutorBuilder::fixed(2)
}

#[async_task("orders")]
async fn store(mut connection: TcpStream, id: u32) -> io::Result<()> {
    connection.write_u32(id).await?;
    println!("stored {}", connection.read_u32().await?);
    Ok(())
}
