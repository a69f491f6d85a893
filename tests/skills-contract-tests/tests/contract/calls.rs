//! Functions that implement contracts from another crate, called through the executor.

use std::error::Error as _;
use std::time::Duration;

use serde_json::{Value, json};
use skills_contract_tests::{count, order, words};
use skills_core::prelude::*;

#[skill(implements = order)]
async fn place(#[input] input: order::Input) -> Result<order::Output, order::Error> {
    let text = match input.sku.as_str() {
        "OUT" => return Err(order::Error::out_of_stock("come back on Monday")),
        "MUM" => return Err(order::Error::out_of_stock("")),
        "BAN" => return Err(order::Error::forbidden("not for you")),
        "BUG" => "x".parse::<u8>().map_err(order::Error::internal)?.to_string(),
        "BIG" => "x".repeat(31),
        "ZZZ" => std::future::pending().await,
        "KEY" => format!("{} {}", input.token.unwrap().expose(), input.photo.unwrap().len()),
        sku => format!("{} {sku} {}", input.quantity, input.speed),
    };
    Ok(order::Output { lines: vec![order::Line { text }], warnings: None })
}

#[skill(implements = count)]
fn count_values(#[input] input: &count::Input) -> count::Output {
    input.values().copied().collect()
}

/// Places an order, and lists the result.
#[pipeline]
fn order_list() -> impl Flow<Input = order::Input, Output = Vec<order::Output>> {
    order::Client.map(|output| vec![output])
}

fn executor() -> Executor {
    Executor::builder().build().unwrap()
}

fn input(sku: &str) -> order::Input {
    order::Input {
        sku: sku.to_owned(),
        quantity: 2,
        speed: order::InputSpeed::NextDay,
        photo: None,
        token: None,
    }
}

async fn call(name: &str, input: Value) -> Value {
    serde_json::to_value(executor().call_json(name, input.to_string()).await).unwrap()
}

#[tokio::test]
async fn defaults_are_filled_in_on_the_way_in_only() {
    let reply = call("order_place@2", json!({"sku": "ABC"})).await;
    assert_eq!(reply["data"], json!({"lines": [{"text": "1 ABC standard"}]}));
}

#[tokio::test]
async fn the_client_sends_secrets_and_bytes() {
    let input = order::Input {
        token: Some(Secret::new("hunter2".to_owned())),
        photo: Some(vec![1, 2, 3].into()),
        ..input("KEY")
    };
    assert!(!format!("{input:?}").contains("hunter2"));
    let output = order::Client::call(&executor(), input).await.unwrap();
    assert_eq!(output.lines[0].text, "hunter2 3");
}

#[tokio::test]
async fn each_failure_has_its_code() {
    for (sku, code, message) in [
        ("OUT", "OUT_OF_STOCK", Some("come back on Monday")),
        ("MUM", "OUT_OF_STOCK", Some("None is left.")),
        ("BAN", "FORBIDDEN", Some("not for you")),
        ("BUG", "UNKNOWN_ERROR", None),
        ("BIG", "OUTPUT_SCHEMA_VIOLATION", None),
        ("abc", "INVALID_INPUT", None),
    ] {
        let error = PlaceSkill::call(&executor(), input(sku)).await.unwrap_err();
        assert_eq!(error.code(), code);
        match message {
            Some(message) => assert_eq!(error.message(), message),
            None => assert!(!error.message().contains("digit"), "{error}"),
        }
    }
    let error = order::Client::call(&executor(), input("OUT")).await.unwrap_err();
    assert!(matches!(error.declared(), Some(order::Error::OutOfStock(_))));
}

#[test]
fn errors_display_their_message() {
    assert_eq!(words::Error::internal_2("").to_string(), "A {code} of [its] own.");
    let error = order::Error::from(Internal::from("no disk"));
    assert_eq!(error.to_string(), "no disk");
    assert!(error.source().is_none());
}

#[tokio::test(start_paused = true)]
async fn the_timeout_is_the_files() {
    let start = tokio::time::Instant::now();
    let error = order::Client::call(&executor(), input("ZZZ")).await.unwrap_err();
    assert_eq!((error.code(), start.elapsed()), ("TIMEOUT", Duration::from_millis(3500)));
}

#[test]
fn the_published_contract_is_the_files_with_a_closed_input() {
    let mut expected =
        skills_contract::file::read(include_str!("../../contracts/order_place.skill.yaml"))
            .unwrap();
    expected.input_schema["additionalProperties"] = false.into();
    assert_eq!(*executor().registry().get("order_place").unwrap(), expected);
}

#[tokio::test]
async fn a_map_goes_in_and_a_list_comes_out() {
    assert_eq!(call("count", json!({"a": 7.0, "b": 255})).await["data"], json!([7, 255]));
    assert_eq!(call("count", json!({"a": 256})).await["error"]["code"], "INVALID_INPUT");
    assert_eq!(call("count", json!({})).await["error"]["code"], "OUTPUT_SCHEMA_VIOLATION");
}

#[tokio::test]
async fn a_generated_type_keeps_its_constraints_in_a_pipeline() {
    let reply = call("order_list", json!({"sku": "ABC"})).await;
    assert_eq!(reply["data"][0]["lines"][0]["text"], "1 ABC standard");

    let executor = executor();
    let schema = &executor.registry().get("order_list").unwrap().output_schema;
    let follow = |part: &Value| schema.pointer(&part["$ref"].as_str().unwrap()[1..]).unwrap();
    let line = follow(&follow(&schema["items"])["properties"]["lines"]["items"]);
    assert_eq!(line["properties"]["text"]["maxLength"], 30);
}

contract!(mod page = "contracts/page_show.skill.yaml");
contract!(mod review = "contracts/page_review.skill.yaml");

#[skill(implements = page)]
fn page_show() -> Content {
    Content::text("A page.")
}

#[skill(implements = review)]
fn page_review() -> Vec<Message> {
    vec![Message::user("Review it.")]
}

#[tokio::test]
async fn content_and_messages_are_the_frameworks_own_types() {
    let executor = executor();
    assert!(executor.registry().get("page_show").unwrap().gives_content());
    assert_eq!(page::Client::call(&executor, page::Input {}).await.unwrap(), page_show());
    assert_eq!(review::Client::call(&executor, review::Input {}).await.unwrap(), page_review());
}
