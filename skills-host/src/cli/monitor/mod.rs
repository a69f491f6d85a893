//! The health settings, the history, the metrics and the live page of `serve`.

#[cfg(feature = "mcp")]
mod cached;
#[cfg(feature = "mcp")]
mod metrics;
#[cfg(all(feature = "history", feature = "mcp"))]
mod page;
#[cfg(feature = "history")]
mod recording;
#[cfg(feature = "mcp")]
mod stores;

use std::time::Duration;

use skills_core::{Builder, Executor};

use crate::cli::health_flags::{HEADING, HealthFlags};
use crate::cli::store_flags::StoreFlags;
use crate::cli::{Failure, Result};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    #[command(flatten)]
    health_flags: HealthFlags,
    /// Suspend a skill that turns red, until a probe or an operator restores it
    #[arg(long, help_heading = HEADING)]
    suspend_when_red: bool,
    /// How long such a skill rests before each probe [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = skills_contract::rules::duration, help_heading = HEADING)]
    probe_after: Option<Duration>,
    #[command(flatten)]
    store_flags: StoreFlags,
    #[cfg(feature = "history")]
    #[command(flatten)]
    recording: recording::Arguments,
}

pub(crate) struct Monitor {
    executor: Executor,
    #[cfg(feature = "history")]
    recording: Option<(crate::history::History, crate::history::Recorder)>,
    #[cfg(all(feature = "history", feature = "mcp"))]
    settle_options: crate::cli::unsettled::SettleOptions,
}

impl Monitor {
    /// Builds the executor that is to be served, with its journal, and starts to watch it.
    pub(crate) async fn start(
        builder: Builder,
        arguments: &Arguments,
        fleet: Option<&str>,
    ) -> Result<(Executor, Self)> {
        let builder = builder.adjust_health(|settings| {
            arguments.health_flags.apply(settings);
            settings.suspend_when_red |= arguments.suspend_when_red;
            settings.probe_after = arguments.probe_after.unwrap_or(settings.probe_after);
        });
        #[cfg(feature = "history")]
        let builder = (arguments.recording.sample.iter())
            .fold(builder, |builder, (name, share)| builder.sample(name, *share));
        #[cfg(feature = "history")]
        let builder = arguments.recording.choose_journal(builder, fleet);
        let builder = arguments.store_flags.attach(builder, fleet).await?;
        let executor = builder.build().map_err(|error| {
            // A problem that is located in this file comes from a flag, so its location is not shown.
            match error.problems().iter().find(|problem| problem.location.file == file!()) {
                Some(problem) => Failure::new(&problem.message),
                None => error.into(),
            }
        })?;
        let monitor = Self {
            #[cfg(feature = "history")]
            recording: arguments.recording.start(&arguments.store_flags.history_flag, &executor)?,
            #[cfg(all(feature = "history", feature = "mcp"))]
            settle_options: arguments.store_flags.settle_options(fleet),
            executor: executor.clone(),
        };
        Ok((executor, monitor))
    }

    /// The pages beside `/mcp`. Each request must carry an `mcp::Grant` as an extension.
    #[cfg(feature = "mcp")]
    pub(crate) fn routes(&self) -> axum::Router {
        let (routes, stores) = (axum::Router::new(), std::sync::Arc::new(stores::Stores::of(self)));
        #[cfg(feature = "history")]
        let routes = routes.route("/", page::route(stores.clone(), self.settle_options.clone()));
        let metrics = axum::routing::get(metrics::respond).with_state(stores);
        routes.route("/metrics", metrics)
    }

    /// Sends the history's verdicts to the fleet, for as long as the program runs.
    #[cfg(feature = "nats")]
    #[cfg_attr(not(feature = "history"), expect(unused_variables))]
    pub(crate) fn send_verdicts(&self, fleet: &crate::fleet::Fleet) {
        #[cfg(feature = "history")]
        if let Some((history, _)) = &self.recording {
            tokio::spawn(crate::cli::verdicts::keep_sending(history.clone(), fleet.clone()));
        }
    }

    /// Stores what is left, once the last call has ended.
    pub(crate) async fn finish(self) {
        // Dropping a recorder waits for the disk.
        let _ = tokio::task::spawn_blocking(move || drop(self)).await;
    }
}
