//! A deliberately slow SMTP server on loopback, so that the examples need no set-up. It relays nothing.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

const TIME_PER_MAIL: Duration = Duration::from_millis(300);
const BYTES_PER_CONNECTION: u64 = 1 << 20;

/// Serves until the process ends, shows `on_mail` the lines of each mail, and returns its URL.
pub fn start(on_mail: fn(&[String])) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("smtp://{}", listener.local_addr()?);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || converse(&client, on_mail));
        }
    });
    Ok(url)
}

fn converse(mut client: &TcpStream, on_mail: fn(&[String])) -> io::Result<()> {
    let mut lines = BufReader::new(client.take(BYTES_PER_CONNECTION)).lines();
    client.write_all(b"220 toy\r\n")?;
    while let Some(command) = lines.next() {
        match command?.as_str() {
            "QUIT" => return client.write_all(b"221 bye\r\n"),
            "DATA" => {
                client.write_all(b"354 go on\r\n")?;
                let mail = read_mail(&mut lines)?;
                thread::sleep(TIME_PER_MAIL);
                on_mail(&mail);
            }
            _ => {}
        }
        client.write_all(b"250 ok\r\n")?;
    }
    Ok(())
}

/// A lone dot ends the mail, and the sender has doubled any other dot that begins a line.
fn read_mail(lines: impl Iterator<Item = io::Result<String>>) -> io::Result<Vec<String>> {
    let mut mail = Vec::new();
    for line in lines {
        match line?.as_str() {
            "." => return Ok(mail),
            line => mail.push(line.strip_prefix('.').unwrap_or(line).to_owned()),
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}
