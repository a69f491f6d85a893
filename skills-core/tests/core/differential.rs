//! The executor beside the usual stack: serde_json into a `Value`, jsonschema
//! on that, and `from_value`. They may differ only where an integer is written
//! as a float or a key is repeated.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skills_core::{payload, skill};

use crate::support::{code, executor};

#[payload]
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Colour {
    Red,
    Green,
}

#[payload]
#[derive(Debug)]
enum External {
    Unit,
    One(i8),
    Pair(u8, String),
    Named { a: f32 },
}

#[payload]
#[derive(Debug)]
#[serde(tag = "t")]
enum Internal {
    Unit,
    Named { a: u64, b: Option<f64> },
    Wrapped(Inner),
}

#[payload]
#[derive(Debug)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Unit,
    One(Vec<i64>),
}

#[payload]
#[derive(Debug)]
#[serde(untagged)]
enum Untagged {
    Integer(i32),
    Float(f64),
    Text(String),
    Inner(Inner),
}

#[payload]
#[derive(Debug)]
struct Inner {
    #[schemars(range(min = -5, max = 300))]
    a: i16,
    #[serde(default)]
    #[schemars(length(min = 1, max = 3))]
    b: Option<String>,
}

#[payload]
#[derive(Debug)]
struct Flat {
    #[serde(flatten)]
    inner: Inner,
    #[serde(flatten)]
    rest: BTreeMap<String, u32>,
}

#[payload]
#[derive(Debug, Default)]
#[serde(default)]
struct Everything {
    unsigned: u64,
    signed: i64,
    wide: Option<i128>,
    float: f64,
    letter: Option<char>,
    #[schemars(regex(pattern = r"^\w*$"))]
    word: String,
    text: String,
    set: BTreeSet<u8>,
    pair: Option<(bool, u8)>,
    by_number: BTreeMap<i16, bool>,
    by_colour: BTreeMap<Colour, ()>,
    external: Option<External>,
    internal: Option<Internal>,
    adjacent: Option<Adjacent>,
    untagged: Vec<Untagged>,
    flat: Option<Flat>,
    any: Value,
    again: Option<Box<Everything>>,
}

/// Shows what it received.
#[skill]
async fn everything(#[input] input: Everything) -> String {
    format!("{input:?}")
}

fn number() -> BoxedStrategy<String> {
    let edges = [
        "0",
        "-0",
        "-0.0",
        "7.0",
        "1e2",
        "25E-1",
        "255",
        "256",
        "300",
        "301",
        "-129",
        "4294967296",
        "9007199254740993",
        "9223372036854775807",
        "9223372036854775808",
        "-9223372036854775808",
        "18446744073709551615",
        "123456789012345678901234567890",
        "1e308",
        "1e309",
        "5e-324",
        "2e-400",
        "2.2250738585072011e-308",
    ];
    prop_oneof![
        6 => (0..9_u8).prop_map(|number| number.to_string()),
        2 => select(edges.to_vec()).prop_map(str::to_owned),
        1 => any::<i64>().prop_map(|number| number.to_string()),
        1 => any::<f64>().prop_map(|number| format!("{number:?}")),
        1 => r"-?(0|[1-9][0-9]{0,22})\.[0-9]{0,24}[1-9]",
    ]
    .boxed()
}

fn string() -> BoxedStrategy<String> {
    let pieces =
        ["a", "é", "字", "😀", r"\n", r#"\""#, r"\\", r"\/", r"\u0000", r"\u00e9", r"\ud83d\ude00"];
    prop_oneof![
        8 => prop::collection::vec(select(pieces.to_vec()), 0..4).prop_map(|pieces| format!("\"{}\"", pieces.concat())),
        2 => ".{0,80}".prop_map(|text| json!(text).to_string()),
        1 => select(vec![r#""\ud83d""#, r#""\ude00""#, r#""\ud83d\u0041""#, r#""\x""#, "\"\t\""]).prop_map(str::to_owned),
    ]
    .boxed()
}

fn exactly(texts: &[&'static str]) -> BoxedStrategy<String> {
    select(texts.to_vec()).prop_map(str::to_owned).boxed()
}

fn list(item: BoxedStrategy<String>) -> BoxedStrategy<String> {
    prop::collection::vec(item, 0..4).prop_map(|items| format!("[{}]", items.join(" ,"))).boxed()
}

/// An object with each member at this chance, in any order.
fn object(
    chance: f64,
    members: Vec<(&'static str, BoxedStrategy<String>)>,
) -> BoxedStrategy<String> {
    let members: Vec<_> = (members.into_iter())
        .map(|(key, value)| {
            prop::option::weighted(
                chance,
                value.prop_map(move |value| format!("\"{key}\":\n{value}")),
            )
        })
        .collect();
    members
        .prop_shuffle()
        .prop_map(|members| {
            format!("{{{}}}", members.into_iter().flatten().collect::<Vec<_>>().join(","))
        })
        .boxed()
}

fn any_json() -> BoxedStrategy<String> {
    prop_oneof![number(), string(), exactly(&["null", "true", "false"])]
        .prop_recursive(3, 12, 3, |inner| {
            prop_oneof![list(inner.clone()), object(0.6, vec![("a", inner.clone()), ("é", inner)])]
        })
        .boxed()
}

/// Inputs of about the right shape.
fn nearly_everything(depth: u8) -> BoxedStrategy<String> {
    let inner = || object(0.9, vec![("a", number()), ("b", string())]);
    let pair = |first, second| {
        (first, second)
            .prop_map(|(first, second): (String, String)| format!("[{first},{second}]"))
            .boxed()
    };
    let variants = vec![
        ("One", number()),
        ("Pair", pair(number(), string())),
        ("Named", object(0.9, vec![("a", number())])),
    ];
    let tag = || exactly(&[r#""Unit""#, r#""Named""#, r#""Wrapped""#, r#""One""#]);
    let mut members = vec![
        ("unsigned", number()),
        ("signed", number()),
        ("wide", number()),
        ("float", number()),
        ("letter", string()),
        ("word", string()),
        ("text", string()),
        ("set", list(number())),
        ("pair", pair(exactly(&["true", "0"]), number())),
        (
            "by_number",
            object(
                0.25,
                ["1", "-7", "-0", "01", "40000"].map(|key| (key, exactly(&["true"]))).into(),
            ),
        ),
        (
            "by_colour",
            object(0.4, ["Red", "Green", "Blue"].map(|key| (key, exactly(&["null"]))).into()),
        ),
        ("external", prop_oneof![1 => tag(), 3 => object(0.35, variants)].boxed()),
        (
            "internal",
            object(
                0.8,
                vec![("t", tag()), ("a", number()), ("b", prop_oneof![number(), string()].boxed())],
            ),
        ),
        ("adjacent", object(0.8, vec![("t", tag()), ("c", list(number()))])),
        ("untagged", list(prop_oneof![number(), string(), inner()].boxed())),
        ("flat", object(0.8, vec![("a", number()), ("b", string()), ("c", number())])),
        ("any", any_json()),
    ];
    members.extend(depth.checked_sub(1).map(|depth| ("again", nearly_everything(depth))));
    let sometimes_wrong = members
        .into_iter()
        .map(|(key, value)| (key, prop_oneof![12 => value, 1 => any_json()].boxed()));
    object(0.12, sometimes_wrong.collect())
}

/// What the usual stack gives the function, with `7.0` as `7` if nothing else is in the way.
fn usual<T: DeserializeOwned + Debug>(
    text: &[u8],
    validator: &jsonschema::Validator,
) -> Option<Result<String, ()>> {
    let value = serde_json::from_slice(text).ok().filter(|value| validator.is_valid(value))?;
    let read = |value| serde_json::from_value::<T>(value).map(|input| format!("{input:?}"));
    match read(value.clone()) {
        Ok(shown) => Some(Ok(shown)),
        Err(_) => {
            let mut is_exact = true;
            let shown = read(with_integers(value, &mut is_exact)).ok();
            if is_exact { shown.map(Ok) } else { Some(Err(())) }
        }
    }
}

/// A `Value` has lost the digits that tell whether a large or tiny float was an integer.
fn with_integers(value: Value, is_exact: &mut bool) -> Value {
    match value {
        Value::Array(items) => {
            items.into_iter().map(|item| with_integers(item, is_exact)).collect()
        }
        Value::Object(members) => members
            .into_iter()
            .map(|(key, member)| (key, with_integers(member, is_exact)))
            .collect(),
        Value::Number(number) if number.is_f64() && number.as_f64().unwrap().fract() == 0.0 => {
            let float = number.as_f64().unwrap();
            *is_exact &= float.abs() < 1e9 && (float != 0.0 || float.is_sign_negative());
            json!(float as i64)
        }
        other => other,
    }
}

/// Returns how many inputs both accepted, and how many both refused.
fn compare(cases: u32, inputs: impl Strategy<Value = Vec<u8>>) -> (u32, u32) {
    let executor = executor(&["everything"]);
    let validator =
        jsonschema::validator_for(&executor.registry().get("everything").unwrap().input_schema)
            .unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let (accepted, refused) = (Cell::new(0), Cell::new(0));

    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&inputs, |input| {
        let reply = runtime.block_on(executor.call_json("everything", &input).into_future());
        let text = String::from_utf8_lossy(&input);
        match usual::<Everything>(&input, &validator) {
            _ if reply
                .error()
                .is_some_and(|error| error.details().iter().any(|detail| detail.rule == "key")) => {
            }
            // The usual stack rounds such an integer.
            Some(_) if reply.to_string().contains("would be rounded") => {
                let mut digits = text.split(|c: char| !c.is_ascii_digit());
                prop_assert!(digits.any(|run| run.len() >= 19), "{}", text);
            }
            Some(Err(())) => {}
            Some(Ok(shown)) => {
                prop_assert_eq!(reply.data(), Some(&json!(shown)), "{} gave {}", text, reply);
                accepted.set(accepted.get() + 1);
            }
            None => {
                prop_assert_eq!(code(&reply), "INVALID_INPUT", "{} gave {}", text, reply);
                prop_assert!(
                    reply.error().unwrap().details().iter().all(|detail| detail.rule != "schema"),
                    "{}",
                    reply
                );
                refused.set(refused.get() + 1);
            }
        }
        Ok(())
    });
    result.unwrap_or_else(|failure| {
        panic!("{}", failure.to_string().split("minimal failing").next().unwrap())
    });
    (accepted.get(), refused.get())
}

#[test]
fn both_give_the_same_verdicts_and_values() {
    let (accepted, refused) = compare(6_000, nearly_everything(1).prop_map(String::into_bytes));
    assert!(accepted > 1_500 && refused > 1_500, "{accepted} accepted, {refused} refused");
}

#[test]
fn both_read_damaged_text_alike() {
    let bytes = select(b"\"\\,:[]{}-+.eE0 1tn\0\x0c\xff\xc3".to_vec());
    let damaged = (any_json(), any::<prop::sample::Index>(), bytes, 0..3).prop_map(
        |(json, place, byte, kind)| {
            let mut text = format!(r#"{{"any":{json}}}"#).into_bytes();
            let place = place.index(text.len());
            match kind {
                0 => text[place] = byte,
                1 => text.insert(place + 1, byte),
                _ => drop(text.remove(place)),
            }
            text
        },
    );
    let (accepted, refused) = compare(12_000, damaged);
    assert!(accepted > 500 && refused > 5_000, "{accepted} accepted, {refused} refused");
}
