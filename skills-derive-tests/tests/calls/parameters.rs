//! Plain parameters with serde's attributes, in JSON calls and in typed ones.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;
use skills_core::prelude::*;

use crate::{executor, output, refused_at};

fn two() -> u8 {
    2
}

/// Repeats a text.
#[skill]
fn text_repeat(
    /// What to repeat.
    #[serde(rename = "what")]
    #[schemars(length(min = 1))]
    text: &str,
    #[serde(default = "two")]
    #[schemars(range(min = 1))]
    times: u8,
    #[serde(default)] separator: String,
) -> String {
    vec![text; times.into()].join(&separator)
}

#[tokio::test]
async fn rename_and_default() {
    assert_eq!(output("text_repeat", json!({"what": "a"})).await, "aa");
    assert_eq!(refused_at("text_repeat", json!({"what": "a", "times": 0})).await, ["/times"]);
    assert_eq!(refused_at("text_repeat", json!({"what": "a", "text": "b"})).await, ["/text"]);

    let executor = executor("text_repeat");
    let call = |text: &str| TextRepeatSkill::call(&executor, (text.to_owned(), 3, "-".to_owned()));
    assert_eq!(call("a").await.unwrap(), "a-a-a");
    assert_eq!(call("").await.unwrap_err().details()[0].path, "/what");

    let schema = &executor.registry().get("text_repeat").unwrap().input_schema;
    assert_eq!(schema["required"], json!(["what"]));
    assert_eq!(schema["properties"]["what"]["description"], "What to repeat.");
    assert_eq!(schema["properties"]["times"]["default"], 2);
}

#[payload]
struct Paging {
    #[schemars(range(max = 50))]
    limit: Option<u8>,
}

/// Describes a search.
#[skill]
fn search_describe(limits: &str, #[serde(flatten)] paging: &Paging) -> String {
    format!("{limits} {:?}", paging.limit)
}

#[tokio::test]
async fn flattened_struct() {
    let skill = "search_describe";
    assert_eq!(output(skill, json!({"limits": "a", "limit": 50})).await, "a Some(50)");
    assert_eq!(refused_at(skill, json!({"limits": "a", "limit": 51})).await, ["/limit"]);
    assert_eq!(refused_at(skill, json!({"limits": "a", "page": 1})).await, ["/page"]);

    let executor = executor(skill);
    let call = |limit| SearchDescribeSkill::call(&executor, ("a".to_owned(), Paging { limit }));
    assert_eq!(call(Some(5)).await.unwrap(), "a Some(5)");
    assert_eq!(call(Some(51)).await.unwrap_err().details()[0].path, "/limit");
}

/// Adds counts to a start.
#[skill]
fn counts_add(start: u8, #[serde(flatten)] counts: BTreeMap<String, u8>) -> u64 {
    counts.into_values().chain([start]).map(u64::from).sum()
}

#[tokio::test]
async fn flattened_map() {
    assert_eq!(output("counts_add", json!({"start": 1, "a": 2, "b": 3})).await, 6);
    assert_eq!(refused_at("counts_add", json!({"start": 1, "a": 256})).await, ["/a"]);
}

/// It has no derives.
struct Colour(u32);

mod hex {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use super::Colour;

    pub(super) fn serialize<S: Serializer>(colour: &Colour, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{:06x}", colour.0))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Colour, D::Error> {
        let number = u32::from_str_radix(&String::deserialize(from)?, 16);
        number.map(Colour).map_err(de::Error::custom)
    }
}

/// Gives the red of a colour.
#[skill]
fn colour_red(
    #[serde(with = "hex")]
    #[schemars(with = "String", length(equal = 6))]
    colour: Colour,
) -> u32 {
    colour.0 >> 16
}

#[tokio::test]
async fn with_module() {
    assert_eq!(output("colour_red", json!({"colour": "ff0000"})).await, 255);
    for bad in ["ff", "yellow"] {
        assert_eq!(refused_at("colour_red", json!({"colour": bad})).await, ["/colour"]);
    }

    let executor = executor("colour_red");
    let call = |colour| ColourRedSkill::call(&executor, Colour(colour));
    assert_eq!(call(0x12_3456).await.unwrap(), 0x12);
    assert_eq!(call(0x100_0000).await.unwrap_err().details()[0].path, "/colour");
}

/// Shows what it was lent.
#[skill]
async fn values_show<'a>(
    path: &'a Path,
    words: &'a [String],
    bytes: Option<&[u8]>,
    paging: Option<&Paging>,
    mut count: u8,
) -> String {
    count += 1;
    let limit = paging.and_then(|paging| paging.limit);
    format!("{} {words:?} {bytes:?} {limit:?} {count}", path.display())
}

#[tokio::test]
async fn borrowed() {
    let input = json!({"path": "a", "words": ["b"], "paging": {"limit": 2}, "count": 1});
    assert_eq!(output("values_show", input).await, r#"a ["b"] None Some(2) 2"#);

    let input = ("a".into(), Vec::new(), Some(vec![1]), None, 0);
    let shown = ValuesShowSkill::call(&executor("values_show"), input).await;
    assert_eq!(shown.unwrap(), "a [] Some([1]) None 1");
}

/// It can be read, and not written.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Incoming(u8);

/// Unwraps a number.
#[skill]
fn number_unwrap(number: Incoming) -> u8 {
    number.0
}

#[tokio::test]
async fn only_a_typed_call_needs_serialize() {
    assert_eq!(output("number_unwrap", json!({"number": 7})).await, 7);
}
