//! Skills that are added, and resources that change, while a server runs.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::http::{Answer, Site, start};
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

const WATCHED: &str = "test://watched-resource";

/// The messages on the stream of a session.
fn open_stream(site: &Site, session: (&str, &str)) -> impl Iterator<Item = Value> + use<> {
    let mut lines =
        BufReader::new(site.open("GET /mcp", &[session], "")).lines().map_while(Result::ok);
    assert_eq!(lines.next().unwrap(), "HTTP/1.1 200 OK");
    lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
}

#[test]
fn a_session_hears_only_of_the_resources_that_it_follows_until_it_ends() {
    let (_server, site) = start(&mut served(&[]));
    let opened = site.post(&[], &initialize());
    assert_eq!(opened.json()["result"]["capabilities"]["tools"], json!({"listChanged": true}));
    let session = ("Mcp-Session-Id", opened.header("mcp-session-id"));
    let ask = |method, uri| site.ask(&[session], method, json!({"uri": uri}));
    let touch = |uri| site.ask(&[], "tools/call", call("resource_touch", json!({"uri": uri})));
    let mut events = open_stream(&site, session);

    // This client lacks the scope of the vault.
    for uri in ["vault://gold", "no://such"] {
        assert_eq!(ask("resources/subscribe", uri)["error"]["code"], -32002);
    }
    for uri in [WATCHED, "files:///a"] {
        assert_eq!(ask("resources/subscribe", uri)["result"], json!({}));
    }
    assert_eq!(ask("resources/unsubscribe", "files:///a")["result"], json!({}));
    for uri in ["vault://gold", "files:///a", "files:///b", WATCHED] {
        touch(uri);
    }
    assert_eq!(events.next().unwrap()["params"]["uri"], WATCHED);
    site.ask(&[], "tools/call", call("test_trigger_prompt_change", json!({})));
    assert_eq!(events.next().unwrap()["method"], "notifications/prompts/list_changed");

    assert_eq!(Answer::read(site.open("DELETE /mcp", &[session], "")).status, 204);
    assert_eq!(events.next(), None);
}

#[test]
fn a_change_before_the_stream_opens_is_not_lost() {
    let (_server, site) = start(&mut served(&[]));
    let opened = site.post(&[], &initialize());
    let session = ("Mcp-Session-Id", opened.header("mcp-session-id"));
    site.ask(&[session], "resources/subscribe", json!({"uri": WATCHED}));
    site.ask(&[session], "tools/call", call("test_trigger_tool_change", json!({})));
    site.ask(&[session], "tools/call", call("resource_touch", json!({"uri": WATCHED})));

    let mut events = open_stream(&site, session);
    assert_eq!(events.next().unwrap()["method"], CHANGED);
    assert!(events.any(|event| event["params"]["uri"] == WATCHED));
}

#[test]
fn a_client_can_follow_only_so_many_resources() {
    let mut client = Client::start(LEGACY, &[]);
    let mut follow = |n| client.ask("resources/subscribe", json!({"uri": format!("files:///{n}")}));
    assert!((0..256).all(|n| follow(n).get("result").is_some()));
    assert!(follow(256)["error"]["message"].as_str().unwrap().contains("256 URIs"));
    assert_eq!(follow(0)["result"], json!({}));
}

#[test]
fn a_subscription_past_a_limit_is_refused() {
    let mut client = Client::start(MODERN, &[]);
    let uris = Vec::from_iter((0..257).map(|n| format!("files:///{n}")));
    let many = json!({"notifications": {"resourceSubscriptions": uris}});
    assert_eq!(client.ask("subscriptions/listen", many)["error"]["code"], -32602);

    let mut heavy = subscription();
    heavy["_meta"]["padding"] = json!("a".repeat(500_000));
    for id in [2, 3, 4] {
        client.send(id, "subscriptions/listen", heavy.clone());
    }
    client.send(1, "tools/call", call("clock_wait", json!({"milliseconds": 3_000})));
    let answer = std::iter::repeat_with(|| client.receive()).find(|it| it.get("id").is_some());
    assert!(answer.unwrap()["error"]["message"].as_str().unwrap().contains("64 MiB"));
}

#[test]
fn a_change_right_after_the_acknowledgement_is_heard_however_its_uri_is_spelt() {
    let mut client = Client::start(MODERN, &[]);
    for id in 10..110 {
        let filter = json!({"resourceSubscriptions": [format!("files:///a%20{id}")]});
        client.send(id, "subscriptions/listen", json!({"notifications": filter}));
        client.receive();
        client.send(
            1,
            "tools/call",
            call("resource_touch", json!({"uri": format!("files:///a {id}")})),
        );
        let heard = [client.receive(), client.receive()].map(|mut it| it["params"]["uri"].take());
        assert!(heard.contains(&filter["resourceSubscriptions"][0]), "{heard:?}");
    }
}

#[test]
fn a_session_from_another_server_hears_of_each_resource_that_it_may_read() {
    let [(_first, first), (_second, second)] = [(); 2].map(|()| start(&mut served(&[])));
    let opened = first.post(&[], &initialize());
    let session = ("Mcp-Session-Id", opened.header("mcp-session-id"));
    let mut events = open_stream(&second, session);
    for uri in ["vault://gold", WATCHED] {
        second.ask(&[], "tools/call", call("resource_touch", json!({"uri": uri})));
    }
    assert_eq!(events.find_map(|it| it["params"].get("uri").cloned()).unwrap(), WATCHED);
}
