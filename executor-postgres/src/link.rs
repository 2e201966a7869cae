//! A connection that is opened when it is needed, and opened again after any error.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{in_context, unanswered};
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::{Connection, FromRow, PgConnection, Postgres};
use tokio::time::timeout;

use crate::address::Address;
use crate::error::{from_client, is_rollback};
use crate::schema::{self, Owner};

/// sqlx has no TCP keepalive, so only a deadline shows that packets are being dropped.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) type Query<'a> = sqlx::query::Query<'a, Postgres, PgArguments>;

pub(crate) struct Server {
    address: Address,
    schema_owner: Owner,
    has_schema: AtomicBool,
}

impl Server {
    pub fn new(address: Address, schema_owner: Owner) -> Arc<Self> {
        Arc::new(Self { address, schema_owner, has_schema: false.into() })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Whether any connection has found or made the schema.
    pub fn has_schema(&self) -> bool {
        self.has_schema.load(Relaxed)
    }

    pub fn link(self: &Arc<Self>) -> Link {
        Link { server: self.clone(), connection: None }
    }

    /// Connects once, which creates the schema.
    pub async fn check(&self) -> Result<(), BrokerError> {
        let _ = timeout(ANSWER_TIMEOUT, self.connect().await?.close()).await;
        Ok(())
    }

    async fn connect(&self) -> Result<PgConnection, BrokerError> {
        let connect = async {
            let connected = PgConnection::connect_with(self.address.options()).await;
            let mut connection = connected.map_err(|error| from_client(&error))?;
            schema::prepare(&mut connection, self.schema_owner).await?;
            self.has_schema.store(true, Relaxed);
            Ok(connection)
        };
        let connected = timeout(ANSWER_TIMEOUT, connect).await.unwrap_or_else(|_| Err(unanswered()));
        connected.map_err(|error| in_context(format_args!("cannot use {}", self.address.describe()), error))
    }
}

/// Why a statement is not known to have run.
pub(crate) struct Failure {
    pub error: BrokerError,
    pub may_have_committed: bool,
}

impl From<Failure> for BrokerError {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

pub(crate) struct Link {
    server: Arc<Server>,
    connection: Option<PgConnection>,
}

impl Link {
    /// Runs one statement, which is its own transaction. At the deadline the connection is dropped, and the
    /// statement is not cancelled: cancelling a wait for a synchronous standby would look like success.
    pub async fn fetch_all<T>(&mut self, query: Query<'_>) -> Result<Vec<T>, Failure>
    where
        T: for<'r> FromRow<'r, PgRow>,
    {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.server.connect().await.map_err(|error| Failure { error, may_have_committed: false })?,
        };
        let answer = timeout(ANSWER_TIMEOUT, query.fetch_all(&mut connection)).await;
        let rows = answer.map_err(|_| Failure { error: unanswered(), may_have_committed: true })?;
        let rows = rows.and_then(|rows| rows.iter().map(T::from_row).collect());
        let rows =
            rows.map_err(|error| Failure { error: from_client(&error), may_have_committed: !is_rollback(&error) })?;
        self.connection = Some(connection);
        Ok(rows)
    }

    /// For a statement that always gives one row.
    pub async fn fetch_one<T>(&mut self, query: Query<'_>) -> Result<T, Failure>
    where
        T: for<'r> FromRow<'r, PgRow>,
    {
        self.fetch_all(query).await?.pop().ok_or_else(|| Failure { error: unanswered(), may_have_committed: true })
    }

    pub async fn execute(&mut self, query: Query<'_>) -> Result<(), Failure> {
        self.fetch_all::<()>(query).await.map(drop)
    }

    /// Says goodbye, so that the server logs no lost connection.
    pub async fn close(&mut self) {
        if let Some(connection) = self.connection.take() {
            let _ = timeout(ANSWER_TIMEOUT, connection.close()).await;
        }
    }
}
