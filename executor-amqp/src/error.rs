//! Trouble with the broker, in words that hold no credential.

use std::{error, fmt, io};

use lapin::ErrorKind;
use lapin::protocol::AMQPSoftError;

/// The broker could not be reached, or refused what was asked of it.
#[derive(Clone, Debug)]
pub struct BrokerError {
    message: String,
    cure: Cure,
}

/// What ends the trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cure {
    Waiting,
    /// Someone has to change a setting, here or on the broker.
    Reconfiguring,
}

impl BrokerError {
    pub(crate) fn new(cure: Cure, message: impl Into<String>) -> Self {
        Self { message: message.into(), cure }
    }

    pub(crate) fn passing(message: impl Into<String>) -> Self {
        Self::new(Cure::Waiting, message)
    }

    pub(crate) fn cure(&self) -> Cure {
        self.cure
    }

    pub(crate) fn context(self, context: impl fmt::Display) -> Self {
        Self::new(self.cure, format!("{context}: {self}"))
    }

    pub(crate) fn from_client(error: lapin::Error) -> Self {
        use lapin::protocol::{AMQPErrorKind::*, AMQPHardError};
        match error.kind() {
            ErrorKind::ProtocolError(refusal) => {
                let cure = match refusal.kind() {
                    Soft(AMQPSoftError::ACCESSREFUSED | AMQPSoftError::PRECONDITIONFAILED)
                    | Hard(AMQPHardError::NOTALLOWED) => Cure::Reconfiguring,
                    _ => Cure::Waiting,
                };
                Self::new(cure, refusal.get_message().as_str())
            }
            // How rustls reports a certificate that does not verify, or a peer that is not TLS.
            ErrorKind::IOError(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                Self::new(Cure::Reconfiguring, format!("TLS failed: {cause}"))
            }
            ErrorKind::IOError(cause) => Self::passing(format!("the connection failed: {cause}")),
            // Its text would quote the bytes of a frame, which may be arguments.
            ErrorKind::ParsingError(_) => Self::passing("the peer does not speak AMQP 0-9-1"),
            _ => Self::passing(error.to_string()),
        }
    }
}

impl fmt::Display for BrokerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl error::Error for BrokerError {}
