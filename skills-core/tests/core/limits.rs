use serde_json::{Value, json};
use skills_core::Limits;
use skills_core::prelude::*;

use crate::support::{builder, call, code, mistakes};

/// Returns the value.
#[skill]
async fn echo(value: Value) -> Value {
    value
}

/// Returns a list of zeros.
#[skill]
async fn zeros(count: usize) -> Vec<u8> {
    vec![0; count]
}

fn nested(levels: usize) -> String {
    format!(r#"{{"value": {}{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1))
}

#[tokio::test]
async fn nesting_is_limited_to_128_levels() {
    assert!(call("echo", nested(128)).await.data().is_some());
    for levels in [129, 100_000] {
        assert_eq!(
            mistakes(&call("echo", nested(levels)).await),
            [": is nested deeper than the limit of 128 levels"]
        );
    }
}

#[tokio::test]
async fn each_limit_holds_exactly_and_is_named() {
    let mut limits = Limits::default();
    (limits.input_bytes, limits.output_bytes, limits.values) = (30, 9, 6);
    let executor = builder(&["echo", "zeros"]).limits(limits).build().unwrap();
    let padded = |length: usize| format!("{:length$}", r#"{"value":0}"#);

    assert_eq!(code(&executor.call_json("echo", padded(30)).await), "ok");
    assert_eq!(
        mistakes(&executor.call_json("echo", padded(31)).await),
        [": is larger than the limit of 30 bytes"]
    );
    assert_eq!(code(&executor.call_json("echo", r#"{"value":[0,0,0,0]}"#).await), "ok");
    let reply = executor.call_json("echo", r#"{"value":[0,0,0,0,0]}"#).await;
    assert_eq!(mistakes(&reply), [": holds more than the limit of 6 values"]);

    let error = ZerosSkill::call(&executor, 5).await.unwrap_err();
    assert_eq!(error.code(), "RESOURCE_EXHAUSTION");
    assert!(error.message().starts_with("the skill's output is larger than the limit of 9 bytes"));
}

#[payload]
struct Names {
    names: Vec<String>,
}

/// Counts names.
#[skill]
async fn names_count(list: Option<Names>, title: String) -> usize {
    list.map_or(title.len(), |list| list.names.len())
}

#[tokio::test]
async fn a_flood_of_mistakes_gives_the_first_hundred_and_no_false_one() {
    let reply =
        call("names_count", json!({"list": {"names": vec![0; 20_000]}, "title": "t"})).await;
    let error = reply.error().unwrap();
    assert_eq!(error.details().len(), 100);
    assert!(
        error.details().iter().all(|detail| detail.message == "must be a string, got 0"),
        "{reply}"
    );
    assert!(error.message().ends_with("and more than can be listed"));
}

#[tokio::test]
async fn a_huge_key_or_value_is_not_sent_back() {
    let huge = "x".repeat(100_000);
    let reply = call("zeros", json!({"count": huge, &huge: 1})).await;
    assert_eq!(mistakes(&reply).len(), 2);
    assert!(reply.to_string().len() < 1_000, "{reply}");
}

/// Calls itself for ever.
#[skill]
async fn recurse(#[inject] cx: &Context) -> String {
    match RecurseSkill::call(cx, ()).await {
        Ok(inner) => format!(".{inner}"),
        Err(error) => error.code().to_owned(),
    }
}

#[tokio::test]
async fn endless_nested_calls_end_before_the_stack_does() {
    assert_eq!(
        *call("recurse", "{}").await.data().unwrap(),
        ".".repeat(31) + "RESOURCE_EXHAUSTION"
    );
}

#[payload]
struct Chain {
    next: Option<Box<Chain>>,
    #[serde(default)]
    names: Vec<String>,
}

/// Takes a chain.
#[skill]
async fn chain_take(#[input] _chain: Chain) {}

/// Work that doubled with each level would never end.
#[tokio::test]
async fn alternatives_inside_alternatives_are_judged_and_explained() {
    let chain = (0..100).fold(json!({"names": vec![0; 6_000]}), |next, _| json!({"next": next}));
    assert_eq!(mistakes(&call("chain_take", chain).await).len(), 100);

    for (page, expected) in [(1, "ok"), (-1, "INVALID_INPUT")] {
        let leaf = json!({"kind": "paged", "page": page});
        let group =
            (0..40).fold(leaf, |inner, _| json!({"kind": "group", "page": 1, "shapes": [inner]}));
        assert_eq!(code(&call("draw", json!({"page": 1, "shapes": [group]})).await), expected);
    }
}

#[tokio::test]
async fn a_string_cannot_smuggle_in_a_value_that_was_not_validated() {
    let reply = call("echo", r#"{"value": {"$serde_json::private::RawValue": "[1]"}}"#).await;
    assert!(mistakes(&reply)[0].ends_with("is a key that serde_json reserves for itself"));
    assert_eq!(code(&call("echo", r##"{"value": {"$ref": "#"}}"##).await), "ok");
}
