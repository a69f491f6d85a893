//! Skills that are added while a server runs.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::http::start;
use super::{Client, LEGACY, MODERN, call, initialize, names, request, served};

const CHANGED: &str = "notifications/tools/list_changed";

fn subscription() -> Value {
    json!({"notifications": {"toolsListChanged": true}})
}

#[test]
fn a_client_on_stdio_is_told_of_a_new_skill_and_can_call_it() {
    for revision in [LEGACY, MODERN] {
        let mut client = Client::start(revision, &[]);
        if revision == LEGACY {
            client.send_line(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        } else {
            client.send(9, "subscriptions/listen", subscription());
            assert_eq!(client.receive()["method"], "notifications/subscriptions/acknowledged");
        }
        assert!(!names(&client.tools()).contains(&"luck_tell"));

        client.send(2, "tools/call", call("skill_add", json!({"name": "luck_tell"})));
        let messages = [client.receive(), client.receive()];
        assert!(messages.iter().any(|message| message["method"] == CHANGED), "{messages:?}");
        assert!(names(&client.tools()).contains(&"luck_tell"));
        assert_eq!(client.call("luck_tell", json!({}))["content"][0]["text"], "7");

        drop(client.server.0.stdin.take());
        if revision == MODERN {
            assert!(client.receive()["result"].is_object(), "the server ends the subscription");
        }
        assert!(client.server.0.wait().unwrap().success());
    }
}

#[test]
#[cfg(unix)]
fn a_subscriber_over_http_is_told_of_a_new_skill_until_the_server_stops() {
    let (server, site) = start(&mut served(&[]));
    let handshake = site.post(&[], &initialize()).json();
    assert_eq!(handshake["result"]["capabilities"]["tools"], json!({}));

    let headers = [("MCP-Protocol-Version", MODERN), ("Mcp-Method", "subscriptions/listen")];
    let listen = request(MODERN, 9, "subscriptions/listen", subscription());
    let stream = BufReader::new(site.open("POST /mcp", &headers, &listen.to_string()));
    let mut events = stream.lines().map(Result::unwrap).filter(|line| line.starts_with("data:"));
    assert!(events.next().unwrap().contains("acknowledged"));

    site.ask(&[], "tools/call", call("skill_add", json!({"name": "luck_tell"})));
    assert!(events.next().unwrap().contains(CHANGED));
    server.terminate();
    assert!(events.next().unwrap().contains(r#""result""#));
}
