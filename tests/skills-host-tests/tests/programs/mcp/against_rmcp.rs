//! Our path for `tools/call` must treat headers, `_meta` and malformed requests as rmcp's does.
//! The arguments are not compared, since the executor judges those.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use skills_core::{Caller, CodedError, Contract, Executor};
use skills_host::mcp::{Access, Grant, Server};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tower_service::Service;

use super::{Client, LEGACY, MODERN, initialize};

const TOOL: &str = "region_name";

fn schema() -> Value {
    let field = |kind, header| json!({"type": kind, "x-mcp-header": header});
    let fields = json!({
        "region": field("string", "Region"),
        "floor": field("integer", "Floor"),
        "urgent": field("boolean", "Urgent"),
    });
    json!({"type": "object", "properties": fields})
}

/// A server of one tool, with rmcp alone.
#[derive(Clone)]
struct Plain;

impl ServerHandler for Plain {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        (name == TOOL).then(|| Tool::new(TOOL, "Names a region.", object(schema())))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.get_tool(&params.name).ok_or(ErrorData::invalid_params("no such tool", None))?;
        Ok(CallToolResult::success(vec![]).into())
    }
}

/// What a client can tell from an answer, apart from its wording.
#[derive(Debug, PartialEq)]
enum Outcome {
    /// The call reached its tool, and the result has this `resultType`.
    Ran(Value),
    /// The HTTP status, and the code of the JSON-RPC error if there is one.
    Refused(u16, Option<i64>),
}

impl Outcome {
    fn of(status: u16, body: &[u8]) -> Self {
        let mut answer: Value = serde_json::from_slice(body).unwrap_or_default();
        match answer.get_mut("result") {
            Some(result) => Self::Ran(result["resultType"].take()),
            None => Self::Refused(status, answer["error"]["code"].as_i64()),
        }
    }

    /// Where rmcp refuses with no JSON-RPC error or as unreadable, we may name the cause more exactly.
    fn agrees_with(&self, rmcp: &Self) -> bool {
        match (self, rmcp) {
            (Self::Refused(..), Self::Refused(_, None)) => true,
            (
                Self::Refused(ours, Some(-32602 | -32700)),
                Self::Refused(its, Some(-32600 | -32700)),
            ) => ours == its,
            _ => self == rmcp,
        }
    }
}

/// The `params` of a call, after its name.
fn params() -> Vec<String> {
    let version = |name: &str| format!(r#""io.modelcontextprotocol/protocolVersion":{name}"#);
    let abilities =
        |value: &str| format!(r#""io.modelcontextprotocol/clientCapabilities":{value}"#);
    let complete = format!("{},{}", version(r#""2026-07-28""#), abilities("{}"));
    let mut members = vec![String::new(), abilities("{}"), r#""progressToken":1"#.to_owned()];
    for name in [r#""2026-07-28""#, r#""2025-11-25""#, r#""2099-01-01""#, r#""""#, "7", "null"] {
        members.push(version(name));
        let with = ["{}", "null", "[]", r#"{"roots":7}"#].map(abilities);
        members.extend(with.map(|abilities| format!("{},{abilities}", version(name))));
    }
    members.extend(
        [
            r#""progressToken":"a""#,
            r#""progressToken":1.5"#,
            r#""progressToken":{}"#,
            r#""a":1e999"#,
            r#""a":"\ud800""#,
            r#""traceparent":7"#,
            r#""io.modelcontextprotocol/clientInfo":{"name":"a","version":"1"}"#,
            r#""io.modelcontextprotocol/clientInfo":7"#,
            r#""io.modelcontextprotocol/logLevel":"loud""#,
        ]
        .map(|extra| format!("{complete},{extra}")),
    );
    let metas = members.iter().map(|members| format!(r#","_meta":{{{members}}}"#));
    let others = ["", r#","_meta":null"#, r#","_meta":7"#, r#","_meta":[]"#].map(String::from);
    // rmcp leaves a `requestState` to its handler, and ours refuses one that it has not sealed.
    let beside = [r#""unknown":1"#, r#""inputResponses":{}"#];
    let beside = beside.map(|member| format!(r#",{member},"_meta":{{{complete}}}"#));
    metas.chain(others).chain(beside).collect()
}

fn message(arguments: &str, rest: &str) -> String {
    let params = format!(r#"{{"name":"{TOOL}","arguments":{arguments}{rest}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
}

/// A call as a client of the newest revision makes it.
fn modern(arguments: &str) -> String {
    let meta = super::request(MODERN, 1, "", json!({}))["params"]["_meta"].take();
    message(arguments, &format!(r#","_meta":{meta}"#))
}

fn malformed() -> Vec<String> {
    let good = modern("{}");
    let changes = [
        (r#""jsonrpc":"2.0""#, r#""jsonrpc":"1.0""#),
        (r#""jsonrpc":"2.0","#, ""),
        (r#""id":1"#, r#""id":"one""#),
        (r#""id":1"#, r#""id":-1"#),
        (r#""id":1"#, r#""id":1,"other":2"#),
        (r#""name":"region_name""#, r#""name":7"#),
        (r#""name":"region_name""#, r#""name":"region\u005fname""#),
        (r#""name":"region_name""#, r#""name":"other""#),
        (r#""name":"region_name","#, ""),
        (r#""arguments":{},"#, ""),
        (r#""tools/call""#, r#""tools\/call""#),
        (r#""tools/call""#, r#""Tools/Call""#),
    ];
    let changed = changes.map(|(from, to)| good.replace(from, to));
    assert!(!changed.contains(&good));
    [format!("{good} x"), good[1..].to_owned(), format!(" {good} ")]
        .into_iter()
        .chain(changed)
        .collect()
}

type Headers = Vec<(&'static str, &'static str)>;

/// The headers of a good call, with those named in `changes` replaced. `-` leaves one out.
fn headers(changes: &[(&'static str, &'static str)]) -> Headers {
    let mut headers = vec![
        ("host", "localhost"),
        ("accept", "application/json, text/event-stream"),
        ("content-type", "application/json"),
        ("mcp-protocol-version", MODERN),
        ("mcp-method", "tools/call"),
        ("mcp-name", TOOL),
    ];
    headers.retain(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
    headers.extend(changes.iter().filter(|(_, value)| *value != "-"));
    headers
}

fn http_cases() -> Vec<(Headers, String)> {
    let mut cases = Vec::from_iter(malformed().into_iter().map(|body| (headers(&[]), body)));
    for revision in [MODERN, LEGACY, "2025-03-26", "2099-01-01", "-"] {
        let headers = headers(&[("mcp-protocol-version", revision)]);
        cases.extend(params().iter().map(|rest| (headers.clone(), message("{}", rest))));
    }
    for (name, values) in [
        ("mcp-method", &["-", "", "ping", "TOOLS/CALL"][..]),
        ("mcp-name", &["-", "other", "=?base64?cmVnaW9uX25hbWU=?=", "=?base64?!?=", "région"]),
        ("content-type", &["-", "text/plain", "application/json; charset=utf-8"]),
        ("mcp-protocol-version", &["", "latest"]),
        ("mcp-session-id", &["made-up"]),
    ] {
        cases.extend(values.iter().map(|value| (headers(&[(name, value)]), modern("{}"))));
    }
    for repeated in headers(&[]).into_iter().filter(|(name, _)| name.starts_with("mcp-")) {
        cases.push((headers(&[repeated, repeated]), modern("{}")));
    }
    for (field, name, values, texts) in [
        (
            "region",
            "mcp-param-region",
            &[r#""north""#, r#""é""#, r#""""#, "null"][..],
            &["north", "North", "", "=?base64?w6k=?=", "=?base64?w6k?="][..],
        ),
        (
            "floor",
            "mcp-param-floor",
            &["7", "7.0", "-7", "null"],
            &["7", "7.0", "07", "+7", "7e0", "7.", "-7", "8"],
        ),
        ("urgent", "mcp-param-urgent", &["true", "false"], &["true", "True", "1"]),
    ] {
        for text in texts.iter().chain(&["-"]) {
            let arguments = values.iter().map(|value| format!(r#"{{"{field}":{value}}}"#));
            let bodies = arguments.chain(["{}".to_owned()]).map(|it| modern(&it));
            cases.extend(bodies.map(|body| (headers(&[(name, text)]), body)));
        }
    }
    cases
}

async fn post(router: &mut Router, headers: &Headers, body: &str) -> Outcome {
    let request = axum::http::Request::post("/mcp");
    let request = headers
        .iter()
        .fold(request, |request, (name, value)| request.header(*name, value.as_bytes()));
    let response = router.call(request.body(Body::from(body.to_owned())).unwrap()).await.unwrap();
    let status = response.status().as_u16();
    Outcome::of(status, &axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap())
}

#[tokio::test]
async fn over_http() {
    let mut contract = Contract::new(TOOL, "Names a region.");
    contract.input_schema = schema();
    let executor =
        Executor::builder().register(contract, async |_: Value, _| Ok::<_, CodedError>(()));
    let server = Server::builder(executor.build().unwrap()).build().unwrap();
    let mut ours =
        server.router(Access::local()).layer(axum::Extension(Grant::new(Caller::new("a"))));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let sessions = Arc::<NeverSessionManager>::default();
    let mut plain = Router::new()
        .route_service("/mcp", StreamableHttpService::new(|| Ok(Plain), sessions, config));

    let (mut differences, mut ran) = (Vec::new(), 0);
    for (headers, body) in http_cases() {
        let (ours, rmcp) =
            (post(&mut ours, &headers, &body).await, post(&mut plain, &headers, &body).await);
        ran += usize::from(matches!(rmcp, Outcome::Ran(_)));
        if !ours.agrees_with(&rmcp) {
            differences.push(format!("{ours:?}, but rmcp {rmcp:?}: {:?} {body}", &headers[2..]));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(ran > 40, "{ran}");
}

/// What rmcp answers to `line` on a new connection, once that has made a handshake or a call.
async fn rmcp_on_stdio(revision: &str, line: &str) -> Outcome {
    let (near, far) = tokio::io::duplex(1 << 16);
    tokio::spawn(async { Some(Plain.serve(far).await.ok()?.waiting().await) });
    let mut stream = BufReader::new(near);
    let first = if revision == LEGACY { initialize().to_string() } else { modern("{}") };
    let mut answer = String::new();
    for line in [&first, line] {
        stream.write_all(format!("{line}\n").as_bytes()).await.unwrap();
        answer.clear();
        // The clock is paused, so this ends as soon as rmcp has nothing left to do.
        let wait = std::time::Duration::from_secs(1);
        let _ = tokio::time::timeout(wait, stream.read_line(&mut answer)).await;
    }
    Outcome::of(200, answer.as_bytes())
}

#[tokio::test(start_paused = true)]
async fn on_stdio() {
    let mut differences = Vec::new();
    for revision in [LEGACY, MODERN] {
        let mut client = Client::start(revision, &[]);
        client.call(TOOL, json!({}));
        for line in params().iter().map(|rest| message("{}", rest)).chain(malformed()) {
            client.send_line(&line);
            let ours = Outcome::of(200, client.receive().to_string().as_bytes());
            let rmcp = rmcp_on_stdio(revision, &line).await;
            if !ours.agrees_with(&rmcp) {
                differences.push(format!("{revision}: {ours:?}, but rmcp {rmcp:?}: {line}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
