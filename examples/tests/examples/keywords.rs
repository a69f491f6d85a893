use serde_json::{Value, json};
use skills_core::prelude::*;
use skills_examples::keywords::v2;

use crate::executor;

async fn call(name: &str, input: Value) -> Value {
    let reply = executor().call_json(name, input.to_string().into_bytes()).await;
    serde_json::to_value(reply).unwrap()
}

async fn top(text: &str, limit: usize, exclude: &[&str]) -> Vec<String> {
    let exclude = exclude.iter().map(|&word| word.to_owned()).collect();
    let input = (text.to_owned(), limit, exclude);
    let found = v2::TextExtractKeywordsSkill::call(executor(), input).await.unwrap();
    found.keywords.iter().map(|keyword| format!("{} {}", keyword.word, keyword.count)).collect()
}

#[tokio::test]
async fn a_pin_chooses_the_major_and_a_bare_name_the_newest() {
    let input = json!({"text": "The valve and the pump. Pump!"});
    let old = call("text_extract_keywords@1", input.clone()).await;
    let new = call("text_extract_keywords", input).await;
    assert_eq!(old["data"], json!(["pump", "valve"]));
    assert_eq!(new["data"]["keywords"][0], json!({"word": "pump", "count": 2}));
}

#[tokio::test]
async fn the_limit_has_a_default_and_bounds() {
    let text: String = (0..20).map(|n| format!("word{n} ")).collect();
    let reply = call("text_extract_keywords@1", json!({"text": text})).await;
    assert_eq!(reply["data"].as_array().unwrap().len(), 10);
    let reply = call("text_extract_keywords", json!({"text": text, "limit": 0})).await;
    assert_eq!(reply["error"]["code"], "INVALID_INPUT");
}

#[tokio::test]
async fn ties_keep_the_order_of_the_text() {
    assert_eq!(top("zinc, tin, 42, iron, lead", 2, &["TIN"]).await, ["zinc 1", "iron 1"]);
}

#[tokio::test]
async fn finds_words_in_other_scripts() {
    assert_eq!(top("Die TÜR und die Tu\u{308}r", 5, &[]).await, ["tür 2"]);
    assert_eq!(top("我们的发票和他们的发票都在银行。", 2, &[]).await, ["发票 2", "银行 1"]);
}
