//! The agent loop, against a mock of a provider on loopback.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/agent_loop.rs"]
mod agent_loop;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use agent_loop::{Model, converse};
use serde_json::{Value, json};

/// Answers one request with each status and body. Joining it gives the requests.
fn mock(answers: Vec<(u16, Value)>) -> (Model, JoinHandle<Vec<Value>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1/chat/completions", listener.local_addr().unwrap());
    let serve = move |(status, body): (u16, Value)| {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let lines = (&mut stream).lines().map(|line| line.unwrap().to_lowercase());
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(head.contains(&"authorization: bearer test-key".to_owned()));
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
        let request = serde_json::from_reader((&mut stream).take(length.unwrap().parse().unwrap()));
        let body = body.to_string();
        let head =
            format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}", body.len());
        write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
        request.unwrap()
    };
    let model = Model { url, name: "mock".to_owned(), key: Some("test-key".to_owned()) };
    (model, thread::spawn(move || answers.into_iter().map(serve).collect()))
}

fn says(message: Value) -> (u16, Value) {
    (200, json!({"choices": [{"message": message}]}))
}

fn calls(id: &str, arguments: Value) -> (u16, Value) {
    let function = json!({"name": "text_extract_keywords", "arguments": arguments.to_string()});
    let call = json!({"id": id, "type": "function", "function": function});
    says(json!({"role": "assistant", "content": null, "tool_calls": [call]}))
}

#[tokio::test]
async fn a_model_corrects_its_call_and_answers() {
    let (model, provider) = mock(vec![
        calls("first", json!({"text": "pump pump valve", "limit": 0})),
        calls("second", json!({"text": "pump pump valve", "limit": "1"})),
        says(json!({"role": "assistant", "content": "It is about pumps."})),
    ]);
    assert_eq!(converse(&model, "What is it about?").await.unwrap(), "It is about pumps.");

    let last = provider.join().unwrap().remove(2);
    assert_eq!(last["tools"][1]["function"]["name"], "text_extract_keywords");
    let messages = last["messages"].as_array().unwrap();
    let roles: Vec<_> = messages.iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant", "tool"]);
    let content = |index: usize| messages[index]["content"].as_str().unwrap();
    assert!(content(2).contains("/limit must be at least 1, got 0"), "{}", content(2));
    assert!(content(4).contains(r#"{"word":"pump","count":2}"#), "{}", content(4));
}

#[tokio::test]
async fn the_providers_error_is_passed_on() {
    let (model, _) = mock(vec![(401, json!({"error": {"message": "Wrong key"}}))]);
    let error = converse(&model, "Hello?").await.unwrap_err();
    assert_eq!(error.to_string(), r#"OpenAI Chat answered with an error: "Wrong key""#);
}

#[tokio::test]
async fn a_model_that_never_stops_is_stopped() {
    let (model, _) = mock(vec![calls("again", json!({"text": "pump"})); 10]);
    let error = converse(&model, "Hello?").await.unwrap_err();
    assert_eq!(error.to_string(), "the model still calls tools after 10 rounds");
}
