//! A test's view of PostgreSQL.

mod connection;
mod server;

pub use self::connection::Connection;
pub use self::server::Postgres;
use super::{Launch, Rig};

pub const PASSWORD: &str = "throw-away";
/// The schema as it was first released.
pub const SCHEMA_1: &str = include_str!("../../../../../../executor-postgres/schema/1.sql");

impl Rig {
    /// In a new database, on the server that the tests share.
    pub fn on_postgres() -> Self {
        Self::on(Postgres::shared().create_database())
    }

    pub fn database(&self) -> Connection {
        Connection::open(&self.url)
    }

    pub fn database_name(&self) -> &str {
        self.url.rsplit_once('/').unwrap().1
    }

    /// Makes a role with no privilege, named after the database, and returns the URL that logs in as it.
    pub fn create_role(&self) -> String {
        let role = self.database_name();
        self.database().execute(&format!("CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'"));
        self.url.replace("//offhand:", &format!("//{role}:"))
    }

    /// A process for the tasks that have a key.
    pub fn keyed(&self, role: &str) -> Launch<'_> {
        self.launch(role).with_keys()
    }

    /// After this, no call can run any more.
    #[track_caller]
    pub fn await_no_calls(&self) {
        self.database().await_count("offhand.call", 0);
    }
}
