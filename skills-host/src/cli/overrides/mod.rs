//! `--overrides`, the flag of every command for which the terms in force matter.

mod file;

use std::path::PathBuf;

use skills_core::policy::{Overrides, Terms};
use skills_core::{Executor, Registry};

use crate::cli::watched_file::{WatchedFile, Watching};
use crate::cli::{Failure, Result};
pub(crate) use file::set_term;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct OverridesFlag {
    /// A YAML file that changes skills' timeout, rate_limit, max_concurrency, sample or enabled
    #[arg(long, value_name = "FILE")]
    overrides: Option<PathBuf>,
}

impl OverridesFlag {
    /// For a command that runs no set-up, and so does not know the skills that one registers.
    pub(crate) fn read(&self, linked: &Registry) -> Result<Overrides> {
        let Some(file) = self.file()? else { return Ok(Overrides::default()) };
        file::read(&file.text, linked, None).map_err(|mistakes| in_file(&file, &mistakes))
    }

    /// As [`read`](Self::read), and gives the skills that are enabled.
    pub(crate) fn enabled(&self, linked: Registry) -> Result<Registry> {
        Ok(self.read(&linked)?.enabled(linked))
    }

    /// Puts the file in force, and gives the executor with the skills that are enabled.
    pub(crate) fn apply(&self, executor: &Executor) -> Result<Executor> {
        self.load(executor).map(|_| executor.current())
    }

    /// Puts the file in force, and each later version of it too.
    pub(crate) fn follow(&self, executor: &Executor) -> Result<Option<Watching>> {
        let executor = executor.clone();
        self.load(&executor)?.map(|file| file.watch(move |text| set(&executor, text))).transpose()
    }

    fn file(&self) -> Result<Option<WatchedFile>> {
        self.overrides.as_deref().map(WatchedFile::read).transpose()
    }

    fn load(&self, executor: &Executor) -> Result<Option<WatchedFile>> {
        let Some(file) = self.file()? else { return Ok(None) };
        set(executor, &file.text).map_err(|mistakes| in_file(&file, &mistakes))?;
        Ok(Some(file))
    }
}

fn set(executor: &Executor, text: &str) -> Result<(), String> {
    let overrides =
        file::read(text, executor.current().with_disabled().registry(), Some(executor))?;
    executor.set_overrides(overrides).map_err(|error| error.problems()[0].message.clone())
}

fn in_file(file: &WatchedFile, mistakes: &str) -> Failure {
    let lines = mistakes.lines().map(|mistake| format!("{}: {mistake}", file.path.display()));
    Failure::new(lines.collect::<Vec<_>>().join("\n"))
}

/// The terms in force in words, under the labels of a contract's summary. Each that differs from
/// the contract's says so.
pub(crate) fn describe(terms: &Terms, of_contract: &Terms) -> Vec<(&'static str, String)> {
    let rows = |terms: &Terms| {
        let rates: Vec<_> = terms.rate_limits.iter().map(ToString::to_string).collect();
        [
            ("Enabled", (!terms.enabled).then(|| "no".to_owned())),
            ("Timeout", Some(format!("{} ms", terms.timeout.as_millis()))),
            ("Rate limit", (!rates.is_empty()).then(|| rates.join(" and "))),
            ("Concurrency", terms.max_concurrency.map(|limit| format!("at most {limit}"))),
            ("Sampled", (terms.sample > 0.0).then(|| format!("{} of the calls", terms.sample))),
        ]
    };
    let row = |((label, now), (_, stated)): ((_, Option<String>), (_, Option<String>))| {
        Some(match (now?, stated) {
            (now, Some(stated)) if now == stated => (label, now),
            (now, Some(stated)) => {
                (label, format!("{now} (overridden; the contract has {stated})"))
            }
            (now, None) => (label, format!("{now} (overridden)")),
        })
    };
    rows(terms).into_iter().zip(rows(of_contract)).filter_map(row).collect()
}
