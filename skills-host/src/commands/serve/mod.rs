use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Duration;

use skills_core::{Contract, Executor, Registry};

mod network;

use crate::failure::Failure;
use crate::mcp::{self, Server};
use crate::monitor::{self, Monitor};
use crate::program::{self, Setup};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten, next_help_heading = "What is served")]
    offer: Offer,
    #[command(flatten, next_help_heading = "HTTP")]
    network: network::Arguments,
    /// Calls in flight, past which more are refused [default: 1024]
    #[arg(long, value_name = "N", help_heading = "Load", value_parser = clap::value_parser!(u16).range(1..))]
    max_in_flight: Option<u16>,
    /// How long calls may go on once the server is told to stop [default: 30s]
    #[arg(long, value_name = "DURATION", help_heading = "Load", value_parser = skills_contract::rules::duration)]
    grace: Option<Duration>,
    #[command(flatten, next_help_heading = "Health")]
    monitor: monitor::Arguments,
}

#[derive(clap::Args)]
struct Offer {
    /// Only skills with one of these tags
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
    /// Only these skills, each as `name` or `name@major`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Only skills that are read_only
    #[arg(long)]
    read_only: bool,
    /// Older majors too, as `name_v1` and so on
    #[arg(long)]
    older_majors: bool,
    /// Tools that search and call the skills, in place of the list of them
    #[arg(long)]
    search: bool,
}

pub(super) fn run(
    arguments: &Arguments,
    setup: Setup<'_>,
    _as_json: bool,
) -> Result<ExitCode, Failure> {
    if !arguments.network.is_wanted() {
        mcp::stdio::reserve().map_err(|error| Failure::new(format!("cannot start: {error}")))?;
    }
    program::block_on(async {
        let shutdown = program::shutdown()?;
        let socket = arguments.network.bind().await?;
        let (executor, monitor) =
            Monitor::start(setup.builder().await?, &arguments.monitor).await?;
        let served = async {
            let server = arguments.server(&executor)?;
            match socket {
                Some(socket) => {
                    socket.serve(&server, executor.registry(), monitor.routes(), shutdown).await
                }
                None => server.serve_stdio(shutdown).await.map_err(Failure::new),
            }
        };
        let result = served.await;
        monitor.finish().await;
        result.map(|()| ExitCode::SUCCESS)
    })
}

impl Arguments {
    fn server(&self, executor: &Executor) -> Result<Server, Failure> {
        let ids = self.offer.choose(executor.registry())?;
        let mut builder = Server::builder(executor.clone())
            .older_majors()
            .offer(move |contract| ids.contains(&contract.id()));
        if self.offer.search {
            builder = builder.search();
        }
        if let Some(calls) = self.max_in_flight {
            builder = builder.max_in_flight(calls);
        }
        if let Some(grace) = self.grace {
            builder = builder.grace(grace);
        }
        builder.build().map_err(|error| Failure::new(format!("cannot start: {error}")))
    }
}

impl Offer {
    /// The `name@major` of each skill that is to be served.
    fn choose(&self, registry: &Registry) -> Result<HashSet<String>, Failure> {
        if registry.iter().len() == 0 {
            return Err(Failure::new(format!("no skills: {}", Registry::LINKING_ADVICE)));
        }
        for name in &self.only {
            registry.get(name).map_err(|error| Failure::new(error.message()))?;
        }
        if let Some(tag) = self.tag.iter().find(|tag| registry.with_tag(tag).next().is_none()) {
            let tags = registry.iter().flat_map(|contract| &contract.tags).map(String::as_str);
            let advice = skills_contract::did_you_mean(tag, tags);
            return Err(Failure::new(format!("no skill has the tag `{tag}`{advice}")));
        }
        let is_chosen = |contract: &&Contract| {
            let is_newest =
                registry.get(&contract.name).is_ok_and(|newest| newest.version == contract.version);
            let is_named = self.only.is_empty() || self.only.contains(&contract.name);
            (is_named && (is_newest || self.older_majors) || self.only.contains(&contract.id()))
                && (self.tag.is_empty() || self.tag.iter().any(|tag| contract.tags.contains(tag)))
                && (contract.read_only || !self.read_only)
        };
        let ids: HashSet<_> = registry.iter().filter(is_chosen).map(Contract::id).collect();
        if ids.is_empty() {
            return Err(Failure::new("no skill meets all of --tag, --only and --read-only"));
        }
        Ok(ids)
    }
}
