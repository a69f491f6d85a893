//! What a view leaves out or spells anew, so that clients and model servers can use it.

use serde_json::{Value, json};
use skills_core::Contract;
use skills_core::prelude::*;
use skills_core::provider::Dialect::{Anthropic, OpenAiChat};
use skills_core::provider::Toolset;
use skills_schema::view::{ResultForm, mcp_input_schema, mcp_output_schema};
use skills_test_inputs::cases;

use super::{DIALECTS, accepts, tool, written};

#[payload]
struct Numbers {
    offset: i64,
    count: usize,
    id: u64,
    small: i32,
    unsigned: u32,
    ratio: f32,
    byte: u8,
}

/// Takes and gives numbers of each width.
#[skill(read_only)]
async fn grammar_numbers(#[input] numbers: Numbers) -> Numbers {
    numbers
}

/// Each pattern, and its spelling in a view.
const RESPELT: [(&str, &str); 9] = [
    (r"^\d{8}$", "^[0-9]{8}$"),
    (r"^\w+\W\D$", "^[A-Za-z0-9_]+[^A-Za-z0-9_][^0-9]$"),
    (r"^[\w\-.]+\/\-$", "^[A-Za-z0-9_.-]+/-$"),
    (r"^a\s$", r"^a[\t-\r \xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF]$"),
    (r"^v1\.?é+$", "^v1[.]?[é]+$"),
    (r"^[\^\]]$", r"^[\x5E\]]$"),
    ("^[A-Z0-9]{8,12}$", "^[A-Z0-9]{8,12}$"),
    (r"^(?:a|b\.c)*(d)?$", r"^(?:a|b\.c)*(d)?$"),
    ("^[^@ ]+@.+$", "^[^@ ]+@.+$"),
];

const IN_WORDS: [&str; 14] = [
    r"^C:[\\]?[a-z]+$",
    "^[\"']x$",
    "^https://",
    "needle",
    "\\.pdf$",
    "^a$|^b$",
    "^a|b$",
    r"^\p{L}+$",
    r"^\bword$",
    "^(?<name>a)$",
    "^a+?$",
    "^[a-z]{1,100}$",
    "^\"a\"$",
    "^[--/]$",
];

fn text(pattern: &str) -> Value {
    json!({"type": "string", "pattern": pattern})
}

/// Fields that a real server refuses as they are written.
pub(super) fn hard_fields() -> impl Iterator<Item = Value> {
    let patterns = RESPELT.into_iter().map(|(pattern, _)| pattern).chain(IN_WORDS).map(text);
    let string = json!({"type": "string"});
    patterns.chain([
        json!({"type": "string", "maxLength": 65_536}),
        json!({"type": "string", "minLength": 1_000, "maxLength": 1_000}),
        json!({"type": "array", "items": string, "maxItems": 2_000}),
        json!({"type": "array", "prefixItems": [string, {"type": "integer"}], "items": false}),
        json!({"type": "integer", "minimum": 0.5, "exclusiveMaximum": 1e30}),
        json!({"type": "integer", "default": u64::MAX}),
        json!({"enum": [[1, 2], [3, 4]]}),
        json!({"type": "object", "default": {"$ref": 1}}),
        json!({"properties": {"größe": string, "a]": string}, "additionalProperties": true}),
        json!({"type": "object", "propertyNames": text(r"^\p{L}+$"), "additionalProperties": string}),
        json!({"type": "object", "patternProperties": {r"^\p{L}": string, r"^\d$": string}}),
        json!({"oneOf": [text("^a"), text("^b")]}),
    ])
}

#[test]
fn forms_that_differ_only_in_their_other_fields_may_both_fit() {
    let form = |kind| json!({"properties": {"größe": {}}, "additionalProperties": {"type": kind}});
    let [mcp, _] = views(json!({"oneOf": [form("string"), form("integer")]}));
    assert!(jsonschema::is_valid(&mcp, &json!({"a": "x"})), "{mcp}");
}

/// The field in the MCP view, and in that of Chat without strict mode.
fn views(field: Value) -> [Value; 2] {
    let contract = written(json!({"properties": {"x": field}}));
    let chat = Toolset::without_strict(OpenAiChat, [&contract]).tools()[0].parameters.clone();
    [mcp_input_schema(&contract), chat].map(|mut view| view["properties"]["x"].take())
}

#[test]
fn no_view_restates_a_wide_type() {
    let contract =
        crate::support::executor(&["grammar_numbers"]).registry().iter().next().unwrap().clone();
    let mut all = Vec::from(DIALECTS.map(|dialect| tool(dialect, &contract).parameters));
    all.push(mcp_input_schema(&contract));
    all.extend(
        [ResultForm::Compact, ResultForm::Exact]
            .map(|it| mcp_output_schema(&contract, it).unwrap()),
    );
    for view in all {
        let fields = &view["properties"];
        assert_eq!([&fields["offset"], &fields["small"]], [&json!({"type": "integer"}); 2]);
        assert_eq!(fields["ratio"], json!({"type": "number"}));
        for unsigned in ["count", "id", "unsigned"].map(|name| &fields[name]) {
            let in_words = json!({"type": "integer", "description": "At least 0"});
            assert!(*unsigned == json!({"type": "integer", "minimum": 0}) || *unsigned == in_words);
        }
        assert!(fields["byte"].to_string().contains("255"), "{view}");
    }
}

#[test]
fn a_number_that_a_client_would_round_or_a_server_count_out_is_said_in_words() {
    for (field, said) in [
        (json!({"type": "integer", "maximum": 1_u64 << 60}), "At most 1152921504606846976"),
        (json!({"type": "integer", "default": u64::MAX}), "default: 18446744073709551615"),
        (json!({"type": "string", "maxLength": 65_536}), "At most 65536 characters"),
    ] {
        let expected = json!({"type": field["type"], "description": said});
        assert_eq!(views(field), [expected.clone(), expected]);
    }
    let [mcp, chat] = views(json!({"type": "integer", "exclusiveMinimum": 0.5, "maximum": 2.5}));
    assert_eq!([&mcp, &chat], [&json!({"type": "integer", "minimum": 1, "maximum": 2}); 2]);
}

#[test]
fn a_pattern_is_spelt_plainly_or_said_in_words() {
    for (pattern, plain) in RESPELT {
        assert_eq!(views(text(pattern)), [text(plain), text(plain)]);
    }
    for pattern in IN_WORDS {
        let said =
            json!({"type": "string", "description": format!("Must match the pattern {pattern}")});
        assert_eq!(views(text(pattern)), [said.clone(), said]);
    }
}

#[test]
fn fuzz_a_respelt_pattern_means_the_same() {
    let pieces = [
        r"\d", r"\W", r"\s", "a", "-", r"\-", r"\.", ".", "é", "+", "?", "{2}", "[", "[^", "]",
        "(", ")", "|", "^",
    ];
    let letters = ["a", "1", "-", ".", "é", " ", "\u{a0}", "^", "_"];
    let mut respelt = 0;
    for mut rng in cases(600) {
        let mut draw = |from: &[&str], most| {
            String::from_iter((0..rng.usize(..most)).map(|_| from[rng.usize(..from.len())]))
        };
        let original = text(&format!("^{}$", draw(&pieces, 6)));
        let Ok(exact) = jsonschema::validator_for(&original) else { continue };
        let [view, _] = views(original.clone());
        if view.get("pattern").is_some() && view != original {
            respelt += 1;
            let view = jsonschema::validator_for(&view).unwrap();
            for value in (0..100).map(|_| json!(draw(&letters, 4))) {
                assert_eq!(view.is_valid(&value), exact.is_valid(&value), "{original} {value}");
            }
        }
    }
    assert!(respelt > 50, "{respelt}");
}

#[test]
fn a_tuple_has_items_too() {
    let (string, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    let tuple = json!({"type": "array", "prefixItems": [string, integer], "items": false});
    let expected = json!({"type": "array", "prefixItems": [string, integer], "items": {"anyOf": [string, integer]}, "maxItems": 2});
    assert_eq!(views(tuple)[0], expected);
    assert_eq!(views(json!({"type": "array"}))[0]["items"], json!({}));
}

#[test]
fn a_looser_part_never_makes_a_view_refuse_a_valid_output() {
    let letters = text(r"^\p{L}+$");
    for (schema, valid) in [
        (json!({"oneOf": [letters, text("^[0-9]$")]}), json!("1")),
        (json!({"not": letters}), json!("1")),
        (json!({"if": letters, "then": {"minLength": 5}}), json!("1")),
        (json!({"contains": letters, "maxContains": 1}), json!(["a", "1"])),
    ] {
        let mut contract = Contract::new("written", "Gives a value.");
        contract.output_schema = schema;
        let view = mcp_output_schema(&contract, ResultForm::Compact).unwrap();
        assert!(
            accepts(&view, &valid) && !view.to_string().contains(r#""pattern":"^\\p"#),
            "{view}"
        );
    }
}

#[test]
fn a_choice_among_arrays_is_not_strict_for_anthropic() {
    let pairs = json!({"type": "array", "items": {"type": "integer"}, "enum": [[1, 2], [3, 4]]});
    let tool = tool(Anthropic, &written(json!({"properties": {"x": pairs}})));
    assert_eq!(tool.not_strict_because.unwrap(), "`x` chooses among arrays or objects");
}

#[test]
fn more_tools_than_chat_takes_get_a_note() {
    let many: Vec<_> =
        (0..130).map(|index| Contract::new(format!("t{index}"), "Does it.")).collect();
    assert_eq!(Toolset::new(OpenAiChat, &many[..128]).notes(), [""; 0]);
    assert_eq!(
        Toolset::new(OpenAiChat, &many).notes(),
        ["OpenAI Chat takes at most 128 tools, and these are 130: offer a subset"]
    );
}
