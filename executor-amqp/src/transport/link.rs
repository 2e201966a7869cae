//! A connection that reconnects to whichever node answers.
//!
//! The client's own recovery stays off, because it gives up after 16 attempts and knows only one node.

use std::sync::Arc;

use lapin::{Channel, Connection, ConnectionProperties, DefaultConnectionBuilder};
use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::{Severity, in_context};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::address::Node;
use super::{ANSWER_TIMEOUT, CLOSE_TIMEOUT, answer};
use crate::error::from_client;

pub(crate) struct Link {
    name: String,
    nodes: Arc<[Node]>,
    state: Mutex<State>,
}

struct State {
    connection: Option<Connection>,
    next_node: usize,
}

impl Link {
    /// The broker lists the connection under `name`.
    pub fn new(name: String, nodes: Arc<[Node]>) -> Self {
        Self { name, nodes, state: Mutex::new(State { connection: None, next_node: 0 }) }
    }

    pub async fn channel(&self) -> Result<Channel, BrokerError> {
        let mut state = self.state.lock().await;
        let connection = match state.connection.take() {
            Some(connection) if connection.status().connected() => connection,
            _ => self.connect(&mut state.next_node).await?,
        };
        let connection = state.connection.insert(connection);
        // A blocked connection is kept: it cannot be closed, and a new one would be blocked too.
        if let Some(alarm) = alarm_on(connection) {
            return Err(alarm);
        }
        let channel = answer(connection.create_channel()).await;
        if channel.is_err() && !connection.status().blocked() {
            state.connection = None;
        }
        channel
    }

    /// Returns an error if the broker has stopped reading from this connection.
    pub fn alarm(&self) -> Option<BrokerError> {
        alarm_on(self.state.try_lock().ok()?.connection.as_ref()?)
    }

    pub async fn close(&self) {
        let closing = async {
            let connection = self.state.lock().await.connection.take()?;
            connection.close(200, "shutting down".into()).await.ok()
        };
        // Nothing depends on the answer: the broker takes back whatever is unacknowledged.
        let _ = timeout(CLOSE_TIMEOUT, closing).await;
    }

    /// Tries each node once, starting after the one that was used last.
    async fn connect(&self, next_node: &mut usize) -> Result<Connection, BrokerError> {
        let mut causes = Vec::new();
        let mut severity = Severity::Transient;
        for _ in 0..self.nodes.len() {
            let node = &self.nodes[*next_node];
            *next_node = (*next_node + 1) % self.nodes.len();
            match self.connect_to(node).await {
                Ok(connection) => return Ok(connection),
                Err(error) => {
                    if Severity::of(&error) == Severity::Permanent {
                        severity = Severity::Permanent;
                    }
                    causes.push(in_context(node, error).to_string());
                }
            }
        }
        causes.sort();
        Err(severity.error(format!("cannot connect to {}", causes.join("; "))))
    }

    async fn connect_to(&self, node: &Node) -> Result<Connection, BrokerError> {
        let properties = ConnectionProperties::default().with_connection_name((*self.name).into());
        let builder = DefaultConnectionBuilder::new()
            .map_err(from_client)?
            .with_uri(node.uri.clone())
            .with_tls_config(node.tls.clone())
            .with_properties(properties);
        // The client's timeout ends with the socket's set-up and leaves out the AMQP handshake.
        let limit = node.uri.query.connection_timeout().unwrap_or(ANSWER_TIMEOUT);
        match timeout(limit, builder.connect()).await {
            Ok(connected) => connected.map_err(from_client),
            Err(_) => Err(Severity::Transient.error(format!("no answer in {limit:?}"))),
        }
    }
}

fn alarm_on(connection: &Connection) -> Option<BrokerError> {
    connection
        .status()
        .blocked()
        .then(|| Severity::Transient.error("the broker has blocked publishing: it is short of memory or disk"))
}
