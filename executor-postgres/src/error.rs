//! sqlx's errors, as messages that contain no credential and no argument.

use std::io;

use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::Severity::{Permanent, Transient};
use sqlx::postgres::{PgDatabaseError, PgSeverity};

/// A wrong user or password, a database that does not exist, and a missing privilege.
const PERMANENT_CODES: [&str; 4] = ["28000", "28P01", "3D000", "42501"];

pub(crate) fn from_client(error: &sqlx::Error) -> BrokerError {
    match error {
        // The detail and the context are left out, since they may quote a row.
        sqlx::Error::Database(refusal) => {
            let code = refusal.code().unwrap_or_default();
            let severity = if PERMANENT_CODES.contains(&&*code) { Permanent } else { Transient };
            severity.error(format!("{} (SQLSTATE {code})", refusal.message()))
        }
        sqlx::Error::Tls(cause) => {
            Permanent.error(format!("TLS failed: {cause}; TLS needs one of the `tls-` features of sqlx 0.9"))
        }
        // rustls gives this kind for a certificate that does not verify.
        sqlx::Error::Io(cause) if cause.kind() == io::ErrorKind::InvalidData => {
            Permanent.error(format!("TLS failed: {cause}"))
        }
        sqlx::Error::Io(cause) => Transient.error(format!("the connection failed: {cause}")),
        // sqlx's own message may quote the bytes that it read.
        sqlx::Error::Protocol(_) => Transient.error("the peer does not speak PostgreSQL's protocol"),
        other => Transient.error(other.to_string()),
    }
}

/// Whether the server has said that it rolled the statement back. A fatal error may come after the commit.
pub(crate) fn is_rollback(error: &sqlx::Error) -> bool {
    let refusal = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>());
    refusal.is_some_and(|refusal| refusal.severity() == PgSeverity::Error)
}
