//! The notes server, as an MCP client and its author use it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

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
            "io.modelcontextprotocol/clientCapabilities": {},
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
    ask("tools/call", json!({"name": "note_delete", "arguments": {"name": "tea"}}));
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
