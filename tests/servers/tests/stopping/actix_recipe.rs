//! Queued tasks use connections that actix handlers opened, after SIGTERM.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use crate::client::{BODY, Client};
use crate::server::{self, ids};
use crate::support::{GIVE_UP, background, eventually, watchdog};

fn accept(store: &TcpListener) -> TcpStream {
    let store = store.try_clone().unwrap();
    watchdog(move || store.accept().unwrap().0)
}

fn echo(mut connection: TcpStream) {
    let mut id = [0; 4];
    connection.set_read_timeout(Some(GIVE_UP)).unwrap();
    connection.read_exact(&mut id).unwrap();
    connection.write_all(&id).unwrap();
}

#[test]
fn every_queued_task_can_use_the_connection_that_its_handler_opened() {
    let store = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_actix_recipe"));
    let (server, address) = server::start(command.env("STORE_ADDRESS", store.local_addr().unwrap().to_string()));
    // The store answers nothing yet, so two tasks run and the others queue.
    let mut connections = Vec::new();
    for id in 0..20 {
        assert_eq!(Client::connect(address).post(id, BODY).unwrap(), 200);
        connections.push(accept(&store));
    }
    let mut slow = Client::connect(address);
    slow.begin_post(20);
    // The handler connects before it reads the body, which shows that the request is open.
    connections.push(accept(&store));

    server.signal("TERM");
    eventually("new requests are refused", || Client::connect(address).get("/").unwrap() == 503);
    assert_eq!(slow.finish_post().unwrap(), 200);
    drop(slow);

    server.await_stderr("waiting for executor `orders`: 19 queued, 2 running");
    let echoes: Vec<_> = connections.into_iter().map(|connection| background(|| echo(connection))).collect();
    let outcome = server.finish();
    assert_eq!(ids(outcome.assert_success(), "stored"), (0..21).collect(), "{outcome}");
    echoes.into_iter().for_each(|echo| echo.join());
}
