//! Just enough HTTP for servers on loopback. It sends the path and the headers as they are
//! written, which a real client would tidy.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

/// Sends a request such as `GET /`, and leaves the answer to be read.
pub fn open(
    port: u16,
    request: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> io::Result<BufReader<TcpStream>> {
    let (host, length) = (format!("127.0.0.1:{port}"), body.len().to_string());
    let usual =
        [("Host", &*host), ("Content-Type", "application/json"), ("Content-Length", &length)];
    let all: BTreeMap<_, _> = usual.iter().chain(headers).copied().collect();
    let head: String = all.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.set_read_timeout(Some(Duration::from_mins(2)))?;
    stream.write_all(format!("{request} HTTP/1.1\r\n{head}\r\n{body}").as_bytes())?;
    Ok(BufReader::new(stream))
}

pub fn send(
    port: u16,
    request: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> io::Result<Response> {
    let mut stream = open(port, request, headers, body)?;
    let mut lines = stream.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty());
    let status = lines.next().and_then(|line| line.split(' ').nth(1)?.parse().ok());
    let status = status.ok_or(io::ErrorKind::UnexpectedEof)?;
    let header = |line: String| {
        line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
    };
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let mut body = String::new();
    stream.take(headers["content-length"].parse().unwrap()).read_to_string(&mut body)?;
    Ok(Response { status, headers, body })
}

impl Response {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.is(200).body).unwrap()
    }
}
