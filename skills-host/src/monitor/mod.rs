//! What `serve` keeps and shows about its skills.

use skills_core::{Builder, Executor};

use crate::failure::Failure;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {}

pub(crate) struct Monitor {}

impl Monitor {
    /// Builds the executor that is to be served, and starts to watch it.
    pub(crate) async fn start(
        builder: Builder,
        _: &Arguments,
    ) -> Result<(Executor, Self), Failure> {
        Ok((builder.build()?, Self {}))
    }

    /// The pages beside `/mcp`. Each request has been let in, and has an `mcp::Grant` as an extension.
    pub(crate) fn routes(&self) -> axum::Router {
        axum::Router::new()
    }

    /// Stores what is left, once the last call has ended.
    pub(crate) async fn finish(self) {}
}
