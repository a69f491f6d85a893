//! The test kit as the `main` of a test binary.

use std::collections::HashSet;
use std::env;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Completion, Trial};
use parking_lot::Mutex;
use skills_core::{Builder, Executor, SetupError};

use crate::cli::Result;
use crate::environment::is_set;
use crate::error::Error;
use crate::guard::Check;
use crate::stderr::note;
use crate::test_kit::{Level, Session, Settings, Test, child};
use crate::text;

/// Tests every linked skill that is `read_only`, for skills that need no set-up.
pub fn main() -> ExitCode {
    Suite::new(async || Ok(Executor::builder())).run()
}

/// The four levels of tests, for a test with `harness = false`.
///
/// `SKILLS_SEED=7` changes the seed of a run, and `SKILLS_BLESS=1` records the example cases.
///
/// ```no_run
/// use skills_core::{Builder, Executor, SetupError};
/// use skills_host::guard::Check;
/// use skills_host::testing::Suite;
///
/// async fn setup() -> Result<Builder, SetupError> {
///     Ok(Executor::builder())
/// }
///
/// fn main() -> std::process::ExitCode {
///     Suite::new(setup).check(Check::new("contracts")).run()
/// }
/// ```
#[must_use = "a suite does nothing until it is run"]
pub struct Suite<F> {
    setup: F,
    settings: Settings,
    check: Option<Check>,
}

impl<F> std::fmt::Debug for Suite<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Suite").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl<F: AsyncFn() -> Result<Builder, SetupError> + Sync> Suite<F> {
    /// Tests the `read_only` skills, with the program's own set-up. The others are left out.
    pub fn new(setup: F) -> Self {
        let (random, bless) = (Settings::RANDOM, is_set("SKILLS_BLESS"));
        let settings = Settings { random, bless, is_suite: true, ..Settings::default() };
        Self { setup, settings, check: None }
    }

    /// Tests every skill, with a set-up under which they can do no harm, such as one that
    /// provides a temporary database. It runs anew in each process of the tests.
    pub fn with_test_setup(setup: F) -> Self {
        let mut suite = Self::new(setup);
        suite.settings.allowed.all = true;
        suite
    }

    /// Runs these skills too, although they are not `read_only`. A pipeline brings its steps.
    pub fn allow(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.allowed.names.extend(names.into_iter().map(Into::into));
        self
    }

    /// Runs only these levels.
    pub fn levels(mut self, levels: impl IntoIterator<Item = Level>) -> Self {
        self.settings.levels.extend(levels);
        self
    }

    /// Reads the example cases from this folder, in place of `cases`.
    pub fn cases(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.cases = Some(folder.into());
        self
    }

    /// Tries this many random inputs at level 1, in place of 200.
    pub fn random(mut self, count: usize) -> Self {
        self.settings.random = count;
        self
    }

    /// Runs each case of levels 1 and 2 twice. A `read_only` skill must answer alike.
    pub fn twice(mut self) -> Self {
        self.settings.twice = true;
        self
    }

    /// Adds the tests of a contract check, so that one test binary holds both.
    pub fn check(mut self, check: Check) -> Self {
        self.check = Some(check);
        self
    }

    /// Runs the tests that the arguments of `cargo test` or nextest choose.
    pub fn run(self) -> ExitCode {
        let _flush = crate::stderr::FlushOnDrop;
        let words: Vec<_> = env::args_os().skip(1).collect();
        // The test binary is also the child process that runs the skills, and offers `call`, so
        // that a failure can be reproduced under the same set-up.
        let is_call = matches!(&words[..], [call, id, _, ..] if call == "call" && id.to_string_lossy().contains('@'));
        if is_call || words == child::ARGUMENTS {
            return super::run(self.setup);
        }
        let arguments = Arguments::from_args();
        match trials(self.settings, &arguments) {
            Ok(mut trials) => {
                trials.extend(self.check.into_iter().flat_map(Check::trials));
                libtest_mimic::run(&arguments, trials).exit_code()
            }
            Err(failure) => failure.report(),
        }
    }
}

fn trials(mut settings: Settings, arguments: &Arguments) -> Result<Vec<Trial>> {
    if let Some(seed) = env::var("SKILLS_SEED").ok().filter(|seed| !seed.is_empty()) {
        settings.seed = seed.parse().map_err(|error| Error::new(error).about("SKILLS_SEED"))?;
    }
    // nextest starts a process for each test, which need not make the cases of other skills.
    let exact = arguments.filter.as_deref().filter(|_| arguments.exact);
    let skill = exact.map(|name| name.split_once("::").map_or(name, |(skill, _)| skill));
    if skill.is_some_and(|skill| !skill.contains('@')) {
        return Ok(Vec::new());
    }
    Ok(Session::all(settings, skill, Vec::new())?.into_iter().flat_map(trials_of).collect())
}

fn trials_of(session: Session) -> Vec<Trial> {
    let id = session.contract().id();
    if let Some(reason) = session.exclusion() {
        let ignored = move || Ok(Completion::ignored_with(reason));
        return vec![
            Trial::ignorable_test(format!("{id}::not_read_only"), ignored).with_ignored_flag(true),
        ];
    }
    let tests = session.tests();
    // The skill's process ends when the last of its trials is dropped.
    let shared = Arc::new(Mutex::new((session, HashSet::new())));
    let trial = |test: Test| {
        let (shared, id) = (Arc::clone(&shared), id.clone());
        Trial::ignorable_test(format!("{id}::{}", test.path()), move || {
            let (session, printed) = &mut *shared.lock();
            let mut result = test.run(session);
            if result.is_stale {
                let name = test.name();
                result.note(format!("`{name}` is stale: check it, and run with SKILLS_BLESS=1"));
            }
            let notes = text::printable(&result.notes.join("; "));
            match result.explanation() {
                Some(explanation) => Err(text::printable(&explanation).into()),
                None if result.is_left_out() => Ok(Completion::ignored_with(notes)),
                None => {
                    for note in result.notes.iter().filter(|&note| printed.insert(note.clone())) {
                        note!("note: {id}: {}", text::printable(note));
                    }
                    Ok(Completion::Completed)
                }
            }
        })
    };
    tests.into_iter().map(trial).collect()
}
