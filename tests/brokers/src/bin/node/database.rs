//! The program's own connections to PostgreSQL, on which it stores calls in transactions.

use std::env;

use offhand::BoxError;
use offhand::postgres::{in_transaction, statement};
use offhand_broker_tests::{Calls, Driver, Event};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, NoTls};

use crate::ledger::{record, record_end};
use crate::tasks;

/// One session for each driver, opened when it is first used.
#[derive(Default)]
pub struct Database([Option<Session>; 2]);

impl Database {
    pub fn session(&mut self, driver: Driver) -> &mut Session {
        self.0[driver as usize].get_or_insert_with(|| Session::open(driver))
    }
}

pub struct Session {
    link: Link,
    runtime: Runtime,
}

enum Link {
    Sqlx(PgConnection),
    TokioPostgres(Client),
}

impl Session {
    fn open(driver: Driver) -> Self {
        let url = env::var("DATABASE_URL").unwrap();
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let link = match driver {
            Driver::Sqlx => Link::Sqlx(runtime.block_on(PgConnection::connect(&url)).unwrap()),
            Driver::TokioPostgres => {
                let (client, connection) = runtime.block_on(tokio_postgres::connect(&url, NoTls)).unwrap();
                runtime.spawn(connection);
                Link::TokioPostgres(client)
            }
        };
        Self { link, runtime }
    }

    fn run(&mut self, work: impl AsyncFnOnce(&mut Link) -> Result<(), BoxError>) -> Result<(), String> {
        self.runtime.block_on(work(&mut self.link)).map_err(|error| format!("{error} ({error:?})"))
    }

    pub fn execute(&mut self, sql: &str) -> Result<(), String> {
        self.run(async |link| {
            match link {
                Link::Sqlx(connection) => _ = sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await?,
                Link::TokioPostgres(client) => client.batch_execute(sql).await?,
            }
            Ok(())
        })
    }

    /// Records how each handle has ended before it returns.
    pub fn store(&mut self, calls: Vec<Calls>) -> Result<(), String> {
        let mut handles = Vec::new();
        let make = || calls.into_iter().for_each(|calls| tasks::make(calls, |key, handle| handles.push((key, handle))));
        let stored = self.run(async |link| {
            match link {
                Link::Sqlx(connection) => in_transaction(connection, make).await?,
                Link::TokioPostgres(client) => {
                    let stored = statement(make)?;
                    client.execute(stored.sql(), &[&stored.parameter()]).await?;
                }
            }
            Ok(())
        });
        handles.into_iter().for_each(|(key, handle)| record_end(key, handle.join()));
        stored
    }

    /// Uses the driver's own type of transaction, and drops the handle.
    fn transact(&mut self, call: impl FnOnce(), commits: bool) -> Result<(), String> {
        self.run(async |link| {
            match link {
                Link::Sqlx(connection) => {
                    let mut tx = connection.begin().await?;
                    in_transaction(&mut tx, call).await?;
                    if commits { tx.commit().await? } else { tx.rollback().await? }
                }
                Link::TokioPostgres(client) => {
                    let (tx, stored) = (client.transaction().await?, statement(call)?);
                    tx.execute(stored.sql(), &[&stored.parameter()]).await?;
                    if commits { tx.commit().await? } else { tx.rollback().await? }
                }
            }
            Ok(())
        })
    }
}

pub fn transact(driver: Driver, Calls { function, keys, plan, .. }: Calls) {
    let mut session = Session::open(driver);
    for key in keys {
        let commits = key % 3 != 2;
        session.transact(|| drop(tasks::call(&function, key, plan.clone())), commits).unwrap();
        record(if commits { Event::Committed(key) } else { Event::RolledBack(key) });
    }
}
