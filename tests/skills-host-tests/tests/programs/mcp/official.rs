//! MCP's own conformance tool and Inspector.

use std::process::Command;

use super::http::start;
use super::{LEGACY, MODERN, served};

const OUTSIDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/outside");

const FOR_BOTH: [&str; 11] = [
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-mixed-content",
    "tools-call-error",
    "tools-call-with-progress",
    "json-schema-2020-12",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
];

#[track_caller]
fn run(tool: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(format!("{OUTSIDE}/node_modules/.bin/{tool}"));
    let run = crate::feed(command.args(arguments).current_dir(OUTSIDE), b"");
    assert_eq!(run.status, 0, "{arguments:?}\n{}{}", run.stdout, run.stderr);
    run.stdout
}

fn pass(revision: &str, own_scenarios: &[&str]) {
    let (_server, site) = start(&mut served(&[]));
    let url = format!("http://{}/mcp", site.0);
    for scenario in FOR_BOTH.iter().chain(own_scenarios) {
        let chosen = ["server", "--url", &url, "--spec-version", revision, "--scenario", scenario];
        let report = run(
            "conformance",
            &[&chosen[..], &["--expected-failures", "conformance.yaml"]].concat(),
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
    pass(LEGACY, &["server-initialize", "ping", "server-session-lifecycle"]);
}

#[test]
#[ignore = "needs Node 24"]
fn the_scenarios_without_a_handshake_pass() {
    let own = [
        "http-header-validation",
        "http-custom-header-server-validation",
        "server-stateless",
        "caching",
    ];
    pass(MODERN, &own);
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
