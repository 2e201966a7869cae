//! Errors from the broker. Their messages never contain a credential.

use std::{error, fmt, io};

use lapin::ErrorKind;
use lapin::protocol::AMQPSoftError;

/// The broker could not be reached, or refused what was asked of it.
#[derive(Clone, Debug)]
pub struct BrokerError {
    message: String,
    severity: Severity,
}

/// Whether trying again can help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Severity {
    /// The error may go away by itself, as when a node restarts.
    Transient,
    /// Someone has to change a setting, here or on the broker.
    Permanent,
}

impl BrokerError {
    pub(crate) fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self { message: message.into(), severity }
    }

    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::new(Severity::Transient, message)
    }

    pub(crate) fn severity(&self) -> Severity {
        self.severity
    }

    pub(crate) fn context(self, context: impl fmt::Display) -> Self {
        Self::new(self.severity, format!("{context}: {self}"))
    }

    pub(crate) fn from_client(error: lapin::Error) -> Self {
        use lapin::protocol::{AMQPErrorKind::*, AMQPHardError};
        match error.kind() {
            ErrorKind::ProtocolError(refusal) => {
                let severity = match refusal.kind() {
                    Soft(AMQPSoftError::ACCESSREFUSED | AMQPSoftError::PRECONDITIONFAILED)
                    | Hard(AMQPHardError::NOTALLOWED) => Severity::Permanent,
                    _ => Severity::Transient,
                };
                Self::new(severity, refusal.get_message().as_str())
            }
            // rustls gives this kind for a certificate that does not verify, and for a peer that does not speak TLS.
            ErrorKind::IOError(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                Self::new(Severity::Permanent, format!("TLS failed: {cause}"))
            }
            ErrorKind::IOError(cause) => Self::transient(format!("the connection failed: {cause}")),
            // The client's own message would quote the bytes of a frame, which may hold a call's arguments.
            ErrorKind::ParsingError(_) => Self::transient("the peer does not speak AMQP 0-9-1"),
            _ => Self::transient(error.to_string()),
        }
    }
}

impl fmt::Display for BrokerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl error::Error for BrokerError {}
