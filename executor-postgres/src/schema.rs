//! Checks a new connection's server, and creates or migrates the schema.

use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::Severity::{Permanent, Transient};
use offhand_remote::hooks::broker::in_context;
use sqlx::{Connection, PgConnection};

use crate::error::from_client;

/// Each file takes the schema from the version before to its own. A released file never changes.
const MIGRATIONS: [&str; 1] = [include_str!("../schema/1.sql")];
const MIN_SERVER_VERSION: i32 = 140_000;

/// Who creates the schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Offhand,
    Operator,
}

/// It runs no DDL if the schema is current.
pub(crate) async fn prepare(connection: &mut PgConnection, owner: Owner) -> Result<(), BrokerError> {
    check_server(connection).await?;
    let (found, current) = (version(connection).await.map_err(|error| from_client(&error))?, MIGRATIONS.len());
    if found > current {
        Err(Permanent.error(format!(
            "the schema `offhand` has version {found}, and this release knows only version {current}; update offhand"
        )))
    } else if found == current {
        Ok(())
    } else if owner == Owner::Operator {
        Err(Permanent.error(format!(
            "the schema `offhand` is missing or old, and `declare-queues` is false; run schema/{}.sql of the \
             offhand-postgres package",
            found + 1
        )))
    } else {
        let advice = "cannot create the schema `offhand` (an operator can run the files in schema/ of the \
                      offhand-postgres package instead)";
        migrate(connection).await.map_err(|error| in_context(advice, from_client(&error)))
    }
}

async fn check_server(connection: &mut PgConnection) -> Result<(), BrokerError> {
    let settings = sqlx::query_as(
        "SELECT current_setting('server_version_num')::integer, current_setting('server_encoding'), \
                current_setting('transaction_read_only')::boolean",
    );
    let (version, encoding, is_read_only): (i32, String, bool) =
        settings.fetch_one(connection).await.map_err(|error| from_client(&error))?;
    if version < MIN_SERVER_VERSION {
        Err(Permanent.error(format!("the server has version {}, and offhand needs 14 or later", version / 10_000)))
    } else if encoding != "UTF8" {
        Err(Permanent.error(format!("the database's encoding is {encoding}, and offhand needs UTF8")))
    } else if is_read_only {
        Err(Transient.error("the server is read-only, as a standby is; `broker` has to name the primary"))
    } else {
        Ok(())
    }
}

/// It is 0 without a schema. `to_regclass` could answer from a cache that has missed another process's commit.
async fn version(connection: &mut PgConnection) -> sqlx::Result<usize> {
    let exists =
        "SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'offhand' AND tablename = 'version')";
    if !sqlx::query_scalar::<_, bool>(exists).fetch_one(&mut *connection).await? {
        return Ok(0);
    }
    let version: i32 = sqlx::query_scalar("SELECT max(version) FROM offhand.version").fetch_one(connection).await?;
    Ok(version.unsigned_abs() as usize)
}

/// Processes that start together take turns, and all but the first find nothing left to do.
async fn migrate(connection: &mut PgConnection) -> sqlx::Result<()> {
    let mut transaction = connection.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
    let take_turn = "SET LOCAL lock_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '10s'; \
                     SELECT pg_advisory_xact_lock(1868981866, 1)";
    sqlx::raw_sql(take_turn).execute(&mut *transaction).await?;
    for migration in MIGRATIONS.into_iter().skip(version(&mut transaction).await?) {
        sqlx::raw_sql(migration).execute(&mut *transaction).await?;
    }
    transaction.commit().await
}
