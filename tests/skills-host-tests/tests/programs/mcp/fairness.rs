//! No caller can take what all share: calls in flight, memory and connections.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::http::{Answer, Site, start};
use super::{Client, LEGACY, Running, call, code, request, served, until};

type Token = (&'static str, &'static str);

const TOKENS: &str = "
- {id: first, token: the-token-of-the-first}
- {id: second, token: the-token-of-the-second}
- {id: rated, token: the-token-of-the-rated, rate: 1/h}
- {id: polite, token: the-token-of-the-polite}
";
const FIRST: Token = ("Authorization", "Bearer the-token-of-the-first");
const SECOND: Token = ("Authorization", "Bearer the-token-of-the-second");
const RATED: Token = ("Authorization", "Bearer the-token-of-the-rated");
const POLITE: Token = ("Authorization", "Bearer the-token-of-the-polite");
const KEEP_ALIVE: (&str, &str) = ("Connection", "keep-alive");

fn with_tokens(mut command: Command) -> (Running, Site) {
    start(command.env("SKILLS_TOKENS", TOKENS))
}

/// `serve` under a limit, such as `-n 128`.
fn under_ulimit(limit: &str) -> Command {
    let (served, mut shell) = (served(&[]), Command::new("sh"));
    shell.args(["-c", &format!(r#"ulimit {limit} && exec "$@""#), "sh"]);
    shell.arg(served.get_program()).args(served.get_args());
    for (name, value) in served.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell
}

fn message(tool: &str, arguments: Value) -> String {
    request(LEGACY, 1, "tools/call", call(tool, arguments)).to_string()
}

fn send(site: &Site, token: Token, tool: &str, arguments: Value) -> TcpStream {
    site.open("POST /mcp", &[token], &message(tool, arguments))
}

fn result(site: &Site, token: Token, tool: &str, arguments: Value) -> Value {
    site.ask(&[token], "tools/call", call(tool, arguments))["result"].take()
}

fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

/// Starts calls that never end, and waits until `total` of all callers run.
fn hold(site: &Site, token: Token, calls: usize, bytes: usize, total: usize) -> Vec<TcpStream> {
    let start = |_| send(site, token, "text_hold", json!({"text": "a".repeat(bytes)}));
    let connections = (0..calls).map(start).collect();
    until(|| text(&result(site, POLITE, "clock_count_waiting", json!({}))) == total.to_string());
    connections
}

/// Reads the head of an answer, and leaves the body.
fn head(connection: &TcpStream) -> String {
    let lines = BufReader::with_capacity(1, connection).lines().map(Result::unwrap);
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[test]
fn two_callers_with_waiting_calls_leave_room_for_a_third() {
    let (_server, site) = with_tokens(served(&["--max-in-flight", "64"]));
    let _calls = [hold(&site, FIRST, 64, 0, 56), hold(&site, SECOND, 7, 0, 63)];
    let refused = result(&site, SECOND, "math_add", json!({"a": 1, "b": 1}));
    assert_eq!(code(&refused), "RATE_LIMIT_EXCEEDED");
    assert!(text(&refused).contains("limit of 64 calls in flight"), "{refused}");
    assert_eq!(result(&site, POLITE, "value_echo", json!({"value": 1}))["isError"], false);
}

#[test]
fn slow_calls_with_large_arguments_leave_room_for_another_caller() {
    let (_server, site) = with_tokens(served(&["--max-in-flight", "16"]));
    let _calls = hold(&site, FIRST, 8, 256 << 10, 7);
    let large = json!({"value": "a".repeat(256 << 10)});
    assert_eq!(code(&result(&site, FIRST, "value_echo", large)), "RATE_LIMIT_EXCEEDED");
    assert_eq!(result(&site, POLITE, "value_echo", json!({"value": 1}))["isError"], false);
}

#[test]
fn a_call_past_its_callers_rate_asks_for_no_slot() {
    let (_server, site) = with_tokens(served(&["--max-in-flight", "2"]));
    let _call = hold(&site, RATED, 1, 0, 1);
    let refused = result(&site, RATED, "value_echo", json!({"value": "a".repeat(256 << 10)}));
    assert!(text(&refused).contains("limit of 1/h is used up"), "{refused}");
}

#[test]
fn stalled_uploads_leave_room_for_another_callers() {
    let (_server, site) = with_tokens(served(&[]));
    let spaces = " ".repeat((33 << 20) - 1);
    let length = (spaces.len() + 1).to_string();
    let stall = |_| {
        let mut upload = site.open("POST /mcp", &[FIRST, ("Content-Length", &length)], "");
        // The server hangs up on an upload that it refuses.
        upload.write_all(spaces.as_bytes()).is_ok().then_some(upload)
    };
    let uploads: Vec<_> = (0..10).filter_map(stall).collect();
    assert!((8..10).contains(&uploads.len()), "{}", uploads.len());
    let padded = message("value_echo", json!({"value": 1})) + &" ".repeat(900 << 10);
    let answer = Answer::read(site.open("POST /mcp", &[POLITE], &padded));
    assert_eq!(answer.json()["result"]["isError"], false);
}

#[test]
fn unread_answers_stop_only_their_own_callers_calls() {
    let (_server, site) = with_tokens(served(&[]));
    let mut unread = Vec::<TcpStream>::new();
    let mut refused = loop {
        // The server drops a client that reads nothing for 30 s, and a busy machine takes longer.
        unread.iter_mut().for_each(|it| it.read_exact(&mut vec![0; 128 << 10]).unwrap());
        let connection = send(&site, FIRST, "text_make", json!({"bytes": 8_000_000}));
        if head(&connection).starts_with("HTTP/1.1 503") {
            break connection;
        }
        unread.push(connection);
        assert!(unread.len() < 24);
    };
    let mut reason = String::new();
    refused.read_to_string(&mut reason).unwrap();
    assert_eq!(result(&site, POLITE, "text_make", json!({"bytes": 100_000}))["isError"], false);
    assert!(reason.contains("limit of 640 MiB of unread answers"), "{reason}");
    assert_eq!(site.ask(&[FIRST], "ping", json!({}))["result"], json!({}));

    drop(unread);
    until(|| Answer::read(send(&site, FIRST, "value_echo", json!({"value": 1}))).status == 200);
}

#[test]
fn connections_without_a_token_leave_room_for_callers_and_for_files() {
    let (_server, site) = with_tokens(under_ulimit("-n 128"));
    let mut idle = site.open("GET /metrics", &[POLITE, KEEP_ALIVE], "");
    assert!(!head(&idle).contains("connection: close"));
    let refused = site.open("GET /metrics", &[KEEP_ALIVE], "");
    assert!(head(&refused).contains("connection: close"));

    let _silent: Vec<_> = (0..128).map(|_| TcpStream::connect(&site.0).unwrap()).collect();
    assert_eq!(text(&result(&site, POLITE, "file_open_many", json!({"files": 24}))), "24");

    // The connection that was idle all along is still served.
    write!(idle, "GET /nowhere HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    let mut answers = String::new();
    idle.read_to_string(&mut answers).unwrap();
    assert!(answers.contains("MCP is at /mcp"), "{answers}");
}

#[test]
fn one_callers_connections_leave_room_for_anothers() {
    let (_server, site) = with_tokens(under_ulimit("-n 128"));
    let _calls = hold(&site, FIRST, 56, 0, 56);
    let refused = Answer::read(site.open("GET /metrics", &[FIRST], ""));
    assert!(refused.status == 503 && refused.body.contains("limit of 64 connections"));
    assert_eq!(result(&site, POLITE, "value_echo", json!({"value": 1}))["isError"], false);
}

#[test]
fn a_client_that_keeps_every_connection_loses_no_call() {
    let (_server, site) = with_tokens(under_ulimit("-n 128"));
    let echo = message("value_echo", json!({"value": 1}));
    let mut kept = Vec::new();
    for _ in 0..150 {
        let connection = site.open("POST /mcp", &[FIRST, KEEP_ALIVE], &echo);
        let head = head(&connection);
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
        kept.extend((!head.contains("connection: close")).then_some(connection));
    }
    assert!((1..=28).contains(&kept.len()), "{}", kept.len());
}

#[test]
fn on_stdio_calls_wait_while_their_client_reads_no_answers() {
    let folder = tempfile::tempdir().unwrap();
    let marks = folder.path().join("marks");
    let made = || std::fs::read(&marks).unwrap_or_default().len();
    let mut client = Client::start(LEGACY, &[]);
    let make = call("text_make", json!({"bytes": 1_000_000, "marks": marks}));
    let line = |id| request(LEGACY, id, "tools/call", make.clone()).to_string();
    client.send_line(Vec::from_iter((1..=400).map(line)).join("\n"));

    until(|| made() > 0);
    let mut before_reading = 0;
    while made() > before_reading {
        before_reading = made();
        assert!(before_reading <= 128, "{before_reading} outputs were made");
        std::thread::sleep(Duration::from_secs(1));
    }
    // Reading lets the calls that waited run.
    for _ in 0..=before_reading {
        assert!(client.answers.skip_until(b'\n').unwrap() > 2_000_000);
    }
}

/// Each of these takes about 50 MB to parse and to refuse.
#[cfg(target_os = "linux")]
#[test]
fn large_inputs_are_not_all_parsed_at_once() {
    let (server, site) = start(&mut served(&[]));
    let body = request(LEGACY, 1, "tools/call", call("math_add", json!({"a": "MANY", "b": 1})));
    let body = body.to_string().replace(r#""MANY""#, &format!("[{}0]", "0,".repeat(900_000)));
    for answer in Vec::from_iter((0..10).map(|_| site.open("POST /mcp", &[], &body))) {
        assert_eq!(code(&Answer::read(answer).json()["result"]), "INVALID_INPUT");
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.0.id())).unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(peak.parse::<u32>().unwrap() < 330_000, "{peak} kB");
}
