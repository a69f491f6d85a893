//! `serve`: to agents over MCP, to a fleet over NATS, or to both.

mod filter;
#[cfg(feature = "mcp")]
mod http;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "mcp")]
mod tokens;

use std::process::ExitCode;
use std::time::Duration;

use futures_util::FutureExt;
use skills_core::extend::log::log;
use skills_core::{Builder, Executor};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::admission;
use crate::cli::monitor::{self, Monitor};
use crate::cli::overrides::OverridesFlag;
use crate::cli::store_flags::warn_if_in_memory;
use crate::cli::{Failure, Result, Setup, signals};
use crate::stderr::note;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    #[command(flatten, next_help_heading = "What is served")]
    filter: filter::Filter,
    #[command(flatten)]
    overrides_flag: OverridesFlag,
    #[cfg(feature = "mcp")]
    #[command(flatten)]
    mcp: mcp::Arguments,
    /// Be a worker of the fleet on this NATS server, in place of serving on standard input and output
    #[cfg(feature = "nats")]
    #[arg(long, value_name = "URL", help_heading = "Fleet", required = !cfg!(feature = "mcp"))]
    #[arg(num_args = 0..=1, default_missing_value = crate::cli::remote::DEFAULT_URL)]
    nats: Option<String>,
    /// Drop this argument, which a client adds to every call, where a skill does not know it
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "What is served")]
    ignore_argument: Vec<String>,
    /// Calls in flight, past which more are refused
    #[arg(long, value_name = "N", help_heading = "Load", default_value_t = admission::MAX_IN_FLIGHT)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    max_in_flight: u16,
    /// How long calls may go on once the server is told to stop
    #[arg(long, value_name = "DURATION", help_heading = "Load")]
    #[arg(default_value = format!("{:?}", admission::GRACE), value_parser = skills_contract::rules::duration)]
    grace: Duration,
    #[command(flatten, next_help_heading = "Health")]
    monitor: monitor::Arguments,
}

pub(super) fn run(
    arguments: &Arguments,
    setup: Setup<'_>,
    #[cfg(feature = "mcp")] serving: crate::cli::app::serving::Serving,
) -> Result {
    #[cfg(feature = "mcp")]
    arguments.reserve_stdio()?;
    if arguments.fleet().is_some() {
        setup.remote.mcp.refuse("--nats, since a worker offers only its own skills")?;
    }
    setup.block_on(async {
        let stop = CancellationToken::new();
        signals::cancel_on_signal(stop.clone())?;
        let shutdown = stop.cancelled().shared();
        #[cfg(feature = "mcp")]
        let interface = arguments.interface(&serving).await?;
        let builder = setup.builder().await?;
        let builder = arguments.ignore_argument.iter().fold(builder, Builder::ignore_argument);
        let builder = if arguments.fleet().is_some() { builder.prefer_linked() } else { builder };
        let fleet = arguments.fleet().or(setup.remote.url());
        let (executor, monitor) = Monitor::start(builder, &arguments.monitor, fleet).await?;
        let served = async {
            let _watching = arguments.overrides_flag.follow(&executor)?;
            let offered = executor.registry().iter().filter(|it| arguments.filter.takes(it, true));
            warn_if_in_memory(&executor, offered);
            let _recovery =
                AbortOnDropHandle::new(tokio::spawn(recover(executor.clone(), stop.clone())));
            let drained = arguments.start_worker(&executor, &monitor).await?;
            #[cfg(feature = "mcp")]
            let serving =
                arguments.serve_mcp(interface, serving, &executor, &monitor, shutdown.clone());
            #[cfg(not(feature = "mcp"))]
            let serving = shutdown.clone().map(Ok::<_, Failure>);
            // The worker drains on shutdown, or as soon as the MCP server has stopped.
            let closed = CancellationToken::new();
            let leaving = closed.run_until_cancelled(shutdown).then(|_| drained);
            tokio::join!(serving.inspect(|_| closed.cancel()), leaving).0
        };
        let result = served.await;
        // Recovery may have begun to undo something.
        executor.drain().await;
        let _ = executor.journal().close().await;
        monitor.finish().await;
        result.map(|()| ExitCode::SUCCESS)
    })
}

/// Undoes what dead processes have left, now and then every few seconds, until `stop`.
async fn recover(executor: Executor, stop: CancellationToken) {
    const INTERVAL: Duration = Duration::from_secs(3);
    let mut has_failed = false;
    let recovering = async {
        loop {
            let error = executor.recover().await.err();
            if !std::mem::replace(&mut has_failed, error.is_some()) {
                error.inspect(|error| log!(warn, "cannot look for calls to undo: {error}"));
            }
            tokio::time::sleep(INTERVAL).await;
        }
    };
    stop.run_until_cancelled(recovering).await;
}

#[cfg(feature = "nats")]
impl Arguments {
    /// The URL of the fleet that this server is a worker of.
    fn fleet(&self) -> Option<&str> {
        self.nats.as_deref()
    }

    /// Starts the worker, if `--nats` was given. Awaiting the returned future drains it.
    async fn start_worker(
        &self,
        executor: &Executor,
        monitor: &Monitor,
    ) -> Result<impl Future<Output = ()>> {
        let mut worker = None;
        if let Some(url) = &self.nats {
            self.filter.check(executor.registry(), |_| true)?;
            let fleet = crate::cli::remote::connect(url).await?;
            monitor.send_verdicts(&fleet);
            let filter = self.filter.clone();
            let builder = (fleet.worker(executor.clone()))
                .offer(move |contract| filter.takes(contract, true))
                .max_in_flight(self.max_in_flight)
                .grace(self.grace);
            let started = worker.insert(builder.start().await.map_err(Failure::new)?);
            match started.contracts() {
                [only] => note!("serving {} on {fleet}", only.id()),
                all => note!("serving {} skills on {fleet}", all.len()),
            }
        }
        Ok(async {
            if let Some(worker) = worker {
                worker.drain().await;
            }
        })
    }
}

#[cfg(not(feature = "nats"))]
impl Arguments {
    fn fleet(&self) -> Option<&str> {
        None
    }

    async fn start_worker(&self, _: &Executor, _: &Monitor) -> Result<impl Future<Output = ()>> {
        Ok(async {})
    }
}
