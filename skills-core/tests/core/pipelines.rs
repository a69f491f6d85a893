use std::time::Duration;

use serde_json::json;
use skills_core::prelude::*;
use tokio::time::{Instant, sleep};

use crate::support::{Notes, builder, code};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, thiserror::Error, SkillError)]
enum TripError {
    /// Nothing is free.
    #[error("sold out")]
    #[skill_error(retryable)]
    SoldOut,
}

/// Takes a second, and fails if the trip names this step.
async fn step(name: &str, trip: String, notes: &Notes) -> Result<String, TripError> {
    sleep(SECOND).await;
    if trip.contains(name) {
        return Err(TripError::SoldOut);
    }
    tracing::info!("in {name}");
    notes.add(name);
    Ok(trip)
}

/// Books a flight.
#[skill]
async fn fly(
    #[schemars(length(max = 20))] trip: String,
    #[inject] notes: &Notes,
) -> Result<String, TripError> {
    step("fly", trip, notes).await
}

macro_rules! steps {
    ($($name:ident $($scope:literal)?),*) => {$(
        /// One step of a trip.
        #[skill(scopes = [$($scope)?])]
        async fn $name(trip: String, #[inject] notes: &Notes) -> Result<String, TripError> {
            step(stringify!($name), trip, notes).await
        }
    )*};
}

steps!(stay, pay "money", refund, check_out);

/// Books a trip.
#[pipeline(timeout = "1500ms")]
fn trip_hurry() -> impl Flow<Input = String, Output = usize> {
    trip_book()
}

/// Books a trip.
#[pipeline]
fn trip_book() -> impl Flow<Input = String, Output = usize> {
    FlySkill
        .undo(RefundSkill)
        .then(StaySkill)
        .undo(CheckOutSkill)
        .then(PaySkill)
        .map(|trip| trip.len())
}

fn agency() -> (Executor, Notes) {
    let notes = Notes::default();
    let skills = ["fly", "stay", "pay", "refund", "check_out", "trip_book", "trip_hurry"];
    (builder(&skills).provide(notes.clone()).build().unwrap(), notes)
}

#[tokio::test(start_paused = true)]
async fn steps_run_in_order_in_one_trace_and_nothing_is_undone() {
    let ((executor, notes), log) = (agency(), Notes::default());
    let _log = log.capture_log();
    assert_eq!(trip_book().run(&executor, "rome".into()).await.unwrap(), 4);
    executor.drain().await;
    assert_eq!(notes.all(), ["fly", "stay", "pay"]);
    assert_eq!(log.all().iter().filter(|line| line.contains("pipeline:skill{")).count(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_failure_names_its_step_runs_no_later_one_and_undoes_the_earlier() {
    for (failing, done, retryable, ending) in [
        ("fly", &[][..], true, "sold out"),
        ("stay", &["fly", "refund"], false, "sold out; undone: `fly`"),
        ("pay", &["fly", "stay", "check_out", "refund"], false, "sold out; undone: `fly`, `stay`"),
    ] {
        let (executor, notes) = agency();
        let error = trip_book().run(&executor, failing.into()).await.unwrap_err();
        assert_eq!(
            (error.code(), error.step(), error.retryable()),
            ("SOLD_OUT", Some(failing), retryable)
        );
        assert!(error.message().ends_with(ending), "{error}");
        assert_eq!(error.downcast_ref(), Some(&TripError::SoldOut));
        assert_eq!(notes.all(), done);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_undo_is_reported_and_the_others_still_run() {
    let (executor, notes) = agency();
    let reply = executor.call_json("trip_book", r#"{"trip": "pay check_out"}"#).await;
    let error = json!(reply.error());
    assert_eq!((&error["code"], &error["step"]), (&json!("SOLD_OUT"), &json!("pay")));
    assert_eq!(error["undo_failures"][0]["step"], "check_out");
    assert_eq!(notes.all(), ["fly", "stay", "refund"]);
}

#[tokio::test(start_paused = true)]
async fn one_deadline_or_cancellation_covers_all_steps_but_not_their_undoing() {
    let (flow, late) = (trip_book(), SECOND * 3 / 2);
    for expected in ["TIMEOUT", "CANCELLED"] {
        let (executor, notes) = agency();
        let run = flow.run(&executor, "rome".into());
        let error =
            if expected == "TIMEOUT" { run.timeout(late) } else { run.cancel_on(sleep(late)) }
                .await
                .unwrap_err();
        assert_eq!((error.code(), error.step()), (expected, Some("stay")));
        let ending = "succeeded after that, and is undone too; undone: `fly`, `stay`";
        assert!(error.message().ends_with(ending), "{error}");
        assert_eq!(notes.all(), ["fly", "stay", "check_out", "refund"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_registered_pipeline_times_out_on_time_and_is_undone_afterwards() {
    let (executor, notes) = agency();
    let start = Instant::now();
    let error = TripHurrySkill::call(&executor, "rome".into()).await.unwrap_err();
    assert_eq!((error.code(), start.elapsed()), ("TIMEOUT", Duration::from_millis(1500)));
    assert_eq!(error.step(), Some("stay"));
    executor.drain().await;
    assert_eq!(notes.all(), ["fly", "stay", "check_out", "refund"]);
}

#[tokio::test(start_paused = true)]
async fn a_scope_that_a_late_step_needs_is_asked_for_before_the_first() {
    let (executor, notes) = agency();
    let error =
        trip_book().run(&executor, "rome".into()).caller(Caller::new("guest")).await.unwrap_err();
    assert_eq!((error.code(), error.step()), ("FORBIDDEN", Some("pay")));
    assert!(notes.all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_registered_pipeline_has_the_contract_of_its_steps() {
    let (executor, _) = agency();
    let [first, whole] = ["fly", "trip_book"].map(|name| executor.registry().get(name).unwrap());
    assert_eq!(
        (&whole.input_schema, &whole.error_codes),
        (&first.input_schema, &first.error_codes)
    );
    assert_eq!(
        (&whole.output_schema["type"], &whole.scopes[..]),
        (&json!("integer"), &["money".to_owned()][..])
    );
    assert_eq!(TripBookSkill::call(&executor, "rome".into()).await.unwrap(), 4);
    assert_eq!(
        code(&executor.call_json("trip_book", json!({"trip": "x".repeat(21)}).to_string()).await),
        "INVALID_INPUT"
    );
}

/// Promises too much.
#[pipeline(read_only)]
fn trip_dream() -> impl Flow<Input = String, Output = String> {
    FlySkill.then(StaySkill)
}

/// Never ends.
#[pipeline]
fn trip_round() -> impl Flow<Input = String, Output = String> {
    FlySkill.then(TripRoundSkill)
}

#[test]
fn a_pipeline_that_cannot_keep_its_word_stops_start_up() {
    let error = builder(&["trip_dream", "trip_round", "fly"])
        .provide(Notes::default())
        .build()
        .unwrap_err();
    let problems: Vec<_> = error.problems().iter().map(|problem| &problem.message).collect();
    assert_eq!(
        problems,
        [
            "`trip_dream@1`: it promises `read_only`, but its step `fly@1` does not",
            "`trip_dream@1`: its step `stay@1` is not among the executor's skills: link it, or name its server with `--remote` or `--mcp`, which must be up and offer it",
            "`trip_round@1`: a pipeline among its steps contains itself",
        ]
    );
}

/// Ends in an output that JSON cannot hold.
#[pipeline]
fn trip_price() -> impl Flow<Input = String, Output = f64> {
    FlySkill.undo(RefundSkill).map(|_| f64::NAN)
}

/// Falls back on a code that a late step may give too.
#[pipeline(fallback(PaySkill, on = [SOLD_OUT]))]
fn trip_or_pay() -> impl Flow<Input = String, Output = String> {
    FlySkill.then(StaySkill)
}

/// Would book again while the first booking is being undone.
#[pipeline(fallback(StaySkill, on = [timeout]))]
fn trip_racing() -> impl Flow<Input = String, Output = String> {
    FlySkill.undo(RefundSkill).then(StaySkill)
}

#[tokio::test(start_paused = true)]
async fn work_that_is_done_is_neither_kept_by_mistake_nor_done_twice() {
    let notes = Notes::default();
    let skills = ["fly", "stay", "pay", "refund", "trip_price", "trip_or_pay", "trip_racing"];
    let building = || builder(&skills).provide(notes.clone());
    assert!(
        building()
            .build()
            .unwrap_err()
            .to_string()
            .contains("`trip_racing@1`: a retry or a fallback after its timeout")
    );

    let executor = building().build_for("trip_price").unwrap();
    assert_eq!(
        code(&executor.call_json("trip_price", r#"{"trip": ""}"#).await),
        "OUTPUT_SCHEMA_VIOLATION"
    );
    executor.drain().await;
    assert_eq!(notes.all(), ["fly", "refund"]);

    assert_eq!(code(&executor.call_json("trip_or_pay", r#"{"trip": "stay"}"#).await), "SOLD_OUT");
    assert_eq!(
        executor.call_json("trip_or_pay", r#"{"trip": "fly"}"#).await.answered_by(),
        Some("pay@1")
    );
}

#[tokio::test(start_paused = true)]
async fn nothing_runs_while_an_operator_has_suspended_a_step_or_an_undo_step() {
    for suspended in ["stay", "refund"] {
        let (executor, notes) = agency();
        executor.health(suspended).unwrap().suspend();
        let reply = executor.call_json("trip_book", r#"{"trip": "home"}"#).await;
        assert_eq!(code(&reply), "SUSPENDED");
        assert!(
            reply.error().unwrap().step().unwrap().starts_with(suspended) && notes.all().is_empty()
        );
    }
}

#[payload]
#[derive(Debug, PartialEq)]
struct Parcel {
    #[schemars(range(max = 30))]
    kilos: u8,
}

/// Adds the box.
#[skill(read_only)]
async fn parcel_pack(#[input] parcel: Parcel) -> Parcel {
    Parcel { kilos: parcel.kilos + 1 }
}

/// Packs a parcel twice.
#[pipeline(read_only)]
fn parcel_pack_twice() -> impl Flow<Input = Parcel, Output = Parcel> {
    ParcelPackSkill.then(ParcelPackSkill)
}

#[tokio::test]
async fn an_output_that_is_passed_on_as_text_is_held_to_both_contracts() {
    let executor = builder(&["parcel_pack", "parcel_pack_twice"]).build().unwrap();
    let reply = executor.call_json("parcel_pack_twice", r#"{"kilos": 28}"#).await;
    assert_eq!(reply.json(), Some(r#"{"kilos":30}"#));
    let reply = executor.call_json("parcel_pack_twice", r#"{"kilos": 29}"#).await;
    assert_eq!(code(&reply), "OUTPUT_SCHEMA_VIOLATION");
    assert_eq!(reply.error().unwrap().step(), Some("parcel_pack"));
}

#[tokio::test]
async fn a_field_that_another_writer_adds_to_an_output_does_not_reach_the_next_step() {
    let with_label = json!({"kilos": 5, "label": "new"});
    let (text, all) = (with_label.to_string(), ["parcel_pack", "parcel_pack_twice"]);
    let stand_in = builder(&all).stand_in("parcel_pack", move |_: Parcel, _| {
        std::future::ready(Ok::<_, skills_core::CodedError>(with_label.clone()))
    });
    let intercepted = builder(&all).intercept(async move |call, next| {
        let is_step = call.contract().name == "parcel_pack";
        if is_step { Ok(text) } else { next.run(call).await }
    });
    for builder in [stand_in, intercepted] {
        let executor = builder.build().unwrap();
        let reply = executor.call_json("parcel_pack_twice", r#"{"kilos": 1}"#).await;
        assert_eq!(reply.json(), Some(r#"{"kilos":5}"#), "{reply}");
    }
}

#[payload]
struct Label {
    #[serde(deserialize_with = "in_lower_case")]
    text: String,
}

fn in_lower_case<'de, D: serde::Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    <String as serde::Deserialize>::deserialize(field).map(|text| text.to_lowercase())
}

/// Prints a label in capitals.
#[skill]
async fn label_print(#[input] label: Label, #[inject] notes: &Notes) -> Label {
    notes.add("print");
    Label { text: label.text.to_uppercase() }
}

/// Prints two labels, and then finds no van.
#[skill]
async fn label_send(#[inject] cx: &Context) -> Result<(), TripError> {
    LabelPrintSkill.then(LabelPrintSkill).run(cx, Label { text: "a".into() }).await.unwrap();
    Err(TripError::SoldOut)
}

#[tokio::test]
async fn a_step_after_a_replayed_one_has_the_key_of_its_first_try() {
    let notes = Notes::default();
    let executor = builder(&["label_print", "label_send"]).provide(notes.clone()).build().unwrap();
    for _ in 0..2 {
        let reply = executor.call_json("label_send", "{}").idempotency_key("once").await;
        assert!(code(&reply) == "SOLD_OUT" && reply.replay_of().is_none(), "{reply}");
    }
    assert_eq!(notes.all(), ["print", "print"]);
}
