//! The client's errors, as messages that never contain a credential.

use std::io;

use lapin::ErrorKind;
use lapin::protocol::AMQPSoftError;
use offhand_remote::BrokerError;
use offhand_remote::hooks::broker::Severity::{Permanent, Transient};

pub(crate) fn from_client(error: lapin::Error) -> BrokerError {
    use lapin::protocol::AMQPErrorKind::*;
    use lapin::protocol::AMQPHardError;
    match error.kind() {
        ErrorKind::ProtocolError(refusal) => {
            let severity = match refusal.kind() {
                Soft(AMQPSoftError::ACCESSREFUSED | AMQPSoftError::PRECONDITIONFAILED)
                | Hard(AMQPHardError::NOTALLOWED) => Permanent,
                _ => Transient,
            };
            severity.error(refusal.get_message().as_str())
        }
        // rustls gives this kind for a certificate that does not verify, and for a peer that does not speak TLS.
        ErrorKind::IOError(cause) if cause.kind() == io::ErrorKind::InvalidData => {
            Permanent.error(format!("TLS failed: {cause}"))
        }
        ErrorKind::IOError(cause) => Transient.error(format!("the connection failed: {cause}")),
        // The client's own message would quote the bytes of a frame, which may hold a call's arguments.
        ErrorKind::ParsingError(_) => Transient.error("the peer does not speak AMQP 0-9-1"),
        _ => Transient.error(error.to_string()),
    }
}
