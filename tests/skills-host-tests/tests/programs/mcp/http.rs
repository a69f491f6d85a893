//! Streamable HTTP, and who is let in.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{
    LEGACY, MODERN, Running, call, cancel, code, initialize, names, request, served, until,
};

const TOKENS: &str = "\u{feff}# Two clients\r
- id: banker\r
  token: the-token-of-the-banker\r
  scopes: [vault]\r
\r
- {id: guest, token: the-token-of-the-guest, skills: [math_add, ledger_erase_page], read_only: true, rate: 2/h}\r
";
const BANKER: (&str, &str) = ("Authorization", "Bearer the-token-of-the-banker");
const GUEST: (&str, &str) = ("Authorization", "bearer the-token-of-the-guest");

/// A server's address, spoken to without a library, so that any header can be sent.
#[derive(Clone)]
pub(crate) struct Site(pub(crate) String);

pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) head: String,
    pub(crate) body: String,
}

type Headers<'a> = &'a [(&'a str, &'a str)];

pub(crate) fn start(command: &mut Command) -> (Running, Site) {
    let mut child =
        command.args(["--http", "0"]).stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap());
    let address =
        |line: String| Some(line.strip_prefix("listening on http://")?.replace("/mcp", ""));
    let site = Site(log.by_ref().lines().find_map(|line| address(line.unwrap())).unwrap());
    std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
    (Running(child), site)
}

impl Site {
    pub(crate) fn open(&self, line: &str, headers: Headers<'_>, body: &str) -> TcpStream {
        let length = body.len().to_string();
        let defaults = [
            ("Host", &*self.0),
            ("Connection", "close"),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
        ];
        let is_default = |(name, _): &&(&str, &str)| headers.iter().all(|(given, _)| given != name);
        let all = headers.iter().chain(defaults.iter().filter(is_default));
        let head: String = all.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.0).unwrap();
        stream.write_all(format!("{line} HTTP/1.1\r\n{head}\r\n{body}").as_bytes()).unwrap();
        stream
    }

    pub(crate) fn post(&self, headers: Headers<'_>, message: &Value) -> Answer {
        Answer::read(self.open("POST /mcp", headers, &message.to_string()))
    }

    pub(crate) fn ask(&self, headers: Headers<'_>, method: &str, params: Value) -> Value {
        self.post(headers, &request(LEGACY, 1, method, params)).json()
    }

    fn start_waiting(&self, revision: &str, headers: Headers<'_>, milliseconds: u32) -> TcpStream {
        let message = request(
            revision,
            2,
            "tools/call",
            call("clock_wait", json!({"milliseconds": milliseconds})),
        );
        let mirrors = [
            ("MCP-Protocol-Version", revision),
            ("Mcp-Method", "tools/call"),
            ("Mcp-Name", "clock_wait"),
        ];
        self.open("POST /mcp", &[headers, &mirrors].concat(), &message.to_string())
    }

    fn waiting(&self) -> Value {
        self.ask(&[BANKER], "tools/call", json!({"name": "clock_count_waiting"}))["result"]["structuredContent"]["result"].take()
    }
}

impl Answer {
    pub(crate) fn read(mut stream: TcpStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{}\n{}", self.head, self.body))
    }
}

fn with_tokens() -> (Running, Site) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, TOKENS).unwrap();
    start(served(&["--tokens"]).arg(file.path()))
}

#[test]
fn a_web_page_cannot_reach_the_server() {
    let (_server, site) = start(&mut served(&["--allow-origin", "https://app.example"]));
    assert!(site.0.starts_with("127.0.0.1:"));
    let own = format!("http://{}", site.0);
    for (headers, status) in [
        (&[][..], 200),
        (&[("Host", "LOCALHOST:1")], 200),
        (&[("Origin", &*own)], 200),
        (&[("Origin", "https://app.example")], 200),
        (&[("Host", "rebound.example")], 403),
        (&[("Host", "rebound.example"), ("Origin", "http://rebound.example")], 403),
        (&[("Origin", "https://app.example.net")], 403),
        (&[("Origin", "http://127.0.0.1:1")], 403),
        (&[("Origin", "null")], 403),
    ] {
        assert_eq!(site.post(headers, &initialize()).status, status, "{headers:?}");
        assert_eq!(
            Answer::read(site.open("GET /metrics", headers, "")).status,
            status,
            "{headers:?}"
        );
    }
}

#[test]
fn a_client_at_the_wrong_path_is_told_the_right_one() {
    let (_server, site) = start(&mut served(&[]));
    for line in ["POST /", "GET /sse"] {
        assert!(Answer::read(site.open(line, &[], "")).body.contains("MCP is at /mcp"), "{line}");
    }
}

#[test]
fn without_a_token_a_client_holds_no_scope() {
    let (_server, site) = start(&mut served(&["--only", "vault_open,math_add"]));
    assert_eq!(names(&site.ask(&[], "tools/list", json!({}))["result"]["tools"]), ["math_add"]);
    assert_eq!(
        site.ask(&[], "tools/call", json!({"name": "vault_open"}))["error"]["message"],
        "there is no tool `vault_open`"
    );
}

#[test]
fn a_server_that_others_could_reach_does_not_start_without_good_tokens() {
    let secret = "a-secret-that-is-long";
    for (arguments, variable, advice) in [
        (&["--http", "0.0.0.0:0"][..], None, "tokens are needed"),
        (&["--http", "0", "--allow-host", "tools.example"], None, "tokens are needed"),
        (&["--http", "http://127.0.0.1:0"], None, "and no URL"),
        (&["--http", "0"], Some(("SKILLS_TOKEN", String::new())), "16 or more"),
        (
            &["--http", "0"],
            Some(("SKILLS_TOKENS", "- id: a\n  token: ${THE_AGENTS_OWN_TOKEN}".to_owned())),
            "as it stands",
        ),
        (
            &["--http", "0"],
            Some(("SKILLS_TOKENS", format!("- {{id: a, token: {secret}, skills: [vault_open]}}"))),
            "lacks the scope `vault`",
        ),
        (&["--http", "0"], Some(("SKILLS_TOKENS", "[]".to_owned())), "lists no token"),
        (
            &["--http", "0"],
            Some(("SKILLS_TOKENS", secret.to_owned())),
            "line 1: expected a YAML list",
        ),
        (&["--http", "0"], Some(("SKILLS_TOKENS", format!("- {secret}: a"))), "an entry has only"),
        (
            &["--http", "0"],
            Some(("SKILLS_TOKENS", format!("- id: a\n  token: {secret}\n  readonly: true"))),
            "line 3: an entry has only",
        ),
        (
            &["--http", "0"],
            Some(("SKILLS_TOKENS", format!("- {{id: a, token: {secret}, skills: [math_ad]}}"))),
            "did you mean `math_add`?",
        ),
        (
            &["--http", "0"],
            Some((
                "SKILLS_TOKENS",
                format!("- {{id: a, token: {secret}}}\n- {{id: b, token: {secret}}}"),
            )),
            "line 2: this token was given before",
        ),
    ] {
        let run = crate::feed(served(arguments).envs(variable), b"");
        assert!(
            run.status == 2 && run.stderr.contains(advice) && !run.stderr.contains(secret),
            "{advice}: {}",
            run.stderr
        );
    }
}

#[test]
fn a_token_sees_and_calls_only_what_it_is_granted() {
    let (_server, site) = with_tokens();
    let basic = ("Authorization", "Basic OnRoZS10b2tlbi1vZi10aGUtYmFua2Vy");
    for headers in [&[][..], &[("Authorization", "Bearer the-token-of-the-bank")], &[basic]] {
        let answer = site.post(headers, &initialize());
        assert!(answer.status == 401 && answer.header("www-authenticate").starts_with("Bearer "));
    }
    assert_eq!(Answer::read(site.open("GET /metrics", &[], "")).status, 401);
    assert_eq!(Answer::read(site.open("GET /metrics", &[basic], "")).status, 200);

    let call = |who, name, arguments| site.ask(&[who], "tools/call", call(name, arguments));
    assert_eq!(call(BANKER, "vault_open", json!({}))["result"]["isError"], false);
    assert_eq!(
        call(BANKER, "caller_describe", json!({}))["result"]["structuredContent"]["result"][0],
        "banker"
    );
    assert_eq!(
        names(&site.ask(&[GUEST], "tools/list", json!({}))["result"]["tools"]),
        ["math_add"]
    );
    for hidden in ["vault_open", "ledger_erase_page", "value_echo", "vault_ope"] {
        assert_eq!(
            call(GUEST, hidden, json!({}))["error"]["message"],
            format!("there is no tool `{hidden}`")
        );
    }
    let codes = [GUEST, GUEST, GUEST, BANKER]
        .map(|who| code(&call(who, "math_add", json!({"a": 1, "b": 1}))["result"]).clone());
    assert_eq!(json!(codes), json!([null, null, "RATE_LIMIT_EXCEEDED", null]));
}

#[test]
fn a_session_is_its_callers_alone_and_outlives_a_connection() {
    let (_server, site) = with_tokens();
    let opened = site.post(&[BANKER], &initialize());
    let session = ("Mcp-Session-Id", opened.header("mcp-session-id"));
    let connection = site.start_waiting(LEGACY, &[BANKER, session], 1_000_000);
    until(|| site.waiting() == 1);
    drop(connection);
    assert_eq!(site.post(&[GUEST, session], &cancel(2)).status, 404);
    assert_eq!(site.waiting(), 1);
    assert_eq!(site.post(&[BANKER, session], &cancel(2)).status, 202);
    until(|| site.waiting() == 0);
}

#[test]
fn a_session_takes_an_id_once_and_ends_with_its_calls() {
    let (_server, site) = start(&mut served(&[]));
    let opened = site.post(&[], &initialize());
    let session = [("Mcp-Session-Id", opened.header("mcp-session-id"))];
    let first = site.start_waiting(LEGACY, &session, 1_000_000);
    until(|| site.waiting() == 1);
    assert_eq!(Answer::read(site.start_waiting(LEGACY, &session, 0)).status, 400);
    assert_eq!(Answer::read(site.open("DELETE /mcp", &session, "")).status, 204);
    assert_eq!(code(&Answer::read(first).json()["result"]), "CANCELLED");
}

#[test]
fn a_hidden_skill_does_not_show_through_its_headers() {
    let (_server, site) = with_tokens();
    let message = request(MODERN, 1, "tools/call", call("region_name", json!({"region": "north"})));
    let headers = [
        GUEST,
        ("MCP-Protocol-Version", MODERN),
        ("Mcp-Method", "tools/call"),
        ("Mcp-Name", "region_name"),
    ];
    for extra in [&[][..], &[("Mcp-Param-Region", "south")]] {
        let answer = site.post(&[&headers, extra].concat(), &message).json();
        assert_eq!(answer["error"]["message"], "there is no tool `region_name`");
    }
}

#[test]
fn a_token_is_not_taken_from_two_places() {
    let mut command = served(&["--http", "0"]);
    command.env("SKILLS_TOKENS", TOKENS).env("SKILLS_TOKEN", "the-token-of-the-guest");
    assert!(crate::feed(&mut command, b"").stderr.contains("line 6: this token was given before"));
}

#[test]
fn without_a_handshake_a_dropped_connection_cancels() {
    let (_server, site) = start(&mut served(&[]));
    let connection = site.start_waiting(MODERN, &[], 1_000_000);
    until(|| site.waiting() == 1);
    drop(connection);
    until(|| site.waiting() == 0);
}

#[test]
fn an_object_that_is_sent_as_text_is_held_to_its_header() {
    let (_server, site) = start(&mut served(&[]));
    let to = json!({"region": "north"});
    for arguments in
        [json!({"to": to}), json!({"to": to.to_string()}), json!({"to": to}).to_string().into()]
    {
        let message = request(MODERN, 1, "tools/call", call("parcel_send", arguments));
        let post = |region: Headers<'_>| {
            let method = [("MCP-Protocol-Version", MODERN), ("Mcp-Method", "tools/call")];
            site.post(&[&method, &[("Mcp-Name", "parcel_send")][..], region].concat(), &message)
        };
        let agreeing = post(&[("Mcp-Param-Region", "north")]).json();
        assert_eq!(agreeing["result"]["content"][0]["text"], "north", "{agreeing}");
        assert_eq!((post(&[("Mcp-Param-Region", "south")]).status, post(&[]).status), (400, 400));
    }
}

#[test]
fn a_body_past_a_limit_is_answered() {
    let (_server, site) = start(&mut served(&[]));
    let large = Answer::read(site.open("POST /mcp", &[("Content-Length", "40000000")], ""));
    assert_eq!((large.status, &large.json()["error"]["code"]), (413, &json!(-32600)));
    let broken = Answer::read(site.open("POST /mcp", &[], r#"{"id": 3, "#));
    assert_eq!((broken.status, &broken.json()["id"]), (400, &json!(3)));

    let deep =
        request(LEGACY, 1, "tools/call", call("value_echo", json!({"value": "HERE"}))).to_string();
    let deep = deep.replace(r#""HERE""#, &("[".repeat(500) + &"]".repeat(500)));
    assert_eq!(
        code(&Answer::read(site.open("POST /mcp", &[], &deep)).json()["result"]),
        "INVALID_INPUT"
    );
    let long = "a".repeat(5 << 20);
    assert_eq!(
        site.ask(&[], "tools/call", call("value_echo", json!({"value": long})))["result"]["content"]
            [0]["text"],
        long
    );
}

#[cfg(unix)]
#[test]
fn shutdown_answers_the_calls_in_flight() {
    let (mut server, site) = start(&mut served(&["--grace", "100ms"]));
    let connection = site.start_waiting(MODERN, &[], 1_000_000);
    until(|| site.waiting() == 1);
    server.terminate();
    assert_eq!(code(&Answer::read(connection).json()["result"]), "CANCELLED");
    assert!(server.0.wait().unwrap().success());
}
