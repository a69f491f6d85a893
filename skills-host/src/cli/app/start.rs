//! From the process's arguments to a running command.

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use skills_core::SetupError;

use super::{App, SetupFn};
use crate::cli::args::{self, Cli};
use crate::cli::setup::SetupFuture;
use crate::cli::skill_md;
use crate::cli::{Failure, Result, Setup, commands, logging};
use crate::{environment, stderr};

/// The arguments that a process was started with.
struct Parsed {
    cli: Cli,
    /// The name of the subcommand.
    name: String,
    /// What follows the subcommand, the options of the set-up among it.
    matches: ArgMatches,
}

impl App {
    pub(in crate::cli) fn start(mut self, setup: &SetupFn<'_>) -> ExitCode {
        let command_line = self.command_line().map_err(|mistake| mistake.to_string());
        // An isolated skill's worker has the arguments of its parent, and so the same options.
        skills_core::worker_entry(async || {
            let parsed = parse(command_line.clone().map_err(SetupError::from)?)?;
            setup(&parsed.matches).await
        });
        let _flush = stderr::FlushOnDrop;
        #[cfg(unix)]
        if let Err(error) = crate::cli::restart::without_credentials() {
            let message = format!("cannot take the credentials out of the environment: {error}");
            return Failure::new(message).report();
        }
        let parsed = match command_line.map(parse) {
            Ok(Ok(parsed)) => parsed,
            Ok(Err(error)) => self
                .without_options(error)
                .unwrap_or_else(|it| self.options.suggest_place(args::add_tip(it)).exit()),
            Err(mistake) => return Failure::new(mistake).report(),
        };
        parsed.cli.color.apply();
        logging::init(std::mem::take(&mut self.layers));
        self.dispatch(&parsed, setup).unwrap_or_else(Failure::report)
    }

    fn dispatch(mut self, parsed: &Parsed, setup: &SetupFn<'_>) -> Result {
        let Parsed { cli, name, matches } = parsed;
        let own = self.commands.iter().position(|command| command.name() == name);
        let own = own.map(|position| self.commands.swap_remove(position));
        let runs_setup = own.as_ref().is_some_and(|own| own.runs_setup) || cli.runs_setup();
        skill_md::name_required_options(self.options.required());
        if runs_setup {
            environment::keep_setup_options(
                self.options.words(matches),
                self.options.values(matches) + &cli.remote.mcp.identity()?,
            );
        }
        if runs_setup && cfg!(panic = "abort") {
            stderr::warn(
                "this program was built with `panic = \"abort\"`, so a panic in a skill that is not \
                 isolated ends it and all its calls: take that out of the Cargo profile",
            );
        }
        let run = || -> SetupFuture<'_> { setup(matches) };
        let setup = Setup::new(&run, &cli.remote);
        match own {
            Some(own) => own.run(matches, setup),
            None => commands::run(
                cli.command.as_ref().expect("a subcommand is required"),
                cli,
                setup,
                #[cfg(feature = "mcp")]
                self.serving,
            ),
        }
    }

    fn stock_command_line(&self) -> clap::Command {
        let built_with = concat!("(built with skills-host ", env!("CARGO_PKG_VERSION"), ")");
        let version = self.version.clone().unwrap_or_else(|| format!("unknown {built_with}"));
        Cli::command().name(&self.name).version(version)
    }

    /// The stock commands and the program's own, with the options of the set-up where it is run.
    fn command_line(&self) -> Result<clap::Command> {
        let mut root = self.stock_command_line();
        let mut with_setup = Vec::from(args::WITH_SETUP);
        for own in &self.commands {
            root = own.add_to(root)?;
            with_setup.extend(own.runs_setup.then(|| own.name()));
        }
        let root =
            with_setup.into_iter().try_fold(root, |root, name| self.options.add_to(root, name))?;
        let Some(journal) = root.find_subcommand(args::JOURNAL) else { return Ok(root) };
        let journal = self.options.add_to(journal.clone(), "settle")?;
        Ok(root.mut_subcommands(
            |it| if it.get_name() == args::JOURNAL { journal.clone() } else { it },
        ))
    }

    /// `call --dry-run`, a plain `route` and `journal settle --keep` run no set-up, so its options are not required of them.
    fn without_options(&self, error: clap::Error) -> Result<Parsed, clap::Error> {
        let lacks_settlement = |error: &clap::Error| {
            let missing = error.get(clap::error::ContextKind::InvalidArg);
            missing.is_some_and(|it| it.to_string().contains("--undo|--keep"))
        };
        match parse(self.stock_command_line()) {
            Ok(parsed) if !parsed.cli.runs_setup() => Ok(parsed),
            // Whether the options are needed is not known yet.
            Err(stock) if lacks_settlement(&stock) => Err(stock),
            _ => Err(error),
        }
    }
}

fn parse(mut command_line: clap::Command) -> Result<Parsed, clap::Error> {
    let mut matches = command_line.try_get_matches_from_mut(std::env::args_os())?;
    let cli = Cli::from_arg_matches(&matches).map_err(|error| error.format(&mut command_line))?;
    let (name, mut matches) = matches.remove_subcommand().expect("a subcommand is required");
    if name == args::JOURNAL
        && let Some((_, of_settle)) = matches.remove_subcommand()
    {
        matches = of_settle;
    }
    Ok(Parsed { cli, name, matches })
}
