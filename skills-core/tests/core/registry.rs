use serde_json::{Value, json};
use skills_core::prelude::*;
use skills_core::{CodedError, Contract, ErrorCode};

use crate::support::{builder, code, executor};

/// The old one.
#[skill(name = "text_split", version = "1.4.0", tags = ["text"], deprecated = "Use major 10.")]
async fn split_old() -> u8 {
    1
}

/// The new one.
#[skill(name = "text_split", version = "10.0.0", tags = ["text", "new"])]
async fn split_new() -> u8 {
    10
}

/// Of another domain.
#[skill]
async fn texture_load(#[inject] _pool: &Pool) -> Result<u8, Internal> {
    Ok(0)
}

struct Pool;

#[tokio::test]
async fn majors_live_side_by_side() {
    let executor = executor(&["text_split"]);
    for (name, output) in [("text_split", "10"), ("text_split@10", "10"), ("text_split@1", "1")] {
        assert_eq!(executor.call_json(name, "{}").await.json(), Some(output));
    }
    assert_eq!(SplitOldSkill::call(&executor, ()).await.unwrap(), 1);
}

#[test]
fn skills_are_found_by_tag_and_domain() {
    let executor = builder(&["text_split", "texture_load"]).provide(Pool).build().unwrap();
    let registry = executor.registry();
    assert_eq!(registry.with_tag("new").map(Contract::id).collect::<Vec<_>>(), ["text_split@10"]);
    assert_eq!(
        registry.in_domain("text").map(Contract::id).collect::<Vec<_>>(),
        ["text_split@1", "text_split@10"]
    );
}

#[test]
fn an_unknown_name_gets_advice() {
    let executor = executor(&["text_split"]);
    for (name, advice) in [
        ("text_spilt", "did you mean `text_split`?"),
        ("text_split@2", "use `text_split@1` or `text_split@10`"),
        ("text_split@1.4.0", "use `text_split@1` or `text_split@10`"),
        ("weather", "`use that_crate as _;`"),
    ] {
        let error = executor.registry().get(name).unwrap_err();
        assert!(error.code() == "SKILL_NOT_FOUND" && error.message().ends_with(advice), "{error}");
    }
}

const FIRST_BROKEN_LINE: u32 = line!() + 3;

/// One of two.
#[skill(name = "twin")]
fn twin_a() {}

/// The other.
#[skill(name = "twin", version = "1.1.0")]
fn twin_b() {}

/// Has a pattern that only start-up can see.
#[skill]
fn bad_pattern(#[schemars(extend("pattern" = "("))] _text: String) {}

/// Has a field that nothing fits.
#[skill]
fn impossible(#[schemars(extend("minLength" = 3, "maxLength" = 2))] _text: String) {}

#[payload]
struct Word(String);

/// Takes no object.
#[skill]
fn no_object(#[input] _word: Word) {}

/// Has a format that nothing would check.
#[skill]
fn bad_format(#[schemars(extend("format" = "datetime"))] _when: String) {}

fn eleven() -> u8 {
    11
}

#[payload]
#[derive(Default)]
struct Lopsided {
    #[serde(skip_deserializing)]
    only_written: u8,
}

/// Has a default that no caller could send.
#[skill]
fn bad_default(
    #[serde(default = "eleven")]
    #[schemars(range(max = 10))]
    _level: u8,
    #[serde(default = "eleven")] _fine: u8,
    #[serde(default)] _also_fine: Lopsided,
) {
}

#[test]
fn all_start_up_problems_come_at_once_with_their_places() {
    let broken = [
        "twin",
        "bad_pattern",
        "impossible",
        "no_object",
        "bad_format",
        "bad_default",
        "texture_load",
        "twim",
    ];
    let first_provided = line!() + 1;
    let builder = builder(&broken).provide(1_u8);
    let error = builder.provide(2_u8).build().unwrap_err();

    let file = file!();
    let twins = format!(
        "{file}:{}: `twin@1`: also defined at {file}:{FIRST_BROKEN_LINE}",
        FIRST_BROKEN_LINE + 4
    );
    let text = error.to_string();
    for wanted in [
        "9 problems in the skills",
        "`bad_default@1`: the default 11 of `_level` breaks that field's constraints",
        &twins,
        "`bad_pattern@1`: the input schema is invalid at /properties/_text/pattern",
        "`impossible@1`: no value can satisfy the input schema at /properties/_text",
        "`no_object@1`: the input schema must describe an object",
        "`bad_format@1`: the format `datetime` in the input schema cannot be enforced; did you mean `date-time`?",
        "`texture_load@1`: needs a `core::registry::Pool`, which nobody provided",
        "there is no skill `twim`; did you mean `twin`?",
        &format!(
            "{file}:{}: `u8` was already provided at {file}:{first_provided}",
            first_provided + 1
        ),
    ] {
        assert!(text.contains(wanted), "{wanted} is not in {text}");
    }
}

#[tokio::test]
async fn a_one_shot_executor_checks_only_its_skill() {
    let executor = builder(&["text_split", "bad_pattern"]).build_for("text_split").unwrap();
    assert_eq!(code(&executor.call_json("bad_pattern", "{}").await), "UNKNOWN_ERROR");
    assert!(builder(&["text_split", "bad_pattern"]).build_for("bad_pattern").is_err());
}

#[tokio::test]
async fn a_stand_in_needs_no_dependency_and_is_held_to_the_contract() {
    for (output, expected) in [(7, "ok"), (700, "OUTPUT_SCHEMA_VIOLATION")] {
        let stand_in = move |_: Value, _| async move { Ok::<_, CodedError>(output) };
        let executor =
            builder(&["texture_load"]).stand_in("texture_load", stand_in).build().unwrap();
        assert_eq!(code(&executor.call_json("texture_load", "{}").await), expected);
    }
}

#[tokio::test]
async fn a_closure_may_answer_only_with_declared_codes() {
    let mut contract = Contract::new("fail", "Fails with the code.");
    contract.input_schema = json!({"properties": {"code": {"type": "string"}}});
    contract.error_codes.push(ErrorCode::new("DECLARED", "It is declared."));
    let fail = |input: Value, _| async move {
        Err::<(), _>(CodedError::new(input["code"].as_str().unwrap(), "no"))
    };
    let executor = builder(&[]).register(contract, fail).build().unwrap();
    for (given, expected) in
        [("DECLARED", "DECLARED"), ("OTHER", "UNKNOWN_ERROR"), ("TIMEOUT", "UNKNOWN_ERROR")]
    {
        assert_eq!(
            code(&executor.call_json("fail", json!({"code": given}).to_string()).await),
            expected
        );
    }
}
