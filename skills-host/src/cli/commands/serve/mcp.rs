//! `serve` over MCP.

use axum::Router;
use futures_util::future::OptionFuture;
use skills_core::extend::remote::has_sources;
use skills_core::policy::MemoryLimit;
use skills_core::{Contract, Executor, Registry};

use super::http::{self, Socket};
use crate::cli::app::serving::Serving;
use crate::cli::monitor::Monitor;
use crate::cli::setup::{self, cannot_start};
use crate::cli::{Failure, Result};
use crate::mcp::http::Pages;
use crate::mcp::{self, Server};
use crate::stderr::note;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Older majors too, as `name_v1` and so on
    #[arg(long)]
    older_majors: bool,
    /// Tools that search and call the skills, in place of the list of them
    #[arg(long)]
    search: bool,
    /// Each output in structuredContent as its contract describes it, files and plain texts too
    #[arg(long)]
    exact_results: bool,
    /// Give a model an error with the first part, in place of a result that is larger than this, such as `100kB`
    #[arg(long, value_name = "SIZE", value_parser = size)]
    result_limit: Option<usize>,
    #[command(flatten, next_help_heading = "HTTP")]
    http: http::Arguments,
}

fn size(text: &str) -> Result<usize, &'static str> {
    let with_unit = || text.parse::<MemoryLimit>().ok()?.bytes().try_into().ok();
    let bytes = text.parse().ok().or_else(with_unit).filter(|&bytes| bytes > 0);
    bytes.ok_or(
        "write a whole number of bytes above 0, or one with a unit, such as `100kB` or `1MiB`",
    )
}

/// Where MCP clients connect.
pub(super) enum Interface<'a> {
    Stdio,
    Http(Socket<'a>),
}

impl super::Arguments {
    fn is_on_stdio(&self) -> bool {
        !self.mcp.http.is_wanted() && self.fleet().is_none()
    }

    /// Must be called before the runtime starts, and before anything else could read standard input.
    pub(super) fn reserve_stdio(&self) -> Result<()> {
        let reserved = if self.is_on_stdio() { mcp::stdio::reserve() } else { Ok(()) };
        reserved.map_err(cannot_start)
    }

    /// `None` for a fleet's worker without `--http`, which serves no MCP.
    pub(super) async fn interface(&self, serving: &Serving) -> Result<Option<Interface<'_>>> {
        let socket = self.mcp.http.bind(serving.access.is_some()).await?;
        Ok(socket.map(Interface::Http).or(self.is_on_stdio().then_some(Interface::Stdio)))
    }

    pub(super) async fn serve_mcp(
        &self,
        interface: Option<Interface<'_>>,
        Serving { hooks, access, routes }: Serving,
        executor: &Executor,
        monitor: &Monitor,
        shutdown: impl Future<Output = ()>,
    ) -> Result<()> {
        let Some(interface) = interface else {
            shutdown.await;
            return Ok(());
        };
        let mut builder = self.builder(executor)?;
        for hook in hooks {
            builder = hook(builder).await.map_err(setup::failed)?;
        }
        let server = builder.build().map_err(cannot_start)?;
        let Interface::Http(socket) = interface else {
            return server.serve_stdio(shutdown).await.map_err(Failure::new);
        };
        let executor = executor.current();
        let own_access = OptionFuture::from(access.map(|access| access(executor.clone()))).await;
        let own_access = own_access.transpose().map_err(setup::failed)?;
        let own = routes.into_iter().map(|routes| routes(&executor)).reduce(Router::merge);
        let pages = Pages { stock: monitor.routes(), own };
        socket.serve(&server, &executor, own_access, pages, shutdown).await
    }

    fn builder(&self, executor: &Executor) -> Result<mcp::Builder> {
        let older_majors = self.mcp.older_majors;
        let is_by_name = move |contract: &Contract, registry: &Registry| {
            // The registry lacks the tools of a handler that is served beside the skills.
            let newest = registry.get(&contract.name).ok();
            older_majors
                || newest.is_none_or(|newest| newest.version.major == contract.version.major)
                    && !registry.awaits_promotion(contract)
        };
        let registry = executor.registry();
        match self.filter.check(registry, |contract| is_by_name(contract, registry)) {
            // A skill that the flags name may yet come, so this is no error.
            Err(failure) if has_sources(executor) => note!("note: for now, {failure}"),
            checked => checked?,
        }
        let (filter, skills) = (self.filter.clone(), executor.clone());
        let mut builder = Server::builder(executor.current())
            .older_majors()
            .offer(move |contract| {
                filter.takes(contract, is_by_name(contract, skills.current().registry()))
            })
            .max_in_flight(self.max_in_flight)
            .grace(self.grace);
        if self.mcp.search {
            builder = builder.search();
        }
        if self.mcp.exact_results {
            builder = builder.exact_results();
        }
        Ok(self.mcp.result_limit.into_iter().fold(builder, mcp::Builder::result_limit))
    }
}
