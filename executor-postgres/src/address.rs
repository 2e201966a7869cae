//! The `broker` setting: where the server is and how to log in.
//!
//! No message here quotes the setting, since a mistyped URL may have its password anywhere.

use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

/// sqlx would log any other parameter, with its value, and then ignore it.
const PARAMETERS: [&str; 17] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "ssl-ca",
    "ssl-cert",
    "ssl-key",
    "ssl-mode",
    "ssl-root-cert",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];
/// These concern other clients, and a URL that the application shares may have them.
const IGNORED: [&str; 1] = ["statement-cache-capacity"];
const SHAPE: &str =
    "write postgres://user:password@host:5432/database, and percent-encode any of / ? # @ % in the password";

/// It has no `Debug`, since that of sqlx's options shows the password.
pub(crate) struct Address(PgConnectOptions);

impl Address {
    /// The server lists the connections under `name`, unless the URL has an `application_name`.
    pub fn parse(setting: &str, name: &str) -> Result<Self, String> {
        let invalid = || format!("`broker` is not a valid URL: {SHAPE}");
        let url = Url::parse(setting).map_err(|_| invalid())?;
        // A `/` or `#` in the password ends the authority early, and the rest would show as the database's name.
        if url.path().contains('@') || url.fragment().is_some() {
            return Err(invalid());
        }
        let is_known = |key: &str| PARAMETERS.contains(&key) || IGNORED.contains(&key) || key.starts_with("options[");
        if url.query_pairs().any(|(key, _)| !is_known(&key)) {
            return Err(format!("`broker` has an unknown parameter: use {}; {SHAPE}", PARAMETERS.join(", ")));
        }
        let mut options = PgConnectOptions::from_url(&url)
            .map_err(|_| format!("`broker` has an invalid value, such as its `sslmode` or `port`: {SHAPE}"))?;
        if options.get_application_name().is_none() {
            options = options.application_name(name);
        }
        // PgBouncer refuses `extra_float_digits`. Planning each statement anew would cost more than running it.
        Ok(Self(options.extra_float_digits(None).statement_cache_capacity(100).disable_statement_logging()))
    }

    pub fn options(&self) -> &PgConnectOptions {
        &self.0
    }

    /// The host and the port alone.
    pub fn describe(&self) -> String {
        let socket = self.0.get_socket().map(|path| path.display().to_string());
        format!("PostgreSQL at {}:{}", socket.as_deref().unwrap_or(self.0.get_host()), self.0.get_port())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_prints_without_credentials() {
        let address = Address::parse("postgresql://ann:s3cret@db:1/shop?sslmode=verify-full", "offhand mail").unwrap();
        assert_eq!(address.describe(), "PostgreSQL at db:1");
        assert_eq!(address.options().get_application_name(), Some("offhand mail"));
    }

    #[test]
    fn mistakes_are_named_without_quoting_the_setting() {
        for (setting, cause) in [
            ("postgres://ann:s3cret/s3cret@db/shop", "not a valid URL"),
            ("postgres://ann:12/s3cret@db/shop", "not a valid URL"),
            ("postgres://ann:12#s3cret@db/shop", "not a valid URL"),
            ("postgres://ann:12?s3cret@db/shop", "unknown parameter"),
            ("postgres://ann:s3cret@one:1,two:2/shop", "not a valid URL"),
            ("postgres://ann@db/shop?pasword=s3cret", "unknown parameter"),
            ("postgres://ann@db/shop?sslmode=s3cret", "invalid value"),
        ] {
            let error = Address::parse(setting, "").err().expect(setting);
            assert!(error.contains(cause) && !error.contains("s3cret"), "{setting}: {error}");
        }
    }
}
