use serde_json::{Value, json};
use skills_core::health::{Light, Pulse};
use skills_core::prelude::*;
use skills_core::routing::File;
use skills_core::{Contract, export};

use super::{PNG, TABLE, contract, echoes, names, utf16};
use crate::support::{code, executor};

/// Measures a scan.
#[skill(
    owner = "imaging",
    goal("Saves measuring.", value = 0.5, unit = "EUR"),
    note = "Tested on blank pages.",
    accepts(mime = ["IMAGE/*"], magic = [b"\x89PNG", "GIF"], tags = ["scanned"], field = "scan"),
    priority = -3
)]
async fn scan_measure(scan: Blob, mask: Option<Blob>) -> usize {
    scan.len() + mask.map_or(0, |mask| mask.len())
}

#[tokio::test]
async fn the_options_reach_the_contract_its_file_and_the_router() {
    let executor = executor(&["scan_measure"]);
    let contract = executor.registry().get("scan_measure").unwrap();
    let terms = skills_core::export::summary(contract);
    let accepts =
        r"type IMAGE/*, beginning with \x89PNG or GIF, tagged scanned, into the field scan";
    for (label, value) in [
        ("Owner", "imaging"),
        ("Goal", "Saves measuring. (0.5 EUR for each successful call)"),
        ("Note", "Tested on blank pages."),
        ("Accepts", accepts),
        ("Priority", "-3"),
    ] {
        assert!(terms.contains(&(label, value.to_owned())), "{terms:?}");
    }
    let file = export::Format::Yaml.render(contract);
    assert_eq!(&serde_saphyr::from_str::<Contract>(&file).unwrap(), contract);

    let routed = executor.route(&File::new(PNG).tagged("scanned")).await;
    assert_eq!(routed.reply.data(), Some(&json!(PNG.len())));
}

#[test]
fn each_stated_condition_must_hold_and_is_explained() {
    let accepts = |accepts: Value| json!({"accepts": accepts});
    let executor = echoes([
        ("all", accepts(json!({"mime": ["text/*"], "magic": ["part"], "pattern": "(?m)price$"}))),
        ("magic", accepts(json!({"mime": ["text/csv"], "magic": ["id", r"\xFF"]}))),
        ("none", accepts(Value::Null)),
        ("pattern", accepts(json!({"pattern": "^price"}))),
        ("prose", accepts(json!({"mime": ["text/plain"]}))),
        ("tags", accepts(json!({"tags": ["nightly"]}))),
    ])
    .build()
    .unwrap();
    let saved = format!("\u{feff}{}", TABLE.replace('\n', "\r\n"));
    let route = executor.plan_route(&File::new(&saved), &Caller::owner());
    assert_eq!(names(&route), ["all"]);
    assert_eq!(
        route.candidates[0].why_kept(),
        "accepts text/*, and accepts the signature part, and finds the pattern (?m)price$"
    );
    assert_eq!(
        Vec::from_iter(route.dropped.iter().map(|dropped| dropped.reason.as_str())),
        [
            r"accepts the signature id or \xFF only",
            "does not find the pattern ^price",
            "accepts text/plain only",
            "accepts the tag nightly only",
        ]
    );
    let route = executor.plan_route(&File::new(PNG).tagged("nightly"), &Caller::owner());
    assert_eq!(route.dropped[4].reason, "`text` takes text, and the file is image/png");
}

#[tokio::test]
async fn no_candidate_is_an_error_that_says_what_the_file_is() {
    let executor = echoes([("table", json!({}))]).build().unwrap();
    for (bytes, kind) in [(PNG, "image/png"), (b"", "empty"), (b"\xef\xbb\xbf\r\n", "empty")] {
        let routed = executor.route(&File::new(bytes).named("parts.csv")).await;
        let expected = format!("SKILL_NOT_FOUND: no skill accepts this file, which is {kind}");
        assert_eq!((routed.reply.error().unwrap().to_string(), routed.skill), (expected, None));
    }
}

#[tokio::test]
async fn a_string_gets_the_text_and_never_a_guess_at_it() {
    let executor = echoes([("table", json!({}))]).build().unwrap();
    let routed = executor.route(&File::new(&utf16(TABLE))).await;
    assert_eq!(routed.reply.data(), Some(&json!({"text": TABLE})));
    let routed = executor.route(&File::new(b"a,b\n\xf6,1\n")).await;
    assert_eq!(code(&routed.reply), "INVALID_INPUT");
}

#[tokio::test]
async fn neither_the_arbiter_nor_the_run_sees_a_skill_that_the_caller_may_not_call() {
    let skills = [("guarded", json!({"priority": 9, "scopes": ["admin"]})), ("open", json!({}))];
    let builder = echoes(skills).arbiter(|candidates, _, caller| {
        assert_eq!(candidates.len(), 1 + usize::from(caller.has_scope("admin")));
    });
    let (executor, file) = (builder.build().unwrap(), File::new(TABLE));
    let routed = executor.route(&file).caller(Caller::new("guest")).await;
    assert_eq!((routed.skill.unwrap().name.as_str(), routed.unanswered.len()), ("open", 0));
    assert_eq!(routed.route.dropped[0].reason, "the caller lacks the scope `admin`");
    assert_eq!(executor.route(&file).await.skill.unwrap().name, "guarded");
}

#[tokio::test(start_paused = true)]
async fn the_standard_order_weighs_priority_health_success_and_load() {
    let fails = |_: Value, _| async { Err::<(), Internal>(std::io::Error::other("down").into()) };
    let waits = |_: Value, _| std::future::pending::<Result<(), Internal>>();
    let executor = echoes([
        ("suspended", json!({"priority": 9})),
        ("low", json!({"priority": -1})),
        ("idle", json!({})),
        ("idle_too", json!({})),
        ("high", json!({"priority": 1})),
    ])
    .register(contract("a_red", json!({"priority": 5})), fails)
    .register(contract("b_shaky", json!({})), fails)
    .register(contract("c_busy", json!({})), waits)
    .build()
    .unwrap();

    let call = |name| executor.call_json(name, r#"{"text": ""}"#).into_future();
    for name in ["a_red"; 20].into_iter().chain(["b_shaky"]) {
        call(name).await;
    }
    executor.health("suspended").unwrap().suspend();
    let mut busy = call("c_busy");
    assert!(futures_util::FutureExt::now_or_never(&mut busy).is_none());

    let route = executor.plan_route(&File::new(TABLE), &Caller::owner());
    let reasons = route.candidates.iter().map(|candidate| candidate.why_behind().unwrap_or(""));
    assert_eq!(
        Vec::from_iter(names(&route).into_iter().zip(reasons)),
        [
            ("high", ""),
            ("idle", "its priority is lower"),
            ("idle_too", "its name comes later"),
            ("c_busy", "it has more calls in flight"),
            ("b_shaky", "its recent success rate is lower"),
            ("low", "its priority is lower"),
            ("a_red", "its light is red"),
            ("suspended", "it is suspended"),
        ]
    );
}

#[test]
fn an_arbiter_of_ones_own_reorders_and_removes() {
    let builder = echoes([("a", json!({})), ("b", json!({})), ("c", json!({}))]);
    let builder = builder.arbiter(|candidates, file, caller| {
        candidates.retain(|candidate| Some(candidate.contract().name.as_str()) != file.name());
        candidates.sort_by_key(|candidate| candidate.contract().name != caller.id());
    });
    let executor = builder.build().unwrap();
    let route = executor.plan_route(&File::new(TABLE).named("a"), &Caller::new("c"));
    assert_eq!(names(&route), ["c", "b"]);
    assert_eq!(route.candidates[1].why_behind(), Some("the program's arbiter put it there"));
    assert_eq!(route.dropped[0].reason, "the program's arbiter left it out");
}

#[test]
fn a_skill_that_no_file_could_reach_stops_the_start() {
    let text = json!({"type": "string"});
    let form = |name: &str| json!({"properties": {name: {"type": "integer"}}, "required": [name]});
    for (terms, expected) in [
        (json!({"input_schema": {"type": "object"}}), "needs an input field for the file"),
        (json!({"input_schema": {"properties": {"a": text, "b": text}}}), "name it with `field`"),
        (json!({"accepts": {"tags": ["a"], "field": "txt"}}), "did you mean `text`?"),
        (
            json!({"input_schema": {"properties": {"a": text, "b": {}}, "required": ["a", "b"]}}),
            "`b` cannot be required",
        ),
        (
            json!({"input_schema": {
                "properties": {"a": text},
                "required": ["a"],
                "oneOf": [form("b"), form("c")],
            }}),
            "`b` cannot be required",
        ),
    ] {
        let error = echoes([("table", terms)]).build().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let either = json!({"properties": {"a": text}, "anyOf": [{"required": ["a"]}, form("b")]});
    let terms = json!({"input_schema": either, "accepts": {"tags": ["a"], "field": "a"}});
    echoes([("table", terms)]).build().unwrap();
}

#[tokio::test]
async fn a_run_can_go_by_health_that_was_measured_elsewhere() {
    let builder = echoes([("first", json!({"priority": 5})), ("second", json!({}))]);
    let stored = |contract: &Contract| {
        let mut pulse = Pulse::default();
        pulse.light = if contract.name == "first" { Light::Red } else { Light::Green };
        pulse
    };
    let executor = builder.route_by_health(stored).build().unwrap();
    assert_eq!(executor.route(&File::new(TABLE)).await.skill.unwrap().name, "second");
}
