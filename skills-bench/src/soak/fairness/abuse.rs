//! The ways in which one client tries to take what all share.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::ABUSER;
use crate::wire::client::http_request;

pub struct Abuse {
    pub name: &'static str,
    connections: usize,
    /// What each connection sends, before it neither reads nor writes any more.
    request: Vec<u8>,
}

/// `scale` divides the numbers of connections. Each abuse is kept up for `hold`.
pub fn all(address: &str, scale: usize, hold: Duration) -> Vec<Abuse> {
    let call = |tool, arguments: serde_json::Value| {
        http_request(address, Some(ABUSER), tool, arguments.to_string().as_bytes())
    };
    let slow =
        |bytes| call("text_hold", json!({"text": "a".repeat(bytes), "milliseconds": 50_000}));
    let mut stalled = slow(32 << 20);
    stalled.pop();
    let blocking = call("thread_hold", json!({"milliseconds": 2 * hold.as_millis() as u64}));
    [
        ("waiting calls", 1024 / scale, slow(0)),
        ("slow calls of 8 MiB", 32 / scale, slow(8 << 20)),
        ("unread answers of 8 MB", 24 / scale, call("text_make", json!({"bytes": 8_000_000}))),
        ("stalled uploads of 32 MiB", 16 / scale, stalled),
        ("silent connections", 4096 / scale, Vec::new()),
        // Last, since their threads stay busy. No option lowers that limit, so they are not scaled.
        ("abandoned sync calls", 64, blocking),
    ]
    .map(|(name, connections, request)| Abuse { name, connections, request })
    .into()
}

impl Abuse {
    pub fn title(&self) -> String {
        format!("{} {}", self.connections, self.name)
    }

    /// Opens the connections, keeps them for `hold`, and hangs up.
    pub fn commit(&self, address: &str, hold: Duration) -> Result<()> {
        let open = |_| {
            let mut connection = TcpStream::connect(address)
                .context("the abuser cannot connect: it needs `ulimit -n 8192`")?;
            // The server hangs up on an upload that it refuses.
            let _ = connection.write_all(&self.request);
            Ok(connection)
        };
        let _connections = (0..self.connections).map(open).collect::<Result<Vec<_>>>()?;
        std::thread::sleep(hold);
        Ok(())
    }
}
