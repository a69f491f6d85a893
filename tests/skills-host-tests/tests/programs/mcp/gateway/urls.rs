//! Servers at a URL, which these tests set up on the loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, post};
use serde_json::{Value, json};
use skills_core::{Caller, Executor};
use skills_host::mcp::{self, Access, Grant};
use skills_host::upstream::{Server, Upstream};

use super::outside::on_http;
use super::{ROGUE, Site, act, offered};
use crate::feed;
use crate::mcp::official::OUTSIDE;
use crate::mcp::{call, cancel, until};
use crate::ports::Port;

const TOKEN: &str = "0123456789abcdef0123456789abcdef";

/// Serves the app until the runtime ends, and gives its origin.
pub(super) async fn host(app: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    origin
}

/// The site's server `a` behind a server of ours, which takes `TOKEN`.
async fn behind_ours(site: &Site, pins: Option<&str>) -> Router {
    let server = [Server::command(ROGUE, ["a"]).current_dir(site.0.path())];
    let upstream = match pins {
        Some(pins) => Upstream::pinned(server, site.path(pins)).await,
        None => Upstream::start(server).await,
    };
    let executor = upstream.unwrap().attach(Executor::builder().only([""; 0])).build().unwrap();
    let access = Access::tokens([(TOKEN, Grant::new(Caller::new("agent")))]);
    mcp::Server::builder(executor).build().unwrap().router(access)
}

fn configure(site: &Site, url: String) {
    site.configure(
        json!({"far": {"url": url, "headers": {"Authorization": format!("Bearer {TOKEN}")}}}),
    );
}

/// A server with the tool `act`, which leaves its calls to `answer`.
pub(super) fn mock(answer: impl Fn(&Value) -> Response + Clone + Send + Sync + 'static) -> Router {
    let handle = async move |text: String| {
        let message: Value = serde_json::from_str(&text).unwrap();
        let result = match message["method"].as_str() {
            Some("initialize") => json!({"protocolVersion": "2025-11-25"}),
            Some("tools/list") => json!({"tools": [{"name": "act", "inputSchema": {}}]}),
            Some("tools/call") => return answer(&message),
            _ => return StatusCode::ACCEPTED.into_response(),
        };
        let body = json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string();
        ([("content-type", "application/json"), ("mcp-session-id", "one")], body).into_response()
    };
    Router::new().route("/mcp", post(handle))
}

pub(super) fn events(text: String) -> Response {
    ([("content-type", "text/event-stream")], text).into_response()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn numbers_pass_as_they_were_written() {
    let site = Site::new(&["a"]);
    configure(&site, host(behind_ours(&site, None).await).await + "/mcp");
    let large = "340282366920938463463374607431768211455";
    let result = format!(r#"{{"content":[],"structuredContent":{{"back":{large}}}}}"#);
    let input = format!(r#"{{"how":"raw","there":{large},"result":{}}}"#, json!(result));
    let run = site.run(&["call", "act", &input]);
    assert!(run.stdout.contains(&format!(r#""back":{large}"#)), "{}{}", run.stdout, run.stderr);
    assert!(site.read("a/received").contains(&format!(r#""there":{large}"#)));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_server_without_a_handshake_gets_its_headers_and_cancellations() {
    let site = Site::new(&["a"]);
    let fields = json!({"region": {"type": "string", "x-mcp-header": "Region"}});
    let hints = json!({"readOnlyHint": true});
    let tool = json!({"name": "act", "inputSchema": {"properties": fields}, "annotations": hints});
    site.write("a/tools.json", json!([tool]));
    feed(&mut site.command(&["import", "--out", "pins", "--mcp", &format!("{ROGUE} a")]), b"");
    let refuse_handshakes =
        async |request: Request, next: Next| match request.headers().contains_key("mcp-method") {
            true => next.run(request).await,
            false => StatusCode::BAD_REQUEST.into_response(),
        };
    let app = behind_ours(&site, Some("pins")).await.layer(from_fn(refuse_handshakes));
    configure(&site, host(app).await + "/mcp");
    assert_eq!(site.run(&["import", "--out", "far"]).status, 0);
    let mut client = site.serve(&["--pin", "far"]);
    for region in ["eu", " Zürich\n", "=?base64?ZXU=?="] {
        let result = client.call("act", json!({"region": region}));
        assert_eq!(result["isError"], false, "{result}");
    }
    client.send(9, "tools/call", call("act", act("hang")));
    until(|| site.received("a", "tools/call").len() == 4);
    client.send_line(cancel(9).to_string());
    until(|| !site.received("a", "notifications/cancelled").is_empty());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_redirect_is_followed_only_within_its_origin() {
    let site = Site::new(&["a"]);
    let to = |url: String| any(async move || Redirect::temporary(&url));
    let app = behind_ours(&site, None).await.route("/old", to("/mcp".to_owned()));
    let origin = host(app.route("/round", to("/round".to_owned()))).await;
    let other = host(Router::new().route("/mcp", to(format!("{origin}/mcp")))).await;
    for (url, status) in [(origin.clone() + "/old", 0), (origin + "/round", 2), (other + "/mcp", 2)]
    {
        configure(&site, url);
        let run = site.run(&["list"]);
        assert_eq!(
            (run.status, run.stderr.contains("307")),
            (status, status == 2),
            "{}",
            run.stderr
        );
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_stream_that_ends_early_is_resumed_or_its_call_is_lost() {
    let site = Site::new(&[]);
    let begin = |call: &Value| match call["params"]["arguments"]["how"].as_str() {
        Some("resume") => events(format!("id: {}\nretry: 1\ndata:\n\n", call["id"])),
        Some("flood") => events("data: ".to_owned() + &"a".repeat(81 << 20)),
        _ => events(": nothing\n\n".to_owned()),
    };
    let rest = async |headers: HeaderMap| match headers.get("last-event-id") {
        Some(id) => events(format!(
            "data: {{\"jsonrpc\": \"2.0\",\r\ndata: \"id\": {}, \"result\": {{\"content\": []}}}}\r\n\r\n",
            id.to_str().unwrap()
        )),
        None => StatusCode::METHOD_NOT_ALLOWED.into_response(),
    };
    configure(&site, host(mock(begin).route("/mcp", axum::routing::get(rest))).await + "/mcp");
    assert_eq!(site.run(&["call", "act", "how=resume"]).json()["ok"], true);
    for how in ["how=end", "how=flood"] {
        let error = site.run(&["call", "act", how]).json()["error"].take();
        assert_eq!((&error["code"], &error["retryable"]), (&json!("UNAVAILABLE"), &json!(false)));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_renewed_token_in_a_url_names_the_same_server() {
    let (site, logins) = (Site::new(&[]), Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&logins);
    let note_login = move |request: Request, next: Next| {
        seen.lock().unwrap().push(request.headers()["authorization"].clone());
        next.run(request)
    };
    let answer =
        |call: &Value| events(format!("data: {}\n\n", json!({"id": call["id"], "result": {}})));
    let origin = host(mock(answer).layer(from_fn(note_login))).await;
    let keyed = |password: &str, query: &str| {
        let url = origin.replace("//", &format!("//ann:{password}@")) + "/mcp?" + query;
        let mut command = site.command(&["call", "act", "--idempotency-key", "k", "--mcp", &url]);
        let run = feed(command.env("RUST_LOG", "trace"), b"");
        assert!(!run.stderr.contains("hush"), "{}", run.stderr);
        run.json()["ok"].take()
    };
    assert_eq!(keyed("hush%21", "api_key=hush1&db=a"), true);
    assert_eq!(logins.lock().unwrap()[0], "Basic YW5uOmh1c2gh");
    assert_eq!(keyed("hush2", "api_key=hush2&db=a"), true);
    assert_eq!(keyed("hush2", "api_key=hush2&db=b"), false, "another database is another server");
}

#[test]
fn a_proxy_is_asked_for_a_tunnel_with_its_login() {
    let (site, proxy) = (Site::new(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("http://ann:hush@{}", proxy.local_addr().unwrap());
    let (sender, heads) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in proxy.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let _ =
                sender.send(Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n"));
            stream.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").unwrap();
        }
    });
    let mut command = site.command(&["list", "--mcp", "https://tools.invalid/mcp"]);
    let run = feed(command.env_clear().env("HTTPS_PROXY", address), b"");
    assert!(run.status == 2 && !run.stderr.contains("hush"), "{}", run.stderr);
    let head = heads.try_recv().unwrap();
    assert!(
        head.starts_with("CONNECT tools.invalid:443 ") && head.contains("YW5uOmh1c2g="),
        "{head}"
    );
}

/// Servers on the TypeScript SDK answer a session that they do not know with 400.
#[test]
#[ignore = "needs Node 24"]
fn a_server_that_has_forgotten_its_session_is_given_a_new_one() {
    let start = |port: &str| {
        let program = format!("{OUTSIDE}/node_modules/.bin/mcp-server-everything");
        let mut command = std::process::Command::new(program);
        command.arg("streamableHttp").env("PORT", port);
        command
    };
    let (site, port) = (Site::new(&[]), Port::reserve());
    let (server, entry) = on_http(&port, start);
    site.configure(json!({"all": entry}));
    let mut client = site.serve(&[]);
    assert!(offered(&mut client).contains(&"echo".to_owned()));
    drop(server);
    let _server = on_http(&port, start);
    assert_eq!(client.call("echo", json!({"message": "a"}))["content"][0]["text"], "Echo: a");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Node 24 and openssl"]
async fn over_tls_a_server_is_reached_only_under_a_trusted_name() {
    const TERMINATOR: &str = "const [port, inner] = process.argv.slice(1), read = fs.readFileSync;
        tls.createServer({key: read('key.pem'), cert: read('server.pem')}, (client) =>
            stream.pipeline(client, net.connect(inner, '127.0.0.1'), client, () => {})
        ).listen(port, '127.0.0.1');";
    let site = Site::new(&[]);
    let make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out server.pem -subj /CN=a \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let mut openssl = std::process::Command::new("openssl");
    assert_eq!(feed(openssl.args(make.split_whitespace()).current_dir(&site.0), b"").status, 0);
    let plain = host(mock(|_| StatusCode::GONE.into_response())).await;
    let port = Port::reserve();
    let (_terminator, entry) = on_http(&port, |port| {
        let mut node = std::process::Command::new("node");
        node.args(["-e", TERMINATOR, port, plain.rsplit(':').next().unwrap()]).current_dir(&site.0);
        node
    });
    let url = entry["url"].as_str().unwrap().replace("http:", "https:");
    let list = |url: &str, roots: &str| {
        let mut command = site.command(&["list", "--mcp", url]);
        feed(command.env("SSL_CERT_FILE", site.path(roots)).env_remove("SSL_CERT_DIR"), b"")
    };
    let trusted = list(&url, "server.pem");
    assert!(trusted.stdout.contains("act"), "{}", trusted.stderr);
    for refused in
        [list(&url, "key.pem"), list(&url.replace("127.0.0.1", "localhost"), "server.pem")]
    {
        assert!(
            refused.status == 2 && refused.stderr.contains("certificate"),
            "{}",
            refused.stderr
        );
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_write_is_not_in_doubt_after_an_unread_request_or_one_failed_resumption() {
    let (site, asked) = (Site::new(&[]), Arc::new(Mutex::new((Value::Null, 0))));
    let call = Arc::clone(&asked);
    let app = mock(move |message| match message["params"]["arguments"]["large"].is_null() {
        true => {
            call.lock().unwrap().0 = message["id"].clone();
            events("id: 1\nretry: 100\ndata:\n\n".to_owned())
        }
        false => StatusCode::PAYLOAD_TOO_LARGE.into_response(),
    });
    let resume = async move |headers: HeaderMap| {
        let (id, tries) = &mut *asked.lock().unwrap();
        *tries += usize::from(headers.contains_key("last-event-id"));
        let answer = json!({"jsonrpc": "2.0", "id": id, "result": {"content": []}});
        match tries {
            2 => events(format!("data: {answer}\n\n")),
            _ => StatusCode::BAD_GATEWAY.into_response(),
        }
    };
    configure(&site, host(app.route("/mcp", axum::routing::get(resume))).await + "/mcp");
    assert_eq!(site.run(&["call", "act"]).status, 0);
    let refused = site.run(&["call", "act", r#"{"large": true}"#]).json();
    let error = &refused["error"];
    assert_eq!((&error["code"], &error["retryable"]), (&json!("FORBIDDEN"), &json!(false)));
    assert_eq!(site.run(&["journal", "--in-doubt", "--json"]).stdout.matches("act").count(), 0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_stream_of_unasked_messages_outlasts_one_failed_reconnection() {
    let (site, opened) = (Site::new(&[]), Arc::new(Mutex::new(0)));
    let count = Arc::clone(&opened);
    let listen = async move || {
        let opened = &mut *count.lock().unwrap();
        *opened += 1;
        match *opened {
            2 => StatusCode::BAD_GATEWAY.into_response(),
            _ => events("retry: 100\ndata:\n\n".to_owned()),
        }
    };
    let app = mock(|_| StatusCode::ACCEPTED.into_response());
    configure(&site, host(app.route("/mcp", axum::routing::get(listen))).await + "/mcp");
    let _client = site.serve(&[]);
    until(|| *opened.lock().unwrap() > 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_variable_may_hold_the_whole_url() {
    let (site, url) = (Site::new(&[]), host(mock(|_| StatusCode::GONE.into_response())).await);
    let mut command = site.command(&["list", "--mcp", "${URL}"]);
    let listed = feed(command.env("URL", url + "/mcp?token=hunter2"), b"");
    assert!(listed.stdout.contains("act"), "{}", listed.stderr);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_server_that_was_busy_for_a_moment_is_called_again_beside_a_long_call() {
    let answer = |message: &Value| match message["params"]["arguments"]["how"] == "wait" {
        true => {
            let silence = futures_util::stream::pending::<std::io::Result<String>>();
            ([("content-type", "text/event-stream")], Body::from_stream(silence)).into_response()
        }
        false => {
            let result = json!({"jsonrpc": "2.0", "id": message["id"], "result": {"content": []}});
            events(format!("data: {result}\n\n"))
        }
    };
    // How many requests have come, and how many more POSTs are refused.
    let state = Arc::new(Mutex::new((0, 0_u8)));
    let shared = Arc::clone(&state);
    let limit = from_fn(move |request: Request, next: Next| {
        let (count, refusals) = &mut *shared.lock().unwrap();
        let is_post = request.method() == "POST";
        let is_refused = is_post && *refusals > 0;
        (*count, *refusals) = (*count + u8::from(is_post), *refusals - u8::from(is_refused));
        async move {
            if is_refused {
                StatusCode::TOO_MANY_REQUESTS.into_response()
            } else {
                next.run(request).await
            }
        }
    });
    let site = Site::new(&[]);
    configure(&site, host(mock(answer).layer(limit)).await + "/mcp");
    let mut client = site.serve(&[]);
    assert_eq!(offered(&mut client), ["act"]);
    let before = state.lock().unwrap().0;
    client.send(2, "tools/call", call("act", act("wait")));
    until(|| state.lock().unwrap().0 > before);
    // One for the call, and one for the list that it prompts.
    state.lock().unwrap().1 = 2;
    assert_eq!(client.call("act", act("sum"))["isError"], true);
    site.await_log("is down");
    // `call` fails if the long call has ended first.
    until(|| client.call("act", act("sum"))["isError"] != true);
}
