//! Resources, prompts and completions.

use serde_json::{Value, json};

use super::http::{Answer, start};
use super::{Client, LEGACY, MODERN, call, cancel, initialize, names, request, served, until};

fn read(client: &mut Client, uri: &str) -> Value {
    client.ask("resources/read", json!({"uri": uri}))
}

#[test]
fn each_kind_of_skill_is_in_its_own_list_and_answers_only_its_own_method() {
    let mut client =
        Client::start(MODERN, &["--only", "vault_gold,file_path,text_review,math_add"]);
    let mut list = |method, key: &str| client.ask(method, json!({}))["result"][key].take();
    assert_eq!(names(&list("tools/list", "tools")), ["math_add"]);
    assert_eq!(list("resources/list", "resources")[0]["uri"], "vault://gold");
    let templates = list("resources/templates/list", "resourceTemplates");
    assert_eq!(names(&templates), ["file_path"]);
    assert_eq!(templates[0]["uriTemplate"], "files:///{+path}");
    let prompt = &list("prompts/list", "prompts")[0];
    assert_eq!(
        (&prompt["title"], names(&prompt["arguments"])),
        (&json!("Review"), vec!["words", "tone"])
    );
    assert_eq!(prompt["arguments"][0]["required"], true);

    for (method, name) in [("tools/call", "vault_gold"), ("prompts/get", "math_add")] {
        assert_eq!(client.ask(method, json!({"name": name}))["error"]["code"], -32602);
    }
}

#[test]
fn a_resource_is_text_bytes_or_json() {
    let mut client = Client::start(LEGACY, &[]);
    for (uri, mime, key, value) in [
        ("test://static-text", "text/plain", "text", "A fixed text."),
        ("test://static-binary", "image/png", "blob", "iVBORw0KGgoAAAANSUhEUg=="),
        ("test://template/7/data", "application/json", "text", r#"{"id":7}"#),
        ("files:///a%20b/c", "text/x-path", "text", "a b/c"),
        ("files:///a/index", "text/plain", "text", "the index of a"),
    ] {
        let contents = json!([{"uri": uri, "mimeType": mime, key: value}]);
        assert_eq!(read(&mut client, uri)["result"]["contents"], contents);
    }
}

#[test]
fn a_uri_that_names_nothing_is_not_found_and_a_fault_hides_its_cause() {
    for (revision, not_found) in [(LEGACY, -32002), (MODERN, -32602)] {
        let mut client = Client::start(revision, &[]);
        for uri in [
            "no://such",
            "test://template/0/data",
            "test://template/seven/data",
            "files:///../etc",
            "files:///a/%2e%2e/%2E%2E/etc",
        ] {
            let error = &read(&mut client, uri)["error"];
            assert_eq!((&error["code"], &error["data"]["uri"]), (&json!(not_found), &json!(uri)));
        }
        let fault = &read(&mut client, "broken://disk")["error"];
        assert_eq!(fault["code"], -32603);
        assert!(!fault.to_string().contains("No such file"), "{fault}");
    }
}

#[test]
fn a_client_without_the_scope_neither_sees_nor_reads_a_resource() {
    let (_server, site) = start(&mut served(&[]));
    let listed = site.ask(&[], "resources/list", json!({}));
    let listed = names(&listed["result"]["resources"]);
    assert!(listed.contains(&"test_static_text") && !listed.contains(&"vault_gold"));
    let refused = site.ask(&[], "resources/read", json!({"uri": "vault://gold"}));
    assert_eq!(refused["error"]["message"], r#"there is no resource at "vault://gold""#);
}

#[test]
fn a_prompts_arguments_are_read_by_their_schema() {
    let mut client = Client::start(MODERN, &[]);
    let mut get = |arguments| client.ask("prompts/get", call("text_review", arguments));
    for (arguments, text) in [
        (json!({"words": "20", "tone": "Kind"}), "Review it in 20 words, Some(Kind)."),
        (json!({"words": 20}), "Review it in 20 words, None."),
        (json!({"words": "20", "tone": ""}), "Review it in 20 words, None."),
    ] {
        let message = json!({"role": "user", "content": {"type": "text", "text": text}});
        assert_eq!(get(arguments)["result"]["messages"], json!([message]));
    }
    for arguments in [json!({}), json!({"words": "many"})] {
        let error = &get(arguments)["error"];
        assert!(error["code"] == -32602 && error.to_string().contains("words"), "{error}");
    }
}

#[test]
fn an_enums_values_complete_what_was_typed() {
    let mut client = Client::start(MODERN, &[]);
    let mut complete = |prompt, name, value| {
        let reference = json!({"type": "ref/prompt", "name": prompt});
        let params = json!({"ref": reference, "argument": {"name": name, "value": value}});
        client.ask("completion/complete", params)
    };
    let found = json!({"values": ["Blunt", "Brief"], "total": 2, "hasMore": false});
    assert_eq!(complete("text_review", "tone", "b")["result"]["completion"], found);
    assert_eq!(complete("text_review", "words", "")["result"]["completion"]["values"], json!([]));
    assert_eq!(complete("no_such", "tone", "")["error"]["code"], -32602);
}

#[test]
fn a_call_by_name_reaches_no_path_that_a_uri_cannot() {
    let mut client = Client::start(MODERN, &[]);
    for (skill, start, safe, unsafe_values) in [
        ("file_path", "files:///", ["a/..b", "c:d"], ["", "/a", "a/../b", "..\\a", "C:\\a", "a\0"]),
        ("page_name", "pages://", ["...", "a.b"], ["", ".", "..", "a/b", "a\\b", "a\0"]),
    ] {
        for value in safe.iter().chain(&unsafe_values) {
            let encoded = String::from_iter(value.bytes().map(|byte| format!("%{byte:02X}")));
            let by_uri = read(&mut client, &format!("{start}{encoded}")).get("result").is_some();
            let mut by_name = std::process::Command::new(env!("CARGO_BIN_EXE_served"));
            let input = json!({"path": value}).to_string();
            let by_name = crate::feed(by_name.args(["call", skill, &input]), b"");
            let is_safe = safe.contains(value);
            assert!(is_safe || by_name.stdout.contains("outside its folder"), "{}", by_name.stdout);
            assert_eq!(
                (by_uri, by_name.status == 0),
                (is_safe, is_safe),
                "{value}: {}",
                by_name.stderr
            );
        }
    }
}

#[test]
fn a_withheld_resource_is_not_answered_by_a_wider_template() {
    let mut client = Client::start(MODERN, &["--only", "file_path"]);
    assert_eq!(read(&mut client, "files:///a/index")["error"]["code"], -32602);
    let (_server, site) = start(&mut served(&[]));
    let read = |uri| site.ask(&[], "resources/read", json!({"uri": uri}));
    assert_eq!(read("files:///vault/key")["error"]["code"], -32002);
    assert!(read("files:///hall/key").get("result").is_some());
}

#[test]
fn requests_just_before_the_end_of_the_input_are_answered() {
    for _ in 0..10 {
        let mut client = Client::start(MODERN, &[]);
        client.send(1, "resources/read", json!({"uri": "test://static-text"}));
        client.send(2, "prompts/get", json!({"name": "test_simple_prompt"}));
        drop(client.server.0.stdin.take());
        let answers = [client.receive(), client.receive()];
        assert!(answers.iter().all(|it| it.get("result").is_some()), "{answers:?}");
    }
}

#[test]
fn a_session_can_cancel_a_read() {
    let (_server, site) = start(&mut served(&[]));
    let opened = site.post(&[], &initialize());
    let session = [("Mcp-Session-Id", opened.header("mcp-session-id"))];
    let read = request(LEGACY, 2, "resources/read", json!({"uri": "clock://never"}));
    let waiting = site.open("POST /mcp", &session, &read.to_string());
    let count = || site.ask(&[], "tools/call", json!({"name": "clock_count_waiting"}));
    until(|| count()["result"]["content"][0]["text"] == "1");
    site.post(&session, &cancel(2));
    until(|| count()["result"]["content"][0]["text"] == "0");
    assert_eq!(Answer::read(waiting).json()["error"]["data"]["skills/error"]["code"], "CANCELLED");
}

#[test]
fn malformed_params_do_not_make_a_method_seem_missing() {
    let mut client = Client::start(LEGACY, &[]);
    for method in ["resources/read", "prompts/get", "completion/complete"] {
        assert_eq!(client.ask(method, json!({}))["error"]["code"], -32602, "{method}");
    }
    assert_eq!(
        client.ask("resources/unsubscribe", json!({"uri": "no://such"}))["result"],
        json!({})
    );
}

#[test]
fn a_server_whose_only_prompt_is_withheld_still_has_the_method() {
    let mut client = Client::start(MODERN, &["--only", "math_add"]);
    assert_eq!(client.ask("prompts/get", json!({"name": "text_review"}))["error"]["code"], -32602);
}
