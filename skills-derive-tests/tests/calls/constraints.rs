//! Each kind of constraint, on each kind of type that can carry it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZero;

use serde_json::{Value, json};
use skills_core::codes;
use skills_core::prelude::*;

use crate::{executor, output, refused_at};

#[payload]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sku(#[schemars(pattern("^[A-Z]+$"))] String);

#[payload]
struct Article(Sku);

#[payload]
#[serde(transparent)]
struct Percent {
    #[schemars(range(max = 100))]
    value: u8,
}

#[payload]
struct Tagged<T>(T);

#[payload]
struct Page<T, const MOST: usize> {
    #[schemars(length(max = MOST))]
    items: Vec<T>,
}

#[payload]
#[serde(from = "String")]
struct Shouted(String);

impl From<String> for Shouted {
    fn from(text: String) -> Self {
        Self(text.to_uppercase())
    }
}

#[payload]
struct Chain(#[schemars(length(max = 1))] Vec<Chain>);

#[payload]
enum External {
    Named {
        #[schemars(range(min = 1))]
        count: u8,
    },
    Single(#[schemars(length(max = 2))] Sku),
    Pair(u8, #[schemars(range(max = 5))] u8),
}

#[payload]
#[serde(tag = "kind")]
enum Internally {
    Named {
        #[schemars(length(max = 2))]
        sku: Sku,
    },
}

#[payload]
#[serde(tag = "kind", content = "value")]
enum Adjacently {
    Single(#[schemars(range(min = 10))] Percent),
}

#[payload]
#[serde(untagged)]
enum Untagged {
    Number(#[schemars(range(min = 1))] u8),
    Text(#[schemars(length(min = 1))] String),
}

const LEAST: i8 = -2;
const TENTH: f32 = 0.1;
const WIDE: u128 = 7;
const DIGITS: &str = "^[0-9]+$";

fn most() -> usize {
    2
}

/// A skill and a test for each line, which gives values to accept and values to refuse.
macro_rules! holds {
    ($($name:ident: $(#[$constraint:meta])* $type:ty, [$($good:tt),+], [$($bad:tt),+];)*) => {$(
        mod $name {
            use super::*;

            /// Takes one value.
            #[skill]
            fn $name($(#[$constraint])* value: $type) {
                let _ = value;
            }

            #[tokio::test]
            async fn holds() {
                assert_holds(stringify!($name), [$(json!($good)),+], [$(json!($bad)),+]).await;
            }
        }
    )*};
}

async fn assert_holds(
    skill: &str,
    good: impl IntoIterator<Item = Value>,
    bad: impl IntoIterator<Item = Value>,
) {
    for value in good {
        output(skill, json!({"value": value})).await;
    }
    for value in bad {
        let paths = refused_at(skill, json!({"value": value})).await;
        assert!(paths[0].starts_with("/value"), "{value}: {paths:?}");
    }
}

holds! {
    length_of_text: #[schemars(length(min = 1, max = 2))] &str, ["a", "éé"], ["", "abc"];
    length_exactly: #[schemars(length(equal = 2))] &[u8], [[1, 2]], [[1], [1, 2, 3]];
    length_of_option: #[schemars(length(max = 2))] Option<&str>, [null, "ab"], ["abc"];
    length_of_cow: #[schemars(length(max = 2))] Cow<'static, str>, ["ab"], ["abc"];
    length_of_set: #[schemars(length(min = 1))] BTreeSet<u8>, [[1]], [[], [1, 1]];
    length_of_map: #[schemars(length(max = 1))] HashMap<String, u8>, [{"a": 1}], [{"a": 1, "b": 2}];
    length_of_secret: #[schemars(length(min = 3))] Secret<String>, ["abc"], ["ab"];
    length_of_newtype: #[schemars(length(max = 2))] Sku, ["AB"], ["ABC", "ab"];
    length_of_optional_newtype: #[schemars(length(max = 2))] Option<Sku>, [null, "AB"], ["ABC"];
    length_of_nested_newtype: #[schemars(length(max = 2))] Option<Box<Article>>, ["AB"], ["ABC", "ab"];
    length_of_generic_newtype: #[schemars(length(max = 1))] Tagged<Vec<u8>>, [[1]], [[1, 2]];
    length_of_converted: #[schemars(length(max = 2))] Shouted, ["ab"], ["abc"];
    length_in_generic: Page<Sku, 1>, [{"items": ["A"]}], [{"items": ["A", "B"]}, {"items": ["a"]}];
    length_in_recursive: Chain, [[[[]]]], [[[[], []]]];
    length_from_call: #[schemars(length(max = most()))] String, ["ab"], ["abc"];

    range_of_integer: #[schemars(range(min = -1, max = 5_000_000_000))] i64, [(-1), 5_000_000_000_i64], [(-2), 5_000_000_001_i64];
    range_of_float: #[schemars(range(min = 0, max = 0.5))] f64, [0, 0.5], [(-0.1), 0.51];
    range_of_non_zero: #[schemars(range(max = 5))] NonZero<i8>, [(-1), 5], [0, 6];
    range_of_option: #[schemars(range(min = 1))] Option<u8>, [null, 1], [0, 256];
    range_of_secret: #[schemars(range(min = 1000))] Secret<u16>, [1000], [999];
    range_of_newtype: #[schemars(range(min = 10, max = 200))] Percent, [10, 100], [9, 101];
    range_from_constants: #[schemars(range(min = LEAST, max = WIDE))] i32, [(-2), 7], [(-3), 8];
    range_from_narrow_float: #[schemars(range(min = TENTH))] f32, [0.1], [0.09];
    range_from_string: #[schemars(range(max = "i8::MAX"))] i32, [127], [128];

    pattern_of_text: #[schemars(regex(pattern = "^a+$"))] String, ["aa"], ["ab"];
    pattern_from_constant: #[schemars(pattern(DIGITS))] String, ["12"], ["1a"];
    pattern_beside_newtypes: #[schemars(pattern("^A"))] Sku, ["AB"], ["BA", "Ab"];
    pattern_of_secret: #[schemars(pattern("^sk-"))] Option<Secret<String>>, [null, "sk-1"], ["pk-1"];
    pattern_and_contains: #[schemars(pattern("^a"), contains(pattern = "."))] String, ["a.b"], ["axb", "b."];
    pattern_of_key: BTreeMap<Sku, u8>, [{"A": 1}], [{"a": 1}];

    format_email: #[schemars(email)] Tagged<String>, ["a@example.org"], ["a"];
    format_url: #[schemars(url)] Option<String>, ["https://example.org"], ["example"];
    format_ip: #[schemars(ip)] String, ["192.0.2.1", "2001:db8::1"], ["192.0.2"];
    format_ipv4: #[schemars(ipv4)] String, ["192.0.2.1"], ["2001:db8::1"];
    format_ipv6: #[schemars(ipv6)] String, ["2001:db8::1"], ["192.0.2.1"];

    inner_of_list: #[schemars(length(max = 1), inner(range(min = 1)))] Vec<u8>, [[1]], [[0], [1, 1]];
    inner_of_array: #[schemars(inner(length(max = 1)))] [Sku; 2], [["A", "B"]], [["A", "BC"]];
    inner_of_option: #[schemars(inner(email))] Option<Vec<Option<String>>>, [null, [null]], [["a"]];
    inner_of_secret: #[schemars(inner(range(max = 9)))] Secret<Vec<u8>>, [[9]], [[10]];
    inner_of_inner: #[schemars(inner(inner(range(max = 1))))] Vec<Vec<u8>>, [[[1]]], [[[2]]];
    value_of_map: HashMap<String, Percent>, [{"a": 100}], [{"a": 101}];
    required_option: #[schemars(required, range(min = 1))] Option<u8>, [1], [null, 0];
    extended_keyword: #[schemars(extend("maxLength" = 4))] Blob, ["AAAA"], ["AAAAAAAA"];

    variant_external: External,
        [{"Named": {"count": 1}}, {"Single": "AB"}, {"Pair": [9, 5]}],
        [{"Named": {"count": 0}}, {"Single": "ABC"}, {"Pair": [9, 6]}];
    variant_internal: Internally, [{"kind": "Named", "sku": "AB"}], [{"kind": "Named", "sku": "ABC"}];
    variant_adjacent: Adjacently, [{"kind": "Single", "value": 10}], [{"kind": "Single", "value": 9}];
    variant_untagged: Untagged, [1, "a"], [0, ""];
}

#[payload]
struct Label {
    #[schemars(length(max = 2))]
    sku: Sku,
}

/// Labels an article.
#[skill]
fn label_make(#[schemars(length(max = 3))] sku: Sku) -> Label {
    Label { sku }
}

#[tokio::test]
async fn a_typed_call_is_held_on_both_sides() {
    let executor = executor("label_make");
    let call = async |sku: &str| {
        let result = LabelMakeSkill::call(&executor, Sku(sku.to_owned())).await;
        result.map(|label| label.sku.0).map_err(|error| error.code().to_owned())
    };
    assert_eq!(call("AB").await.unwrap(), "AB");
    assert_eq!(call("ABC").await.unwrap_err(), codes::OUTPUT_SCHEMA_VIOLATION);
    assert_eq!(call("ABCD").await.unwrap_err(), codes::INVALID_INPUT);
}
