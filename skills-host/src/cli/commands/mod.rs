mod batch;
mod call;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod export;
#[cfg(feature = "nats")]
pub(crate) mod fleet;
#[cfg(feature = "history")]
pub(crate) mod health;
pub(crate) mod import;
pub(crate) mod journal;
mod list;
#[cfg(feature = "history")]
pub(crate) mod passport;
#[cfg(feature = "nats")]
pub(crate) mod publish;
#[cfg(feature = "history")]
pub(crate) mod review;
pub(crate) mod route;
pub(crate) mod search;
#[cfg(any(feature = "mcp", feature = "nats"))]
pub(crate) mod serve;
mod show;
pub(crate) mod test;

use std::process::ExitCode;

use skills_core::{Contract, Registry};

use crate::cli::args::{Cli, Command, Selection};
use crate::cli::{Result, Setup};
use crate::selection::{advice_on_tag, no_skills};
use crate::stderr::note;

pub(crate) fn run(
    command: &Command,
    cli: &Cli,
    setup: Setup<'_>,
    #[cfg(feature = "mcp")] serving: crate::cli::app::serving::Serving,
) -> Result {
    let remote = &cli.remote;
    if matches!(command, Command::Test(_) | Command::Diff(_) | Command::Import(_)) {
        remote.refuse_fleet("`test`, `diff` or `import`")?;
    }
    #[cfg(feature = "nats")]
    if matches!(command, Command::Publish(_) | Command::Fleet(_)) {
        remote.mcp.refuse("`publish` or `fleet`")?;
    }
    match command {
        Command::Call(arguments) => call::run(arguments, setup),
        Command::Route(arguments) => route::run(arguments, setup, cli.json),
        Command::Journal(arguments) => journal::run(arguments, setup, cli.json),
        Command::Test(arguments) => test::run(arguments, setup, cli.json),
        #[cfg(any(feature = "mcp", feature = "nats"))]
        Command::Serve(arguments) => serve::run(
            arguments,
            setup,
            #[cfg(feature = "mcp")]
            serving,
        ),
        #[cfg(feature = "nats")]
        Command::Publish(arguments) => publish::run(arguments, remote, cli.json),
        #[cfg(feature = "nats")]
        Command::Fleet(command) => fleet::run(command, remote, cli.json),
        #[cfg(feature = "history")]
        Command::Health(arguments) => health::run(arguments, remote, cli.json),
        #[cfg(feature = "history")]
        Command::Passport(arguments) => passport::run(arguments, remote, cli.json),
        #[cfg(feature = "history")]
        Command::Review(arguments) => review::run(arguments, remote, cli.json),
        Command::Export(arguments) => export::run(arguments, remote, cli.json),
        Command::Check(arguments) => check::run(arguments, remote, cli.json),
        Command::Diff(arguments) => diff::run(arguments, remote, cli.json),
        Command::Import(arguments) => import::run(arguments, remote, cli.json),
        Command::List { selection, overrides_flag } => {
            let registry = overrides_flag.enabled(selection.source.registry(remote)?)?;
            list::run(&select(&registry, selection), cli.json).map(|()| ExitCode::SUCCESS)
        }
        Command::Search(arguments) => {
            search::run(arguments, remote, cli.json).map(|()| ExitCode::SUCCESS)
        }
        Command::Show { name, source, overrides_flag } => {
            let registry = source.registry(remote)?;
            show::run(&registry, &overrides_flag.read(&registry)?, name, cli.json)
                .map(|()| ExitCode::SUCCESS)
        }
    }
}

/// The chosen contracts. If there are none, it says why on standard error.
fn select<'a>(registry: &'a Registry, selection: &Selection) -> Vec<&'a Contract> {
    let mut chosen: Vec<_> = match &selection.domain {
        Some(domain) => registry.in_domain(domain).collect(),
        None => registry.iter().collect(),
    };
    chosen.retain(|contract| selection.tag.iter().all(|tag| contract.tags.contains(tag)));
    if registry.iter().len() == 0 {
        note!("{}", no_skills());
    } else if chosen.is_empty() {
        let advice = selection.tag.as_ref().and_then(|tag| advice_on_tag(tag, registry.iter()));
        note!("no skill matches{}", advice.unwrap_or_default());
    }
    chosen
}
