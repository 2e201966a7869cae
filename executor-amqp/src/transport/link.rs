//! A connection that reconnects to whichever node answers.
//!
//! The client's own recovery stays off, because it gives up after 16 attempts and knows only one node.

use std::io;
use std::sync::Arc;

use lapin::tcp::AsyncTcpStream;
use lapin::uri::AMQPUri;
use lapin::{Channel, Connection, ConnectionProperties};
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
        let limit = node.uri.query.connection_timeout().unwrap_or(ANSWER_TIMEOUT);
        let (tls, runtime) = (node.tls.clone(), lapin::runtime::default_runtime().map_err(from_client)?);
        let (reactor, host, port) = (runtime.clone(), node.uri.authority.host.clone(), node.uri.authority.port);
        let open_socket = async move |_: AMQPUri, _| {
            let open = async {
                let socket = AsyncTcpStream::connect(&reactor, reactor.to_socket_addrs((host.clone(), port))).await?;
                match &tls {
                    Some(tls) => socket.into_rustls(tls, &host).await,
                    None => Ok(socket),
                }
            };
            // This runs on the client's own thread, which would outlive the timeout below.
            Ok(timeout(limit, open).await.map_err(io::Error::from)??)
        };
        match timeout(limit, Connection::connector(node.uri.clone(), runtime, open_socket, properties)).await {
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
