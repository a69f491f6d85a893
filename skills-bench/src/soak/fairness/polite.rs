//! The well-behaved client: one small call at a time.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::POLITE;
use crate::wire::client::http_request;

const PAUSE: Duration = Duration::from_millis(2);
/// A call without an answer by then is lost.
const TIMEOUT: Duration = Duration::from_secs(60);
/// A new connection after so many calls shows whether it can still get one.
const CALLS_PER_CONNECTION: usize = 20;

#[derive(Default)]
pub struct Calls {
    pub latencies: Vec<Duration>,
    /// Why each lost call failed.
    pub lost: Vec<String>,
}

/// Calls the skills that the abuser calls, in turn, until `is_done`.
pub fn call_until(address: &str, is_done: impl Fn() -> bool) -> Calls {
    // The text takes room among the arriving bodies, and the answer among the unread ones.
    let upload = format!(r#"{{"text":"{}","milliseconds":0}}"#, "a".repeat(100_000));
    let requests = [
        ("text_hold", &*upload),
        ("text_make", r#"{"bytes":50000}"#),
        ("thread_hold", r#"{"milliseconds":0}"#),
    ]
    .map(|(tool, arguments)| http_request(address, Some(POLITE), tool, arguments.as_bytes()));

    let (mut calls, mut connection) = (Calls::default(), None);
    for (number, request) in requests.iter().cycle().enumerate() {
        let kept = connection.take().filter(|_| number % CALLS_PER_CONNECTION != 0);
        let start = Instant::now();
        match call(address, kept, request) {
            Ok(kept) => connection = kept,
            Err(error) => calls.lost.push(error.to_string()),
        }
        calls.latencies.push(start.elapsed());
        if is_done() {
            break;
        }
        thread::sleep(PAUSE);
    }
    calls
}

/// Gives the connection back, if the server keeps it alive.
fn call(address: &str, kept: Option<TcpStream>, request: &[u8]) -> Result<Option<TcpStream>> {
    let mut connection = kept.map_or_else(|| TcpStream::connect(address), Ok)?;
    connection.set_nodelay(true)?;
    connection.set_read_timeout(Some(TIMEOUT))?;
    connection.write_all(request)?;
    let (mut answer, mut buffer) = (String::new(), [0; 16 << 10]);
    while !answer.ends_with("}}") {
        let length = connection.read(&mut buffer)?;
        ensure!(length > 0, "the server hung up");
        answer += &String::from_utf8_lossy(&buffer[..length]);
        ensure!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    }
    ensure!(answer.contains(r#""isError":false"#), "{answer}");
    Ok((!answer.contains("connection: close")).then_some(connection))
}
