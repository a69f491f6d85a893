//! Skills that ask or run long: ours, and those that MCP's conformance scenarios ask for by name.

use std::time::Duration;

use skills_core::prelude::*;

/// Adds a line to the file that the test reads.
fn record(line: &str) {
    use std::io::Write;
    let Ok(path) = std::env::var("SERVED_EFFECTS") else { return };
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

async fn pause(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}

#[payload]
struct UserName {
    name: String,
}

#[payload]
struct Consent {
    confirm: bool,
    name: Option<String>,
}

/// Shreds a file.
#[skill(confirm = "Shred {name}?")]
async fn file_shred(name: String, #[serde(default)] passes: u8) -> u8 {
    record(&name);
    passes
}

/// Signs a guest in.
#[skill]
async fn guest_sign(#[inject] cx: &Context) -> Result<String, Internal> {
    record("opened");
    let UserName { name } = cx.ask("Who is it?").await?;
    record(&name);
    Ok(name)
}

/// Writes after a while, whether or not it is cancelled, and gives the token back.
#[skill(timeout = "1h", scopes = ["vault"])]
async fn vault_move(milliseconds: u32, token: Option<Secret<String>>) -> String {
    pause(milliseconds.into()).await;
    record("moved");
    token.map_or("moved".to_owned(), Secret::into_exposed)
}

/// Greets whoever answers.
#[skill(read_only)]
async fn test_input_required_result_elicitation(
    #[inject] cx: &Context,
) -> Result<String, Internal> {
    Ok(format!("Hello, {}!", cx.ask::<UserName>("What is your name?").await?.name))
}

/// Runs once it is confirmed.
#[skill(read_only, confirm = "Go on?")]
fn test_input_required_result_request_state() -> &'static str {
    "state-ok"
}

/// Runs once it is confirmed.
#[skill(read_only, confirm = "Go on?")]
fn test_input_required_result_tampered_state() {}

#[payload]
struct Liking {
    color: String,
}

/// Asks twice.
#[skill(read_only)]
async fn test_input_required_result_multi_round(
    #[inject] cx: &Context,
) -> Result<String, Internal> {
    let UserName { name } = cx.ask("What is your name?").await?;
    Ok(format!("{name} likes {}.", cx.ask::<Liking>("Which colour?").await?.color))
}

#[payload]
struct Background {
    context: String,
}

/// Asks what it should be about.
#[prompt]
async fn test_input_required_result_prompt(#[inject] cx: &Context) -> Result<String, Internal> {
    Ok(cx.ask::<Background>("About what?").await?.context)
}

#[payload]
struct Account {
    username: String,
    email: String,
}

/// Asks for an account.
#[skill(read_only)]
async fn test_elicitation(message: String, #[inject] cx: &Context) -> Result<Account, Internal> {
    Ok(cx.ask(message).await?)
}

#[payload]
#[serde(rename_all = "lowercase")]
enum Status {
    Active,
    Inactive,
    Pending,
}

#[payload]
#[serde(default)]
struct Profile {
    name: String,
    age: u8,
    score: f64,
    status: Status,
    verified: bool,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            name: "John Doe".into(),
            age: 30,
            score: 95.5,
            status: Status::Active,
            verified: true,
        }
    }
}

/// Asks for fields with defaults.
#[skill(read_only)]
async fn test_elicitation_sep1034_defaults(#[inject] cx: &Context) -> Result<Profile, Internal> {
    Ok(cx.ask("Is this right?").await?)
}

#[payload]
#[serde(rename_all = "lowercase")]
enum Untitled {
    Option1,
    Option2,
}

#[payload]
#[serde(rename_all = "lowercase")]
enum Titled {
    /// The first
    Value1,
    /// The second
    Value2,
}

#[payload]
#[serde(rename_all = "lowercase")]
#[schemars(extend("enumNames" = ["One", "Two"]))]
enum Named {
    Opt1,
    Opt2,
}

#[payload]
#[serde(rename_all = "camelCase")]
struct Choices {
    untitled_single: Untitled,
    titled_single: Titled,
    legacy_enum: Named,
    untitled_multi: Vec<Untitled>,
    titled_multi: Vec<Titled>,
}

/// Asks for each kind of choice.
#[skill(read_only)]
async fn test_elicitation_sep1330_enums(#[inject] cx: &Context) -> Result<String, Internal> {
    Ok(serde_json::to_string(&cx.ask::<Choices>("Choose.").await?)?)
}

/// Greets at once.
#[skill(read_only)]
fn greet(name: &str) -> String {
    format!("Hello, {name}!")
}

/// Takes its time.
#[skill(read_only, timeout = "1h")]
async fn slow_compute(seconds: u8, label: Option<String>) -> String {
    pause(u64::from(seconds) * 1000).await;
    label.unwrap_or_default()
}

/// Fails after a while.
#[skill(read_only, timeout = "1h")]
async fn failing_job() -> Result<(), Failed> {
    pause(1000).await;
    Err(Failed::new("as it was meant to"))
}

/// Panics after a while.
#[skill(read_only, timeout = "1h")]
async fn protocol_error_job() {
    pause(1000).await;
    panic!("as it was meant to");
}

/// Asks once it is a task.
#[skill(read_only, timeout = "1h")]
async fn confirm_delete(filename: String, #[inject] cx: &Context) -> Result<bool, Internal> {
    pause(1000).await;
    Ok(cx.ask::<Consent>(format!("Delete {filename:?}?")).await?.confirm)
}

/// Asks two questions at once, once it is a task.
#[skill(read_only, timeout = "1h")]
async fn multi_input(#[inject] cx: &Context) -> Result<bool, Internal> {
    pause(1000).await;
    let (one, other) = tokio::try_join!(cx.ask::<Consent>("This?"), cx.ask::<Consent>("That?"))?;
    Ok(one.confirm && other.confirm)
}

/// Asks before it is a task.
#[skill(read_only, timeout = "1h")]
async fn test_tool_with_task(#[inject] cx: &Context) -> Result<String, Internal> {
    let UserName { name } = cx.ask("What is your name?").await?;
    pause(1000).await;
    Ok(name)
}
