use serde_json::json;
use skills_core::provider::{Dialect, Toolset};

use super::*;

async fn pay(executor: &Executor, cents: u32) -> Reply {
    let input = format!(r#"{{"cents": {cents}}}"#);
    executor.call_json("bill_pay", input).lenient().caller(ada()).await
}

#[tokio::test(start_paused = true)]
async fn a_payment_that_is_sent_again_after_its_timeout_is_made_once() {
    let world = World::default();
    let executor = world.start();
    world.script("pay", &[Act::Take(SECOND * 3 / 2)]);
    let (first, second) = (pay(&executor, 5).await, pay(&executor, 5).await);
    assert_eq!((code(&first), second.json()), ("TIMEOUT", Some("1")));
    assert_eq!(second.replay_of(), Some(first.call_id()));
    // Two identical writes that were both answered both run.
    assert_eq!(pay(&executor, 5).await.json(), Some("2"));
    assert_eq!(pay(&executor, 5).await.json(), Some("3"));

    world.script("pay", &[Act::DeclineAfter(2 * SECOND)]);
    pay(&executor, 5).await;
    assert_eq!(message(&pay(&executor, 5).await), format!("declined ({})", Reply::REPLAY_NOTE));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_is_in_doubt_once_and_the_further_try_has_the_same_key() {
    let world = World::default();
    let executor = world.start();
    world.script("pay", &[Act::Hang]);
    for outcome in ["TIMEOUT", "IN_DOUBT", "ok", "ok"] {
        assert_eq!(code(&pay(&executor, 5).await), outcome);
    }
    let keys = world.keys_of("pay");
    assert!(keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
}

#[tokio::test(start_paused = true)]
async fn only_the_same_callers_very_next_write_within_two_minutes_is_a_second_try() {
    for between in ["read", "other caller", "other write", "time", "program", "cancelled"] {
        let world = World::default();
        let executor = world.start();
        world.script("pay", &[Act::Take(2 * SECOND)]);
        let first = executor.call_json("bill_pay", r#"{"cents": 5}"#).caller(ada());
        match between {
            "program" => first.await,
            "cancelled" => first.lenient().cancel_on(sleep(SECOND / 2)).await,
            _ => first.lenient().await,
        };
        match between {
            "read" => drop(executor.call_json("bill_read", "{}").lenient().caller(ada()).await),
            "other caller" => {
                let other = executor.call_json("bill_pay", r#"{"cents": 5}"#).lenient().await;
                assert_eq!(other.replay_of(), None);
            }
            "other write" => drop(pay(&executor, 6).await),
            "time" => sleep(121 * SECOND).await,
            _ => {}
        }
        let is_replayed = pay(&executor, 5).await.replay_of().is_some();
        assert_eq!(is_replayed, ["read", "other caller"].contains(&between), "{between}");
    }
}

#[tokio::test(start_paused = true)]
async fn two_equal_calls_in_one_response_both_run_and_one_in_the_next_says_that_it_is_replayed() {
    let world = World::default();
    let executor = world.start();
    let tools = Toolset::new(Dialect::Anthropic, executor.registry().get("bill_pay"));
    let response = |count: usize| {
        let call = |id| json!({"type": "tool_use", "id": format!("t{id}"), "name": "bill_pay", "input": {"cents": 5}});
        json!({"role": "assistant", "stop_reason": "tool_use", "content": Vec::from_iter((0..count).map(call))})
            .to_string()
    };
    world.script("pay", &[Act::Take(2 * SECOND); 2]);
    executor.call_tools(&tools, &response(2)).await.unwrap();
    let turn = executor.call_tools(&tools, &response(1)).await.unwrap();
    assert_eq!(world.effects.all().len(), 2);
    let result = &turn.results[0]["content"][0]["content"];
    assert_eq!(*result, format!("2\n({})", Reply::REPLAY_NOTE));
}

#[tokio::test(start_paused = true)]
async fn payments_that_time_out_together_are_each_made_once() {
    for other_cents in [5, 6] {
        let world = World::default();
        let executor = world.start();
        world.script("pay", &[Act::Take(SECOND * 3 / 2); 2]);
        let first = tokio::join!(pay(&executor, 5), pay(&executor, other_cents));
        let second = tokio::join!(pay(&executor, 5), pay(&executor, other_cents));
        assert_eq!(
            HashSet::from([second.0.replay_of(), second.1.replay_of()]),
            HashSet::from([Some(first.0.call_id()), Some(first.1.call_id())])
        );
        assert_eq!(pay(&executor, 5).await.json(), Some("3"));
    }
}

/// Pays, once a person agrees.
#[skill(timeout = "1s", confirm = "Pay?")]
async fn bill_approve(#[inject] cx: &Context, #[inject] it: &Process) -> Result<(), BillError> {
    it.act(cx, "pay", "pay".into()).await
}

#[tokio::test(start_paused = true)]
async fn the_time_that_a_person_takes_to_confirm_a_second_try_does_not_count() {
    let world = World::default();
    let executor = world.process().builder(&["bill_approve"]).build().unwrap();
    world.script("pay", &[Act::Take(2 * SECOND)]);
    let call = |wait| {
        let person = crate::asking::person(&Notes::default(), wait, skills_core::Answer::yes());
        executor.call_json("bill_approve", "{}").lenient().on_ask(person)
    };
    let (first, second) = (call(SECOND).await, call(290 * SECOND).await);
    assert_eq!(second.replay_of(), Some(first.call_id()));
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_that_completes_after_its_timeout_is_replayed() {
    let world = World::default();
    let executor = world.start();
    world.script("ship", &[Act::Take(SECOND * 3 / 4)]);
    let book = || executor.call_json("tour_book", r#"{"tour": "t"}"#).lenient();
    let (first, second) = (book().timeout(SECOND / 2).await, book().await);
    assert_eq!((code(&first), second.json()), ("TIMEOUT", Some(r#""t""#)));
    assert_eq!(world.effects.all().len(), 4);
}
