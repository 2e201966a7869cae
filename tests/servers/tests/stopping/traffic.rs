//! About 1,000 requests a second, for as long as the server takes them.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

use crate::client::{BODY, Client};
use crate::support::{Background, Record, background, eventually};

const CLIENTS: u32 = 20;
const INTERVAL: Duration = Duration::from_millis(20);
/// Lower ids are left for the requests that a test sends itself.
const FIRST_ID: u32 = 1000;

pub struct Traffic {
    clients: Vec<Background<()>>,
    answered: Record<u32>,
}

impl Traffic {
    pub fn start(address: SocketAddr) -> Self {
        let answered = Record::new();
        let start_client = |index| {
            let (client, answered) = (Client::connect(address), answered.clone());
            background(move || send_until_closed(client, index, &answered))
        };
        Self { clients: (0..CLIENTS).map(start_client).collect(), answered }
    }

    #[track_caller]
    pub fn await_answers(&self, count: usize) {
        eventually(&format!("{count} requests are answered"), || self.answered.len() >= count);
    }

    /// Waits until the server has closed every connection, and returns the requests that succeeded.
    #[track_caller]
    pub fn finish(self) -> BTreeSet<u32> {
        self.clients.into_iter().for_each(Background::join);
        self.answered.entries().into_iter().collect()
    }
}

/// It does not reconnect, because another program may have the port once the server has closed it.
fn send_until_closed(mut client: Client, index: u32, answered: &Record<u32>) {
    let mut due = Instant::now() + INTERVAL * index / CLIENTS;
    for id in (FIRST_ID + index..).step_by(CLIENTS as usize) {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        due += INTERVAL;
        let Ok(status) = client.post(id, BODY) else { return };
        assert_eq!(status, 200);
        answered.push(id);
    }
}
