//! Subcommands of a program's own.

use std::process::{ExitCode, Termination};

use clap::{ArgMatches, Args, Command, FromArgMatches};
use skills_core::extend::describe_error;
use skills_core::{Executor, SetupError};
use tokio_util::sync::CancellationToken;

use super::App;
use super::options::{clash, global_names, names};
use crate::cli::executor_flags::ExecutorFlags;
use crate::cli::signals::{self, INTERRUPTED};
use crate::cli::store_flags::warn_if_in_memory;
use crate::cli::{Failure, Result, Setup, setup};
use crate::stderr;

type Run = Box<dyn FnOnce(&ArgMatches, Setup<'_>) -> Result>;

pub(super) struct OwnCommand {
    command: Command,
    pub(super) runs_setup: bool,
    run: Run,
}

impl App {
    /// Adds a subcommand that needs no skills. The doc comment of its arguments describes it.
    ///
    /// `run` gives `Ok(())`, or an [`ExitCode`] of its choice. An error is printed, and the status is then 1.
    ///
    /// ```no_run
    /// use skills_host::clap;
    ///
    /// /// Make a folder for notes
    /// #[derive(clap::Args)]
    /// struct Init {
    ///     folder: std::path::PathBuf,
    /// }
    ///
    /// fn main() -> std::process::ExitCode {
    ///     skills_host::app!()
    ///         .command("init", async |init: Init| Ok(std::fs::create_dir_all(init.folder)?))
    ///         .run()
    /// }
    /// ```
    pub fn command<A: Args, T: Termination>(
        self,
        name: &str,
        run: impl AsyncFnOnce(A) -> Result<T, SetupError> + 'static,
    ) -> Self {
        let run = move |matches: &ArgMatches, setup: Setup<'_>| {
            setup.remote.refuse("a command that calls no skill")?;
            let arguments = A::from_arg_matches(matches)?;
            setup::on_runtime(async { Ok(status(run(arguments).await)) })
        };
        self.add_command::<A>(name, false, Box::new(run))
    }

    /// As [`command`](Self::command), for one that calls skills. Like `call`, it runs the set-up,
    /// takes `--overrides`, obeys suspensions, and lets running writes end before the program does.
    ///
    /// ```no_run
    /// use skills_host::clap;
    ///
    /// /// Build the index again
    /// #[derive(clap::Args)]
    /// struct Reindex {}
    ///
    /// fn main() -> std::process::ExitCode {
    ///     skills_host::app!()
    ///         .command_with_skills("reindex", async |_: Reindex, executor| {
    ///             println!("{}", executor.call_json("index_build", "{}").await);
    ///             Ok(())
    ///         })
    ///         .run()
    /// }
    /// ```
    pub fn command_with_skills<A: Args, T: Termination>(
        self,
        name: &str,
        run: impl AsyncFnOnce(A, Executor) -> Result<T, SetupError> + 'static,
    ) -> Self {
        let run = move |matches: &ArgMatches, setup: Setup<'_>| {
            let (arguments, flags) =
                (A::from_arg_matches(matches)?, ExecutorFlags::from_arg_matches(matches)?);
            setup::on_runtime(setup.remote.mcp.close_after(async {
                let executor = flags.apply(&flags.builder(setup).await?.build()?)?;
                warn_if_in_memory(&executor, executor.registry().iter());
                let interrupt = CancellationToken::new();
                signals::cancel_on_signal(interrupt.clone())?;
                let ended = interrupt.run_until_cancelled(run(arguments, executor.clone())).await;
                executor.drain().await;
                Ok(ended.map_or(ExitCode::from(INTERRUPTED), status))
            }))
        };
        self.add_command::<A>(name, true, Box::new(run))
    }

    fn add_command<A: Args>(mut self, name: &str, runs_setup: bool, run: Run) -> Self {
        let command = A::augment_args(Command::new(name.to_owned())).name(name.to_owned());
        self.commands.push(OwnCommand { command, runs_setup, run });
        self
    }
}

impl OwnCommand {
    pub(super) fn name(&self) -> &str {
        self.command.get_name()
    }

    pub(super) fn add_to(&self, root: Command) -> Result<Command> {
        let (name, command) = (self.name(), self.command.clone());
        if name == "help" || root.find_subcommand(name).is_some() {
            let message = format!("there is a command `{name}` already: give yours another name");
            return Err(Failure::new(message));
        }
        let stock = Command::new("");
        let stock = if self.runs_setup { ExecutorFlags::augment_args(stock) } else { stock };
        let taken = [names(stock.get_arguments(), []), global_names(&root)].concat();
        if let Some(clash) = clash(names(command.get_arguments(), command.get_groups()), &taken) {
            return Err(Failure::new(format!("`{name}` and the stock options both have {clash}")));
        }
        Ok(root.subcommand(command.args(stock.get_arguments())))
    }

    pub(super) fn run(self, matches: &ArgMatches, setup: Setup<'_>) -> Result {
        (self.run)(matches, setup)
    }
}

fn status(result: Result<impl Termination, SetupError>) -> ExitCode {
    result.map(Termination::report).unwrap_or_else(|error| {
        stderr::error(describe_error(&*error, None));
        ExitCode::FAILURE
    })
}
