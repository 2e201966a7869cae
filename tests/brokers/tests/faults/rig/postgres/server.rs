//! Drives `scripts/postgres.sh`.

use std::env;

use super::Connection;
use crate::rig::run_script;

pub struct Postgres {
    port: u16,
}

impl Postgres {
    /// The server that was started before the tests.
    pub fn shared() -> Self {
        Self { port: env::var("OFFHAND_POSTGRES_PORT").map_or(25800, |port| port.parse().unwrap()) }
    }

    #[track_caller]
    pub fn run(&self, words: &str) -> String {
        let ran = run_script("postgres.sh", [("OFFHAND_POSTGRES_PORT", self.port.to_string())], words);
        ran.unwrap_or_else(|error| panic!("postgres.sh {words}: {error}"))
    }

    /// Returns its URL. It goes when the server is stopped.
    pub fn create_database(&self) -> String {
        let (url, name) = (self.run("url"), format!("test_{}", uuid::Uuid::new_v4().simple()));
        Connection::open(&url).execute(&format!("CREATE DATABASE {name} TEMPLATE template0"));
        format!("{}/{name}", url.rsplit_once('/').unwrap().0)
    }
}
