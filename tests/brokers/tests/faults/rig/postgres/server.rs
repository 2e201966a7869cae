//! Drives `scripts/postgres.sh`.

use std::env;
use std::net::UdpSocket;

use super::Connection;
use crate::rig::{eventually, run_script};

pub struct Postgres {
    port: u16,
    /// A test that has the server to itself holds this.
    reservation: Option<UdpSocket>,
}

/// Picks one of the ports from 50 to 69 above the shared server's. Its UDP twin is the lock, which holds across processes.
pub(super) fn reserve_port() -> (u16, UdpSocket) {
    let first = Postgres::shared().port + 50;
    let reserve = |port| Some((port, UdpSocket::bind(("127.0.0.1", port)).ok()?));
    eventually("a port is free", || (first..first + 20).find_map(reserve))
}

impl Postgres {
    /// The server that was started before the tests.
    pub fn shared() -> Self {
        Self { port: env::var("OFFHAND_POSTGRES_PORT").map_or(25800, |port| port.parse().unwrap()), reservation: None }
    }

    /// For a test that does harm to it. It is stopped when dropped.
    pub fn own() -> Self {
        Self::made_by("start")
    }

    /// It is stopped when dropped.
    pub fn start_standby(&self) -> Self {
        Self::made_by(&format!("follow {}", self.port))
    }

    fn made_by(words: &str) -> Self {
        let (port, reservation) = reserve_port();
        let server = Self { port, reservation: Some(reservation) };
        // A test that was killed has left its server behind.
        server.run("stop");
        server.run(words);
        server
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    #[track_caller]
    pub fn run(&self, words: &str) -> String {
        self.try_run(words).unwrap_or_else(|error| panic!("postgres.sh {words}: {error}"))
    }

    fn try_run(&self, words: &str) -> Result<String, String> {
        // Without a folder, the script names one after the port.
        let folder = env::var("OFFHAND_POSTGRES_DIR").ok().filter(|_| self.reservation.is_none()).unwrap_or_default();
        let variables = [("OFFHAND_POSTGRES_PORT", self.port.to_string()), ("OFFHAND_POSTGRES_DIR", folder)];
        run_script("postgres.sh", variables, words)
    }

    /// A connection that is to no test's database.
    pub fn administer(&self) -> Connection {
        Connection::open(&self.run("url"))
    }

    /// Returns its URL. It goes when the server is stopped.
    pub fn create_database(&self) -> String {
        let (url, name) = (self.run("url"), format!("test_{}", uuid::Uuid::new_v4().simple()));
        Connection::open(&url).execute(&format!("CREATE DATABASE {name} TEMPLATE template0"));
        format!("{}/{name}", url.rsplit_once('/').unwrap().0)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if self.reservation.is_some() {
            let _ = self.try_run("stop");
        }
    }
}
