//! Questions of a skill in a worker process, and of the calls that it makes.

use std::time::Duration;

use serde_json::json;
use skills_core::Answer;
use skills_core::prelude::*;

use super::setup;
use crate::asking::person;
use crate::support::Notes;

#[payload]
struct Count {
    count: u8,
}

/// Gives nothing.
#[skill(confirm = "Go on?")]
async fn cell_consent() {}

/// Asks itself, and then through a nested call and a pipeline.
#[skill(isolate, timeout = "1500ms", confirm = "Begin?")]
fn cell_inquire(#[inject] cx: &Context) -> Result<u8, Internal> {
    let Count { count } = cx.block_on(cx.ask("How many?"))?;
    cx.block_on(CellConsentSkill::call(cx, ()))?;
    cx.block_on(CellConsentSkill.map(|()| 0).run(cx, ()))?;
    Ok(count * u8::from(!cx.is_cancelled()))
}

#[tokio::test]
async fn a_worker_asks_through_its_parent_and_outside_its_timeout() {
    let (executor, notes) =
        (setup().await.unwrap().build_for("cell_inquire").unwrap(), Notes::default());
    let slow = person(&notes, Duration::from_millis(1600), Answer::Accept(json!({"count": 3})));
    assert_eq!(CellInquireSkill::call(&executor, ()).on_ask(slow).await.unwrap(), 3);
    assert_eq!(notes.all(), ["Begin?", "How many?", "Go on?", "Go on?"]);

    let only_confirms = async |question: skills_core::Question| match question.is_confirmation() {
        true => Answer::yes(),
        false => Answer::Decline,
    };
    let error = CellInquireSkill::call(&executor, ()).on_ask(only_confirms).await.unwrap_err();
    assert!(error.code() == "FORBIDDEN" && error.message().contains("declined"), "{error}");
}
