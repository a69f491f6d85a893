//! The notes server, as an MCP client and its author use it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::clients::against;

fn notes(root: &tempfile::TempDir) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_notes"));
    command.env("NOTES_ROOT", root.path());
    command
}

#[test]
fn a_client_adds_reads_and_deletes_a_note() {
    let root = tempfile::tempdir().unwrap();
    let mut command = notes(&root);
    command.args(["serve", "--no-history"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.env_remove("RUST_LOG").stderr(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |method: &str, mut params: Value| {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
            "com.example/author": "the test",
        });
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
        serde_json::from_str::<Value>(&answers.next().unwrap().unwrap()).unwrap()
    };
    let add = |text| json!({"name": "note_add", "arguments": {"name": "tea", "text": text}});
    let read = json!({"uri": "notes://note/tea"});

    assert_eq!(ask("tools/call", add("Brew it."))["result"]["content"][1]["uri"], read["uri"]);
    let again = ask("tools/call", add("Boil it."));
    assert_eq!(again["result"]["_meta"]["skills/error"]["code"], "NOTE_EXISTS");
    let text = ask("resources/read", read.clone())["result"]["contents"][0]["text"].take();
    assert_eq!(text, "Brew it.\n\nBy the test\n");
    let index = ask("resources/read", json!({"uri": "notes://index"}));
    assert_eq!(index["result"]["contents"][0]["text"], r#"["tea"]"#);
    let review = ask("prompts/get", json!({"name": "note_review", "arguments": {"name": "tea"}}));
    assert_eq!(review["result"]["messages"][0]["content"]["resource"]["text"], text);
    let mut delete = json!({"name": "note_delete", "arguments": {"name": "tea"}});
    delete["requestState"] = ask("tools/call", delete.clone())["result"]["requestState"].take();
    delete["inputResponses"] = json!({"confirm": {"action": "accept"}});
    ask("tools/call", delete);
    assert_eq!(ask("resources/read", read)["error"]["code"], -32602);

    let ended = server.wait_with_output().unwrap();
    assert!(ended.status.success());
    assert_eq!(String::from_utf8_lossy(&ended.stderr), "", "a client's mistake is not logged");
}

#[test]
fn its_read_only_skills_pass_the_stock_tests() {
    let root = tempfile::tempdir().unwrap();
    let run = notes(&root).current_dir(&root).arg("test").output().unwrap();
    let report = String::from_utf8_lossy(&run.stdout);
    assert!(run.status.success() && report.contains("note_review"), "{report}");
}

/// Runs a script whose clients each decline a deletion, and then confirm it.
fn decline_and_confirm(interpreter: &str, script: &str, connections: usize) {
    const TOKEN: &str = "the-token-of-the-writer";
    let (root, tokens) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&tokens, format!("- {{id: writer, token: {TOKEN}, scopes: ['notes:delete']}}"))
        .unwrap();
    let serve = ["serve", "--no-history", "--root", root.path().to_str().unwrap()];
    let mut server = notes(&root);
    server.args(serve).arg("--tokens").arg(tokens.path());
    let printed = against(&mut server, |url| {
        let mut client = Command::new(interpreter);
        client.args([script, url, TOKEN, env!("CARGO_BIN_EXE_notes")]).args(serve);
        client
    });
    let question = r#"Delete the note "tea"?"#;
    let seen = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let expected = json!([question, true, r#"["tea"]"#, question, false, "[]"]);
    assert_eq!(Vec::from_iter(seen), vec![expected; connections]);
}

#[test]
#[ignore = "needs Node 24"]
fn the_typescript_clients_decline_and_confirm_a_deletion() {
    decline_and_confirm("node", "mcp-confirm.js", 6);
}

#[test]
#[ignore = "needs Python"]
fn the_python_client_declines_and_confirms_a_deletion() {
    let python = format!("{}/../tests/skills-host-tests/outside/.venv/bin/python", crate::ROOT);
    decline_and_confirm(&python, "mcp_confirm.py", 4);
}
