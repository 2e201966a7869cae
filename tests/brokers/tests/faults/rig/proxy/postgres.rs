//! Relays PostgreSQL's protocol, and interferes at a message that holds a given text.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use super::{Direction, Proxy, State};
use crate::rig::until;

/// What happens at the first message that holds the text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trap {
    /// The connection ends, and the server never gets the request.
    CutAtRequest,
    /// The server runs the request and commits, and the connection ends in place of the answer.
    CutAfterRequest,
    /// The connection ends in place of an answer that holds the text.
    CutAtAnswer,
    /// The proxy stops reading an answer that holds the text, until `release`.
    HoldAnswer,
}

#[derive(Default)]
pub(super) struct Faults {
    /// It is taken when it springs.
    trap: Option<(Trap, String)>,
    is_holding: bool,
    /// Whether new connections are silent.
    is_silent: bool,
    links: Vec<Link>,
    requests: usize,
}

#[derive(Default)]
struct Link {
    is_silent: bool,
    loses_next_answer: bool,
}

enum Action {
    Pass,
    Discard,
    Hold,
    Cut,
}

impl Faults {
    pub fn add_link(&mut self) -> usize {
        self.links.push(Link { is_silent: self.is_silent, ..Link::default() });
        self.links.len() - 1
    }

    pub fn is_silent(&self, link: usize) -> bool {
        self.links[link].is_silent
    }

    fn decide(&mut self, link: usize, direction: Direction, bytes: &[u8]) -> Action {
        let (link, is_request) = (&mut self.links[link], direction == Direction::ToBroker);
        self.requests += usize::from(is_request);
        if link.is_silent {
            return Action::Discard;
        } else if link.loses_next_answer && !is_request {
            return Action::Cut;
        }
        let springs = |(trap, text): &mut (Trap, String)| {
            is_request == matches!(trap, Trap::CutAtRequest | Trap::CutAfterRequest)
                && bytes.windows(text.len()).any(|window| window == text.as_bytes())
        };
        match self.trap.take_if(springs) {
            None => Action::Pass,
            Some((Trap::CutAtRequest | Trap::CutAtAnswer, _)) => Action::Cut,
            Some((Trap::CutAfterRequest, _)) => {
                link.loses_next_answer = true;
                Action::Pass
            }
            Some((Trap::HoldAnswer, _)) => {
                self.is_holding = true;
                Action::Hold
            }
        }
    }
}

impl Proxy {
    pub fn set_trap(&self, trap: Trap, text: &str) {
        self.state.lock().unwrap().postgres.trap = Some((trap, text.into()));
    }

    #[track_caller]
    pub fn await_trap(&self) {
        until("the trap has sprung", || self.state.lock().unwrap().postgres.trap.is_none());
    }

    pub fn release(&self) {
        self.state.lock().unwrap().postgres.is_holding = false;
    }

    /// Drops all that is sent, and tells neither side. The connections that it has silenced stay so.
    pub fn set_silent(&self, is_silent: bool) {
        let faults = &mut self.state.lock().unwrap().postgres;
        faults.is_silent = is_silent;
        faults.links.iter_mut().for_each(|link| link.is_silent |= is_silent);
    }

    /// How often clients have written to the server.
    pub fn requests(&self) -> usize {
        self.state.lock().unwrap().postgres.requests
    }
}

pub(super) fn relay(
    mut from: &TcpStream,
    mut to: &TcpStream,
    direction: Direction,
    link: usize,
    state: &Mutex<State>,
) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = from.read(&mut buffer)? {
        let action = state.lock().unwrap().postgres.decide(link, direction, &buffer[..length]);
        match action {
            Action::Pass => {}
            Action::Discard => continue,
            Action::Cut => return from.shutdown(Shutdown::Both),
            Action::Hold => {
                while state.lock().unwrap().postgres.is_holding {
                    thread::sleep(Duration::from_millis(20));
                }
            }
        }
        to.write_all(&buffer[..length])?;
    }
    Ok(())
}
