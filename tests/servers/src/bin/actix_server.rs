//! An actix-web server. Its argument says who handles signals.
//!
//! `graceful` gives the server `shutdown_signal()`, `plain` keeps actix's own handlers, and
//! `no-signals` turns those off, which leaves signals to offhand.

use std::env;
use std::process::ExitCode;

use actix_web::{App, HttpResponse, HttpServer, web};
use offhand::{BoxError, enable_async};
use offhand_server_tests::{EXIT_STATUS, handle};

async fn call(id: web::Path<u32>, body: web::Payload) -> HttpResponse {
    handle(*id, async { body.to_bytes().await.unwrap() }).await;
    HttpResponse::Ok().finish()
}

#[enable_async]
#[actix_web::main]
async fn main() -> Result<ExitCode, BoxError> {
    let server = HttpServer::new(|| App::new().route("/{id}", web::post().to(call))).bind("127.0.0.1:0")?;
    println!("listening {}", server.addrs()[0]);
    let server = match env::args().nth(1).as_deref() {
        Some("graceful") => server.shutdown_signal(offhand::shutdown_signal()),
        Some("plain") => server,
        Some("no-signals") => server.disable_signals(),
        _ => return Err("the argument must be graceful, plain or no-signals".into()),
    };
    server.run().await?;
    Ok(EXIT_STATUS.into())
}
