//! A type that would drop or change what its schema accepts stops start-up, and its lossless relatives do not.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde_json::{Value, json};
use skills_core::__private::{schemars, serde};
use skills_core::prelude::*;

use crate::{executor, output};

#[payload]
struct ById {
    id: String,
}

#[payload]
struct ByIdDry {
    id: String,
    dry_run: bool,
}

#[payload]
#[serde(deny_unknown_fields)]
struct OnlyId {
    id: String,
}

#[payload]
struct ByName {
    name: String,
    limit: Option<u64>,
}

#[payload]
struct Filter {
    #[serde(default)]
    words: String,
}

#[payload]
struct WithId<T> {
    id: Option<String>,
    #[serde(flatten)]
    rest: T,
}

#[payload]
struct Paged<T> {
    page: u8,
    #[serde(flatten)]
    rest: T,
}

#[payload]
struct Boxed {
    id: Option<String>,
    #[serde(flatten)]
    rest: Box<ById>,
}

#[payload]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ShortKey(#[schemars(length(max = 3))] String);

#[payload]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WordKey(#[schemars(pattern("^[a-z]+$"))] String);

#[payload]
struct Keyed<K: Ord> {
    counts: BTreeMap<K, u8>,
}

type ByShortKey = BTreeMap<ShortKey, u8>;

/// Gives each item its own derives, in place of `#[payload]`.
macro_rules! derived {
    ($($item:item)*) => {$(
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(crate = "serde")]
        #[schemars(crate = "schemars")]
        $item
    )*};
}

derived! {
    #[serde(untagged)]
    enum OwnPlace { City { city: String }, Street { city: String, street: String } }
    #[serde(untagged)]
    enum OwnSize { Small { #[schemars(range(max = 100))] n: u32 }, Large { n: u64 } }
    struct OwnOption { host: IpAddr, #[serde(flatten)] dry: Option<ByIdDry> }
    struct OwnDefault {
        #[serde(default, skip_serializing_if = "String::is_empty")]
        note: String,
        #[schemars(with = "Paged<Option<ById>>")]
        any: serde_json::Map<String, Value>,
    }
}

macro_rules! untagged {
    ($($name:ident $variants:tt)*) => {$(
        #[payload]
        #[serde(untagged)]
        enum $name $variants
    )*};
}

untagged! {
    Target { Plain(ById), Dry(ByIdDry) }
    Size { Small { #[schemars(range(max = 100))] n: u32 }, Large { n: u64 } }
    Address { Url(#[schemars(url)] String), Name(Box<str>) }
    Day { Date(#[schemars(extend("format" = "date"))] String), Name(Box<str>) }
    Numbers { Pair(#[schemars(length(equal = 2))] Vec<u8>), Many(Vec<u16>) }
    Tags { Set(BTreeSet<u8>), List(Vec<u8>) }
    Float { Single(f32), Double(f64) }
    Filters { One(Filter), Many(Vec<Filter>) }
    Nested { Plain(Vec<ById>), Dry(Vec<ByIdDry>) }
    Flat { Plain { #[serde(flatten)] by: ById }, Dry(ByIdDry) }
    Lookup { Id(ById), Name(ByName) }

    DryFirst { Dry(ByIdDry), Plain(ById) }
    Strict { Plain(OnlyId), Dry(ByIdDry) }
    Inline { Id { id: String }, Name { name: String } }
    Width { Byte(u8), Long(u64), Signed(i64), Float(f64) }
    Host { Ip(IpAddr), Letter(char), Name(String) }
    Point { Flat([u8; 2]), Deep((u8, u8, u8)), Any(Vec<u8>) }
    OneOrMany { One(ByName), Many(Vec<ByName>) }
    Tree { Leaf(#[schemars(range(min = 1))] u8), List(Vec<Tree>), Map(BTreeMap<String, Tree>) }
    Query { All { all: Vec<Query> }, Not { not: Box<Query> }, Word(String) }
    Hard { One(Order), Many(Vec<Order>), Text(String), Other { other: Order } }
    Mixed { Paged(Paged<Kind>), Text(String), Other { other: Paged<Kind> } }
}

/// It has what jsonschema's analysis cannot model.
#[payload]
struct Order {
    #[schemars(extend("multipleOf" = 5))]
    count: u64,
    #[schemars(pattern(r"\bno\.\s?\d{3,}$"))]
    code: Option<String>,
    #[schemars(mime = ["image/*"])]
    photo: Option<Blob>,
    #[schemars(range(min = 0.5), extend("multipleOf" = 0.01))]
    price: Option<f32>,
    #[schemars(extend("maximum" = 1e30, "const" = 1e20))]
    far: Option<f64>,
    kinds: Option<BTreeMap<i8, Paged<Kind>>>,
}

#[payload]
#[serde(tag = "kind")]
enum Kind {
    Id(ById),
    Name(ByName),
}

/// A skill for each line, and a test that the given function makes of it.
macro_rules! cases {
    ($check:ident: $($name:ident: $type:ty, $argument:expr;)*) => {$(
        mod $name {
            use super::*;

            /// Gives back its value.
            #[skill]
            fn $name(value: $type) -> Value {
                json!(value)
            }

            #[tokio::test]
            async fn holds() {
                $check(stringify!($name), $argument).await;
            }
        }
    )*};
}

async fn is_refused(skill: &str, words: &str) {
    let error = Executor::builder().only([skill]).build().unwrap_err();
    assert!(error.problems().iter().any(|problem| problem.message.contains(words)), "{error}");
}

async fn arrives_whole(skill: &str, value: Value) {
    assert_eq!(output(skill, json!({"value": value})).await, value);
    let contract = json!(executor(skill).registry().get(skill).unwrap()).to_string();
    assert!(!contract.contains("$constraint"), "{contract}");
}

cases! { is_refused:
    wrapped_struct_with_fewer_fields: Target, "variant 1 of the untagged enum `Target`";
    range_of_earlier_variant: Size, "`Size`";
    format_of_earlier_variant: Address, "`Address`";
    extended_format_of_earlier_variant: Day, "`Day`";
    length_of_earlier_variant: Numbers, "`Numbers`";
    set_before_list: Tags, "`Tags`";
    narrow_float_first: Float, "`Float`";
    struct_that_reads_an_empty_list: Option<Filters>, "`Filters`";
    fewer_fields_further_in: Vec<Nested>, "`Nested`";
    variant_with_flattened_field: Flat, "`Flat`";
    flattened_enum_given_both: Paged<Lookup>, "untagged enum in `Paged`";
    own_derive_with_fewer_fields: OwnPlace, "`OwnPlace`";
    own_derive_with_range: OwnSize, "`OwnSize`";
    own_derive_with_flattened_option: Vec<OwnOption>, "may drop its field";
    parameter_given_an_option: Paged<Option<ByIdDry>>, "may drop its field";
    parameter_given_a_taken_name: WithId<ById>, "a field `id` whose name is taken";
    box_with_a_taken_name: Boxed, "a field `id` whose name is taken";
    key_behind_an_alias: (ShortKey, ByShortKey), "constraints of `ShortKey`";
    key_as_a_parameter: Keyed<ShortKey>, "constraints of `ShortKey`";
}

cases! { arrives_whole:
    more_fields_first: DryFirst, json!({"id": "a"});
    earlier_struct_denies_fields: Strict, json!({"id": "a", "dry_run": true});
    other_required_fields: Lookup, json!({"name": "a", "limit": 1});
    flattened_inline_variants: Paged<Inline>, json!({"page": 1, "name": "a"});
    widths_of_numbers: Width, json!(u64::MAX);
    types_that_parse_a_string: Host, json!("example");
    fixed_lengths: Point, json!([1, 2, 3, 4]);
    one_or_many: OneOrMany, json!([{"name": "a", "limit": 1}]);
    recursive_values: Tree, json!([1, {"a": [2]}]);
    recursive_objects: Query, json!({"not": {"all": ["a"]}});
    flattened_tagged_enums: Mixed, json!({"other": {"page": 1, "kind": "Id", "id": "a"}});
    variants_beyond_analysis: Hard, json!("a");
    parameter_given_a_struct: WithId<ByName>, json!({"id": "a", "name": "b", "limit": 1});
    fields_that_are_only_optional: OwnDefault, json!({"note": "a", "any": {"page": 1, "id": "a"}});
    key_with_a_pattern: (ShortKey, BTreeMap<WordKey, u8>), json!(["a", {"b": 1}]);
}

/// Gives a map whose keys should be short.
#[skill]
fn keys_give() -> ByShortKey {
    BTreeMap::new()
}

#[tokio::test]
async fn an_output_loses_no_constraint_of_a_key() {
    is_refused("keys_give", "would not be enforced").await;
}

/// Gives the later variant.
#[skill]
fn target_give() -> Target {
    Target::Dry(ByIdDry { id: "a".to_owned(), dry_run: true })
}

#[tokio::test]
async fn only_a_typed_call_is_refused_an_output_that_it_could_misread() {
    assert_eq!(output("target_give", json!({})).await, json!({"id": "a", "dry_run": true}));
    let error = TargetGiveSkill::call(&executor("target_give"), ()).await.err().unwrap();
    assert!(error.message().contains("untagged enum"), "{error}");
    assert_eq!(error.code(), "UNAVAILABLE");
}

/// Gives back its value.
#[skill]
fn number_echo(value: Value) -> Value {
    value
}

#[tokio::test]
async fn an_integer_that_a_value_would_round_is_refused() {
    let executor = executor("number_echo");
    let send = async |number| {
        executor.call_json("number_echo", format!(r#"{{"value": ["a", 1.5, {number}]}}"#)).await
    };
    for number in ["123456789012345678901234567890", "18446744073709551617", "-9223372036854775809"]
    {
        let reply = send(number).await;
        assert_eq!(reply.error().unwrap().details()[0].path, "/value/2", "{reply}");
    }
    for number in ["18446744073709551615", "1e30", "123450000000000000000"] {
        let sent: Value = number.parse().unwrap();
        assert_eq!(send(number).await.data().unwrap()[2], sent);
    }
}
