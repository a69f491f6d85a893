//! Servers that nobody here wrote, directly and through the gateway.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Site, as_given};
use crate::feed;
use crate::mcp::official::OUTSIDE;
use crate::mcp::{Running, call, until};
use crate::ports::Port;

/// What the official client sees of the server that `command` starts.
fn seen(site: &Site, calls: &Value, command: &[&str]) -> (Value, Vec<Value>) {
    let mut client = Command::new("node");
    client.arg(format!("{OUTSIDE}/mcp-results.js")).arg(calls.to_string()).args(command);
    let run = feed(client.current_dir(&site.0).env("SKILLS_HISTORY", site.path("history")), b"");
    let mut seen = run.json();
    let results = seen["results"].as_array().unwrap().iter().cloned().map(as_given).collect();
    (seen["tools"].take(), results)
}

/// Imports and checks the server of `entry`, and compares its results with those of `direct`.
fn assert_same(site: &Site, direct: &[&str], entry: Value, calls: &Value) {
    site.configure(json!({"outside": entry}));
    for command in
        [&["import", "--out", "contracts"][..], &["check", "contracts"], &["diff", "contracts"]]
    {
        let run = site.run(command);
        assert_eq!(run.status, 0, "{command:?}: {}{}", run.stdout, run.stderr);
    }
    let gateway = [env!("CARGO_BIN_EXE_gateway"), "serve", "--mcp-config", "servers.json"];
    let expected = seen(site, calls, direct);
    assert_eq!(seen(site, calls, &gateway), expected);
    assert_eq!(seen(site, calls, &[&gateway[..], &["--pin", "contracts"]].concat()), expected);
}

fn on_stdio(site: &Site, command: &[&str], calls: &Value) {
    assert_same(site, command, json!({"command": command[0], "args": command[1..]}), calls);
}

/// Starts a server, given the port's number, and gives its entry in a file of servers.
pub(super) fn on_http(port: &Port, command: impl FnOnce(&str) -> Command) -> (Running, Value) {
    let mut command = command(&port.to_string());
    let server = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    until(|| port.has_server());
    (server, json!({"url": format!("http://127.0.0.1:{port}/mcp")}))
}

#[test]
#[ignore = "needs Node 24"]
fn server_everything_gives_the_same_results() {
    let program = format!("{OUTSIDE}/node_modules/.bin/mcp-server-everything");
    let calls = json!([
        ["echo", {"message": "Grüße\n\"all\""}],
        ["get-sum", {"a": 0.1, "b": 2}],
        ["get-tiny-image", {}],
        ["get-annotated-message", {"messageType": "error", "includeImage": true}],
        ["get-resource-links", {"count": 2}],
        ["get-resource-reference", {"resourceId": -1}],
        ["get-structured-content", {"location": "Chicago"}],
        ["trigger-long-running-operation", {"duration": 0.2, "steps": 2}],
    ]);
    on_stdio(&Site::new(&[]), &[&program], &calls);
}

#[test]
#[ignore = "needs Node 24"]
fn server_filesystem_gives_the_same_results() {
    let (site, program) =
        (Site::new(&["files"]), format!("{OUTSIDE}/node_modules/.bin/mcp-server-filesystem"));
    site.write("files/logo.png", "not quite a picture");
    let calls = json!([
        ["write_file", {"path": "tea.md", "content": "Brew it.\n"}],
        ["edit_file", {"path": "tea.md", "edits": [{"oldText": "Brew", "newText": "Pour"}]}],
        ["read_text_file", {"path": "tea.md"}],
        ["read_text_file", {"path": "missing.md"}],
        ["read_text_file", {"path": "../servers.json"}],
        ["read_media_file", {"path": "logo.png"}],
        ["directory_tree", {"path": "."}],
    ]);
    on_stdio(&site, &[&program, "files"], &calls);
}

#[test]
#[ignore = "needs Node 24 and Python"]
fn a_fastmcp_server_gives_the_same_results_on_stdio_and_http() {
    let (python, script) =
        (format!("{OUTSIDE}/.venv/bin/python"), format!("{OUTSIDE}/fastmcp_server.py"));
    let lines = json!([{"item": "tea", "price": "4.20", "count": 2}, {"item": "cup", "price": 3}]);
    let calls = json!([
        ["order_total", {"lines": lines, "discount": [1, 10]}],
        ["word_count", {"text": "two words"}],
        ["word_count", {"text": ""}],
        ["logo", {}],
        ["stock_count", {}],
    ]);
    on_stdio(&Site::new(&[]), &[&python, &script], &calls);

    let port = Port::reserve();
    let (_server, entry) = on_http(&port, |port| {
        let mut command = Command::new(&python);
        command.args([&script, port]);
        command
    });
    let site = Site::new(&[]);
    assert_same(&site, &[&python, &script], entry, &calls);

    let (mut client, mut params) = (site.serve(&[]), call("stock_count", json!({})));
    params["_meta"] = json!({"progressToken": 7});
    client.send(1, "tools/call", params);
    assert_eq!(client.receive()["params"]["message"], "half of it");
}

#[test]
#[ignore = "needs Python"]
fn a_server_at_a_url_is_listed_again_after_it_has_been_away() {
    let start = |port: &str| {
        let mut command = Command::new(format!("{OUTSIDE}/.venv/bin/python"));
        command.args([&format!("{OUTSIDE}/fastmcp_server.py"), port]);
        command
    };
    let port = Port::reserve();
    let (server, entry) = on_http(&port, start);
    let site = Site::new(&[]);
    site.configure(
        json!({"shop": {"url": format!("{}?key=hush", entry["url"].as_str().unwrap())}}),
    );
    let mut client = site.serve(&[]);
    let mut count = || client.call("word_count", json!({"text": "a"}));
    assert_eq!(count()["isError"], false);

    drop(server);
    until(|| count()["_meta"]["skills/error"]["retryable"] == true);
    site.await_log("cannot use the MCP server `shop`");
    let _server = on_http(&port, start);
    until(|| count()["isError"] == false);
    assert!(!site.read("log").contains("hush"), "{}", site.read("log"));
}
