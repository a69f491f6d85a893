//! MCP's own conformance tool, Inspector and clients.

use std::process::Command;

use rmcp::model::*;
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext};
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{ClientHandler, RoleClient};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::http::start;
use super::{LEGACY, MODERN, served};

pub(super) const OUTSIDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/outside");

/// The beginnings of the names of the scenarios that need sampling, roots or logging, which are
/// deprecated.
const LEFT_OUT: [&str; 7] = [
    "input-required-result-basic-sampling",
    "input-required-result-basic-list-roots",
    "input-required-result-multiple-input-requests",
    "input-required-result-capability-check",
    "tools-call-sampling",
    "logging-",
    "tools-call-with-logging",
];

/// The server scenarios that the tool scores for a revision.
fn scored(revision: &str) -> Vec<String> {
    let package = format!("{OUTSIDE}/node_modules/@modelcontextprotocol/conformance");
    let text = std::fs::read_to_string(format!("{package}/requirements/{revision}.yaml")).unwrap();
    let list = text.lines().skip_while(|line| *line != "server:").skip(1);
    list.map_while(|line| Some(line.strip_prefix("  - ")?.to_owned())).collect()
}

#[track_caller]
fn run(tool: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(format!("{OUTSIDE}/node_modules/.bin/{tool}"));
    let run = crate::feed(command.args(arguments).current_dir(OUTSIDE), b"");
    assert_eq!(run.status, 0, "{arguments:?}\n{}{}", run.stdout, run.stderr);
    run.stdout
}

/// Runs the scored scenarios, of which there must be `count`, and those in `unscored`.
fn pass(revision: &str, count: usize, unscored: &[&str]) {
    let mut scenarios = scored(revision);
    scenarios.retain(|name| !LEFT_OUT.iter().any(|start| name.starts_with(start)));
    assert_eq!(scenarios.len(), count, "{scenarios:?}");
    pass_each(revision, scenarios.iter().map(String::as_str).chain(unscored.iter().copied()));
}

fn pass_each<'a>(revision: &str, scenarios: impl IntoIterator<Item = &'a str>) {
    let (_server, site) = start(&mut served(&[]));
    let url = format!("http://{}/mcp", site.0);
    for scenario in scenarios {
        let chosen = ["server", "--url", &url, "--spec-version", revision, "--scenario", scenario];
        // Without `--force`, the tool skips the scenarios of an extension.
        let report = run(
            "conformance",
            &[&chosen[..], &["--force", "--expected-failures", "conformance.yaml"]].concat(),
        );
        assert!(
            !report.contains("Passed: 0/") && report.contains(" 0 warnings"),
            "{scenario}\n{report}"
        );
    }
}

#[test]
#[ignore = "needs Node 24"]
fn the_scenarios_with_a_handshake_pass() {
    pass(LEGACY, 27, &["json-schema-2020-12", "server-session-lifecycle"]);
}

#[test]
#[ignore = "needs Node 24"]
fn the_scenarios_without_a_handshake_pass() {
    let unscored =
        ["json-schema-2020-12", "http-header-validation", "http-custom-header-server-validation"];
    pass(MODERN, 33, &unscored);
}

/// The tool skips `tasks-status-notifications` itself, and `tasks-required-task-error` needs a tool
/// that refuses to run as an ordinary call, which no skill does.
#[test]
#[ignore = "needs Node 24"]
fn the_scenarios_of_tasks_pass() {
    let scenarios = [
        "tasks-lifecycle",
        "tasks-capability-negotiation",
        "tasks-wire-fields",
        "tasks-request-state-removal",
        "tasks-mrtr-input",
        "tasks-mrtr-composition",
        "tasks-request-headers",
        "tasks-dispatch-and-envelope",
    ];
    pass_each(MODERN, scenarios);
}

#[test]
#[ignore = "needs Node 24"]
fn inspector_finds_every_schema_portable() {
    let (_server, site) = start(&mut served(&[]));
    let url = format!("http://{}/mcp", site.0);
    for era in ["legacy", "modern"] {
        let list = run(
            "mcp-inspector",
            &["--cli", &url, "--protocol-era", era, "--method", "tools/list", "--strict"],
        );
        assert!(list.contains("value_echo"), "{list}");
    }
}

/// What a client sees when it reads a resource, gets a prompt, and waits for two changes.
fn expected(revision: &str) -> Value {
    json!({
        "revision": revision,
        "resource": "{\"id\":7}",
        "prompt": "Compare tea with coffee.",
        "heard": ["notifications/tools/list_changed", "notifications/resources/updated"],
    })
}

/// Runs a script that connects in each of `revisions`, first on stdio and then over HTTP.
fn read_and_listen(interpreter: &str, script: &str, revisions: &[&str]) {
    let (_server, site) = start(&mut served(&[]));
    let mut client = Command::new(interpreter);
    client.args([script, &format!("http://{}/mcp", site.0)]).current_dir(OUTSIDE);
    let run =
        crate::feed(client.args([env!("CARGO_BIN_EXE_served"), "serve", "--no-history"]), b"");
    assert_eq!(run.status, 0, "{}", run.stderr);
    let seen = run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let expected = revisions.iter().flat_map(|revision| [expected(revision), expected(revision)]);
    assert_eq!(Vec::from_iter(seen), Vec::from_iter(expected));
}

#[test]
#[ignore = "needs Node 24"]
fn the_typescript_client_reads_and_hears_of_changes() {
    read_and_listen("node", "mcp-changes.js", &[LEGACY, MODERN]);
}

#[test]
#[ignore = "needs Python"]
fn the_python_client_reads_and_hears_of_changes() {
    read_and_listen(&format!("{OUTSIDE}/.venv/bin/python"), "mcp_changes.py", &[LEGACY, MODERN]);
}

/// Passes on the notifications that come without a subscription.
struct Listener(mpsc::UnboundedSender<&'static str>);

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        let _ = self.0.send(ToolListChangedNotificationMethod::VALUE);
    }

    async fn on_resource_updated(
        &self,
        _: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.0.send(ResourceUpdatedNotificationMethod::VALUE);
    }
}

async fn seen_by_rmcp<E, A>(
    revision: &str,
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Value
where
    E: std::error::Error + Send + Sync + 'static,
{
    const WATCHED: &str = "test://watched-resource";
    let lifecycle = match revision {
        MODERN => ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        },
        _ => ClientLifecycleMode::Initialize,
    };
    let (sender, mut unasked) = mpsc::unbounded_channel();
    let client = Listener(sender).serve_with_lifecycle(transport, lifecycle).await.unwrap();
    let resource = client.read_resource(ReadResourceRequestParams::new("test://template/7/data"));
    let prompt = GetPromptRequestParams::new("test_prompt_with_arguments")
        .with_arguments(object(json!({"arg1": "tea", "arg2": "coffee"})));
    let (resource, prompt) = (resource.await.unwrap(), client.get_prompt(prompt).await.unwrap());

    let mut subscription = None;
    if revision == MODERN {
        let filter = SubscriptionFilter::builder().tools_list_changed();
        let filter = filter.resource_subscription(WATCHED).build();
        subscription = Some(client.listen(filter).await.unwrap());
    } else {
        #[expect(deprecated, reason = "the revisions with a handshake subscribe this way")]
        client.subscribe(SubscribeRequestParams::new(WATCHED)).await.unwrap();
    }
    let mut heard = Vec::new();
    for (tool, arguments) in
        [("test_trigger_tool_change", json!({})), ("resource_touch", json!({"uri": WATCHED}))]
    {
        let call = CallToolRequestParams::new(tool).with_arguments(object(arguments));
        client.call_tool(call).await.unwrap();
        heard.push(match &mut subscription {
            Some(subscription) => json!(subscription.next().await.unwrap())["method"].take(),
            None => json!(unasked.recv().await),
        });
    }
    json!({
        "revision": client.peer_info().unwrap().protocol_version,
        "resource": json!(resource)["contents"][0]["text"],
        "prompt": json!(prompt)["messages"][0]["content"]["text"],
        "heard": heard,
    })
}

#[tokio::test]
async fn rmcps_client_reads_and_hears_of_changes() {
    use std::process::Stdio;

    let (_server, site) = start(&mut served(&[]));
    for revision in [LEGACY, MODERN] {
        let mut command = tokio::process::Command::from(served(&[]));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let pipes = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
        assert_eq!(seen_by_rmcp(revision, pipes).await, expected(revision));
        let http = StreamableHttpClientTransport::from_uri(format!("http://{}/mcp", site.0));
        assert_eq!(seen_by_rmcp(revision, http).await, expected(revision));
    }
}
