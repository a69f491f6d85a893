//! The library: in an axum app, and beside an rmcp server.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use futures_util::StreamExt;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use skills_core::{Caller, CodedError, Context, Contract, Executor};
use skills_host::mcp::{Access, Builder, Denied, Grant, ResourceMetadata, Server};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tower_service::Service;

use super::http::{Answer, Site};
use super::{LEGACY, call, initialize, names, request};

/// Skills that answer with the caller's id.
fn executor(skills: &[&str]) -> Executor {
    let builder = skills.iter().fold(Executor::builder(), |builder, name| {
        let who = async |_: Value, cx: Context| Ok::<_, CodedError>(cx.caller().id().to_owned());
        builder.register(Contract::new(*name, "Tells who calls."), who)
    });
    builder.build().unwrap()
}

fn server(skills: &[&str]) -> Server {
    Server::builder(executor(skills)).page_size(2).build().unwrap()
}

pub(super) fn host(app: Router, knows_peers: bool) -> (tokio::runtime::Runtime, Site) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let site = Site(listener.local_addr().unwrap().to_string());
    match knows_peers {
        true => runtime.spawn(
            axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>())
                .into_future(),
        ),
        false => runtime.spawn(axum::serve(listener, app).into_future()),
    };
    (runtime, site)
}

#[test]
fn an_authenticator_decides_and_metadata_says_where_to_get_a_token() {
    let metadata =
        ResourceMetadata::new("https://tools.example/mcp", ["https://login.example"]).unwrap();
    let access = Access::authenticator(async |token| match token.as_str() {
        "good" => Ok(Grant::new(Caller::new("subject")).rate("1/h".parse().unwrap())),
        "weak" => Err(Denied::InsufficientScope(vec!["tools".into(), "a\"b".into()])),
        "later" => Err(Denied::Unavailable),
        _ => Err(Denied::InvalidToken),
    });
    let app = Router::new().route("/", axum::routing::get(async || "mine"));
    let (_runtime, site) =
        host(app.merge(server(&["a"]).router(access.resource_metadata(metadata))), false);
    let get = |path: &str| Answer::read(site.open(&format!("GET {path}"), &[], ""));
    let post = |token| {
        site.post(
            &[("Authorization", token), ("Host", "tools.example")],
            &request(LEGACY, 1, "tools/call", json!({"name": "a"})),
        )
    };

    assert_eq!((get("/").body.as_str(), get("/other").status), ("mine", 404));
    let path = "/.well-known/oauth-protected-resource/mcp";
    assert_eq!(get(path).json()["authorization_servers"], json!(["https://login.example"]));
    let weak = post("Bearer weak");
    let challenge = format!(
        r#"Bearer realm="skills", error="insufficient_scope", scope="tools", resource_metadata="https://tools.example{path}""#
    );
    assert_eq!((weak.status, weak.header("www-authenticate")), (403, challenge.as_str()));
    assert_eq!((post("Bearer bad").status, post("Bearer later").status), (401, 503));
    assert_eq!(post("Bearer good").json()["result"]["content"][0]["text"], "subject");
    assert_eq!(super::code(&post("Bearer good").json()["result"]), "RATE_LIMIT_EXCEEDED");
}

#[test]
fn local_access_lets_in_only_what_it_knows_to_be_local_or_granted() {
    let router = || server(&["a"]).router(Access::local());
    let far = axum::extract::ConnectInfo(SocketAddr::from(([192, 0, 2, 1], 1)));
    for (app, knows_peers, status) in [
        (router(), true, 200),
        (router(), false, 403),
        (router().layer(axum::Extension(far)), false, 403),
        (router().layer(axum::Extension(Grant::new(Caller::new("mine")))), false, 200),
    ] {
        let (_runtime, site) = host(app, knows_peers);
        assert_eq!(site.post(&[], &initialize()).status, status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_or_endless_body_is_cut_off() {
    let mut router =
        server(&["a"]).router(Access::local()).layer(axum::Extension(Grant::new(Caller::new("a"))));
    for (chunk, pause, status) in [(1, Duration::from_secs(1), 408), (1 << 20, Duration::ZERO, 413)]
    {
        let chunks = futures_util::stream::repeat(Bytes::from(vec![b' '; chunk])).then(
            move |chunk| async move {
                tokio::time::sleep(pause).await;
                Ok::<_, Infallible>(chunk)
            },
        );
        let request =
            axum::http::Request::post("http://localhost/mcp").body(Body::from_stream(chunks));
        assert_eq!(router.call(request.unwrap()).await.unwrap().status(), status);
    }
}

#[test]
fn a_server_says_who_it_is_and_links_its_spans() {
    let (sender, linked) = std::sync::mpsc::channel();
    let nothing = async |_: Value, _| Ok::<_, CodedError>(());
    let executor = Executor::builder().register(Contract::new("a", "Does nothing."), nothing);
    let server = Server::builder(executor.build().unwrap())
        .identity("shop", "2.0.0")
        .instructions("Ask first.")
        .link_spans(move |_, trace| sender.send(trace.traceparent().to_owned()).unwrap());
    let (_runtime, site) = host(server.build().unwrap().router(Access::local()), true);

    let info = &site.post(&[], &initialize()).json()["result"];
    assert_eq!(info["serverInfo"], json!({"name": "shop", "version": "2.0.0"}));
    assert_eq!(info["instructions"], "Ask first.");
    let traceparent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
    site.ask(&[], "tools/call", json!({"name": "a", "_meta": {"traceparent": traceparent}}));
    assert_eq!(linked.try_recv().unwrap(), traceparent);
}

/// A server with a tool and a prompt of its own.
struct Mine;

impl ServerHandler for Mine {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().build())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        (name == "mine").then(|| Tool::new("mine", "Is not a skill.", JsonObject::new()))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(Vec::from_iter(self.get_tool("mine"))))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let content = vec![ContentBlock::text(format!("my {}", params.name))];
        let fails = params.arguments.is_some_and(|it| it.contains_key("fail"));
        Ok(if fails { CallToolResult::error(content) } else { CallToolResult::success(content) }
            .into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(vec![Prompt::new("greeting", None::<String>, None)]))
    }
}

#[tokio::test]
async fn skills_stand_beside_a_servers_own_tools_and_prompts() {
    let grant = || Grant::new(Caller::new("agent"));
    assert!(
        server(&["mine"])
            .beside(Mine, grant())
            .is_err_and(|error| error.to_string().contains("`mine`"))
    );

    let (near, far) = tokio::io::duplex(1 << 16);
    let both = server(&["a", "b", "c"]).beside(Mine, grant()).unwrap();
    tokio::spawn(async { both.serve(far).await.unwrap().waiting().await });
    let mut stream = BufReader::new(near);
    let mut ask = async |message: Value| {
        stream.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        let mut line = String::new();
        stream.read_line(&mut line).await.unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    };
    let with = |method, params| request(LEGACY, 1, method, params);

    assert_eq!(ask(initialize()).await["capabilities"], json!({"prompts": {}, "tools": {}}));
    assert_eq!(names(&ask(with("prompts/list", json!({}))).await["prompts"]), ["greeting"]);
    let first = ask(with("tools/list", json!({}))).await;
    assert_eq!(names(&first["tools"]), ["mine", "a", "b"]);
    let last = ask(with("tools/list", json!({"cursor": first["nextCursor"]}))).await;
    assert_eq!((names(&last["tools"]), last.get("nextCursor")), (vec!["c"], None));
    assert_eq!(
        ask(with("tools/call", call("mine", json!({})))).await["content"][0]["text"],
        "my mine"
    );
    assert_eq!(ask(with("tools/call", call("c", json!({})))).await["content"][0]["text"], "agent");
}

#[tokio::test]
async fn a_handler_without_tools_takes_the_skills_identity_and_instructions() {
    struct Empty;
    impl ServerHandler for Empty {}

    let server = Server::builder(executor(&["a"])).identity("shop", "2.0.0").instructions("Ask.");
    let both = server.build().unwrap().beside(Empty, Grant::new(Caller::new("agent"))).unwrap();
    let (near, far) = tokio::io::duplex(1 << 16);
    tokio::spawn(async { both.serve(far).await.unwrap().waiting().await });
    let client = ().serve(near).await.unwrap();

    let info = json!(*client.peer_info().unwrap());
    assert_eq!(info["serverInfo"], json!({"name": "shop", "version": "2.0.0"}));
    assert_eq!(info["instructions"], "Ask.");
    assert_eq!(names(&json!(client.list_all_tools().await.unwrap())), ["a"]);
}

#[test]
fn a_handler_is_served_beside_the_skills_on_our_own_transport() {
    let server = Server::builder(executor(&["a"])).beside(Mine).build().unwrap();
    let (_runtime, site) = host(server.router(Access::local()), true);
    assert_eq!(names(&site.ask(&[], "tools/list", json!({}))["result"]["tools"]), ["mine", "a"]);
    assert_eq!(names(&site.ask(&[], "prompts/list", json!({}))["result"]["prompts"]), ["greeting"]);
    let mine = site.ask(&[], "tools/call", call("mine", json!({})));
    assert_eq!(mine["result"]["content"][0]["text"], "my mine");
    let taken = Server::builder(executor(&["mine"])).beside(Mine).build().unwrap_err();
    assert!(taken.to_string().contains("`mine`"), "{taken}");
}

#[test]
fn a_skill_sees_only_the_headers_that_were_named() {
    let tell = async |_: Value, cx: Context| {
        Ok::<_, CodedError>(format!("{:?} {:?}", cx.header("x-tenant"), cx.header("cookie")))
    };
    let executor =
        Executor::builder().register(Contract::new("a", "Tells."), tell).build().unwrap();
    let server = Server::builder(executor).pass_headers(["X-Tenant"]).build().unwrap();
    let (_runtime, site) = host(server.router(Access::local()), true);
    let headers = [("X-Tenant", "acme"), ("X-Tenant", "apex"), ("Cookie", "private")];
    let answer = site.ask(&headers, "tools/call", json!({"name": "a"}));
    assert_eq!(answer["result"]["content"][0]["text"], r#"Some("acme, apex") None"#);
}

#[test]
fn a_result_past_the_limit_is_cut_and_is_no_fault() {
    let repeat = async |input: Value, _| {
        Ok::<_, CodedError>("é".repeat(input["times"].as_u64().unwrap().try_into().unwrap()))
    };
    let mut contract = Contract::new("a", "Repeats a letter.");
    contract.input_schema = json!({"type": "object", "properties": {"times": {"type": "integer"}}});
    let executor = Executor::builder().register(contract, repeat).build().unwrap();
    let server = Server::builder(executor.clone()).result_limit(1_000).build().unwrap();
    let (_runtime, site) = host(server.router(Access::local()), true);
    let result =
        |times| site.ask(&[], "tools/call", call("a", json!({"times": times})))["result"].take();

    assert_eq!(result(500)["isError"], false);
    let cut = result(5_000);
    let text = cut["content"][0]["text"].as_str().unwrap();
    assert!(text.contains("succeeded") && text.contains("10000") && text.contains("éé"), "{text}");
    assert_eq!(
        (super::code(&cut), cut.get("structuredContent")),
        (&json!("RESOURCE_EXHAUSTION"), None)
    );
    assert!(cut.to_string().len() < 2_000, "{cut}");
    let total = executor.monitors().next().unwrap().total();
    assert_eq!((total.successes, total.faults), (2, 0));
}

#[test]
fn a_handler_beside_the_skills_is_held_to_grants_filters_and_limits() {
    let start = |builder: Builder, grant: Grant| {
        let router = builder.beside(Mine).build().unwrap().router(Access::local());
        host(router.layer(axum::Extension(grant)), false)
    };
    let (builder, grant) = (|| Server::builder(executor(&["a"])), || Grant::new(Caller::new("a")));
    let mine = |site: &Site| site.ask(&[], "tools/call", call("mine", json!({})));
    for (builder, grant, prompts) in [
        (builder(), grant().read_only(), 1),
        (builder(), grant().only(["a"]), 0),
        (builder().offer(|contract| contract.read_only), grant(), 1),
        (builder().offer(|contract| contract.name == "a"), grant(), 0),
    ] {
        let (_runtime, site) = start(builder, grant);
        assert!(
            !names(&site.ask(&[], "tools/list", json!({}))["result"]["tools"]).contains(&"mine")
        );
        assert_eq!(mine(&site)["error"]["code"], -32602);
        assert_eq!(
            names(&site.ask(&[], "prompts/list", json!({}))["result"]["prompts"]).len(),
            prompts
        );
    }
    let (_runtime, site) = start(builder().result_limit(3), grant().rate("1/h".parse().unwrap()));
    assert_eq!(super::code(&mine(&site)["result"]), "RESOURCE_EXHAUSTION");
    assert_eq!(super::code(&mine(&site)["result"]), "RATE_LIMIT_EXCEEDED");

    let (_runtime, site) = start(builder().result_limit(2), grant());
    let failed = site.ask(&[], "tools/call", json!({"name": "mine", "arguments": {"fail": true}}));
    let text = "m… (cut from 7 bytes to the limit of 2) …e";
    assert_eq!(failed["result"]["content"][0]["text"], text, "{failed}");
}
