//! A test's view of PostgreSQL.

mod connection;
mod server;

pub use self::connection::Connection;
pub use self::server::Postgres;
use super::Rig;

impl Rig {
    /// In a new database, on the server that the tests share.
    pub fn on_postgres() -> Self {
        Self::on(Postgres::shared().create_database())
    }

    pub fn database(&self) -> Connection {
        Connection::open(&self.url)
    }
}
