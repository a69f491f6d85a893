//! The macros, documented here so that their examples compile against this crate.

/// Makes a function a skill, and adds `FunctionNameSkill` beside it for [typed calls](crate::Skill).
///
/// ```standalone_crate
/// use skills_core::prelude::*;
///
/// /// Repeats a text.
/// #[skill(version = "1.2.0", timeout = "500ms", tags = ["text"], read_only)]
/// fn text_repeat(
///     /// What to repeat.
///     text: &str,
///     #[schemars(range(min = 1, max = 100))] times: u8,
///     #[serde(default)] separator: String,
/// ) -> String {
///     vec![text; times.into()].join(&separator)
/// }
///
/// // The function stays as it was written.
/// assert_eq!(text_repeat("ab", 2, "-".into()), "ab-ab");
/// ```
///
/// The doc comment is the description. The function may be `async`, and returns
/// `T` or `Result<T, E>` where `E` is a [`SkillError`](trait@crate::SkillError).
///
/// | Parameter | Meaning |
/// |---|---|
/// | `name: T` | A field of the input, with doc comments, `#[serde]` and `#[schemars]`. |
/// | `#[input] name: T` | The whole input, which must be an object. |
/// | `#[inject] name: &T` | The [`Context`](crate::Context), or a value from [`Builder::provide`](crate::Builder::provide). |
///
/// | Option | Default | Meaning |
/// |---|---|---|
/// | `name = "…"` | the function's | Letters, digits, `_` and `-`; at most 60. |
/// | `title = "…"` | none | What people see in place of the name. |
/// | `icon = "https://…"`, `icon("…", mime = "…", sizes = […], theme = "dark")` | none | A picture for clients to show. It may be repeated. |
/// | `meta = r#"{…}"#` | none | A JSON object for clients' programs: the `_meta` of the definition in MCP. |
/// | `version = "1.2.0"` | `1.0.0` | The name and the major are the skill's identity. |
/// | `timeout = "3500ms"` | `30s` | When the caller gets `TIMEOUT`. |
/// | `tags = […]` | none | Labels for discovery. |
/// | `scopes = […]` | none | What a [`Caller`](crate::Caller) must hold. |
/// | `deprecated = "…"` | none | What to use instead. |
/// | `owner = "…"` | none | Who answers for the skill. |
/// | `goal("…", value = 4, unit = "minutes")` | none | What the skill is for, and what a successful call is worth. |
/// | `note = "…"` | none | How this version guards against regressions. |
/// | `read_only`, `idempotent`, `destructive` | none promised | The skill's effects. |
/// | `destructive = false`, `open_world = false` | none promised | A write that only adds; a skill that stays within its own domain. |
/// | `confirm = "Delete {name}?"` | none | A person is [asked](crate::Call::on_ask) before the skill runs. |
/// | `errors = [A, B]` | all variants | Declares only these variants of the error enum. Any other is `UNKNOWN_ERROR`. |
/// | `retry(max_attempts = 3, backoff = "1s", on = […])` | none | `on` names error variants, `timeout` or `unknown`. |
/// | `fallback(OtherSkill, on = […])` | none | A skill with the same types that answers after a failure. |
/// | `rate_limit = "200/min"`, `max_concurrency = 4` | none | How many calls are admitted. |
/// | `breaker(failures = 5, cooldown = "30s")` | none | Refuses calls for a while after faults in a row. |
/// | `isolate`, `isolate(memory = "512MiB", cpu = "80%/5s")` | in process | Runs in a [worker process](crate::worker_entry) that can be killed. |
/// | `accepts(mime = […], magic = b"…", pattern = "…", tags = […], field = "…")` | none | The files that are [routed](crate::routing) to the skill. |
/// | `priority = 10` | `0` | Among the skills that accept a file, a higher one goes first. |
/// | `implements = module` | none | Takes the whole contract from a `contract!` module. |
/// | `crate = path` | `::skills_core` | For a renamed dependency. |
pub use skills_macros::skill;

/// Makes a function a read-only skill that MCP offers as a resource, and not as a tool.
///
/// The URI comes first. Its variables, `{name}` for one segment and `{+path}` for several, must be
/// the function's parameters. The function gives a `String`, a [`Blob`](crate::Blob) or any data,
/// which is sent as JSON. It takes `mime = "…"`, and each option of [`#[skill]`](macro@skill) that
/// is not about writing.
///
/// ```standalone_crate
/// use skills_core::prelude::*;
///
/// /// One page of a manual.
/// #[resource("manual://{book}/{page}", mime = "text/markdown", title = "A page")]
/// fn manual_page(book: &str, page: u32) -> Result<String, Failed> {
///     (book == "pump").then(|| format!("# Page {page}")).or_fail("there is no such book")
/// }
/// ```
pub use skills_macros::resource;

/// Makes a function a read-only skill that MCP offers as a prompt, and not as a tool.
///
/// It gives a `String`, which is one message from the user, or a `Vec` of
/// [`Message`](crate::Message)s. An enum's values are its parameter's completions. It takes each
/// option of [`#[skill]`](macro@skill) that is not about writing.
///
/// ```standalone_crate
/// use skills_core::prelude::*;
///
/// /// Asks for a review of a text.
/// #[prompt(title = "Review")]
/// fn text_review(text: &str, focus: Option<&str>) -> Vec<Message> {
///     let focus = focus.unwrap_or("clarity");
///     vec![Message::user(format!("Review this for {focus}:")), Message::user(text)]
/// }
/// ```
pub use skills_macros::prompt;

/// Lets [`#[skill]`](macro@skill), [`#[resource]`](macro@resource) and [`#[prompt]`](macro@prompt)
/// stand on the methods of an `impl` block. `&self` is the value that was given to
/// [`Builder::provide`](crate::Builder::provide).
///
/// ```standalone_crate
/// use std::sync::atomic::{AtomicU64, Ordering};
///
/// use skills_core::prelude::*;
///
/// #[derive(Default)]
/// struct Counter(AtomicU64);
///
/// #[skills]
/// impl Counter {
///     /// Adds to the count, and returns what it was.
///     #[skill]
///     async fn counter_add(&self, step: u64) -> u64 {
///         self.0.fetch_add(step, Ordering::Relaxed)
///     }
/// }
///
/// let executor = Executor::builder().provide(Counter::default()).build()?;
/// # Ok::<(), skills_core::BuildError>(())
/// ```
pub use skills_macros::skills;

/// Derives `Serialize`, `Deserialize` and `JsonSchema` on a struct or an enum,
/// with no need to depend on serde or schemars, and checks its constraints.
///
/// ```
/// use skills_core::payload;
///
/// #[payload]
/// struct Sku(#[schemars(regex(pattern = "^[A-Z]{3}-[0-9]+$"))] String);
///
/// #[payload]
/// #[derive(Debug)]
/// #[serde(rename_all = "camelCase")]
/// struct Order {
///     #[schemars(length(min = 1, max = 20), inner(range(min = 1)))]
///     box_sizes: Vec<u8>,
/// }
/// ```
///
/// A constraint holds, or it does not compile:
///
/// ```compile_fail
/// #[skills_core::payload]
/// struct Order {
///     #[schemars(range(max = 300))]
///     boxes: u8,
/// }
/// ```
pub use skills_macros::payload;

/// Registers a [pipeline](crate::Flow) as a skill. It takes the options of [`#[skill]`](macro@skill).
///
/// Its input is that of the first step, its output that of the last, and its
/// error codes and scopes those of all steps.
///
/// ```standalone_crate
/// use skills_core::prelude::*;
/// # /// Trims a text.
/// # #[skill(read_only)] fn text_trim(text: &str) -> String { text.trim().into() }
/// # /// Counts the bytes of a text.
/// # #[skill(read_only)] fn text_measure(text: &str) -> usize { text.len() }
///
/// /// Counts the bytes of a text, less the space around it.
/// #[pipeline(timeout = "2s", read_only)]
/// fn text_measure_trimmed() -> impl Flow<Input = String, Output = usize> {
///     TextTrimSkill.then(TextMeasureSkill)
/// }
///
/// let executor = Executor::builder().build()?;
/// assert!(executor.registry().get("text_measure_trimmed").is_ok());
/// # Ok::<(), skills_core::BuildError>(())
/// ```
pub use skills_macros::pipeline;

/// Makes the variants of an error enum the codes of a contract.
///
/// A variant's name is its code, its doc comment the code's description, and
/// its `Display` the message that the caller gets.
///
/// ```
/// use skills_core::SkillError;
///
/// #[derive(Debug, thiserror::Error, SkillError)]
/// enum ExtractError {
///     /// The file could not be decoded.
///     #[error("page {0} is unreadable")]
///     ImageCorrupt(u32),
///     #[error(transparent)]
///     #[skill_error(internal)]
///     Io(#[from] std::io::Error),
/// }
/// ```
///
/// | `#[skill_error(…)]` | Meaning |
/// |---|---|
/// | `code = "…"` | Another code than the variant's name gives. |
/// | `retryable` | The same call may succeed later. |
/// | `fault` | An outage, which counts against the skill. |
/// | `internal` | The caller gets `UNKNOWN_ERROR`, and the log gets the cause. |
/// | `forbidden` | The caller gets `FORBIDDEN`, with the message. |
/// | `crate = path`, on the enum | For a renamed dependency. |
pub use skills_macros::SkillError;

/// Reads a contract file at compile time, and makes a module of its types. It
/// needs the feature `contract`.
///
#[cfg_attr(feature = "contract", doc = "```")]
#[cfg_attr(not(feature = "contract"), doc = "```compile_fail")]
/// use skills_core::prelude::*;
///
/// // The path starts at the folder of the crate's `Cargo.toml`.
/// contract!(pub mod greet = "contracts/person_greet.skill.yaml");
///
/// #[skill(implements = greet)]
/// fn person_greet(#[input] input: greet::Input) -> Result<greet::Output, greet::Error> {
///     if input.name == "Nobody" {
///         return Err(greet::Error::person_unknown("nobody is called that"));
///     }
///     Ok(format!("Hello, {}!", input.name))
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let executor = Executor::builder().build()?;
/// let input = greet::Input { name: "Ada".into() };
/// assert_eq!(greet::Client::call(&executor, input).await?, "Hello, Ada!");
/// # Ok(()) }
/// ```
///
/// | In the module | Meaning |
/// |---|---|
/// | `Input`, `Output` | The types of the two schemas, beside those of their parts. |
/// | `Error` | A variant and a constructor for each code, and `Internal` and `Forbidden`. |
/// | `Client` | The [`Skill`](crate::Skill), for typed calls and pipelines. |
///
/// The file's schemas are what the executor publishes and enforces, so the types
/// hold no constraints. Add `, crate = path` for a renamed dependency.
pub use skills_macros::contract;
