//! Secrets that an interceptor adds, which the caller's input does not show.

use super::*;

/// Repeats what a nested call has signed, in its output or in its error.
#[skill(timeout = "1s")]
async fn bill_countersign(
    fails: bool,
    #[inject] cx: &Context,
    #[inject] it: &Process,
) -> Result<String, Failed> {
    let signed = BillSignSkill::call(cx, Secret::new("none".to_owned())).await.unwrap();
    it.act(cx, "countersign", "countersign".into()).await.unwrap();
    if fails { Err(Failed::new(signed)) } else { Ok(signed) }
}

/// Gives an undo step an input that repeats what was signed.
#[pipeline]
fn bill_close() -> impl Flow<Input = bool, Output = String> {
    BillCountersignSkill.undo(TourReleaseSkill).then(TourShipSkill)
}

/// The world's store panics if it is given the token.
fn with_token(world: &World) -> Builder {
    let skills = ["bill_sign", "bill_countersign", "bill_close", "tour_release", "tour_ship"];
    world.process().builder(&skills).intercept(async |call, next| {
        let input = call.json().replace("none", "hunter2");
        next.run(call.with_json(input)).await
    })
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_added_to_a_nested_call_is_not_stored_with_the_outer_one() {
    let world = World::default();
    let executor = with_token(&world).build().unwrap();
    let call = |fails: bool, key: &str| {
        let input = format!(r#"{{"fails": {fails}}}"#);
        executor.call_json("bill_countersign", input).idempotency_key(key)
    };
    assert_eq!(call(false, "output").await.json(), Some(r#""signed with hunter2""#));
    assert!(message(&call(false, "output").await).contains("it repeats a secret"));

    assert_eq!(message(&call(true, "error").await), "signed with [secret]");
    assert!(message(&call(true, "error").await).starts_with("signed with [secret] ("));

    world.script("countersign", &[Act::Take(2 * SECOND)]);
    assert_eq!(code(&call(false, "late").await), "TIMEOUT");
    assert!(message(&call(false, "late").await).contains("it repeats a secret"));
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_added_within_a_step_is_not_stored_for_its_undo_step() {
    let world = World::default();
    let executor = with_token(&world).build().unwrap();
    world.script("ship", &[Act::DeclineAfter(Duration::ZERO)]);
    assert_eq!(code(&executor.call_json("bill_close", r#"{"fails": false}"#).await), "DECLINED");
    assert_eq!(world.effects.all(), ["sign", "countersign", "release by owner"]);
}

#[tokio::test]
async fn a_secret_that_is_added_is_hidden_in_samples() {
    let builder = with_token(&World::default()).sample("bill_sign", 1.0);
    let executor = builder.sample("bill_countersign", 1.0).build().unwrap();
    assert!(executor.call_json("bill_countersign", r#"{"fails": false}"#).await.is_ok());
    for skill in ["bill_sign", "bill_countersign"] {
        let samples = executor.health(skill).unwrap().take_samples();
        assert_eq!(samples[0].output, "signed with [secret]", "{skill}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_an_interceptor_only_passes_on_stays_the_nested_calls() {
    let builder = World::default().process().builder(&["bill_sign", "bill_countersign"]);
    let builder = builder.intercept(async |call, next| {
        let input = format!(" {}", call.json());
        next.run(call.with_json(input)).await
    });
    let executor = builder.build().unwrap();
    for _ in 0..2 {
        let call = executor.call_json("bill_countersign", r#"{"fails": false}"#);
        assert_eq!(call.idempotency_key("same").await.json(), Some(r#""signed with none""#));
    }
}
