//! Servers that die, hang or never start.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{Site, act, offered};
use crate::feed;
use crate::mcp::{Client, call, code, until};

fn process(client: &mut Client, tool: &str) -> Value {
    client.call(tool, act("tell"))["structuredContent"]["process"].take()
}

/// A process that has ended stays listed until its parent has waited for it.
fn is_running(process: &Value) -> bool {
    fs::read_to_string(Path::new("/proc").join(process.to_string()).join("stat"))
        .is_ok_and(|state| !state.contains(") Z "))
}

#[test]
fn a_server_that_dies_is_started_again_and_its_write_is_in_doubt() {
    let site = Site::new(&["a", "b"]);
    let mut client = site.serve(&[]);
    let [first, other] = ["a_act", "b_act"].map(|tool| process(&mut client, tool));
    let lost = client.call("a_act", act("crash"));
    assert_eq!(
        (code(&lost), &lost["_meta"]["skills/error"]["retryable"]),
        (&json!("UNAVAILABLE"), &json!(false))
    );
    site.await_log("exit status: 3, after it printed: out of luck");
    let second = process(&mut client, "a_act");
    assert!(second.is_number() && second != first, "{second}");
    assert_eq!(process(&mut client, "b_act"), other);
    assert_eq!(site.received("a", "tools/call").len(), 3, "the write was not sent again");
    until(|| feed(&mut site.command(&["journal", "--in-doubt"]), b"").stdout.contains("a_act"));
}

#[test]
fn a_server_that_does_not_start_harms_only_its_own_tools() {
    let site = Site::new(&["a", "b"]);
    site.write("b/tools.json", json!([{"name": "late", "inputSchema": {}}]));
    site.write("b/broken", "");
    site.write("overrides.yaml", "late: {rate_limit: 1/h}");
    let mut client = site.serve(&["--overrides", "overrides.yaml"]);
    assert_eq!(offered(&mut client), ["act", "math.add"]);
    site.await_log("exit status: 7, after it printed: no licence");
    let listed = site.run(&["list"]);
    assert!(listed.status == 2 && listed.stderr.contains("`b`"), "a report leaves out no server");

    fs::remove_file(site.path("b/broken")).unwrap();
    until(|| offered(&mut client).len() == 3);
    assert_eq!(client.call("late", json!({}))["isError"], false);
    assert_eq!(code(&client.call("late", json!({}))), "RATE_LIMIT_EXCEEDED");

    site.write("overrides.yaml", "lat: {enabled: false}");
    let typo = site.run(&["serve", "--overrides", "overrides.yaml"]);
    assert!(typo.status == 2 && typo.stderr.contains("did you mean `late`"), "{}", typo.stderr);
}

#[test]
fn a_server_that_hangs_is_killed_and_started_again() {
    let site = Site::new(&["a", "b"]);
    site.write("overrides.yaml", "a_act: {timeout: 2s}");
    let mut client = site.serve(&["--overrides", "overrides.yaml"]);
    let first = process(&mut client, "a_act");
    assert_eq!(code(&client.call("a_act", act("freeze"))), "TIMEOUT");
    assert_eq!(client.call("b_act", json!({}))["isError"], false);
    site.await_log("it has stopped answering");
    until(|| process(&mut client, "a_act").is_number() && !is_running(&first));
}

#[test]
fn a_server_that_answers_no_call_leaves_room_for_the_others() {
    let site = Site::new(&["a", "b"]);
    let mut client = site.serve(&[]);
    for id in 2..302 {
        client.send(id, "tools/call", call("a_act", json!({"how": "hang", "id": id})));
    }
    for _ in 0..300 - 224 {
        assert_eq!(code(&client.receive()["result"]), "RATE_LIMIT_EXCEEDED");
    }
    assert_eq!(client.call("b_act", json!({}))["isError"], false);
}

#[test]
fn a_write_that_times_out_is_not_cancelled_or_run_again() {
    let site = Site::new(&["a"]);
    site.write("overrides.yaml", "act: {timeout: 300ms}");
    let mut client = site.serve(&["--overrides", "overrides.yaml"]);
    assert_eq!(code(&client.call("act", act("slow"))), "TIMEOUT");
    let mut second = Value::Null;
    until(|| {
        second = client.call("act", act("slow"));
        code(&second) != "TIMEOUT"
    });
    assert_eq!(second["content"][0]["text"], "done", "{second}");
    assert_eq!(site.received("a", "tools/call").len(), 1);
    assert_eq!(site.received("a", "notifications/cancelled"), [Value::Null; 0]);
}

#[test]
fn no_server_outlives_a_gateway_that_is_killed() {
    let site = Site::new(&["a"]);
    let mut client = site.serve(&[]);
    let server = process(&mut client, "act");
    client.send(2, "tools/call", call("act", act("freeze")));
    until(|| site.received("a", "tools/call").len() == 2);
    drop(client);
    until(|| !is_running(&server));
}

#[test]
fn a_key_is_not_replayed_for_another_server() {
    let site = Site::new(&["a", "b"]);
    let keyed = |folder| {
        let server = format!("{} {folder}", super::ROGUE);
        feed(&mut site.command(&["call", "act", "--idempotency-key", "k", "--mcp", &server]), b"")
            .json()
    };
    assert_eq!([keyed("a")["ok"].take(), keyed("a")["ok"].take()], [true, true]);
    assert_eq!(site.received("a", "tools/call").len(), 1);
    assert_eq!(keyed("b")["ok"], false);
}

#[test]
fn each_mistake_in_naming_a_server_is_named() {
    let site = Site::new(&[]);
    let own = json!({"command": env!("CARGO_BIN_EXE_gateway"), "args": ["serve", "--mcp-config", "servers.json"]});
    site.configure(json!({"itself": own}));
    for (arguments, mistake) in [
        (&["--mcp", "no-such-program x"][..], "cannot start \"no-such-program\""),
        (&["--mcp", "'no-such-program x'"], "its arguments belong in `args`"),
        (&["--mcp", "a 'b"], "a quote is not closed"),
        (&["--mcp", "KEY=${NOT_SET} a"], "NOT_SET is not set"),
        (&["--mcp", "a", "--mcp-header", "A: b"], "exactly one --mcp URL"),
        (&["--pin", "contracts"], "--pin needs --mcp"),
        (&["--mcp-config", "servers.json"], "is one among its own servers?"),
    ] {
        let run = feed(site.command(&["list"]).args(arguments), b"");
        assert!(run.status == 2 && run.stderr.contains(mistake), "{arguments:?}: {}", run.stderr);
    }
}

#[test]
fn a_cancelled_write_ends_in_its_grace_and_keeps_its_slot() {
    let site = Site::new(&["a"]);
    site.write("overrides.yaml", "act: {max_concurrency: 1}");
    let mut client = site.serve(&["--overrides", "overrides.yaml"]);
    client.send(2, "tools/call", call("act", act("slow")));
    until(|| site.received("a", "tools/call").len() == 1);
    client.send_line(crate::mcp::cancel(2).to_string());
    let told = client.call("act", act("tell"));
    assert_eq!(told["structuredContent"]["slow"], 0, "{told}");
    assert_eq!(site.received("a", "notifications/cancelled"), [Value::Null; 0]);
}

#[test]
fn a_failed_listing_does_not_end_a_server() {
    let site = Site::new(&["a"]);
    let mut client = site.serve(&[]);
    let first = process(&mut client, "act");
    site.write("a/busy", "");
    client.call("act", act("change"));
    site.await_log("busy");
    assert_eq!(process(&mut client, "act"), first);
}

#[test]
fn a_call_that_waits_for_a_restart_does_not_reach_a_tool_that_has_drifted() {
    let site = Site::new(&["a"]);
    site.run(&["import", "--out", "contracts"]);
    let mut client = site.serve(&["--pin", "contracts"]);
    assert_eq!(offered(&mut client), ["act", "math.add"]);
    site.write("a/tools.json", json!([{"name": "math.add", "inputSchema": {}}]));
    site.write("a/slow", "");
    client.call("act", act("crash"));
    assert_ne!(client.call("math.add", json!({"a": 1, "b": 2}))["isError"], false);
    assert_eq!(site.received("a", "tools/call").len(), 1);
}

#[test]
fn a_protocol_error_does_not_free_a_key() {
    let site = Site::new(&["a"]);
    for _ in 0..2 {
        let run = site.run(&["call", "act", "how=refuse", "--idempotency-key", "k"]);
        assert_eq!(run.json()["error"]["code"], "FAILED");
    }
    assert_eq!(site.received("a", "tools/call").len(), 1);
}

#[test]
fn a_list_with_too_many_values_is_refused_before_it_is_parsed() {
    let site = Site::new(&["a"]);
    let zeros = "0,".repeat(1_000_000);
    site.write(
        "a/raw.json",
        format!(r#"[{{"name":"a","inputSchema":{{"examples":[{zeros}0]}}}}]"#),
    );
    let saved = |words| feed(&mut site.command(words), b"");
    for run in [
        site.run(&["list"]),
        saved(&["import", "a/raw.json", "--out", "contracts"]),
        saved(&["diff", "a/raw.json", "a/raw.json"]),
    ] {
        assert!(run.stderr.contains("past the limit of 1000000 JSON values"), "{}", run.stderr);
    }
}

#[test]
fn no_other_tool_is_suggested_for_one_that_is_disabled_or_withheld() {
    let site = Site::new(&["a"]);
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    site.write("a/tools.json", json!(["note_add", "note_ask", "note_all"].map(tool)));
    site.run(&["import", "--out", "contracts"]);
    let file = "contracts/note_all.v1.skill.yaml";
    site.write(file, site.read(file) + "title: Another\n");
    site.write("overrides.yaml", "note_ask: {enabled: false}");
    let mut client = site.serve(&["--pin", "contracts", "--overrides", "overrides.yaml"]);
    let mut message =
        |name| client.ask("tools/call", json!({"name": name}))["error"]["message"].take();
    assert_eq!(message("note_ask"), "there is no tool `note_ask`");
    assert_eq!(message("note_all"), "there is no tool `note_all`");
    assert_eq!(message("note_ad"), "there is no tool `note_ad`; did you mean `note_add`?");
}

#[test]
fn a_hidden_tool_looks_like_one_that_does_not_exist_while_a_server_is_down() {
    let site = Site::new(&["a", "b"]);
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    site.write("a/tools.json", json!(["note_add", "note_ask"].map(tool)));
    site.write("b/broken", "");
    let mut client = site.serve(&["--only", "note_add"]);
    for name in ["note_ask", "note_all"] {
        let message = client.ask("tools/call", json!({"name": name}))["error"]["message"].take();
        assert_eq!(message, format!("there is no tool `{name}`; did you mean `note_add`?"));
    }
}

#[test]
fn a_disabled_tool_that_is_not_served_looks_like_one_that_does_not_exist() {
    let site = Site::new(&["a"]);
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    site.write("a/tools.json", json!(["note_add", "note_ask"].map(tool)));
    site.write("overrides.yaml", "note_ask: {enabled: false}");
    let mut client = site.serve(&["--only", "note_add", "--overrides", "overrides.yaml"]);
    let message = client.ask("tools/call", json!({"name": "note_ask"}))["error"]["message"].take();
    assert_eq!(message, "there is no tool `note_ask`; did you mean `note_add`?");
}

#[test]
fn a_withheld_tool_that_is_not_served_looks_like_one_that_does_not_exist() {
    let site = Site::new(&["a"]);
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    site.write("a/tools.json", json!(["note_add", "note_ask"].map(tool)));
    site.run(&["import", "--out", "contracts"]);
    let file = "contracts/note_ask.v1.skill.yaml";
    site.write(file, site.read(file) + "title: Another\n");
    let mut client = site.serve(&["--only", "note_add", "--pin", "contracts"]);
    let message = client.ask("tools/call", json!({"name": "note_ask"}))["error"]["message"].take();
    assert_eq!(message, "there is no tool `note_ask`; did you mean `note_add`?");
}
