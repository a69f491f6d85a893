//! Skills as the tools of a [rig](https://docs.rs/rig-agent) agent.

use std::sync::Arc;

use rig_agent::core::message::{ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig_agent::tool::{DynamicTool, ToolErrorKind, ToolExecutionError, ToolOutput};
use serde_json::json;
use skills_core::provider::{Dialect, Tool, Toolset};
use skills_core::{CallError, Caller, Contract, Executor, codes};
use skills_schema::attachments::{Attachment, has_blobs, take_attachments};
use skills_schema::view::Provider;

/// A rig tool for each contract, whose calls are lenient and are made as `caller`.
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
    // rig may send the tools to any provider, and Anthropic's view has the strictest field names.
    let offered = Toolset::without_strict(Dialect::Anthropic, contracts);
    offered.tools().iter().map(|tool| adapt(tool, executor, caller)).collect()
}

fn adapt(tool: &Tool, executor: &Executor, caller: &Caller) -> DynamicTool {
    let name = ToolName::new(&tool.name).expect("a skill has a name");
    let shared = Arc::new((tool.clone(), executor.clone(), caller.clone()));
    DynamicTool::new(name, &tool.description, tool.parameters.clone(), move |arguments| {
        let shared = Arc::clone(&shared);
        Box::pin(async move {
            let (tool, executor, caller) = &*shared;
            let reply = tool.call(executor, &arguments.to_string()).caller(caller.clone()).await;
            let output = reply.into_result().map_err(failure)?;
            match executor.registry().get(&tool.skill) {
                Ok(contract) if has_blobs(&contract.output_schema) => with_files(&output, contract),
                _ => Ok(ToolOutput::text(output)),
            }
        })
    })
}

/// Turns the output's files into parts of their own, if they are texts or pictures, which rig can carry.
fn with_files(output: &str, contract: &Contract) -> Result<ToolOutput, ToolExecutionError> {
    // The provider is not known here, so a picture must suit the strictest.
    let can_attach = |file: &Attachment| {
        file.text.is_some()
            || [Provider::Anthropic, Provider::Gemini].iter().all(|&it| file.is_picture_for(it))
    };
    let (output, files) = take_attachments(output, &contract.output_schema, can_attach);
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
    use skills_core::skill;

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
