//! Stores calls in a transaction of the user's.

use std::fmt;
use std::sync::Arc;

use offhand_core::Handles;
use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{CapturedCall, capture, runtime};
use serde_json::{Value, json};
use sqlx::PgConnection;

use crate::broker::Postgres;
use crate::link::Server;
use crate::time::delay_and_time;

const ENQUEUE: &str = "SELECT offhand.enqueue($1)";
/// It works without the schema, which a test's database may lack.
const NOTHING: &str = "SELECT $1::text";

/// Runs `calls` now, and stores the calls that it makes on `connection`, which is usually in a
/// transaction. Those calls then exist if, and only if, that transaction commits.
///
/// ```no_run
/// # use offhand_postgres::in_transaction;
/// # fn send_confirmation(order: i64) {}
/// # async fn place(pool: sqlx::PgPool, order: i64) -> sqlx::Result<()> {
/// let mut tx = pool.begin().await?;
/// sqlx::query("insert into orders (id) values ($1)").bind(order).execute(&mut *tx).await?;
/// in_transaction(&mut tx, || send_confirmation(order)).await?;
/// tx.commit().await
/// # }
/// ```
///
/// The connection must be to the database that the executors' `broker` names. The calls give no
/// result, since offhand never learns of the commit: their handles end at once as `OutcomeUnknown`.
/// In a test scope nothing is stored, and the calls run when the scope drains.
///
/// # Errors
/// `InvalidArgument` if a call is not a `remote` task on a PostgreSQL executor, or its arguments
/// cannot be sent. No call is stored or run then. Any other error is the statement's own.
pub fn in_transaction<R: Handles, F: FnOnce() -> R>(
    connection: &mut PgConnection,
    calls: F,
) -> impl Future<Output = sqlx::Result<R>> + use<'_, R, F> {
    let captured = capture(calls);
    async move {
        let (handles, calls) = captured.map_err(|error| sqlx::Error::InvalidArgument(error.to_string()))?;
        if let Some(CapturedCall::<Postgres> { broker, .. }) = calls.first() {
            await_schema(broker.queue().server()).await;
            sqlx::query(ENQUEUE).bind(to_parameter(&calls)).execute(connection).await?;
        }
        Ok(handles)
    }
}

/// The server may have been down at start-up. If it still is, the user's statement says so.
async fn await_schema(server: &Arc<Server>) {
    if !server.has_schema() {
        let server = server.clone();
        let _ = runtime().spawn(async move { server.check().await }).await;
    }
}

/// As [`in_transaction`], for any other driver: gives a statement for you to run in your transaction.
///
/// ```
/// # use offhand_postgres::statement;
/// # fn send_confirmation(order: i64) {}
/// let stored = statement(|| send_confirmation(17))?;
/// // With tokio-postgres: `tx.execute(stored.sql(), &[&stored.parameter()]).await?`
/// # Ok::<(), offhand_remote::BrokerError>(())
/// ```
///
/// # Errors
/// If a call is not a `remote` task on a PostgreSQL executor, or its arguments cannot be sent. No call runs then.
pub fn statement<R: Handles>(calls: impl FnOnce() -> R) -> Result<Statement, BrokerError> {
    let (_, calls) = capture(calls)?;
    Ok(Statement { sql: if calls.is_empty() { NOTHING } else { ENQUEUE }, parameter: to_parameter(&calls) })
}

fn to_parameter(calls: &[CapturedCall<Postgres>]) -> String {
    let to_json = |CapturedCall { broker, call }: &CapturedCall<Postgres>| {
        let ((delay, time), queue) = (delay_and_time(call.not_before), broker.queue());
        json!({
            "queue": queue.name(), "notify": queue.settings().notify, "id": call.id.to_string(), "task": call.task,
            "version": call.version, "key": call.key, "delay": delay, "time": time, "body": call.body,
        })
    };
    calls.iter().map(to_json).collect::<Value>().to_string()
}

/// One SQL statement that stores calls, from [`statement`]. Its `Debug` leaves out the calls' arguments.
#[must_use = "the calls are stored only when you run this statement"]
#[derive(Clone)]
pub struct Statement {
    sql: &'static str,
    parameter: String,
}

impl Statement {
    /// The statement, with `$1` for its one parameter.
    pub fn sql(&self) -> &'static str {
        self.sql
    }

    /// The value to bind to `$1`, as `text`.
    pub fn parameter(&self) -> &str {
        &self.parameter
    }
}

impl fmt::Debug for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Statement").field("sql", &self.sql).finish_non_exhaustive()
    }
}
