//! A connection that works only while the runtime that opened it is being driven.

use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;

#[derive(Clone)]
pub struct Echo(Arc<Mutex<TcpStream>>);

impl Echo {
    /// Both ends, and the task that answers, are on the current runtime.
    pub async fn open() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (mut server, _) = listener.accept().await.unwrap();
        tokio::spawn(async move {
            let (mut from, mut to) = server.split();
            tokio::io::copy(&mut from, &mut to).await
        });
        Self(Arc::new(Mutex::new(client)))
    }

    pub async fn round_trip(&self, number: u32) -> u32 {
        let mut stream = self.0.lock().await;
        stream.write_u32(number).await.unwrap();
        stream.read_u32().await.unwrap()
    }
}

/// Uses a timer, a socket and a spawned task of the current runtime, and gives `number` back.
pub async fn use_tokio(number: u32) -> u32 {
    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    Echo::open().await.round_trip(number).await
}
