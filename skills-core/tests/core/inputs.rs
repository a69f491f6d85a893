use std::collections::BTreeMap;
use std::net::SocketAddr;

use serde_json::{Value, json};
use skills_core::prelude::*;

use crate::support::{call, call_under, code, executor, mistakes};

#[payload]
#[derive(Debug, PartialEq)]
struct Item {
    #[schemars(length(max = 3), regex(pattern = "^[A-Z]+$"))]
    sku: String,
    #[schemars(range(min = 1))]
    quantity: u32,
}

#[payload]
#[serde(rename_all = "UPPERCASE")]
enum Currency {
    /// Euros.
    Eur,
    /// Dollars.
    Usd,
}

/// Takes an order.
#[skill]
async fn order(
    items: &[Item],
    currency: Option<Currency>,
    gift: Option<Item>,
    max_rows: Option<u8>,
) -> usize {
    let _ = (currency, gift, max_rows);
    items.len()
}

#[tokio::test]
async fn all_mistakes_are_reported_with_their_paths() {
    let input = json!({
        "items": [{"sku": "A", "quantity": 1}, {"sku": "abcd", "quantity": 0}, {"quantty": 1}],
        "currency": "eur",
        "gift": {"sku": 5, "quantity": 1},
        "maxRows": 3,
    });
    assert_eq!(
        mistakes(&call("order", input).await),
        [
            r#"/currency: must be "EUR" or "USD", got "eur""#,
            "/gift/sku: must be a string, got 5",
            "/items/1/quantity: must be at least 1, got 0",
            "/items/1/sku: must have at most 3 characters, got 4",
            r#"/items/1/sku: must match the pattern ^[A-Z]+$, got "abcd""#,
            "/items/2/quantity: is required",
            "/items/2/quantty: is not a known field; did you mean `quantity`?",
            "/items/2/sku: is required",
            "/maxRows: is not a known field; did you mean `max_rows`?",
        ]
    );
}

#[tokio::test]
async fn a_typed_call_is_held_to_the_same_contract() {
    let executor = executor(&["order"]);
    let input = |quantity| (vec![Item { sku: "A".into(), quantity }], None, None, None);
    assert_eq!(OrderSkill::call(&executor, input(1)).await.unwrap(), 1);
    let error = OrderSkill::call(&executor, input(0)).await.unwrap_err();
    assert_eq!((error.code(), &*error.details()[0].path), ("INVALID_INPUT", "/items/0/quantity"));
}

#[tokio::test]
async fn text_that_is_no_input_is_refused_with_the_cause() {
    for (text, mistake) in [
        ("", ": is not valid JSON: there is no text"),
        ("{\"items\": [],\n}", ": is not valid JSON: key must be a string at line 2 column 1"),
        (r#"{"items": [], "max_rows": 1e999}"#, ": is not valid JSON: a number is out of range"),
        (
            r#"{"items": [], "currency": "\ud800"}"#,
            ": is not valid JSON: a string is not valid Unicode in UTF-8",
        ),
        ("[]", ": must be an object, got an array"),
        (r#"{"items": [], "it\u0065ms": []}"#, "/items: is given more than once"),
        (
            r#"{"items": [{"sku": "A", "quantity": 1, "sku": "B"}]}"#,
            "/items/0/sku: is given more than once",
        ),
    ] {
        assert_eq!(mistakes(&call("order", text).await), [mistake], "{text}");
    }
}

#[payload]
struct Paging {
    page: u32,
}

#[payload]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Shape {
    Circle { radius: u32 },
    Paged(Paging),
    Group(Box<Drawing>),
}

#[payload]
struct Drawing {
    #[serde(flatten)]
    paging: Paging,
    #[serde(default)]
    shapes: Vec<Shape>,
    next: Option<Paging>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    extra: Value,
}

/// Returns the drawing.
#[skill]
async fn draw(#[input] drawing: Drawing) -> Drawing {
    drawing
}

#[payload]
struct Framed {
    title: String,
    #[serde(flatten)]
    shape: Shape,
}

/// Returns the title.
#[skill]
async fn frame(#[input] framed: Framed) -> String {
    framed.title
}

#[tokio::test]
async fn composed_objects_take_all_their_fields_and_no_other() {
    let group = json!({"kind": "group", "page": 3, "shapes": [], "next": null});
    let whole = json!({"page": 1, "shapes": [{"kind": "paged", "page": 2}, group], "next": {"page": 4}, "extra": {"any": 1}});
    assert_eq!(call("draw", &whole).await.data(), Some(&whole));
    assert_eq!(code(&call("frame", json!({"title": "t", "kind": "paged", "page": 1})).await), "ok");

    let unknown = "is not a known field; did you mean `page`?";
    for (skill, input, mistake) in [
        ("draw", json!({"page": 1, "pag": 1}), format!("/pag: {unknown}")),
        (
            "draw",
            json!({"page": 1, "next": {"page": 1, "pag": 1}}),
            format!("/next/pag: {unknown}"),
        ),
        (
            "draw",
            json!({"page": 1, "shapes": [{"kind": "paged", "page": 1, "pag": 1}]}),
            format!("/shapes/0/pag: {unknown}"),
        ),
        (
            "draw",
            json!({"page": 1, "shapes": [{"kind": "group", "page": 1, "pag": 1}]}),
            format!("/shapes/0/pag: {unknown}"),
        ),
        (
            "draw",
            json!({"page": 1, "shapes": [{"kind": "square"}]}),
            r#"/shapes/0/kind: must be "circle", "paged" or "group", got "square""#.to_owned(),
        ),
        (
            "draw",
            json!({"page": 1, "shapes": [{"radius": 1}]}),
            "/shapes/0/kind: is required".to_owned(),
        ),
        (
            "frame",
            json!({"title": "t", "kind": "paged", "page": 1, "pag": 1}),
            format!("/pag: {unknown}"),
        ),
        (
            "frame",
            json!({"title": "t", "kind": "circle", "radius": -1}),
            "/radius: must be at least 0, got -1".to_owned(),
        ),
        (
            "frame",
            json!({"title": "t", "kind": "circle", "radius": 1, "page": 1}),
            "/page: does not go with the other fields that were sent".to_owned(),
        ),
    ] {
        assert_eq!(mistakes(&call(skill, &input).await), [mistake], "{input}");
    }
}

/// Returns its numbers.
#[skill]
async fn numbers(
    small: Option<u32>,
    wide: Option<i64>,
    huge: Option<u128>,
    single: Option<f32>,
) -> String {
    format!("{small:?} {wide:?} {huge:?} {single:?}")
}

#[tokio::test]
async fn what_the_schema_accepts_the_function_receives() {
    let input =
        r#"{"small": 7.0, "wide": -9007199254740993.0, "huge": 1e19, "single": 3.4028235e38}"#;
    assert_eq!(
        call("numbers", input).await.data().unwrap(),
        "Some(7) Some(-9007199254740993) Some(10000000000000000000) Some(3.4028235e38)"
    );
    let buffered = r#"{"page": 1.0, "shapes": [{"kind": "circle", "radius": 2e0}]}"#;
    assert_eq!(
        call("draw", buffered).await.json(),
        Some(r#"{"page":1,"shapes":[{"kind":"circle","radius":2}],"next":null}"#)
    );
}

#[tokio::test]
async fn a_number_that_its_type_cannot_hold_is_never_bent() {
    for (field, number) in [
        ("small", "7.5"),
        ("small", "4294967296"),
        ("small", "7.0000000000000000001"),
        ("wide", "-9223372036854775809"),
        ("wide", "9223372036854775808"),
        ("huge", "18446744073709551617"),
        ("single", "1e39"),
    ] {
        let reply = call("numbers", format!(r#"{{"{field}": {number}}}"#)).await;
        assert!(mistakes(&reply)[0].starts_with(&format!("/{field}: ")), "{reply}");
    }
    let error = NumbersSkill::call(&executor(&["numbers"]), (None, None, None, Some(f32::NAN)))
        .await
        .unwrap_err();
    assert_eq!(
        error.details()[0].to_string(),
        "/single must be a finite number, got NaN or infinity"
    );
}

/// Counts peers.
#[skill]
async fn peers(by_port: BTreeMap<u16, Vec<SocketAddr>>, #[serde(default)] file: Blob) -> usize {
    by_port.len() + file.len()
}

#[tokio::test]
async fn a_type_that_refuses_more_than_its_schema_gives_a_path() {
    assert_eq!(
        call("peers", json!({"by_port": {"80": ["127.0.0.1:80"]}, "file": "AAE="})).await.json(),
        Some("3")
    );
    for (input, mistake) in [
        (
            json!({"by_port": {"80": ["127.0.0.1:80", "x"]}}),
            "/by_port/80/1: is not valid: invalid socket address syntax",
        ),
        (
            json!({"by_port": {"70000": []}}),
            r#"/by_port/70000: is not valid: invalid value: string "70000", expected u16"#,
        ),
        (
            json!({"by_port": {}, "file": "a b"}),
            r#"/file: must be bytes in padded Base64, got "a b""#,
        ),
    ] {
        assert_eq!(mistakes(&call("peers", input).await), [mistake]);
    }
}

/// Takes nothing.
#[skill]
fn nothing() {}

#[tokio::test]
async fn a_skill_without_fields_takes_none() {
    assert_eq!(call("nothing", "{}").await.json(), Some("null"));
    assert_eq!(
        mistakes(&call("nothing", json!({"a/b": 1})).await),
        ["/a~1b: is not a known field"]
    );
    NothingSkill::call(&executor(&["nothing"]), ()).await.unwrap();
}

#[payload]
struct Verbatim {
    count: u8,
    #[schemars(with = "Vec<Value>")]
    values: Vec<Box<serde_json::value::RawValue>>,
}

/// Gives the text of each value.
#[skill(read_only)]
async fn raw_show(#[input] input: Verbatim) -> Vec<String> {
    input.values.iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn a_raw_value_is_the_text_that_was_sent() {
    let values =
        ["123456789012345678901234567890", r#"{"z": [1.10, {}], "a\"]": ",:"}"#, "null", "-0"];
    let input = format!(r#" {{"count": 7.0, "values": [ {} ]}}"#, values.join(" , "));
    assert_eq!(call("raw_show", input).await.data(), Some(&json!(values)));
}

async fn code_under(schema: &Value, input: Value) -> String {
    code(&call_under(schema, input).await).to_owned()
}

#[tokio::test]
async fn an_object_is_closed_wherever_it_is_defined() {
    let address = json!({"type": "object", "properties": {"city": {}}});
    for place in ["$defs", "properties"] {
        let schema = json!({
            "properties": {"to": {"$ref": format!("#/$defs/Common/{place}/Address")}},
            "$defs": {"Common": {place: {"Address": address}}},
        });
        assert_eq!(code_under(&schema, json!({"to": {"city": 1}})).await, "ok");
        assert_eq!(code_under(&schema, json!({"to": {"typo": 1}})).await, "INVALID_INPUT");
    }
}

#[tokio::test]
async fn a_part_of_a_definition_may_be_extended() {
    let address = json!({"properties": {"city": {}, "geo": {"properties": {"lat": {}}}}});
    for target in ["#/$defs/Common/properties/address", "#/properties/from"] {
        let to = json!({"allOf": [{"$ref": target}, {"properties": {"note": {}}}]});
        let schema = json!({
            "properties": {"from": address, "to": to},
            "$defs": {"Common": {"properties": {"address": address}}},
        });
        assert_eq!(code_under(&schema, json!({"to": {"city": 1, "note": 2}})).await, "ok");
        for refused in [
            json!({"to": {"typo": 1}}),
            json!({"to": {"geo": {"typo": 1}}}),
            json!({"from": {"note": 2}}),
        ] {
            assert_eq!(code_under(&schema, refused).await, "INVALID_INPUT", "{target}");
        }
    }
}

#[tokio::test]
async fn a_constant_that_alternatives_share_does_not_make_them_exclusive() {
    let form = |v: u8, field: &str| json!({"properties": {"v": {"const": v}, field: {}}});
    for (second, expected) in [(1, "ok"), (2, "INVALID_INPUT")] {
        let schema = json!({"type": "object", "anyOf": [form(1, "email"), form(second, "phone")]});
        assert_eq!(code_under(&schema, json!({"v": 1, "email": 1, "phone": 2})).await, expected);
        assert_eq!(code_under(&schema, json!({"v": 1, "typo": 1})).await, "INVALID_INPUT");
    }
}
