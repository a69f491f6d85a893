use std::collections::BTreeMap;

use serde_json::json;
use skills_core::prelude::*;

use crate::support::{Notes, builder, call, code};

#[payload]
#[derive(Debug, Default)]
struct Reading {
    #[schemars(range(max = 100))]
    percent: u8,
    #[schemars(extend("format" = "date"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    date: Option<String>,
    samples: Vec<Option<f64>>,
    #[serde(flatten)]
    more: BTreeMap<String, f32>,
}

/// Gives a reading with the named flaw.
#[skill]
async fn reading(flaw: &str) -> Reading {
    let mut reading = Reading { samples: vec![None, Some(1.5)], ..Reading::default() };
    match flaw {
        "range" => reading.percent = 177,
        "format" => reading.date = Some("2026-02-30".into()),
        "nan" => reading.samples.push(Some(f64::NAN)),
        "infinity" => reading.more = [("peak".into(), f32::INFINITY)].into(),
        "repeat" => reading.more = [("percent".into(), 1.0)].into(),
        _ => {}
    }
    reading
}

#[tokio::test]
async fn a_good_output_is_the_data_of_the_reply() {
    let reply = call("reading", json!({"flaw": ""})).await;
    let id = reply.call_id();
    assert_eq!(
        reply.to_string(),
        format!(
            r#"{{"ok":true,"data":{{"percent":0,"samples":[null,1.5]}},"error":null,"call_id":"{id}"}}"#
        )
    );
}

#[tokio::test]
async fn a_bad_output_reaches_the_observer_and_its_rule_the_log_but_neither_the_caller() {
    for (flaw, rule) in [
        ("range", "/percent must be at most 100"),
        ("format", "/date must be a date as YYYY-MM-DD"),
        ("nan", "/samples/2 must be a finite number"),
        ("infinity", "/peak must be a finite number"),
        ("repeat", "/percent is given more than once"),
    ] {
        let (log, seen) = (Notes::default(), Notes::default());
        let _log = log.capture_log();
        let observer = seen.clone();
        let executor = builder(&["reading"])
            .observe(move |outcome| {
                observer.add(String::from_utf8_lossy(outcome.raw_output.unwrap()))
            })
            .build()
            .unwrap();

        let reply = executor.call_json("reading", json!({"flaw": flaw}).to_string()).await;
        assert_eq!(code(&reply), "OUTPUT_SCHEMA_VIOLATION");
        assert!(!reply.to_string().contains('/'), "{reply}");
        assert!(seen.all()[0].starts_with(r#"{"percent":"#));
        let log = log.all().concat();
        assert!(
            log.contains(rule)
                && log.contains(&reply.call_id().to_string())
                && log.contains("reading"),
            "{log}"
        );
        assert!(!log.contains("got 177") && !log.contains("2026-02-30"), "{log}");

        let error = ReadingSkill::call(&executor, flaw.into()).await.unwrap_err();
        assert_eq!(error.code(), "OUTPUT_SCHEMA_VIOLATION");
    }
}

/// Gives the largest integer.
#[skill]
async fn largest() -> u128 {
    u128::MAX
}

#[tokio::test]
async fn a_128_bit_output_keeps_every_digit() {
    assert_eq!(
        LargestSkill::call(&crate::support::executor(&["largest"]), ()).await.unwrap(),
        u128::MAX
    );
    assert!(call("largest", "{}").await.to_string().contains(&u128::MAX.to_string()));
}
