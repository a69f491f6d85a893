//! `serve` over MCP.

use skills_core::extend::fleet::has_fleet;
use skills_core::{Contract, Executor, Registry};

use super::http::{self, Socket};
use crate::cli::monitor::Monitor;
use crate::cli::setup::cannot_start;
use crate::cli::{Failure, Result};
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
    #[command(flatten, next_help_heading = "HTTP")]
    http: http::Arguments,
}

/// Where MCP clients connect.
pub(super) enum Interface<'a> {
    Stdio,
    Http(Socket<'a>),
}

impl super::Arguments {
    fn is_on_stdio(&self) -> bool {
        !self.mcp.http.is_wanted() && !self.is_worker()
    }

    /// Must be called before the runtime starts, and before anything else could read standard input.
    pub(super) fn reserve_stdio(&self) -> Result<()> {
        let reserved = if self.is_on_stdio() { mcp::stdio::reserve() } else { Ok(()) };
        reserved.map_err(cannot_start)
    }

    /// `None` for a fleet's worker without `--http`, which serves no MCP.
    pub(super) async fn interface(&self) -> Result<Option<Interface<'_>>> {
        let socket = self.mcp.http.bind().await?;
        Ok(socket.map(Interface::Http).or(self.is_on_stdio().then_some(Interface::Stdio)))
    }

    pub(super) async fn serve_mcp(
        &self,
        interface: Option<Interface<'_>>,
        executor: &Executor,
        monitor: &Monitor,
        shutdown: impl Future<Output = ()>,
    ) -> Result<()> {
        match interface {
            Some(Interface::Http(socket)) => {
                let server = self.server(executor)?;
                socket.serve(&server, executor.registry(), monitor.routes(), shutdown).await
            }
            Some(Interface::Stdio) => {
                self.server(executor)?.serve_stdio(shutdown).await.map_err(Failure::new)
            }
            None => {
                shutdown.await;
                Ok(())
            }
        }
    }

    fn server(&self, executor: &Executor) -> Result<Server> {
        let older_majors = self.mcp.older_majors;
        let is_by_name = move |contract: &Contract, registry: &Registry| {
            let newest = registry.get(&contract.name);
            older_majors
                || newest.is_ok_and(|newest| newest.version.major == contract.version.major)
        };
        let registry = executor.registry();
        match self.filter.check(registry, |contract| is_by_name(contract, registry)) {
            // A skill that the flags name may yet join the fleet, so this is no error.
            Err(failure) if has_fleet(executor) => note!("note: for now, {failure}"),
            checked => checked?,
        }
        let (filter, skills) = (self.filter.clone(), executor.clone());
        let mut builder = Server::builder(executor.clone())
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
        builder.build().map_err(cannot_start)
    }
}
