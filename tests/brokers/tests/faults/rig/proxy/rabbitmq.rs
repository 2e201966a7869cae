//! Relays AMQP frames, and loses acknowledgements.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;

use super::{Direction, State};

pub(super) fn relay(
    mut from: &TcpStream,
    mut to: &TcpStream,
    direction: Direction,
    state: &Mutex<State>,
) -> io::Result<()> {
    const METHOD_FRAME: u8 = 1;
    const BASIC_ACK: [u8; 4] = [0, 60, 0, 80];
    const HEAD: usize = 7;

    if direction == Direction::ToBroker {
        let mut protocol_header = [0; 8];
        from.read_exact(&mut protocol_header)?;
        to.write_all(&protocol_header)?;
    }
    loop {
        // Type, channel and size; then the payload and an end marker.
        let mut frame = vec![0; HEAD];
        from.read_exact(&mut frame)?;
        let size = u32::from_be_bytes(frame[3..].try_into().unwrap()) as usize;
        frame.resize(HEAD + size + 1, 0);
        from.read_exact(&mut frame[HEAD..])?;

        let is_ack = frame[0] == METHOD_FRAME && frame[HEAD..].starts_with(&BASIC_ACK);
        if is_ack && state.lock().unwrap().losing == Some(direction) {
            state.lock().unwrap().lost += 1;
        } else {
            to.write_all(&frame)?;
        }
    }
}
