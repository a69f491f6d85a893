//! Skills as the tools of a [rig](https://docs.rs/rig-agent) agent.

use std::future::ready;
use std::sync::Arc;

use rig_agent::core::message::{ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig_agent::tool::{DynamicTool, ToolErrorKind, ToolExecutionError, ToolOutput};
use serde_json::json;
use skills_core::provider::{Dialect, Tool, Toolset};
use skills_core::{Answer, CallError, Caller, Contract, Executor, Question, codes};
use skills_schema::attachments::Attachment;
use skills_schema::results::{OutputForm, whole_text};
use skills_schema::view::Provider;

/// A rig tool for each contract but resources and prompts. Calls are lenient, and made as `caller`.
/// Give them to an agent builder's `dynamic_tools`.
///
/// ```
/// use rig_agent::tool::ToolSet;
/// use skills_core::{Caller, Executor};
///
/// let executor = Executor::builder().build()?;
/// let offered = executor.registry().with_tag("finance");
/// let tools = skills_host::rig::tools(&executor, offered, &Caller::new("agent"));
/// let set = ToolSet::from_dynamic_tools(tools);
/// # Ok::<(), skills_core::BuildError>(())
/// ```
///
/// # Panics
///
/// If a contract has an empty name, which none in a registry has.
pub fn tools<'a>(
    executor: &Executor,
    contracts: impl IntoIterator<Item = &'a Contract>,
    caller: &Caller,
) -> Vec<DynamicTool> {
    let contracts = contracts.into_iter().filter(|it| !executor.registry().awaits_promotion(it));
    // rig may send the tools to any provider, and Anthropic's view has the strictest field names.
    let offered = Toolset::without_strict(Dialect::Anthropic, contracts);
    tools_of(executor, &offered, caller)
}

/// As [`tools`], for a [`Toolset`] that limits results or sends no media. Make it
/// [`without_strict`](Toolset::without_strict), and for Anthropic unless the provider is known.
///
/// ```
/// use skills_core::provider::{Dialect, Toolset};
/// use skills_core::{Caller, Executor};
///
/// let executor = Executor::builder().build()?;
/// let offered = Toolset::without_strict(Dialect::Anthropic, executor.registry().iter());
/// let tools = skills_host::rig::tools_of(&executor, &offered.result_limit(50_000), &Caller::owner());
/// # Ok::<(), skills_core::BuildError>(())
/// ```
///
/// # Panics
///
/// If a contract has an empty name, which none in a registry has.
pub fn tools_of(executor: &Executor, offered: &Toolset, caller: &Caller) -> Vec<DynamicTool> {
    let nobody = "nobody can be asked here: make the tools with `rig::tools_asking`";
    tools_asking(executor, offered, caller, |_| ready(Answer::Unanswered(nobody.to_owned())))
}

/// As [`tools_of`], with a handler for the skills' questions, as in [`Call::on_ask`](skills_core::Call::on_ask).
///
/// # Panics
///
/// If a contract has an empty name, which none in a registry has.
pub fn tools_asking<F: Future<Output = Answer> + Send + 'static>(
    executor: &Executor,
    offered: &Toolset,
    caller: &Caller,
    on_ask: impl Fn(Question) -> F + Send + Sync + 'static,
) -> Vec<DynamicTool> {
    let shared = Arc::new((offered.clone(), executor.clone(), caller.clone(), Arc::new(on_ask)));
    let adapt = |(index, tool): (usize, &Tool)| {
        let name = ToolName::new(&tool.name).expect("a skill has a name");
        let shared = Arc::clone(&shared);
        DynamicTool::new(name, &tool.description, tool.parameters.clone(), move |arguments| {
            let shared = Arc::clone(&shared);
            Box::pin(async move {
                let (offered, executor, caller, on_ask) = &*shared;
                let on_ask = Arc::clone(on_ask);
                let (tool, arguments) = (&offered.tools()[index], arguments.to_string());
                let call = tool.call(executor, &arguments).caller(caller.clone());
                let reply = call.on_ask(move |question| on_ask(question)).await;
                let is_replay = reply.replay_of().is_some();
                let output = reply.into_result().map_err(failure)?;
                present(&output, is_replay, tool.output_form(), offered)
            })
        })
    };
    offered.tools().iter().enumerate().map(adapt).collect()
}

/// Turns the output's files into parts of their own, if they are texts or pictures, which rig can carry.
fn present(
    output: &str,
    is_replay: bool,
    form: &OutputForm,
    offered: &Toolset,
) -> Result<ToolOutput, ToolExecutionError> {
    // The provider is not known here, so a picture must suit the strictest.
    let can_attach = |file: &Attachment| {
        let suits = |provider| offered.sends_media() && file.is_picture_for(provider);
        file.text.is_some() || [Provider::Anthropic, Provider::Gemini].into_iter().all(suits)
    };
    let (mut output, files) = form.present(output, can_attach);
    offered.check_result(&whole_text(&output, &files)).map_err(failure)?;
    if is_replay {
        output += &format!("\n({})", skills_core::Reply::REPLAY_NOTE);
    }
    if files.is_empty() {
        return Ok(ToolOutput::text(output));
    }
    let parts = files.into_iter().map(|file| match file.text {
        Some(text) => ToolResultContent::text(format!("Attachment {}:\n{text}", file.number)),
        None => {
            let media_type = ImageMediaType::from_mime_type(file.media_type);
            ToolResultContent::image_base64(file.base64, media_type, None)
        }
    });
    ToolOutput::content([ToolResultContent::text(output)].into_iter().chain(parts).collect())
}

fn failure(error: CallError) -> ToolExecutionError {
    let kind = match error.code() {
        codes::INVALID_INPUT => ToolErrorKind::InvalidArgs,
        codes::TIMEOUT => ToolErrorKind::Timeout,
        codes::CANCELLED => ToolErrorKind::Cancelled,
        codes::SKILL_NOT_FOUND => ToolErrorKind::NotFound,
        codes::FORBIDDEN => ToolErrorKind::PermissionDenied,
        codes::RATE_LIMIT_EXCEEDED => ToolErrorKind::RateLimited,
        _ => ToolErrorKind::Other,
    };
    ToolExecutionError::new(kind, error.to_string())
        .with_model_feedback(json!({"error": error}).to_string())
        .with_code(error.code())
        // Left alone, rig would call any timeout retryable, even where the skill may have run.
        .with_retryable(error.retryable())
        .with_source(error)
}

#[cfg(test)]
mod tests {
    use rig_agent::tool::{ToolContext, ToolSet};
    use skills_core::{Block, Content, skill};

    use super::*;

    /// Doubles a number.
    #[skill(read_only, scopes = ["math"])]
    async fn math_double(#[schemars(range(max = 100))] number: u8) -> u8 {
        number * 2
    }

    async fn execute(caller: Caller, arguments: &str) -> Result<ToolOutput, ToolExecutionError> {
        let executor = Executor::builder().only(["math_double"]).build().unwrap();
        let set =
            ToolSet::from_dynamic_tools(tools(&executor, executor.registry().iter(), &caller));
        let definition = set.tool_definitions().remove(0);
        assert_eq!(definition.description, "Doubles a number.");
        assert_eq!(definition.parameters["properties"]["number"]["maximum"], 100);
        set.execute("math_double", arguments, &mut ToolContext::default()).await.into_result()
    }

    /// Clears the screen.
    #[skill(confirm = "Clear it?")]
    async fn screen_clear() {}

    #[tokio::test]
    async fn a_question_goes_to_the_handler() {
        let executor = Executor::builder().only(["screen_clear"]).build().unwrap();
        let offered = Toolset::without_strict(Dialect::Anthropic, executor.registry().iter());
        let clear = async |tools| {
            let set = ToolSet::from_dynamic_tools(tools);
            set.execute("screen_clear", "{}", &mut ToolContext::default()).await.into_result()
        };
        let refusal = clear(tools_of(&executor, &offered, &Caller::owner())).await.unwrap_err();
        assert!(refusal.model_output().render().contains("tools_asking"));
        let asking = tools_asking(&executor, &offered, &Caller::owner(), async |_| Answer::yes());
        assert!(clear(asking).await.is_ok());
    }

    /// Draws a picture.
    #[skill(read_only)]
    fn picture_draw() -> skills_core::Blob {
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".as_slice().into()
    }

    #[tokio::test]
    async fn a_picture_is_a_part_of_its_own() {
        let executor = Executor::builder().only(["picture_draw"]).build().unwrap();
        let tools = tools(&executor, executor.registry().iter(), &Caller::owner());
        let set = ToolSet::from_dynamic_tools(tools);
        let output = set.execute("picture_draw", "{}", &mut ToolContext::default()).await;
        let [note, picture] = &output.into_result().unwrap().into_content()[..] else { panic!() };
        assert_eq!(note.as_text(), Some(r#""[attachment 1: image/png, 16 bytes]""#));
        assert!(matches!(picture, ToolResultContent::Image(_)));
    }

    /// Shows a picture.
    #[skill(read_only)]
    fn picture_show(caption: &str) -> Content {
        Content::text(caption)
            .with(Block::text("For your eyes only.").for_user())
            .with(Block::image(picture_draw(), "image/png"))
    }

    #[tokio::test]
    async fn content_becomes_parts_and_is_held_to_the_limit() {
        let executor = Executor::builder().only(["picture_show"]).build().unwrap();
        let offered = Toolset::without_strict(Dialect::Anthropic, executor.registry().iter());
        let tools = tools_of(&executor, &offered.result_limit(50), &Caller::owner());
        let set = ToolSet::from_dynamic_tools(tools);
        let show = async |caption: &str| {
            let arguments = json!({"caption": caption}).to_string();
            set.execute("picture_show", &arguments, &mut ToolContext::default()).await.into_result()
        };
        let [text, picture] = &show("Look.").await.unwrap().into_content()[..] else { panic!() };
        assert_eq!(text.as_text(), Some("Look.\n\n[attachment 1: image/png, 16 bytes]"));
        assert!(matches!(picture, ToolResultContent::Image(_)));

        let error = show(&"x".repeat(60)).await.unwrap_err();
        assert!(error.model_output().render().contains("the call succeeded"));
    }

    #[tokio::test]
    async fn rig_calls_a_skill_under_its_contract() {
        let output = execute(Caller::owner(), r#"{"number": "21"}"#).await.unwrap();
        assert_eq!(output.render(), "42");

        let error = execute(Caller::owner(), r#"{"number": 101}"#).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.code()),
            (ToolErrorKind::InvalidArgs, Some("INVALID_INPUT"))
        );
        assert!(error.model_output().render().contains("/number must be at most 100, got 101"));

        let error = execute(Caller::new("guest"), r#"{"number": 1}"#).await.unwrap_err();
        assert_eq!(error.kind(), ToolErrorKind::PermissionDenied);
    }
}
