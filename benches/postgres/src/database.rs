//! A fresh database for one run.

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::runtime::{Builder, Runtime};

pub struct Server {
    runtime: Runtime,
    connection: PgConnection,
    name: String,
    database_url: String,
}

impl Server {
    pub fn connect(url: &str) -> Result<Self> {
        let name = format!("offhand_bench_{}", std::process::id());
        let database_url = with_database(url, &name).context("the URL must start with postgres://")?;
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let connection = runtime.block_on(PgConnection::connect(url)).context("cannot connect to the server")?;
        Ok(Self { runtime, connection, name, database_url })
    }

    /// Gives `run` the URL of an empty database. Dropping it forces a checkpoint, so no run pays for the one before.
    pub fn with_fresh_database<T>(&mut self, run: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        self.execute(format!("CREATE DATABASE {}", self.name))?;
        let result = run(&self.database_url);
        self.execute(format!("DROP DATABASE {} WITH (FORCE)", self.name))?;
        result
    }

    fn execute(&mut self, sql: String) -> Result<()> {
        self.runtime.block_on(sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connection))?;
        Ok(())
    }
}

fn with_database(url: &str, name: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let (address, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    let authority = address.split('/').next()?;
    Some(format!("{scheme}://{authority}/{name}{query}"))
}
