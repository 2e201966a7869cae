//! The `broker` setting: where the nodes are and how to log in.
//!
//! No message here quotes the setting, since a mistyped URL may have its password anywhere.

use std::fmt;

use lapin::tcp::RustlsConnector;
use lapin::uri::{AMQPScheme, AMQPUri, SASLMechanism};
use url::Url;

use super::tls::Certificates;

const HEARTBEAT_SECONDS: u16 = 15;
const CONNECT_TIMEOUT_MS: u64 = 10_000;
const PARAMETERS: [&str; 8] = [
    "auth_mechanism",
    "cacertfile",
    "certfile",
    "channel_max",
    "connection_timeout",
    "frame_max",
    "heartbeat",
    "keyfile",
];
const SHAPE: &str = "write amqp://user:password@host:5672/vhost, or amqps://..., \
    and percent-encode any of , / ? # @ % in the password";

/// One node of the broker. It prints as scheme, host and port alone.
pub(crate) struct Node {
    pub uri: AMQPUri,
    /// It is `None` for `amqp`.
    pub tls: Option<RustlsConnector>,
}

pub(crate) fn parse_nodes(setting: &str) -> Result<Vec<Node>, String> {
    let in_url = |index: usize| move |why| format!("URL {} of `broker` {why}", index + 1);
    let urls: Vec<_> = (setting.split(',').enumerate())
        .map(|(index, url)| parse_url(url.trim()).map_err(in_url(index)))
        .collect::<Result<_, _>>()?;
    if urls.iter().any(|(uri, _)| uri.scheme != urls[0].0.scheme) {
        return Err("`broker` mixes amqp and amqps, so that the loss of a node would turn \
            encryption off: use one of them for every node"
            .into());
    }
    let node = |(index, (uri, certificates)): (_, (AMQPUri, Certificates))| {
        let tls = (uri.scheme == AMQPScheme::AMQPS).then(|| certificates.into_connector());
        Ok(Node { uri, tls: tls.transpose().map_err(in_url(index))? })
    };
    urls.into_iter().enumerate().map(node).collect()
}

fn parse_url(text: &str) -> Result<(AMQPUri, Certificates), String> {
    let (Ok(url), Ok(mut uri)) = (Url::parse(text), text.parse::<AMQPUri>()) else {
        return Err(format!("is not valid: {SHAPE}"));
    };
    // The client would fill in `guest` and `localhost`.
    let needs_password = uri.query.auth_mechanism != Some(SASLMechanism::External);
    if url.host_str().is_none_or(str::is_empty) || (needs_password && url.password().is_none()) {
        return Err(format!("lacks a user, password or host: {SHAPE}"));
    }
    if url.query_pairs().any(|(key, _)| !PARAMETERS.contains(&&*key)) {
        return Err(format!("has an unknown parameter: use {}", PARAMETERS.join(", ")));
    }
    // By the URI specification a bare slash names the virtual host "", which nobody means.
    if uri.vhost.is_empty() {
        uri.vhost = "/".into();
    }
    uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
    uri.query.connection_timeout.get_or_insert(CONNECT_TIMEOUT_MS);

    let certificates = Certificates::read(&url)?;
    if uri.scheme == AMQPScheme::AMQP && !certificates.is_empty() {
        return Err("names certificates, but is not encrypted: write amqps://".into());
    }
    Ok((uri, certificates))
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let AMQPUri { scheme, authority, .. } = &self.uri;
        write!(f, "{scheme}://{}:{}", authority.host, authority.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_get_safe_defaults_and_print_without_credentials() {
        let nodes = parse_nodes("amqp://ann:s3cret@a/, amqp://ann:s3cret@b:1/mail?heartbeat=5");
        let [first, second] = &nodes.unwrap()[..] else { panic!("expected two nodes") };
        assert_eq!(first.to_string(), "amqp://a:5672");
        assert_eq!(first.uri.vhost, "/");
        assert_eq!(first.uri.query.heartbeat, Some(15));
        assert_eq!(first.uri.query.connection_timeout, Some(10_000));
        assert_eq!(second.uri.query.heartbeat, Some(5));
        assert_eq!(second.uri.vhost, "mail");
    }

    #[test]
    fn mistakes_are_named_without_quoting_the_setting() {
        for (setting, cause) in [
            ("", "is not valid"),
            ("http://ann:s3cret@a", "is not valid"),
            ("ann:s3cret@a", "is not valid"),
            ("amqp://ann:s3cret,s3cret@a", "is not valid"),
            ("amqp://ann:12/s3cret@a", "lacks a user"),
            ("amqp://a", "lacks a user"),
            ("amqp://", "lacks a user"),
            ("amqps://ann:s3cret@a?verify=verify_none", "unknown parameter"),
            ("amqps://ann:s3cret@a?cacertfile=s3cret.pem", "cannot be read"),
            ("amqps://ann:s3cret@a?keyfile=Cargo.toml", "both"),
            ("amqps://ann:s3cret@a?cacertfile=Cargo.toml", "`cacertfile` without a valid certificate"),
            ("amqp://ann:s3cret@a?cacertfile=Cargo.toml", "not encrypted"),
            ("amqps://ann:s3cret@a,amqp://ann:s3cret@b", "mixes"),
        ] {
            let error = parse_nodes(setting).err().expect(setting);
            assert!(error.contains(cause) && !error.contains("s3cret"), "{setting}: {error}");
        }
    }
}
