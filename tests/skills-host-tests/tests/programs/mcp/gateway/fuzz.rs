//! Damaged files of servers, and damaged messages of a server.

use std::fs;

use serde_json::{Value, json};
use skills_core::Executor;
use skills_host::upstream::{Server, Upstream};
use skills_test_inputs::{Rng, cases, check_all, damage, damage_json};

use super::urls::{events, host, mock};
use super::{ROGUE, Site};

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

/// No server is started or reached.
#[test]
fn a_damaged_file_of_servers_is_read_or_named() {
    let sound = json!({"mcpServers": {
        "Größe": {"command": "a", "args": ["-y", 8, "${PATH}"], "env": {"A": "${B:-c}"}, "cwd": "d"},
        "far": {"type": "http", "url": "https://a.invalid/mcp", "headers": {"A": "b"}},
        "off": {"disabled": true, "disabledTools": []},
    }});
    let (site, commented) = (Site::new(&[]), format!("// Ours.\n{sound:#} /* The end. */"));
    let texts = cases(300).map(|mut rng| match rng.bool() {
        true => damage_json(&mut rng, &sound),
        false => damage(&mut rng, &commented),
    });
    check_all(texts, |text| {
        fs::write(site.path("servers.json"), text).unwrap();
        match Server::from_config(site.path("servers.json")) {
            Ok(servers) => assert!(!servers.is_empty()),
            Err(error) => assert!(error.to_string().contains("servers.json"), "{error}"),
        }
    });
}

#[test]
fn a_damaged_url_is_shown_as_an_origin_or_not_at_all() {
    let sound = "https://ann:hush@[::1]:8080/mcp?key=hush#a";
    check_all(cases(300).map(|mut rng| lossy(damage(&mut rng, sound))), |url| {
        let shown = Server::url(url).to_string();
        assert!(!shown.contains(['@', '?', '#']) && shown.matches('/').count() <= 2, "{shown}");
    });
}

/// One of the messages that a server may send during the call `ID`.
fn message(rng: &mut Rng) -> Value {
    let result =
        json!({"content": [{"type": "text", "text": "ß\n"}], "isError": false, "_meta": {}});
    let progress = json!({"progressToken": "ID", "progress": 1, "total": 2, "message": "a"});
    let messages = [
        json!({"jsonrpc": "2.0", "id": "ID", "result": result}),
        json!({"jsonrpc": "2.0", "id": "ID", "error": {"code": -32602, "message": "no"}}),
        json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress}),
        json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}),
    ];
    rng.choice(messages).unwrap()
}

/// Has the server say each text before its answer. The call must end, and the next must succeed.
async fn assert_outlasts(server: Server, texts: impl Iterator<Item = String>) {
    let upstream = Upstream::start([server]).await.unwrap();
    let executor = upstream.attach(Executor::builder().only([""; 0])).build().unwrap();
    for text in texts {
        let say = |line: &str| json!({"how": "say", "line": line}).to_string();
        let reply = executor.call_json("act", say(&text)).on_progress(|_| {}).await;
        assert!(reply.error().is_none_or(|it| it.code() != "TIMEOUT"), "{text}");
        // Several, so that the breaker stays closed.
        for _ in 0..3 {
            let reply = executor.call_json("act", say("")).await;
            assert!(reply.is_ok(), "{reply} after {text}");
        }
    }
}

#[tokio::test]
async fn a_connection_outlasts_damaged_lines() {
    let site = Site::new(&["a"]);
    let lines = cases(300).map(|mut rng| {
        let sound = message(&mut rng);
        lossy(damage_json(&mut rng, &sound))
    });
    assert_outlasts(Server::command(ROGUE, ["a"]).current_dir(site.0.path()), lines).await;
}

#[tokio::test]
async fn a_session_outlasts_damaged_events() {
    let answer = |call: &Value| {
        let said = call["params"]["arguments"]["line"].as_str().unwrap();
        let answer = json!({"jsonrpc": "2.0", "id": "ID", "result": {}});
        events(format!("{said}\n\ndata: {answer}\n\n").replace("\"ID\"", &call["id"].to_string()))
    };
    let texts = cases(200).map(|mut rng| {
        let sound = format!(": a\r\nevent: message\nid: 1\nretry: 9\ndata: {}", message(&mut rng));
        lossy(damage(&mut rng, sound))
    });
    assert_outlasts(Server::url(host(mock(answer)).await + "/mcp"), texts).await;
}
