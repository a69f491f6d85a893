//! The agent loop, against llama-server and against a mock of a provider, both on loopback.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/agent_loop.rs"]
mod agent_loop;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::{self, JoinHandle};

use agent_loop::{Model, converse};
use serde_json::{Value, json};

fn listen() -> (TcpListener, Model) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1/chat/completions", listener.local_addr().unwrap());
    (listener, Model { url, name: "mock".to_owned(), key: Some("test-key".to_owned()) })
}

fn receive(listener: &TcpListener) -> (Value, TcpStream) {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let lines = (&mut stream).lines().map(|line| line.unwrap().to_lowercase());
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    assert!(head.contains(&"authorization: bearer test-key".to_owned()));
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
    let request = serde_json::from_reader((&mut stream).take(length.unwrap().parse().unwrap()));
    (request.unwrap(), stream.into_inner())
}

fn respond(mut stream: TcpStream, status: u16, body: &str) {
    let head =
        format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}", body.len());
    write!(stream, "{head}\r\n\r\n{body}").unwrap();
}

/// Answers one request with each status and body. Joining it gives the requests.
fn mock(answers: Vec<(u16, Value)>) -> (Model, JoinHandle<Vec<Value>>) {
    let (listener, model) = listen();
    let serve = move |(status, body): (u16, Value)| {
        let (request, stream) = receive(&listener);
        respond(stream, status, &body.to_string());
        request
    };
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

/// Passes each request on to `url`. Joining it gives the last one, after which the model called no tool.
fn record(url: String) -> (Model, JoinHandle<Value>) {
    let (listener, model) = listen();
    let relay = move || loop {
        let (request, stream) = receive(&listener);
        let post = ureq::post(&url).content_type("application/json");
        let answer = post.send(request.to_string()).unwrap().body_mut().read_to_string().unwrap();
        respond(stream, 200, &answer);
        if !answer.contains(r#""tool_calls":["#) {
            return request;
        }
    };
    (model, thread::spawn(relay))
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn a_real_model_calls_a_tool_and_is_asked_again() {
    let mut server = skills_test_inputs::LlamaServer::start();
    let (model, relay) = record(format!("{}/v1/chat/completions", server.url));
    let answer = converse(&model, "The pump and the valve of the pump.").await.unwrap();
    assert!(!answer.is_empty());
    assert_eq!(server.grammar_failures(), [""; 0]);

    let last = relay.join().unwrap();
    let (call, result) = (&last["messages"][1]["tool_calls"][0], &last["messages"][2]);
    assert_eq!(result["tool_call_id"], call["id"], "{last}");
    assert!(result["content"].as_str().unwrap().contains("pump"), "{last}");
    assert!(!result["content"].as_str().unwrap().contains("error"), "{last}");
}
