//! The examples, served to MCP's official clients.

use std::io::{BufRead, BufReader, Seek};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use skills_core::Blob;

use crate::{ROOT, program, run, sample};

const SERVE: [&str; 3] = ["serve", "--no-history", "--older-majors"];

/// Runs `client`, given the URL of `server`, and gives what it printed.
pub(crate) fn against(server: &mut Command, client: impl FnOnce(&str) -> Command) -> String {
    let mut server = server.args(["--http", "0"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    let url = log.find_map(|line| Some(line.unwrap().strip_prefix("listening on ")?.to_owned()));
    let output = client(&url.unwrap())
        .current_dir(format!("{ROOT}/../tests/skills-host-tests/outside"))
        .output();
    server.kill().and_then(|()| server.wait()).unwrap();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The clients hold each result to the tool's output schema themselves.
fn list_and_call(interpreter: &str, script: &str, connections: usize) {
    let file = |name| Blob::from(sample(name));
    let mut calls = tempfile::tempfile().unwrap();
    let list = json!([
        {"name": "invoice_extraction", "arguments": {"image_bytes": file("invoice-en.pdf")}},
        {"name": "invoice_extraction", "arguments": {"image_bytes": file("no-text.pdf")}},
        {"name": "text_extract_keywords_v1", "arguments": {"text": "Bolts, bolts and nuts."}},
        {"name": "data_parse_csv", "arguments": {"file": file("parts.csv")}},
    ]);
    serde_json::to_writer(&calls, &list).unwrap();
    calls.rewind().unwrap();
    let printed = against(program().args(SERVE), |url| {
        let mut client = Command::new(interpreter);
        client.args([script, url]).arg(program().get_program()).args(SERVE).stdin(calls);
        client
    });

    let skills = run(&["list"]).stdout.lines().count();
    assert_eq!(printed.lines().count(), connections);
    for line in printed.lines() {
        let seen: Value = serde_json::from_str(line).unwrap();
        assert_eq!(seen["tools"].as_array().unwrap().len(), skills);
        let [invoice, scan, keywords, table] = &seen["results"].as_array().unwrap()[..] else {
            panic!("{seen}")
        };
        assert_eq!(invoice["structuredContent"]["amount"], 1234.56, "{invoice}");
        assert_eq!(scan["_meta"]["skills/error"]["code"], "IMAGE_CORRUPT", "{scan}");
        assert!(keywords["structuredContent"].to_string().contains("bolts"), "{keywords}");
        assert_eq!(table["isError"], false, "{table}");
    }
}

#[test]
#[ignore = "needs Node 24"]
fn the_typescript_clients_list_and_call() {
    list_and_call("node", "mcp-clients.js", 6);
}

#[test]
#[ignore = "needs Python"]
fn the_python_client_lists_and_calls() {
    list_and_call(
        &format!("{ROOT}/../tests/skills-host-tests/outside/.venv/bin/python"),
        "mcp_client.py",
        4,
    );
}

#[test]
#[ignore = "needs Node 24"]
fn inspector_finds_every_schema_portable() {
    let list = against(program().args(SERVE), |url| {
        let mut inspector = Command::new("npx");
        inspector.args([
            "--no",
            "--",
            "mcp-inspector",
            "--cli",
            url,
            "--method",
            "tools/list",
            "--strict",
        ]);
        inspector
    });
    assert!(list.contains("invoice_book"), "{list}");
}
