//! A program of the user's own, on the stock command line.

mod command;
mod options;
#[cfg(feature = "mcp")]
pub(super) mod serving;
mod start;

use std::fmt;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgMatches, Args};
use skills_core::{Builder, Executor, SetupError};
use tracing_subscriber::{Layer, Registry};

use self::command::OwnCommand;
use self::options::Options;
use crate::cli::logging::Layers;
use crate::cli::setup::SetupFuture;

/// An [`App`] with the name and the version of the crate that this is written in.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     skills_host::app!().run()
/// }
/// ```
#[macro_export]
macro_rules! app {
    () => {
        $crate::App::new(::core::env!("CARGO_PKG_NAME"), ::core::env!("CARGO_PKG_VERSION"))
    };
}

type SetupFn<'a> = dyn Fn(&ArgMatches) -> SetupFuture<'a> + Sync + 'a;

/// The command line over every linked skill, with a program's own additions. None of them takes a
/// stock command away.
///
/// ```no_run
/// use std::path::PathBuf;
/// use std::process::ExitCode;
///
/// use skills_core::Executor;
/// use skills_host::clap;
///
/// #[derive(clap::Args)]
/// struct Options {
///     /// The folder of the notes
///     #[arg(long, env = "NOTES_ROOT")]
///     root: PathBuf,
/// }
///
/// struct Root(PathBuf);
///
/// fn main() -> ExitCode {
///     skills_host::app!()
///         .setup_with(async |options: Options| Ok(Executor::builder().provide(Root(options.root))))
///         .run()
/// }
/// ```
#[must_use = "an app does nothing until it is run"]
pub struct App {
    name: String,
    /// `None` in the short forms, since a function cannot see its caller's version.
    version: Option<String>,
    setup: Option<Box<SetupFn<'static>>>,
    options: Options,
    commands: Vec<OwnCommand>,
    layers: Layers,
    #[cfg(feature = "mcp")]
    serving: serving::Serving,
}

impl App {
    /// A program that gives this name and version to MCP clients, and for `--version`.
    /// [`app!`](crate::app!) takes them from Cargo.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self::named(name.into(), Some(version.into()))
    }

    /// The program of [`main`](crate::main) and [`run`](crate::run).
    pub(super) fn unversioned() -> Self {
        Self::named(crate::environment::program_name(), None)
    }

    fn named(name: String, version: Option<String>) -> Self {
        Self {
            #[cfg(feature = "mcp")]
            serving: serving::Serving::new(&name, version.as_deref().unwrap_or("unknown")),
            name,
            version,
            setup: None,
            options: Options::default(),
            commands: Vec::new(),
            layers: Vec::new(),
        }
    }

    /// Gives the skills what they need, in place of any earlier set-up. Only commands that call a
    /// skill run `setup`, and each worker process of an isolated skill runs it again.
    pub fn setup(
        self,
        setup: impl AsyncFn() -> Result<Builder, SetupError> + Send + Sync + 'static,
    ) -> Self {
        #[derive(Args)]
        struct NoOptions {}
        self.setup_with(async move |NoOptions {}| setup().await)
    }

    /// As [`setup`](Self::setup), with options of the program's own. They follow the name of each
    /// command that runs the set-up, and no other command asks for them.
    pub fn setup_with<O: Args + 'static>(
        mut self,
        setup: impl AsyncFn(O) -> Result<Builder, SetupError> + Send + Sync + 'static,
    ) -> Self {
        let setup = Arc::new(setup);
        self.options = Options::of::<O>();
        self.setup = Some(Box::new(move |matches| {
            let (setup, options) = (Arc::clone(&setup), O::from_arg_matches(matches));
            Box::pin(async move { setup(options?).await })
        }));
        self
    }

    /// Shows spans and events to a `tracing` layer beside the stock log, such as one that exports
    /// them. `RUST_LOG` does not apply to it, so give it a filter of its own.
    pub fn tracing_layer(mut self, layer: impl Layer<Registry> + Send + Sync) -> Self {
        self.layers.push(layer.boxed());
        self
    }

    /// Runs the command that the arguments name.
    ///
    /// If the environment holds a [`credential`](crate::credential), the program first starts itself
    /// again without it, on Unix, so that no child process inherits it. What `main` does before this
    /// call then runs twice.
    pub fn run(mut self) -> ExitCode {
        match self.setup.take() {
            Some(setup) => self.start(&*setup),
            None => self.start(&|_| Box::pin(async { Ok(Executor::builder()) })),
        }
    }
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("App").field("name", &self.name).field("version", &self.version))
            .finish_non_exhaustive()
    }
}
