//! Calls that are stored in the caller's own PostgreSQL transaction. `docs/postgres.md` is the guide.

pub use offhand_postgres::{Statement, in_transaction, statement};
