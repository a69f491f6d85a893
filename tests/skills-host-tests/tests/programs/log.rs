//! A standard error that is full, closed or unread changes no reply.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::mcp::{Running, until};
use crate::{feed, hosted};

struct Server {
    process: Running,
    replies: BufReader<ChildStdout>,
}

impl Server {
    fn start(log: impl Into<Stdio>) -> Self {
        let mut command = hosted(&["serve", "--no-history"]);
        command.env("PROCESS_SKILLS", "1").env("RUST_BACKTRACE", "0");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        Self { replies: BufReader::new(child.stdout.take().unwrap()), process: Running(child) }
    }

    /// The error code, or `ok`.
    fn call(&mut self, name: &str, text: &str) -> String {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": name, "arguments": {"text": text}, "_meta": meta});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let requests = self.process.0.stdin.as_mut().unwrap();
        requests.write_all(format!("{request}\n").as_bytes()).unwrap();
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let reply: Value = serde_json::from_str(&line).unwrap();
        assert!(reply["result"].is_object(), "{reply}");
        reply["result"]["_meta"]["skills/error"]["code"].as_str().unwrap_or("ok").to_owned()
    }

    fn stop(mut self) -> Option<i32> {
        self.process.terminate();
        until(|| self.process.0.try_wait().unwrap().is_some());
        self.process.0.wait().unwrap().code()
    }
}

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

#[test]
fn a_server_answers_and_stops_whatever_becomes_of_its_log() {
    let ((_unread, unread), (_, closed)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let more_than_a_pipe_holds = "x".repeat(200_000);
    for log in [Stdio::from(full_disk()), closed.into(), unread.into()] {
        let mut server = Server::start(log);
        for _ in 0..3 {
            assert_eq!(server.call("text_panic", &more_than_a_pipe_holds), "UNKNOWN_ERROR");
            assert_eq!(server.call("text_panic_aside", &more_than_a_pipe_holds), "ok");
            assert_eq!(server.call("worker_print", &more_than_a_pipe_holds), "ok");
        }
        assert_eq!(server.stop(), Some(0));
    }
}

#[test]
fn the_log_says_how_many_lines_it_dropped() {
    let (mut reader, writer) = io::pipe().unwrap();
    let mut server = Server::start(writer);
    for _ in 0..12 {
        assert_eq!(server.call("text_panic_aside", &"x".repeat(1 << 20)), "ok");
    }
    drop(server.process.0.stdin.take());
    let mut log = String::new();
    let mut lines = BufReader::new(&mut reader);
    while !log.ends_with("dropped\n") && lines.read_line(&mut log).unwrap() > 0 {}
    lines.read_to_string(&mut log).unwrap();
    assert_eq!(log.matches("cannot use").count(), 8);
    assert!(log.ends_with(": 4 lines were dropped\n"));
}

#[test]
fn a_command_keeps_its_reply_and_its_status_on_a_full_disk() {
    for (arguments, status, reply) in [
        (&["call", "thread_panic"][..], 1, "UNKNOWN_ERROR"),
        (&["call", "form_echo", "--batch", "/dev/null"], 0, ""),
        (&["show", "no_such"], 2, ""),
    ] {
        let output = hosted(arguments).stderr(full_disk()).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments:?}");
        assert!(String::from_utf8_lossy(&output.stdout).contains(reply));
    }
}

#[test]
fn a_panic_is_shown_without_its_secret_on_any_thread_and_under_any_filter() {
    for skill in ["secret_panic", "secret_panic_aside"] {
        for filter in ["warn", "other_crate=info", "off"] {
            let mut command = hosted(&["call", skill, "text=@-"]);
            command.env("PROCESS_SKILLS", "1").env("RUST_LOG", filter).env("RUST_BACKTRACE", "0");
            let log = feed(&mut command, b"X98\"hush\n").stderr;
            assert!(log.contains(r#"cannot use "[secret]""#), "{skill}, {filter}: {log}");
            assert!(!log.contains("hush"), "{skill}, {filter}: {log}");
        }
    }
}

#[test]
fn a_panic_on_another_thread_of_a_worker_is_shown_without_its_secret() {
    let (reader, writer) = io::pipe().unwrap();
    let mut server = Server::start(writer);
    assert_eq!(server.call("secret_panic_in_worker", "X98\"hush\n"), "ok");
    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    let line = lines.find(|line| line.contains("cannot use")).unwrap();
    assert!(line.ends_with(r#"cannot use "[secret]""#), "{line}");
}
