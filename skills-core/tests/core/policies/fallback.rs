//! Fallbacks.

use serde_json::{Value, json};
use skills_core::policy::Fallback;
use skills_core::{CodedError, Contract};

use super::Stage;
use crate::support::{builder, code};

#[tokio::test(start_paused = true)]
async fn the_reply_says_which_skill_answered() {
    let stage = Stage::new("backed", &["ok", "missing", "hang", "ok", "panic"]);
    assert_eq!(json!(stage.call().await).get("answered_by"), None);
    assert_eq!(code(&stage.call().await), "MISSING");
    // After a timeout, after a panic, and with the breaker open.
    for _ in 0..3 {
        let reply = json!(stage.call().await);
        assert_eq!((&reply["data"], &reply["answered_by"]), (&json!(2), &json!("spare@1")));
    }
    assert_eq!(stage.executor.metrics("backed").unwrap().absorbed["CIRCUIT_OPEN"], 1);
}

#[tokio::test(start_paused = true)]
async fn if_the_fallback_fails_too_the_first_error_stands() {
    for (second, retryable) in [("missing", true), ("hang", false)] {
        let reply = Stage::new("backed_write", &["busy", second]).call().await;
        let error = reply.error().unwrap();
        assert_eq!((error.code(), error.retryable()), ("TRY_LATER", retryable));
        assert_eq!(error.message().contains("its fallback may have run"), !retryable);
    }
}

#[test]
fn fallbacks_that_only_start_up_can_judge() {
    let mut builder = builder(&[]);
    let number = json!({"properties": {"n": {"type": "integer"}}});
    for (name, fallback, input, output) in [
        ("a", Some("b"), json!({"type": "object"}), json!({})),
        ("b", Some("a"), json!({"type": "object"}), json!({})),
        ("lost", Some("nowhere"), json!({"type": "object"}), json!({})),
        ("base", None, number.clone(), json!({"type": "integer"})),
        (
            "fits",
            Some("base"),
            json!({"properties": {"n": {"type": "integer", "minimum": 0}}}),
            json!({"type": "number"}),
        ),
        ("takes_more", Some("base"), json!({"properties": {"n": {"type": "number"}}}), json!({})),
        ("gives_less", Some("base"), number, json!({"type": "string"})),
    ] {
        let mut contract = Contract::new(name, "Does nothing.");
        (contract.read_only, contract.fallback) = (true, fallback.map(Fallback::new));
        (contract.input_schema, contract.output_schema) = (input, output);
        builder = builder.register(contract, |_: Value, _| async { Ok::<_, CodedError>(()) });
    }
    let error = builder.build().unwrap_err();
    let problems: Vec<_> =
        error.problems().iter().map(|problem| problem.message.split(';').next().unwrap()).collect();
    assert_eq!(
        problems,
        [
            "`a@1`: its fallbacks lead in a circle: a@1 → b@1 → a@1",
            "`b@1`: its fallbacks lead in a circle: b@1 → a@1 → b@1",
            "`gives_less@1`: `base@1` cannot be its fallback: it must give only outputs that this skill may",
            "`lost@1`: its fallback is missing, and `without_fallback` was not asked for: there is no skill `nowhere`",
            "`takes_more@1`: `base@1` cannot be its fallback: it must accept every input that this skill does",
        ]
    );
}
