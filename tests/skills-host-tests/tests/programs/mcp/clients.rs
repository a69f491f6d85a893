//! What real HTTP clients and browsers do beside the specification.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;

use super::http::{Answer, start};
use super::{LEGACY, call, initialize, request, served};

#[test]
fn any_client_that_takes_json_is_answered_in_json() {
    let (_server, site) = start(&mut served(&[]));
    let params = json!({"name": "test_tool_with_progress", "_meta": {"progressToken": 1}});
    let body = request(LEGACY, 1, "tools/call", params).to_string();
    for (path, accept) in [
        ("/mcp", "Accept: */*\r\n"),
        ("/mcp", "Accept: application/json; q=0.9\r\n"),
        ("/mcp/", ""),
    ] {
        let mut stream = TcpStream::connect(&site.0).unwrap();
        let head = "Host: localhost\r\nConnection: close\r\nContent-Type: application/json";
        write!(
            stream,
            "POST {path} HTTP/1.1\r\n{accept}{head}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        assert_eq!(Answer::read(stream).json()["result"]["content"][0]["text"], "true", "{accept}");
    }
    assert_eq!(site.post(&[("Accept", "text/html")], &initialize()).status, 406);
}

#[test]
fn only_an_allowed_origin_gets_cors_and_its_preflight_needs_no_token() {
    const APP: &str = "https://app.example";
    let mut command = served(&["--allow-origin", APP]);
    let (_server, site) = start(command.env("SKILLS_TOKEN", "the-token-of-the-owner"));
    let preflight = |origin| {
        let asked = [
            ("Origin", origin),
            ("Access-Control-Request-Method", "POST"),
            ("Access-Control-Request-Headers", "authorization,mcp-name"),
        ];
        Answer::read(site.open("OPTIONS /mcp", &asked, ""))
    };
    let allowed = preflight(APP);
    assert_eq!((allowed.status, allowed.header("access-control-allow-origin")), (200, APP));
    assert_eq!(allowed.header("access-control-allow-headers"), "authorization,mcp-name");
    let other = preflight("https://other.example");
    assert!(other.status == 403 && other.body.contains("--allow-origin"));
    assert!(!other.head.contains("access-control"), "{}", other.head);

    // A page must be able to read the challenge, and the session's id.
    for (token, status) in [("Bearer the-token-of-the-owner", 200), ("Bearer another", 401)] {
        let answer = site.post(&[("Origin", APP), ("Authorization", token)], &initialize());
        assert_eq!((answer.status, answer.header("access-control-allow-origin")), (status, APP));
        assert_eq!(
            answer.header("access-control-expose-headers"),
            "mcp-session-id,www-authenticate"
        );
    }
}

#[test]
fn a_session_goes_on_at_a_server_that_never_saw_its_handshake() {
    let [(_first, first), (_second, second)] = [(); 2].map(|()| start(&mut served(&[])));
    let mut hello = initialize();
    hello["params"]["protocolVersion"] = json!("2024-11-05");
    hello["params"]["capabilities"] =
        json!({"roots": {}, "experimental": {"long": {"a": "b".repeat(5_000)}}});
    let opened = first.post(&[], &hello);
    let id = opened.header("mcp-session-id");
    assert!(id.len() < 200, "{id}");

    // That revision has no audio blocks, and its clients do not name it again.
    let (session, sound) = (
        [("Mcp-Session-Id", id)],
        request(LEGACY, 1, "tools/call", call("test_audio_content", json!({}))),
    );
    assert_eq!(second.post(&session, &sound).json()["result"]["content"][1]["type"], "resource");
    assert_eq!(second.post(&session, &initialize()).json()["result"]["protocolVersion"], LEGACY);

    assert_eq!(Answer::read(second.open("DELETE /mcp", &session, "")).status, 204);
    for id in [id, "made-up", &id.replace("2024-11-05", LEGACY)] {
        assert_eq!(second.post(&[("Mcp-Session-Id", id)], &sound).status, 404, "{id}");
        assert_eq!(second.post(&[("Mcp-Session-Id", id)], &initialize()).status, 200, "{id}");
    }
}

#[test]
fn a_refused_host_is_told_the_flag() {
    let (_server, site) = start(&mut served(&[]));
    let answer = site.post(&[("Host", "tools.example")], &initialize());
    assert!(answer.status == 403 && answer.body.contains("`--allow-host`"), "{}", answer.body);
}

#[test]
fn a_wildcard_for_origins_is_refused() {
    let refused = super::served(&["--http", "0", "--allow-origin", "*"]).output().unwrap();
    assert!(String::from_utf8(refused.stderr).unwrap().contains("name each origin in full"));
}
