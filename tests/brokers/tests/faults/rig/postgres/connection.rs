//! A plain connection, to look at tables and to do what the library never would.

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use crate::rig::until;

pub struct Connection {
    client: Client,
    runtime: Runtime,
}

impl Connection {
    #[track_caller]
    pub fn open(url: &str) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (client, connection) = runtime.block_on(tokio_postgres::connect(url, NoTls)).unwrap();
        runtime.spawn(connection);
        Self { client, runtime }
    }

    /// Gives the first column of each row, as text.
    #[track_caller]
    pub fn execute(&self, sql: &str) -> Vec<String> {
        self.try_execute(sql).unwrap()
    }

    pub fn try_execute(&self, sql: &str) -> Result<Vec<String>, tokio_postgres::Error> {
        let messages = self.runtime.block_on(self.client.simple_query(sql))?;
        let first_column = |message| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or("null").to_owned()),
            _ => None,
        };
        Ok(messages.into_iter().filter_map(first_column).collect())
    }

    /// `rows` is what follows `FROM`.
    #[track_caller]
    pub fn count(&self, rows: &str) -> u32 {
        self.execute(&format!("SELECT count(*) FROM {rows}"))[0].parse().unwrap()
    }

    #[track_caller]
    pub fn await_count(&self, rows: &str, count: u32) {
        until(&format!("there are {count} of {rows}"), || self.count(rows) == count);
    }
}
