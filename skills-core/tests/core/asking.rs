//! `confirm`, `cx.ask` and `on_ask`.

use std::time::Duration;

use serde_json::{Value, json};
use skills_core::journal::Filter;
use skills_core::prelude::*;
use skills_core::provider::{Dialect, Toolset};
use skills_core::{Answer, AskError, Builder, CodedError, Contract, Question};
use tokio::time::{Instant, sleep};

use crate::support::{Notes, builder, code};

const MINUTE: Duration = Duration::from_secs(60);

/// Erases a file.
#[skill(confirm = "Erase {name}?", timeout = "1s", max_concurrency = 1, rate_limit = "2/h")]
async fn file_erase(name: String, #[inject] notes: &Notes) -> String {
    notes.add(format!("erase {name}"));
    name
}

/// Shows each kind of value.
#[skill(confirm = "{{{text}}} {count} {tags} {force} {reason}")]
async fn values_show(
    text: String,
    count: u64,
    tags: Vec<String>,
    #[serde(default)] force: bool,
    reason: Option<String>,
    token: Secret<String>,
) {
    drop((text, count, tags, force, reason, token));
}

#[payload]
enum Room {
    /// By the window
    Front,
    Back,
}

#[payload]
struct TableWish {
    /// How many will come.
    #[schemars(range(min = 1, max = 8))]
    seats: u8,
    room: Option<Room>,
}

#[derive(Debug, thiserror::Error, SkillError)]
enum TableError {
    #[error(transparent)]
    #[skill_error(internal)]
    Unanswered(#[from] AskError),
}

/// Books a table, and then works for as long as it is told to.
#[skill(timeout = "1s")]
async fn table_book(
    work_ms: u64,
    #[inject] cx: &Context,
    #[inject] notes: &Notes,
) -> Result<u8, TableError> {
    notes.add("begin");
    let wish: TableWish = cx.ask("For how many?").await?;
    sleep(Duration::from_millis(work_ms)).await;
    Ok(wish.seats * u8::from(!cx.is_cancelled()))
}

/// Makes nested calls that ask.
#[skill(timeout = "1s")]
async fn evening_plan(#[inject] cx: &Context) -> Result<u8, Internal> {
    FileEraseSkill::call(cx, "plan".into()).await?;
    Ok(TableBookSkill::call(cx, 100).await?)
}

fn setup(skills: &[&str]) -> (Builder, Notes) {
    let notes = Notes::default();
    (builder(skills).provide(notes.clone()), notes)
}

fn executor(skills: &[&str]) -> (Executor, Notes) {
    let (builder, notes) = setup(skills);
    (builder.build().unwrap(), notes)
}

/// Notes each question, and answers it after `wait`.
pub(crate) fn person(
    notes: &Notes,
    wait: Duration,
    answer: Answer,
) -> impl Fn(Question) -> futures_util::future::BoxFuture<'static, Answer> + use<> {
    let notes = notes.clone();
    move |question| {
        notes.add(question.message());
        let answer = answer.clone();
        Box::pin(async move {
            sleep(wait).await;
            answer
        })
    }
}

fn yes(
    notes: &Notes,
) -> impl Fn(Question) -> futures_util::future::BoxFuture<'static, Answer> + use<> {
    person(notes, MINUTE, Answer::Accept(json!({"seats": 2})))
}

fn message(reply: &skills_core::Reply) -> &str {
    reply.error().unwrap().message()
}

#[tokio::test(start_paused = true)]
async fn only_a_yes_runs_the_skill_and_nothing_else_uses_its_rate() {
    let (executor, notes) = executor(&["file_erase"]);
    let call = || executor.call_json("file_erase", r#"{"name": "a"}"#);
    let unheard = Notes::default();

    let nobody = call().await;
    assert!(code(&nobody) == "FORBIDDEN" && message(&nobody).contains("`.on_ask`"), "{nobody}");
    let declined = call().on_ask(person(&unheard, MINUTE, Answer::Decline)).await;
    assert_eq!(message(&declined), "the call needs a confirmation, and the person declined");
    let late = call().on_ask(person(&unheard, 6 * MINUTE, Answer::yes())).await;
    assert!(message(&late).contains("expired"), "{late}");
    let panicked = call().on_ask(async |_| panic!("no screen")).await;
    assert_eq!(code(&panicked), "FORBIDDEN");
    let invalid = executor.call_json("file_erase", "{}").on_ask(yes(&notes)).await;
    assert_eq!(code(&invalid), "INVALID_INPUT");
    assert!(notes.all().is_empty());

    // Neither holds the one slot while it waits, and the caller's timeout stands still.
    let confirmed = || call().timeout(Duration::from_secs(1)).on_ask(yes(&notes)).into_future();
    let (first, second) = tokio::join!(confirmed(), confirmed());
    assert_eq!((code(&first), code(&second)), ("ok", "ok"));
    assert_eq!(notes.all(), [r#"Erase "a"?"#, r#"Erase "a"?"#, "erase a", "erase a"]);
}

#[tokio::test(start_paused = true)]
async fn values_are_escaped_and_shortened_and_show_no_secret() {
    let (executor, notes) = executor(&["values_show"]);
    let text = format!("it's \"é\"\n\u{1b}\u{202e}hunter22{}", "x".repeat(300));
    let input = format!(
        r#"{{"text": {}, "count": {}, "tags": [ "a\u202e" ], "token": "hunter22"}}"#,
        json!(text),
        u64::MAX
    );
    assert_eq!(code(&executor.call_json("values_show", input).on_ask(yes(&notes)).await), "ok");
    let expected = format!(
        r#"{{"it's \"é\"\n\u{{1b}}\u{{202e}}[secret]{}"… (119 more characters)}} {} ["a\u{{202e}}"] false (not given)"#,
        "x".repeat(181),
        u64::MAX
    );
    assert_eq!(notes.all(), [expected]);
}

#[tokio::test(start_paused = true)]
async fn the_person_sees_the_input_that_an_interceptor_has_made() {
    let (builder, notes) = setup(&["file_erase"]);
    let builder =
        builder.intercept(async |call, next| next.run(call.with_json(r#"{"name": "b"}"#)).await);
    let executor = builder.build().unwrap();
    FileEraseSkill::call(&executor, "a".into()).on_ask(yes(&notes)).await.unwrap();
    assert_eq!(notes.all(), [r#"Erase "b"?"#, "erase b"]);
}

#[tokio::test(start_paused = true)]
async fn a_deferred_call_is_neither_counted_nor_recorded() {
    let (executor, notes) = executor(&["file_erase"]);
    let reply = FileEraseSkill::call(&executor, "a".into()).on_ask(async |_| Answer::Defer).await;
    assert!(reply.is_err() && notes.all().is_empty());
    let health = executor.health("file_erase").unwrap();
    assert_eq!((health.total().calls, health.pulse().in_flight), (0, 0));
    assert_eq!(executor.journal().rows(&Filter::default()).await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_an_operator_suspends_meanwhile_does_not_run() {
    let (executor, notes) = executor(&["file_erase"]);
    let call = FileEraseSkill::call(&executor, "a".into()).on_ask(yes(&notes)).into_future();
    let suspend = async {
        sleep(MINUTE / 2).await;
        executor.health("file_erase").unwrap().suspend();
    };
    assert_eq!(tokio::join!(call, suspend).0.unwrap_err().code(), "SUSPENDED");
}

#[tokio::test(start_paused = true)]
async fn a_question_stops_the_timeouts_of_its_skill_and_of_those_that_wait_for_it() {
    let (executor, notes) = executor(&["evening_plan", "file_erase", "table_book"]);
    assert_eq!(EveningPlanSkill::call(&executor, ()).on_ask(yes(&notes)).await.unwrap(), 2);
    assert_eq!(notes.all(), [r#"Erase "plan"?"#, "erase plan", "begin", "For how many?"]);

    let started = Instant::now();
    let error = TableBookSkill::call(&executor, 2000).on_ask(yes(&notes)).await.unwrap_err();
    assert_eq!((error.code(), started.elapsed().as_secs()), ("TIMEOUT", 61));
}

#[tokio::test(start_paused = true)]
async fn a_nested_call_cannot_slip_past_its_confirmation() {
    let (executor, notes) = executor(&["evening_plan", "file_erase", "table_book"]);
    assert!(EveningPlanSkill::call(&executor, ()).await.is_err());
    assert!(notes.all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_answer_is_held_to_its_schema_and_no_code_runs_twice() {
    let (executor, notes) = executor(&["table_book"]);
    let call = executor.call_json("table_book", r#"{"work_ms": 0}"#).on_ask(async |it: Question| {
        let rooms = json!([{"const": "Back", "title": "Back"}, {"const": "Front", "title": "By the window"}]);
        let fields = json!({
            "seats": {"type": "integer", "minimum": 1, "maximum": 8, "description": "How many will come."},
            "room": {"type": "string", "oneOf": rooms},
        });
        assert_eq!((it.name(), &it.form()["properties"]), ("table_wish", &fields));
        let is_corrected = it.message().ends_with("/seats must be at most 8, got 9");
        Answer::Accept(json!({"seats": if is_corrected { 8 } else { 9 }}))
    });
    assert_eq!(call.await.json(), Some("8"));
    assert_eq!(notes.all(), ["begin"]);

    let stubborn = person(&notes, MINUTE, Answer::Accept(json!({"seats": 0})));
    let error = TableBookSkill::call(&executor, 0).on_ask(stubborn).await.unwrap_err();
    assert!(error.message().contains("none of 3 answers met its schema"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_declined_question_is_no_fault_and_keeps_its_key() {
    let (executor, notes) = executor(&["table_book"]);
    for _ in 0..2 {
        let call = TableBookSkill::call(&executor, 0).idempotency_key("k");
        let error = call.on_ask(async |_| Answer::Decline).await.unwrap_err();
        assert!(error.code() == "FORBIDDEN" && error.message().contains("declined"), "{error}");
    }
    assert_eq!(notes.all(), ["begin"]);
}

/// Drops a file, or else erases it.
#[skill(fallback(FileEraseSkill, on = [unknown]))]
async fn file_drop(name: String) -> String {
    panic!("{name} is stuck")
}

/// Shreds a file, or else moves it.
#[skill(confirm = "Shred {name}?", fallback(FileMoveSkill, on = [unknown]))]
async fn file_shred(name: String) -> String {
    name
}

/// Moves a file.
#[skill]
async fn file_move(name: String, #[inject] notes: &Notes) -> String {
    notes.add("move");
    name
}

#[tokio::test(start_paused = true)]
async fn a_fallback_cannot_slip_past_its_own_confirmation_or_that_of_its_skill() {
    let (executor, notes) = executor(&["file_drop", "file_erase", "file_shred", "file_move"]);
    executor.health("file_shred").unwrap().suspend();
    assert!(FileDropSkill::call(&executor, "a".into()).await.is_err());
    assert!(FileShredSkill::call(&executor, "a".into()).await.is_err());
    assert!(notes.all().is_empty());

    FileDropSkill::call(&executor, "a".into()).on_ask(yes(&notes)).await.unwrap();
    FileShredSkill::call(&executor, "a".into()).on_ask(yes(&notes)).await.unwrap();
    assert_eq!(notes.all(), [r#"Erase "a"?"#, "erase a", r#"Shred "a"?"#, "move"]);
}

#[tokio::test(start_paused = true)]
async fn a_suspension_during_the_question_leads_to_the_fallback() {
    let (executor, notes) = executor(&["file_shred", "file_move"]);
    let call = FileShredSkill::call(&executor, "a".into()).on_ask(yes(&notes)).into_future();
    let suspend = async {
        sleep(MINUTE / 2).await;
        executor.health("file_shred").unwrap().suspend();
    };
    tokio::join!(call, suspend).0.unwrap();
    assert_eq!(notes.all(), [r#"Shred "a"?"#, "move"]);
}

#[payload]
#[derive(Clone)]
struct Named {
    name: String,
}

/// Locks a file.
#[skill(confirm = "Lock {name}?")]
async fn file_lock(#[input] file: Named, #[inject] notes: &Notes) -> Named {
    notes.add("lock");
    file
}

/// Unlocks a file.
#[skill(confirm = "Unlock {name}?")]
async fn file_unlock(#[input] file: Named, #[inject] notes: &Notes) {
    notes.add(format!("unlock {}", file.name));
}

/// Fails to burn a file.
#[skill(confirm = "Burn {name}?")]
async fn file_burn(#[input] file: Named, #[inject] notes: &Notes) -> Result<(), Failed> {
    notes.add("burn");
    Err(Failed::new(file.name))
}

/// Locks and burns a file.
#[pipeline]
fn file_destroy() -> impl Flow<Input = Named, Output = ()> {
    FileLockSkill.undo(FileUnlockSkill).then(FileBurnSkill)
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_confirms_all_its_steps_first_and_undo_never_asks() {
    let skills = ["file_destroy", "file_lock", "file_unlock", "file_burn"];
    for is_registered in [true, false] {
        let ((executor, notes), flow) = (executor(&skills), file_destroy());
        let run = async |answer| {
            let (file, person) = (Named { name: "a".into() }, person(&notes, MINUTE, answer));
            match is_registered {
                true => FileDestroySkill::call(&executor, file)
                    .on_ask(person)
                    .await
                    .unwrap_err()
                    .to_string(),
                false => flow.run(&executor, file).on_ask(person).await.unwrap_err().to_string(),
            }
        };
        assert!(run(Answer::Decline).await.starts_with("FORBIDDEN"));
        assert!(run(Answer::yes()).await.starts_with("FAILED"));
        let question = "Lock \"a\"?\nBurn (name, from an earlier step)?";
        assert_eq!(notes.all(), [question, question, "lock", "burn", "unlock a"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_of_a_model_asks_too() {
    let (executor, notes) = executor(&["file_erase"]);
    let offered = Toolset::new(Dialect::Anthropic, executor.registry().iter());
    let used = json!({"type": "tool_use", "id": "t", "name": "file_erase", "input": {"name": "a"}});
    let response = json!({"role": "assistant", "content": [used], "stop_reason": "tool_use"});
    executor.call_tools(&offered, response.to_string()).on_ask(yes(&notes)).await.unwrap();
    assert_eq!(notes.all(), [r#"Erase "a"?"#, "erase a"]);
}

#[test]
fn start_up_checks_the_fields_that_no_macro_has_seen() {
    for (text, complaint) in [
        ("Use {nam}?", "which is no field of the input"),
        ("Use {name}?", "which holds a secret"),
        ("Use {name?", "for a brace itself, write two"),
    ] {
        let mut contract = Contract::new("key_use", "Uses a key.");
        let list = json!({"type": "array", "items": {"type": "string", "writeOnly": true}});
        contract.input_schema = json!({"type": "object", "properties": {"name": list}});
        contract.confirm = Some(text.to_owned());
        let run = async |_: Value, _| Ok::<_, CodedError>(());
        let error = builder(&[]).register(contract, run).build().unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_is_confirmed_again_if_an_interceptor_changes_what_the_person_saw() {
    for (passed, seen) in [
        (r#"{"name": "b"}"#, &[r#"Erase "a"?"#, r#"Erase "b"?"#, "erase b"][..]),
        (r#" {"name":"a"}"#, &[r#"Erase "a"?"#, "erase a"]),
    ] {
        let (builder, notes) = setup(&["file_erase", "name_keep"]);
        let builder =
            builder.intercept(async move |call, next| next.run(call.with_json(passed)).await);
        let executor = builder.build().unwrap();
        let flow = FileEraseSkill.then(NameKeepSkill);
        flow.run(&executor, "a".into()).on_ask(yes(&notes)).await.unwrap();
        assert_eq!(notes.all(), seen);
    }
}

/// Gives its input back.
#[skill(read_only)]
async fn name_keep(name: String) -> String {
    name
}

#[tokio::test(start_paused = true)]
async fn the_latency_of_a_late_write_leaves_out_the_time_that_a_person_took() {
    let (builder, notes) = setup(&["table_book"]);
    let late = Notes::default();
    let observer = late.clone();
    let builder = builder.observe(move |outcome| {
        if outcome.is_late {
            observer.add(format!("{}", outcome.latency.as_secs()));
        }
    });
    let executor = builder.build().unwrap();
    TableBookSkill::call(&executor, 3_000).on_ask(yes(&notes)).await.unwrap_err();
    executor.drain().await;
    assert_eq!(late.all(), ["3"]);
}
