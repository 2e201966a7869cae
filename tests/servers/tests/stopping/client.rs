//! An HTTP client that can hold back a request's body, and that never sends a request twice.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};

use crate::support::GIVE_UP;

/// The body of an ordinary request.
pub const BODY: &[u8] = b"work";

/// One keep-alive connection.
pub struct Client(BufReader<TcpStream>);

impl Client {
    pub fn connect(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(GIVE_UP)).unwrap();
        Self(BufReader::new(stream))
    }

    /// Returns the response's status.
    pub fn get(&mut self, path: &str) -> io::Result<u16> {
        self.0.get_mut().write_all(format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n").as_bytes())?;
        self.read_status()
    }

    /// Returns the response's status.
    pub fn post(&mut self, id: u32, body: &[u8]) -> io::Result<u16> {
        self.0.get_mut().write_all(&[head(id, body).as_bytes(), body].concat())?;
        self.read_status()
    }

    /// Sends a request without its body, so that it stays open until [`Self::finish_post`].
    pub fn begin_post(&mut self, id: u32) {
        self.0.get_mut().write_all(head(id, BODY).as_bytes()).unwrap();
    }

    pub fn finish_post(&mut self) -> io::Result<u16> {
        self.0.get_mut().write_all(BODY)?;
        self.read_status()
    }

    /// No response of these servers has a body.
    fn read_status(&mut self) -> io::Result<u16> {
        let status_line = self.read_line()?;
        while self.read_line()? != "\r\n" {}
        Ok(status_line.split(' ').nth(1).unwrap().parse().unwrap())
    }

    fn read_line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        if line.ends_with('\n') { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

fn head(id: u32, body: &[u8]) -> String {
    format!("POST /{id} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n", body.len())
}
