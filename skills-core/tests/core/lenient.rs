//! Arguments that nearly fit, at a door for models.

mod habits;

use serde::Deserialize;
use serde_json::{Value, json};
use skills_core::prelude::*;
use skills_core::{CodedError, Contract, Limits, Reply};

use crate::support::{builder, call, code, executor, mistakes};

#[payload]
#[derive(Debug, Default)]
#[serde(rename_all = "UPPERCASE")]
enum Currency {
    /// The euro.
    #[default]
    Eur,
    /// The dollar.
    Usd,
}

#[payload]
#[derive(Debug)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Filter {
    Year { value: u16 },
    Name { value: String },
    All { of: Vec<Filter> },
}

#[payload]
#[derive(Debug)]
struct Query {
    #[serde(default = "ten")]
    max_rows: u64,
    #[serde(default)]
    ratio: f64,
    #[serde(default)]
    exact: bool,
    #[serde(default)]
    agent: String,
    #[serde(default)]
    currency: Currency,
    #[serde(default)]
    pages: Vec<u8>,
    filter: Option<Filter>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    owner: Option<Option<u8>>,
}

fn ten() -> u64 {
    10
}

fn present<'de, D: serde::Deserializer<'de>>(field: D) -> Result<Option<Option<u8>>, D::Error> {
    Option::deserialize(field).map(Some)
}

/// Gives back its input.
#[skill(read_only)]
async fn lenient_query(#[input] query: Query) -> Query {
    query
}

async fn query(input: impl ToString) -> Reply {
    executor(&["lenient_query"]).call_json("lenient_query", input.to_string()).lenient().await
}

/// Calls a skill of one field, `x`, that gives back its input.
async fn send(schema: Value, x: &str) -> Reply {
    let mut contract = Contract::new("lenient_echo", "Gives back its input.");
    contract.input_schema = json!({"properties": {"x": schema}});
    let echo = |input: Value, _| async move { Ok::<_, CodedError>(input) };
    let executor = builder(&[]).register(contract, echo).build().unwrap();
    executor.call_json("lenient_echo", format!(r#"{{"x":{x}}}"#)).lenient().await
}

#[track_caller]
fn data(reply: &Reply) -> &Value {
    reply.data().unwrap_or_else(|| panic!("{reply}"))
}

#[tokio::test]
async fn numbers_and_booleans_in_quotes_are_repaired_and_strings_stay() {
    let input = json!({"max_rows": "3", "ratio": "2.5", "exact": "true", "agent": "007"});
    let reply = query(&input).await;
    let fields = ["max_rows", "ratio", "exact", "agent"].map(|name| data(&reply)[name].clone());
    assert_eq!(fields, [json!(3), json!(2.5), json!(true), json!("007")]);
    assert_eq!(mistakes(&call("lenient_query", input).await).len(), 3, "the executor is exact");
}

#[tokio::test]
async fn a_whole_float_is_an_integer_and_a_fraction_is_not() {
    for whole in ["7.0", r#""7.0""#] {
        let reply = query(format!(r#"{{"max_rows": {whole}, "exact": "False"}}"#)).await;
        assert_eq!(data(&reply)["max_rows"], 7);
    }
    let reply = query(json!({"max_rows": 7.5})).await;
    assert_eq!(mistakes(&reply), ["/max_rows: must be an integer, got 7.5"]);
}

#[tokio::test]
async fn json_text_is_parsed_only_where_no_string_is_allowed() {
    let filter = json!({"kind": "year", "value": "2026"}).to_string();
    let input = json!({"pages": "[1, \"2\"]", "filter": filter, "agent": "[1]"});
    for reply in [query(&input).await, query(json!(input.to_string())).await] {
        assert_eq!(data(&reply)["pages"], json!([1, 2]));
        assert_eq!(data(&reply)["filter"], json!({"kind": "year", "value": 2026}));
        assert_eq!(data(&reply)["agent"], "[1]");
    }
}

#[tokio::test]
async fn json_text_cannot_add_a_field() {
    let reply = query(json!({"pages": r#"[1], "exact": true"#})).await;
    let [mistake] = &mistakes(&reply)[..] else { panic!("{reply}") };
    assert!(
        mistake.ends_with("; it is not valid JSON: trailing characters at line 1 column 4"),
        "{mistake}"
    );
}

#[tokio::test]
async fn null_is_absent_unless_the_field_takes_null() {
    let reply = query(json!({"max_rows": null, "currency": null, "owner": null})).await;
    assert_eq!(data(&reply)["max_rows"], 10);
    assert_eq!(data(&reply).get("owner"), Some(&Value::Null));
    assert_eq!(data(&query(json!({"max_rows": null})).await).get("owner"), None);

    let reply = query(json!({"filter": {"kind": "name", "value": null}, "pages": [null]})).await;
    assert_eq!(
        mistakes(&reply),
        ["/filter/value: must be a string, got null", "/pages/0: must be an integer, got null"]
    );
    let counts = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    assert_eq!(code(&send(counts, r#"{"a":null}"#).await), "INVALID_INPUT");
}

#[tokio::test]
async fn no_input_is_the_empty_object() {
    for nothing in ["null", r#""""#, "", " \n"] {
        assert_eq!(data(&query(nothing).await)["max_rows"], 10, "{nothing:?}");
    }
}

#[tokio::test]
async fn letter_case_is_repaired_when_one_variant_matches() {
    let reply = query(json!({"currency": "usd", "filter": {"kind": "Year", "value": "1"}})).await;
    assert_eq!(data(&reply)["currency"], "USD");
    assert_eq!(data(&reply)["filter"], json!({"kind": "year", "value": 1}));

    let reply = send(json!({"enum": ["mb", "Mb"]}), r#""MB""#).await;
    assert_eq!(mistakes(&reply), [r#"/x: must be "mb" or "Mb", got "MB""#]);
}

#[tokio::test]
async fn a_misspelt_field_is_refused_with_the_right_name() {
    for value in [json!(3), Value::Null] {
        let reply = query(json!({"maxRows": value})).await;
        assert_eq!(mistakes(&reply), ["/maxRows: is not a known field; did you mean `max_rows`?"]);
    }
}

#[tokio::test]
async fn what_is_ambiguous_is_refused_with_the_form_wanted() {
    let advice = "with no quotes, unit or thousands separator";
    assert_eq!(
        mistakes(&query(json!({"max_rows": "1,234", "ratio": "2,5"})).await),
        [
            format!(r#"/max_rows: must be an integer, got "1,234"; write it like 1234, {advice}"#),
            format!(r#"/ratio: must be a number, got "2,5"; write it like 1234.5, {advice}"#),
        ]
    );
    for text in ["1.000", "007", "0x10", "NaN", "1e999"] {
        assert_eq!(code(&query(json!({"owner": text})).await), "INVALID_INPUT", "{text}");
    }
    let reply = send(json!({"type": "string", "format": "date"}), r#""03/04/2026""#).await;
    assert_eq!(mistakes(&reply), [r#"/x: must be a date as YYYY-MM-DD, got "03/04/2026""#]);
}

#[tokio::test]
async fn each_real_mistake_is_reported_and_no_repaired_one() {
    let input = json!({"max_rows": "3", "exact": "yes", "pages": ["1", "300"], "currency": "X".repeat(500)});
    assert_eq!(
        mistakes(&query(input).await),
        [
            &format!(r#"/currency: must be "EUR" or "USD", got "{}…""#, "X".repeat(60)),
            r#"/exact: must be a boolean, got "yes""#,
            "/pages/1: must be at most 255, got 300",
        ]
    );
}

#[tokio::test]
async fn a_repaired_secret_is_not_shown() {
    let pin = json!({"type": "integer", "maximum": 9999, "writeOnly": true});
    assert_eq!(mistakes(&send(pin, r#""314159""#).await), ["/x: must be at most 9999"]);
}

#[tokio::test]
async fn the_tag_decides_how_a_variant_is_repaired() {
    let both = |year: Value| json!({"kind": "all", "of": [{"kind": "year", "value": year}, {"kind": "name", "value": "1984"}]});
    assert_eq!(
        data(&query(json!({"filter": both(json!("1984"))})).await)["filter"],
        both(json!(1984))
    );
}

#[tokio::test]
async fn a_value_that_one_alternative_takes_is_left_alone() {
    let pair = |first| json!({"prefixItems": [{"anyOf": [first, {"type": "integer"}]}, {"type": "integer"}]});
    for (first, repaired) in [
        (json!({"type": "string"}), r#"{"x":["1",2]}"#),
        (json!({"description": "Anything."}), r#"{"x":["1",2]}"#),
        (json!({"const": "auto"}), r#"{"x":[1,2]}"#),
    ] {
        assert_eq!(send(pair(first), r#"["1","2"]"#).await.json(), Some(repaired));
    }
    let two_readings = json!({"anyOf": [{"const": "True"}, {"type": "boolean"}]});
    assert_eq!(code(&send(two_readings, r#""true""#).await), "INVALID_INPUT");
}

#[tokio::test]
async fn numbers_keep_every_digit() {
    for (sent, received) in [
        (r#""18446744073709551615""#, u64::MAX),
        ("18446744073709551615", u64::MAX),
        ("9007199254740993.0", 9_007_199_254_740_993),
    ] {
        let reply =
            query(format!(r#"{{"ratio": "-1e-3", "pages": [1], "max_rows": {sent}}}"#)).await;
        assert_eq!(data(&reply)["max_rows"], received);
    }
    let rounded = send(json!({"type": "integer"}), r#""18446744073709551617""#).await;
    assert_eq!(code(&rounded), "INVALID_INPUT");
}

#[tokio::test]
async fn a_repeated_key_stays_refused() {
    let reply = query(r#"{"max_rows": null, "max_rows": "3"}"#).await;
    assert_eq!(mistakes(&reply), ["/max_rows: is given more than once"]);
    let reply = query(json!({"filter": r#"{"kind": "year", "value": 1, "value": 2}"#})).await;
    assert_eq!(mistakes(&reply), ["/filter/value: is given more than once"]);
}

#[tokio::test]
async fn json_text_is_held_to_the_limits() {
    let mut limits = Limits::default();
    limits.values = 50;
    let executor = builder(&["lenient_query"]).limits(limits).build().unwrap();
    let input = json!({"pages": json!(vec![1; 60]).to_string()}).to_string();
    let reply = executor.call_json("lenient_query", input).lenient().await;
    assert_eq!(mistakes(&reply), [": holds more than the limit of 50 values"]);

    let reply = query(json!({"pages": "[".repeat(100_000) + &"]".repeat(100_000)})).await;
    assert_eq!(mistakes(&reply), [": is nested deeper than the limit of 128 levels"]);
}

#[tokio::test]
async fn json_text_for_the_one_item_of_a_list_counts_as_a_level() {
    let year = json!({"kind": "year", "value": 7});
    let nest = |levels| {
        (0..levels).fold(year.clone(), |inner, _| json!({"kind": "all", "of": inner.to_string()}))
    };
    assert!(query(json!({"filter": nest(3)})).await.is_ok());
    assert_eq!(code(&query(json!({"filter": nest(6)})).await), "INVALID_INPUT");
}

#[tokio::test]
async fn wide_and_deep_inputs_are_repaired() {
    let year = |value: Value| json!({"kind": "year", "value": value});
    let nest = |leaf: Value| {
        let wide = json!({"kind": "all", "of": vec![leaf; 2_000]});
        (0..8).fold(wide, |inner, _| json!({"kind": "all", "of": [inner]}))
    };
    let reply = query(json!({"filter": nest(year(json!("7")))})).await;
    assert_eq!(data(&reply)["filter"], nest(year(json!(7))));
}

#[tokio::test]
async fn no_more_values_are_repaired_than_a_model_can_write() {
    let with_zeros = |count| json!({"max_rows": "3", "pages": vec![0; count]});
    assert_eq!(data(&query(with_zeros(199_997)).await)["max_rows"], 3);
    let reply = query(with_zeros(199_998)).await;
    assert_eq!(reply.error().unwrap().details()[0].path, "/max_rows");

    // JSON inside strings counts too, and is then unwrapped with nothing in it repaired.
    let text = |count| json!({"pages": json!(vec!["0"; count]).to_string()});
    assert!(query(text(199_997)).await.is_ok());
    assert_eq!(query(text(199_998)).await.error().unwrap().details()[0].path, "/pages/0");
}

#[tokio::test]
async fn no_repair_leads_to_another_variant() {
    let form = |fields: Value, required: &[&str]| json!({"type": "object", "properties": fields, "required": required});
    let (number, text) = (json!({"type": "integer"}), json!({"type": "string"}));
    let by_age = form(json!({"older_than": number, "scope": {"const": "all"}}), &[]);
    for (first, sent) in [
        (form(json!({"id": number}), &["id"]), r#"{"id":null}"#),
        (form(json!({"id": number}), &["id"]), r#"{"id":null,"older_than":null}"#),
        (form(json!({"id": number}), &["id"]), r#"{"id":null,"older_than":5}"#),
        (form(json!({"id": number}), &[]), r#"{"id":null}"#),
        (form(json!({"id": number, "table": text}), &["id", "table"]), r#"{"id":null}"#),
        (form(json!({"older_than": text, "unit": text}), &["unit"]), r#"{"older_than":"5"}"#),
        (form(json!({"scope": {"const": "ALL"}, "id": number}), &["id"]), r#"{"scope":"ALL"}"#),
    ] {
        let reply = send(json!({"anyOf": [first, by_age]}), sent).await;
        assert_eq!(code(&reply), "INVALID_INPUT", "{first} {sent}: {reply}");
    }

    let filter = json!({"anyOf": [form(json!({"id": number}), &["id"]), by_age]});
    assert_eq!(send(filter, r#"{"older_than":null}"#).await.json(), Some(r#"{"x":{}}"#));
    let mut either = form(json!({"a": number, "b": number}), &[]);
    either["anyOf"] = json!([{"required": ["a"]}, {"required": ["b"]}]);
    assert_eq!(send(either, r#"{"a":1,"b":null}"#).await.json(), Some(r#"{"x":{"a":1}}"#));
    let reply = query(json!({"filter": {"kind": "year", "value": 1, "of": null}})).await;
    assert_eq!(data(&reply)["filter"], json!({"kind": "year", "value": 1}));
}
