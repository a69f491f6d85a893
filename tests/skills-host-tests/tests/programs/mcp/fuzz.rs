//! Damaged messages. `skills-test-inputs` says how to try more.

use serde_json::json;
use skills_test_inputs::{cases, damage_json};

use super::{Client, LEGACY, MODERN, call, request};

#[test]
fn a_server_outlasts_damaged_messages_and_answers_in_json_rpc() {
    for revision in [LEGACY, MODERN] {
        let mut client = Client::start(revision, &[]);
        let echo = call("value_echo", json!({"value": {"größe": [1, "a\n"]}}));
        let sound = request(revision, 7, "tools/call", echo.clone());
        for (mut rng, id) in cases(200).zip(1_000_001..) {
            client.send_line(damage_json(&mut rng, &sound));
            client.send(id, "tools/call", echo.clone());
            let answers = std::iter::repeat_with(|| client.receive());
            let mut answers = answers.inspect(|answer| assert_eq!(answer["jsonrpc"], "2.0"));
            let answer = answers.find(|answer| answer["id"] == id).unwrap();
            assert!(answer["result"].to_string().contains("größe"), "{answer}");
        }
    }
}
