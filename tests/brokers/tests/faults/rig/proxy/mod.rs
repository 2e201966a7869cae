//! Stands between a process and the broker, and loses acknowledgements or connections.

mod postgres;
mod rabbitmq;

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub use self::postgres::Trap;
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
    target: u16,
    postgres: postgres::Faults,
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
        let target = rig.port();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let url = rig.url.replace(&format!(":{target}"), &format!(":{port}"));
        let state = Arc::new(Mutex::new(State { target, ..State::default() }));
        let (shared, kind) = (state.clone(), rig.broker());
        thread::spawn(move || listener.incoming().flatten().for_each(|client| join(client, kind, &shared)));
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

    /// Sends new connections to another port, as an address does that follows a failover.
    pub fn redirect(&self, port: u16) {
        self.state.lock().unwrap().target = port;
    }
}

fn join(client: TcpStream, kind: Broker, shared: &Arc<Mutex<State>>) {
    let mut state = shared.lock().unwrap();
    if state.refusing {
        return;
    }
    let Ok(broker) = TcpStream::connect(("127.0.0.1", state.target)) else { return };
    let link = state.postgres.add_link();
    for (from, to, direction) in [(&client, &broker, Direction::ToBroker), (&broker, &client, Direction::ToClient)] {
        let (from, to, shared) = (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
        thread::spawn(move || {
            let _ = to.set_nodelay(true).and_then(|()| match kind {
                Broker::Postgres => postgres::relay(&from, &to, direction, link, &shared),
                Broker::RabbitMq => rabbitmq::relay(&from, &to, direction, &shared),
            });
            if !shared.lock().unwrap().postgres.is_silent(link) {
                let _ = to.shutdown(Shutdown::Both);
            }
        });
    }
    state.sockets.extend([client, broker]);
}
