//! A request's `_meta` and headers, and the announcement of a changed resource.

use serde_json::{Value, json};
use skills_core::prelude::*;

use crate::support::{Notes, builder, code, executor};

const META: &str = r#"{"room": 7}"#;

fn headers() -> [(String, String); 1] {
    [("X-Key".to_owned(), "hunter2".to_owned())]
}

/// Tells its header and its `_meta`.
#[skill(read_only)]
async fn request_tell(#[inject] cx: &Context) -> Value {
    json!([cx.header("x-key"), cx.meta()])
}

/// Tells what it sees, what a nested call inherits, and what one with its own `_meta` sees.
#[skill(read_only)]
pub(crate) async fn request_nest(#[inject] cx: &Context) -> Result<Value, Internal> {
    cx.resource_changed("n://changed");
    let inherited = RequestTellSkill::call(cx, ()).await?;
    let own = RequestTellSkill::call(cx, ()).meta(r#"{"own": 1}"#).await?;
    Ok(json!([request_tell(cx).await, inherited, own]))
}

/// Holds `skill`, which does what `request_nest` does, to the same answers.
pub(crate) async fn assert_passes_on(executor: &Executor, skill: &str) {
    let (headers, mut changes) = (headers(), executor.resource_changes());
    let reply = executor.call_json(skill, "{}").meta(META).headers(&headers).await;
    let seen = json!(["hunter2", {"room": 7}]);
    assert_eq!(reply.data(), Some(&json!([seen, seen, ["hunter2", {"own": 1}]])), "{reply}");
    assert_eq!(&*changes.try_recv().unwrap(), "n://changed");

    let next = executor.call_json(skill, "{}").meta("[no object").await;
    assert_eq!(next.data().unwrap()[1], json!([null, {}]));
}

#[tokio::test]
async fn nested_calls_inherit_them_and_no_log_has_a_header() {
    let log = Notes::default();
    let _capturing = log.capture_log();
    assert_passes_on(&executor(&["request_nest", "request_tell"]), "request_nest").await;
    assert!(!log.all().concat().contains("hunter2"));
}

/// Notes its header.
#[skill]
async fn request_note(
    step: u8,
    #[inject] notes: &Notes,
    #[inject] cx: &Context,
) -> Result<u8, Failed> {
    notes.add(cx.header("X-KEY").unwrap_or("none"));
    step.checked_sub(1).or_fail("too far")
}

#[tokio::test]
async fn steps_and_undo_steps_have_the_headers() {
    let (notes, headers) = (Notes::default(), headers());
    let executor = builder(&["request_note"]).provide(notes.clone()).build().unwrap();
    let flow = RequestNoteSkill.undo(RequestNoteSkill).map(|_| 0_u8).then(RequestNoteSkill);
    flow.run(&executor, 5).headers(&headers).await.unwrap_err();
    assert_eq!(notes.all(), ["hunter2"; 3]);
}

#[tokio::test]
async fn a_test_needs_no_executor_for_a_context() {
    let cx = Context::without_executor(Caller::new("ada"));
    let cx = cx.with_header("X-Key", "hunter2").with_meta("room", 7);
    assert_eq!(request_tell(&cx).await, json!(["hunter2", {"room": 7}]));
    assert!(!format!("{cx:?}").contains("hunter2"));
    assert_eq!(code(&cx.call_json("request_tell", "{}").await), "SKILL_NOT_FOUND");

    let cx = Context::for_test(&executor(&["request_tell"]), Caller::owner());
    assert!(request_nest(&cx).await.is_ok());
}

/// Takes no context.
#[skill]
fn request_ignore(#[inject] _notes: &Notes) {}

#[test]
fn only_a_skill_with_a_context_could_report_progress() {
    let builder = builder(&["request_tell", "request_ignore"]).provide(Notes::default());
    let executor = builder.build().unwrap();
    let names = ["request_tell", "request_ignore", "other"];
    assert_eq!(names.map(|name| executor.takes_context(name)), [true, false, false]);
}
