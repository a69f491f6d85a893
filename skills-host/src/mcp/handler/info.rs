//! What the server says of itself: its capabilities, its instructions and its name.

use rmcp::ServerHandler;
use rmcp::model::{Implementation, ServerCapabilities};

use super::Handler;
use crate::environment;
use crate::mcp::catalog::Kind;

impl<H: ServerHandler> Handler<H> {
    /// Adds what the skills bring to what the inner handler says of the server.
    pub(super) fn describe(
        &self,
        capabilities: &mut ServerCapabilities,
        instructions: &mut Option<String>,
    ) {
        let notifies = self.notifies.then_some(true);
        let tools = capabilities.tools.get_or_insert_default();
        tools.list_changed = notifies.or(tools.list_changed);
        if self.offers(&[Kind::Prompt]) {
            let prompts = capabilities.prompts.get_or_insert_default();
            prompts.list_changed = notifies.or(prompts.list_changed);
        }
        if self.offers(Kind::RESOURCES) {
            let resources = capabilities.resources.get_or_insert_default();
            resources.list_changed = notifies.or(resources.list_changed);
            resources.subscribe = notifies.or(resources.subscribe);
        }
        if self.offers(&[Kind::Prompt, Kind::Template]) {
            capabilities.completions.get_or_insert_default();
        }
        let both = [self.server.0.instructions.clone(), instructions.take()];
        *instructions = both.into_iter().flatten().reduce(|ours, its| format!("{ours}\n\n{its}"));
    }

    /// The builder's identity, or else the inner handler's, unless that is only rmcp's default.
    pub(super) fn identity(&self, inner: Implementation) -> Implementation {
        let own = Some(inner).filter(|inner| *inner != Implementation::from_build_env());
        let unnamed = || Implementation::new(environment::program_name(), "unknown");
        self.server.0.identity.clone().or(own).unwrap_or_else(unnamed)
    }
}
