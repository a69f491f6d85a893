//! One lean client for every server, so that it takes little of the cores that they share.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use memchr::memmem;
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;

use crate::workload::Workload;

pub const IN_FLIGHT: usize = 64;

/// What each request of 2026-07-28 has in its `_meta`, as rmcp's client sends it.
const META: &str = concat!(
    r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","#,
    r#""io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},"#,
    r#""io.modelcontextprotocol/clientCapabilities":{},"#,
);
const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}"#;

const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

pub struct Client {
    server: Child,
    link: Link,
    /// Where our server keeps its history, as it does by default.
    _state: TempDir,
}

enum Link {
    Stdio { answers: BufReader<ChildStdout>, meta: Meta },
    Http { runtime: Runtime, address: String },
}

/// What the requests on stdio have in their `_meta`.
enum Meta {
    Same(&'static str),
    /// An idempotency key, which counts up.
    Key(u64),
}

impl Meta {
    fn next(&mut self) -> Cow<'static, str> {
        match self {
            Self::Same(text) => (*text).into(),
            Self::Key(count) => {
                *count += 1;
                format!(r#""skills/idempotency_key":"key-{count}","#).into()
            }
        }
    }
}

/// As in a shell, the arguments may begin with variables.
fn start(arguments: &[&str], log: Stdio) -> Result<(Child, TempDir)> {
    let variables: Vec<_> = arguments.iter().map_while(|word| word.split_once('=')).collect();
    let arguments = &arguments[variables.len()..];
    let state = TempDir::new()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).envs(variables).env("SKILLS_HISTORY", state.path());
    if arguments[0] == "serve" {
        command.env(crate::host::SKILLS, "");
    }
    Ok((command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn()?, state))
}

impl Client {
    pub fn stdio(arguments: &[&str], modern: bool) -> Result<Self> {
        let (mut server, _state) = start(arguments, Stdio::inherit())?;
        let mut answers =
            BufReader::with_capacity(64 << 10, server.stdout.take().context("no pipe")?);
        if !modern {
            writeln!(server.stdin.as_ref().context("no pipe")?, "{INITIALIZE}")?;
            answers.skip_until(b'\n')?;
            writeln!(server.stdin.as_ref().context("no pipe")?, "{INITIALIZED}")?;
        }
        Ok(Self {
            server,
            link: Link::Stdio { answers, meta: Meta::Same(if modern { META } else { "" }) },
            _state,
        })
    }

    pub fn http(arguments: &[&str]) -> Result<Self> {
        let (mut server, _state) = start(arguments, Stdio::piped())?;
        let mut line = String::new();
        BufReader::new(server.stderr.as_mut().context("no pipe")?).read_line(&mut line)?;
        let address =
            line.split('/').nth(2).with_context(|| format!("the server said {line:?}"))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        Ok(Self { server, link: Link::Http { runtime, address: address.to_owned() }, _state })
    }

    /// Gives each call on stdio an idempotency key of its own.
    pub fn keyed(mut self) -> Self {
        if let Link::Stdio { meta, .. } = &mut self.link {
            *meta = Meta::Key(0);
        }
        self
    }

    pub fn address(&self) -> Result<&str> {
        let Link::Http { address, .. } = &self.link else { bail!("the server is on stdio") };
        Ok(address)
    }

    /// Keeps the server busy for at least `length`, and checks what it answers.
    pub fn calls_a_second(&mut self, workload: &Workload, length: Duration) -> Result<f64> {
        let started = Instant::now();
        let calls = match &mut self.link {
            Link::Stdio { answers, meta } => {
                let requests = self.server.stdin.as_mut().context("no pipe")?;
                over_stdio(requests, answers, workload, meta, started + length)?
            }
            Link::Http { runtime, address } => {
                let connections =
                    (0..IN_FLIGHT).map(|_| over_http(address, workload, started + length));
                runtime.block_on(try_join_all(connections))?.iter().sum()
            }
        };
        Ok(calls as f64 / started.elapsed().as_secs_f64())
    }

    /// Times calls one by one, in microseconds. Each comes after `pause`.
    pub fn lone_calls(
        &mut self,
        workload: &Workload,
        count: usize,
        pause: Duration,
    ) -> Result<Vec<f64>> {
        let (mut request, mut answer) = (Vec::new(), Vec::new());
        let mut socket = match &self.link {
            Link::Http { address, .. } => Some(std::net::TcpStream::connect(address)?),
            Link::Stdio { .. } => None,
        };
        socket.iter().try_for_each(|socket| socket.set_nodelay(true))?;
        let call = |id| {
            request.clear();
            answer.clear();
            match &mut self.link {
                Link::Stdio { meta, .. } => {
                    write_request(&mut request, id, workload.tool, &workload.input, &meta.next());
                }
                Link::Http { address, .. } => {
                    request = http_request(address, None, workload.tool, &workload.input);
                }
            }
            std::thread::sleep(pause);
            let started = Instant::now();
            if let Link::Stdio { answers, .. } = &mut self.link {
                self.server.stdin.as_mut().context("no pipe")?.write_all(&request)?;
                answers.read_until(b'\n', &mut answer)?;
            } else if let Some(socket) = &mut socket {
                socket.write_all(&request)?;
                while !is_whole_response(&answer) {
                    let mut part = [0; 4096];
                    let length = socket.read(&mut part)?;
                    ensure!(length > 0, "the server hung up");
                    answer.extend(&part[..length]);
                }
            }
            let time = started.elapsed();
            check(&answer, id == 1, workload).map(|()| time.as_secs_f64() * 1e6)
        };
        (1..=count).map(call).collect()
    }

    /// The processor time that the server's threads have had.
    pub fn processor_time(&self) -> Result<Duration> {
        let mut nanos = 0;
        for thread in std::fs::read_dir(format!("/proc/{}/task", self.server.id()))? {
            let counts = std::fs::read_to_string(thread?.path().join("schedstat"))?;
            nanos += counts.split(' ').next().unwrap_or_default().parse::<u64>()?;
        }
        Ok(Duration::from_nanos(nanos))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

/// Each call asks for progress, as those of rmcp's client do.
fn write_request(text: &mut Vec<u8>, id: usize, tool: &str, input: &[u8], meta: &str) {
    const INFALLIBLE: &str = "a `Vec` takes all that is written";
    write!(
        text,
        r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":"#
    )
    .expect(INFALLIBLE);
    text.extend(input);
    writeln!(text, r#","_meta":{{{meta}"progressToken":{id}}}}}}}"#).expect(INFALLIBLE);
}

/// A call in 2026-07-28, with its head.
pub fn http_request(address: &str, token: Option<&str>, tool: &str, input: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    write_request(&mut body, 1, tool, input, META);
    let authorization = token.map(|token| format!("Authorization: Bearer {token}\r\n"));
    let head = format!(
        "POST /mcp HTTP/1.1\r\nHost: {address}\r\nAccept: application/json, text/event-stream\r\n\
         Content-Type: application/json\r\nMCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\n\
         Mcp-Name: {tool}\r\n{}Content-Length: {}\r\n\r\n",
        authorization.unwrap_or_default(),
        body.len()
    );
    [head.as_bytes(), &body].concat()
}

/// Every answer must be a success, and the first is compared with the function's own.
fn check(answer: &[u8], is_first: bool, workload: &Workload) -> Result<()> {
    let text = || String::from_utf8_lossy(answer);
    ensure!(memmem::find(answer, b"structuredContent").is_some(), "a call failed: {}", text());
    if is_first {
        let start = memchr::memchr(b'{', answer).unwrap_or_default();
        let message =
            serde_json::Deserializer::from_slice(&answer[start..]).into_iter::<Value>().next();
        let output = message.context("no answer")??["result"]["structuredContent"].take();
        ensure!(Ok(output) == workload.expected, "a wrong answer: {}", text());
    }
    Ok(())
}

fn over_stdio(
    requests: &mut impl Write,
    answers: &mut BufReader<ChildStdout>,
    workload: &Workload,
    meta: &mut Meta,
    end: Instant,
) -> Result<usize> {
    let (mut sent, mut answered, mut text) = (0, 0, Vec::new());
    loop {
        if answers.buffer().is_empty() && (sent == 0 || Instant::now() < end) {
            text.clear();
            while sent < answered + IN_FLIGHT {
                sent += 1;
                write_request(&mut text, sent, workload.tool, &workload.input, &meta.next());
            }
            requests.write_all(&text)?;
        }
        if answered == sent {
            return Ok(answered);
        }
        text.clear();
        answers.read_until(b'\n', &mut text)?;
        check(&text, answered == 0, workload)?;
        answered += 1;
    }
}

async fn over_http(address: &str, workload: &Workload, end: Instant) -> Result<usize> {
    let request = http_request(address, None, workload.tool, &workload.input);
    let mut stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (mut answered, mut answer) = (0, Vec::with_capacity(4096));
    while answered == 0 || Instant::now() < end {
        stream.write_all(&request).await?;
        answer.clear();
        while !is_whole_response(&answer) {
            ensure!(stream.read_buf(&mut answer).await? > 0, "the server hung up");
        }
        check(&answer, answered == 0, workload)?;
        answered += 1;
    }
    Ok(answered)
}

/// A JSON body closes its result and itself, and a stream of events ends with an empty chunk.
fn is_whole_response(answer: &[u8]) -> bool {
    answer.ends_with(b"}}") || answer.ends_with(b"\r\n0\r\n\r\n")
}
