//! What is listed, and what a call gives.

use std::io::BufRead;

use serde_json::{Value, json};

use super::{Client, LEGACY, MODERN, call, code, names, served};

#[test]
fn a_struct_is_sent_as_text_and_as_structured_content() {
    for revision in [LEGACY, MODERN] {
        let result = Client::start(revision, &[]).call("math_add", json!({"a": 1, "b": "2"}));
        assert_eq!(result["content"], json!([{"type": "text", "text": r#"{"sum":3}"#}]));
        assert_eq!(result["structuredContent"], json!({"sum": 3}));
        assert_eq!(result["_meta"]["skills/version"], "2.1.0");
        assert_eq!(result["_meta"]["skills/call_id"].as_str().unwrap().len(), 32);
    }
}

#[test]
fn a_list_is_wrapped_only_for_revisions_that_need_an_object() {
    let mut old = Client::start(LEGACY, &[]);
    assert_eq!(
        old.tool("ledger_erase_page")["outputSchema"]["properties"]["result"]["type"],
        "array"
    );
    assert_eq!(
        old.call("ledger_erase_page", json!({"page": 7}))["structuredContent"],
        json!({"result": [7]})
    );
    // The schema decides, and not the value that happens to come.
    assert_eq!(
        old.call("value_echo", json!({"value": {}}))["structuredContent"],
        json!({"result": {}})
    );

    let mut new = Client::start(MODERN, &[]);
    assert_eq!(new.tool("ledger_erase_page")["outputSchema"]["type"], "array");
    assert_eq!(new.call("ledger_erase_page", json!({"page": 7}))["structuredContent"], json!([7]));
}

#[test]
fn a_field_that_may_be_skipped_is_not_required() {
    assert_eq!(
        Client::start(MODERN, &[]).tool("math_add")["outputSchema"]["required"],
        json!(["sum"])
    );
}

#[test]
fn hints_promise_no_more_than_the_contract() {
    let mut client = Client::start(MODERN, &[]);
    for (name, hints) in [
        (
            "math_add",
            json!({"readOnlyHint": true, "idempotentHint": true, "destructiveHint": false}),
        ),
        (
            "ledger_erase_page",
            json!({"readOnlyHint": false, "idempotentHint": true, "destructiveHint": true}),
        ),
        ("stream_meddle", json!({"readOnlyHint": false})),
    ] {
        assert_eq!(client.tool(name)["annotations"], hints);
    }
}

#[test]
fn an_error_has_its_code_in_the_text_and_in_meta() {
    let mut client = Client::start(LEGACY, &[]);
    let declared = client.call("test_error_handling", json!({}));
    assert_eq!(declared["isError"], true);
    assert_eq!(declared["content"][0]["text"], "FAILED: as it was meant to");
    assert_eq!(code(&declared), "FAILED");
    assert_eq!(declared.get("structuredContent"), None);

    let refused = client.call("math_add", json!({"a": 1, "b": 0}));
    assert_eq!(
        refused["content"][0]["text"],
        "INVALID_INPUT: the input was refused: /b must be at least 1, got 0"
    );
    assert_eq!(refused["_meta"]["skills/error"]["details"][0]["path"], "/b");

    let unknown = client.ask("tools/call", call("math_ad", json!({})));
    assert_eq!(
        unknown["error"],
        json!({"code": -32602, "message": "there is no tool `math_ad`; did you mean `math_add`?"})
    );
}

#[test]
fn no_arguments_are_an_empty_input() {
    let mut client = Client::start(MODERN, &[]);
    for params in [
        json!({"name": "vault_open"}),
        call("vault_open", json!(null)),
        call("vault_open", json!("")),
    ] {
        assert_eq!(client.ask("tools/call", params)["result"]["structuredContent"], true);
    }
}

#[test]
fn blobs_become_content_and_stay_out_of_the_text() {
    let mut client = Client::start(MODERN, &[]);
    let result = client.call("test_multiple_content_types", json!({}));
    let [text, picture, other] = &result["content"].as_array().unwrap()[..] else {
        panic!("{result}")
    };
    assert!(
        text["text"].as_str().unwrap().contains(r#"["[attachment 1: image/png, 16 bytes]","#),
        "{text}"
    );
    assert_eq!(picture["type"], "image");
    assert_eq!(result.to_string().matches(picture["data"].as_str().unwrap()).count(), 1);
    assert_eq!(
        text["text"].as_str().unwrap().parse::<Value>().unwrap(),
        result["structuredContent"]
    );
    let note =
        json!({"type": "string", "description": "Names the attachment that holds the file."});
    let schema = &client.tool("test_multiple_content_types")["outputSchema"];
    assert_eq!(schema["properties"]["files"]["items"], note);
    assert_eq!(other["resource"]["blob"], "AAH/");
    assert_eq!(client.call("test_audio_content", json!({}))["content"][1]["type"], "audio");
    assert_eq!(
        client.call("test_embedded_resource", json!({}))["content"][1]["resource"]["text"],
        "The text of a file."
    );
}

#[test]
fn a_picture_that_providers_refuse_is_a_resource() {
    let mut client = Client::start(MODERN, &[]);
    for (bytes, mime) in [
        (&b"<svg xmlns='http://www.w3.org/2000/svg'/>"[..], "image/svg+xml"),
        (b"II*\0\x08\0\0\0\0\0\0\0", "image/tiff"),
        (b"BM\x3a\0\0\0\0\0", "image/bmp"),
    ] {
        let result = client.call("file_echo", json!({"file": skills_core::Blob::from(bytes)}));
        assert_eq!(result["content"][1]["resource"]["mimeType"], mime, "{result}");
    }
}

#[test]
fn a_plain_text_is_sent_once() {
    for revision in [LEGACY, MODERN] {
        let mut client = Client::start(revision, &[]);
        assert_eq!(client.tool("test_simple_text").get("outputSchema"), None);
        let result = client.call("test_simple_text", json!({}));
        assert_eq!(result["content"], json!([{"type": "text", "text": "A plain answer."}]));
        assert_eq!(result.get("structuredContent"), None);
    }
}

#[test]
fn exact_results_have_the_contracts_own_form() {
    let mut client = Client::start(MODERN, &["--exact-results"]);
    assert_eq!(client.tool("test_simple_text")["outputSchema"]["type"], "string");
    assert_eq!(client.call("test_simple_text", json!({}))["structuredContent"], "A plain answer.");
    assert_eq!(client.tool("file_echo")["outputSchema"]["format"], "byte");
    assert_eq!(client.call("file_echo", json!({"file": "AAH/"}))["structuredContent"], "AAH/");
}

#[test]
fn what_a_client_adds_to_the_arguments_is_dropped() {
    let mut client = Client::start(MODERN, &["--ignore-argument", "sessionId"]);
    let arguments = json!({"a": 1, "b": 2, "toolCallId": "c1", "sessionId": "s"});
    assert_eq!(client.call("math_add", arguments)["structuredContent"]["sum"], 3);

    let mut client = Client::start(MODERN, &["--search"]);
    let order = json!({"name": "vault_open", "wait_for_previous": true});
    assert_eq!(client.call("skills_read", order)["structuredContent"], true);
}

#[test]
fn a_trace_context_reaches_the_skill() {
    let traceparent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
    let params = json!({"name": "caller_describe", "_meta": {"traceparent": traceparent}});
    let answer = Client::start(MODERN, &[]).ask("tools/call", params);
    assert_eq!(answer["result"]["structuredContent"], json!(["owner", traceparent]));
}

#[test]
fn a_subset_is_all_that_can_be_listed_or_called() {
    for (arguments, expected) in [
        (&["--tag", "math"][..], &["math_add"][..]),
        (&["--tag", "math", "--older-majors"], &["math_add", "math_add_v1"]),
        (&["--only", "math_add@1,vault_open"], &["math_add_v1", "vault_open"]),
        (&["--only", "math_add,ledger_erase_page", "--read-only"], &["math_add"]),
    ] {
        let mut client = Client::start(MODERN, arguments);
        assert_eq!(names(&client.tools()), expected);
        assert_eq!(
            client.ask("tools/call", call("ledger_erase_page", json!({"page": 1})))["error"]["code"],
            -32602
        );
    }
    let mut client = Client::start(MODERN, &["--older-majors"]);
    assert_eq!(client.call("math_add_v1", json!({"a": 1, "b": 0}))["structuredContent"], 1);
}

#[test]
fn a_subset_with_a_mistake_does_not_start() {
    for (arguments, advice) in [
        (&["--tag", "maths"][..], "did you mean `math`?"),
        (&["--only", "math_ad"], "did you mean `math_add`?"),
        (&["--only", "ledger_erase_page", "--read-only"], "no skill meets"),
    ] {
        let run = crate::feed(&mut served(arguments), b"");
        assert!(
            run.status == 2 && run.stdout.is_empty() && run.stderr.contains(advice),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn search_hides_no_destructive_skill_behind_a_harmless_hint() {
    let mut client = Client::start(MODERN, &["--search"]);
    assert_eq!(names(&client.tools()), ["skills_search", "skills_read", "skills_call"]);
    assert_eq!(client.tool("skills_call")["annotations"]["destructiveHint"], true);

    let found = &client.call("skills_search", json!({"query": "erase ledger"}))["structuredContent"]
        ["skills"][0];
    assert_eq!(
        (&found["name"], &found["call_with"]),
        (&json!("ledger_erase_page"), &json!("skills_call"))
    );
    assert_eq!(found["inputSchema"]["required"], json!(["page"]));

    let erase = call("ledger_erase_page", json!({"page": "7"}));
    assert_eq!(code(&client.call("skills_read", erase.clone())), "FORBIDDEN");
    assert_eq!(client.ask("tools/call", erase.clone())["error"]["code"], -32602);
    assert_eq!(client.call("skills_call", erase)["structuredContent"], json!([7]));
    assert_eq!(code(&client.call("skills_read", call("math_ad", json!({})))), "SKILL_NOT_FOUND");
    assert_eq!(code(&client.call("skills_search", json!({"words": "add"}))), "INVALID_INPUT");

    let as_text = call("math_add", json!({"a": 1, "b": 2})).to_string();
    assert_eq!(client.call("skills_read", as_text.into())["structuredContent"]["sum"], 3);
    let refused = client.call("skills_read", json!("{\"password\": \"hunter2\"")).to_string();
    assert!(refused.contains("INVALID_INPUT") && !refused.contains("hunter2"), "{refused}");

    let mut client = Client::start(MODERN, &["--search", "--read-only"]);
    assert_eq!(names(&client.tools()), ["skills_search", "skills_read"]);
}

/// rmcp checks the first call of each shape, and later ones take a shorter way.
#[test]
fn a_large_integer_stays_exact_in_every_call() {
    let mut client = Client::start(MODERN, &[]);
    for progress_token in [json!(null), json!(1)] {
        let mut params = call("count_raise", json!({"count": u64::MAX}));
        params["_meta"]["progressToken"] = progress_token;
        client.send(1, "tools/call", params);
        let mut line = String::new();
        client.answers.read_line(&mut line).unwrap();
        assert!(line.contains(r#""structuredContent":[18446744073709551616]"#), "{line}");
    }
}

#[test]
fn content_is_the_result_as_it_stands() {
    let mut client = Client::start(MODERN, &[]);
    assert_eq!(client.tool("chart_draw").get("outputSchema"), None);
    let result = client.call("chart_draw", json!({"caption": "Sales."}));
    assert_eq!(result["content"][0], json!({"type": "text", "text": "Sales."}));
    assert_eq!(result["content"][1]["annotations"], json!({"audience": ["user"]}));
    assert_eq!(result["content"][2]["type"], "resource_link");
    assert_eq!(
        (result.get("structuredContent"), &result["_meta"]["com.example/rows"]),
        (None, &json!(7))
    );
}

#[test]
fn a_skill_reads_the_requests_meta() {
    let params = json!({"name": "request_describe", "_meta": {"com.example/chat": [1]}});
    let answer = Client::start(LEGACY, &[]).ask("tools/call", params);
    let seen = &answer["result"]["structuredContent"]["result"];
    assert_eq!(seen["meta"], json!({"com.example/chat": [1]}), "{answer}");
}

#[test]
fn with_search_a_skill_that_is_called_directly_is_pointed_to_the_tools() {
    let answer =
        Client::start(MODERN, &["--search"]).ask("tools/call", json!({"name": "math_add"}));
    let message = answer["error"]["message"].as_str().unwrap();
    assert!(message.contains("skills_search") && !message.contains("did you mean"), "{message}");
}
