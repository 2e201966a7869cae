//! Stands between a process and the broker, and loses acknowledgements or connections.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::{Broker, Rig, until};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// A worker's acknowledgements go this way.
    ToBroker,
    /// Confirmations go this way.
    ToClient,
}

#[derive(Default)]
struct State {
    losing: Option<Direction>,
    lost: usize,
    refusing: bool,
    sockets: Vec<TcpStream>,
}

pub struct Proxy {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub fn to(rig: &Rig) -> Self {
        let after_host = rig.url.rsplit_once(':').unwrap().1;
        let target: u16 = after_host.split(['/', '?']).next().unwrap().parse().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let url = rig.url.replace(&format!(":{target}"), &format!(":{port}"));
        let state = Arc::<Mutex<State>>::default();
        let (shared, kind) = (state.clone(), rig.broker());
        thread::spawn(move || listener.incoming().flatten().for_each(|client| join(client, kind, target, &shared)));
        Self { url, state }
    }

    pub fn lose_acks(&self, direction: Option<Direction>) {
        self.state.lock().unwrap().losing = direction;
    }

    pub fn await_loss(&self) {
        until("the proxy has lost an acknowledgement", || self.state.lock().unwrap().lost > 0);
    }

    /// Ends every connection, and those that come until `mend`.
    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        state.refusing = true;
        for socket in state.sockets.drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    pub fn mend(&self) {
        self.state.lock().unwrap().refusing = false;
    }
}

fn join(client: TcpStream, kind: Broker, target: u16, shared: &Arc<Mutex<State>>) {
    let mut state = shared.lock().unwrap();
    if state.refusing {
        return;
    }
    let broker = TcpStream::connect(("127.0.0.1", target)).unwrap();
    for (from, to, direction) in [(&client, &broker, Direction::ToBroker), (&broker, &client, Direction::ToClient)] {
        let (from, to, shared) = (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
        thread::spawn(move || {
            let _ = to.set_nodelay(true).and_then(|()| match kind {
                Broker::Postgres => io::copy(&mut &from, &mut &to).map(drop),
                Broker::RabbitMq => relay_frames(&from, &to, direction, &shared),
            });
            let _ = to.shutdown(Shutdown::Both);
        });
    }
    state.sockets.extend([client, broker]);
}

fn relay_frames(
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
