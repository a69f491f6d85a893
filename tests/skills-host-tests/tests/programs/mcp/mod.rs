//! `serve`, message by message, and through the official clients.

mod against_rmcp;
mod asking;
mod batches;
mod changes;
mod clients;
mod embedded;
#[cfg(unix)]
mod fairness;
mod fuzz;
#[cfg(unix)]
mod gateway;
pub(crate) mod http;
mod oauth;
mod official;
mod operating;
mod outlasting;
mod resources;
mod spans;
mod stdio;
mod tasks;
mod tools;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use skills_contract::json::from_checked;

const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";

fn served(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_served"));
    command.arg("serve").args(arguments).env("SKILLS_HISTORY", env!("CARGO_TARGET_TMPDIR"));
    command.env_remove("RUST_LOG").env_remove("SKILLS_TOKEN").env_remove("SKILLS_TOKENS");
    command
}

/// Killed when the test ends, however it does.
pub(crate) struct Running(pub(crate) Child);

impl Running {
    pub(crate) fn terminate(&self) {
        self.signal("TERM");
    }

    pub(crate) fn signal(&self, name: &str) {
        let kill = Command::new("kill").args(["-s", name, &self.0.id().to_string()]).status();
        assert!(kill.unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn request(revision: &str, id: u32, method: &str, mut params: Value) -> Value {
    if revision == MODERN {
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = revision.into();
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    }
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub(crate) fn initialize() -> Value {
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": client});
    request(LEGACY, 0, "initialize", params)
}

fn call(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

fn cancel(id: u32) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

fn code(result: &Value) -> &Value {
    &result["_meta"]["skills/error"]["code"]
}

/// A client on standard input and output.
struct Client {
    server: Running,
    answers: BufReader<ChildStdout>,
    revision: &'static str,
}

impl Client {
    fn start(revision: &'static str, arguments: &[&str]) -> Self {
        Self::of(revision, served(arguments).stderr(Stdio::null()))
    }

    fn of(revision: &'static str, command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut client = Self { server: Running(child), answers, revision };
        if revision == LEGACY {
            client.send_line(initialize().to_string());
            assert_eq!(client.receive()["result"]["protocolVersion"], LEGACY);
        }
        client
    }

    fn send_line(&mut self, line: impl AsRef<[u8]>) {
        let input = self.server.0.stdin.as_mut().unwrap();
        input.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    fn send(&mut self, id: u32, method: &str, params: Value) {
        self.send_line(request(self.revision, id, method, params).to_string());
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        from_checked::<Value>(&line).unwrap_or_else(|_| panic!("got {line:?}"))
    }

    #[track_caller]
    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(1, method, params);
        let answer = self.receive();
        assert_eq!(answer["id"], 1, "{answer}");
        answer
    }

    #[track_caller]
    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.ask("tools/call", call(name, arguments))["result"].take()
    }

    fn tools(&mut self) -> Value {
        self.ask("tools/list", json!({}))["result"]["tools"].take()
    }

    fn tool(&mut self, name: &str) -> Value {
        self.tools().as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap().clone()
    }

    fn await_waiting(&mut self, calls: usize) {
        until(|| {
            let result = self.call("clock_count_waiting", json!({}));
            result["content"][0]["text"].as_str() == Some(&calls.to_string())
        });
    }
}

#[track_caller]
pub(crate) fn until(mut holds: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("it never came to hold");
}
