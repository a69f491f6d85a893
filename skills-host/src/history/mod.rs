//! Keeps each skill's health in an SQLite file, from which `health` and `passport` report.
//!
//! `serve` does so by default. A program that calls skills itself starts a [`Recorder`]:
//!
//! ```no_run
//! use skills_host::history::History;
//!
//! # async fn example(executor: skills_core::Executor) -> Result<(), skills_host::history::Error> {
//! let _recorder = History::of_program()?.record(&executor);
//! executor.call_json("text_repeat", r#"{"text": "ab", "times": 2}"#).await;
//! # Ok(()) }
//! ```

mod database;
mod journal;
mod notices;
mod permissions;
mod read;
mod recorder;
mod samples;
mod unsaved;
mod versions;
mod write;

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use etcetera::BaseStrategy;
use jiff::Timestamp;
use skills_core::health::{Settings, Tally};
use skills_core::{Contract, Executor};

use database::Database;
pub(crate) use notices::{Notice, ReviewVerdict};
pub(crate) use read::{Day, Reader};
pub use recorder::Recorder;
pub(crate) use samples::Sample;
pub(crate) use versions::Release;
use write::{RecorderId, Writer};

pub(crate) const VARIABLE: &str = "SKILLS_HISTORY";
pub(crate) const DAY: i64 = 24 * HOUR;
const HOUR: i64 = 3600;
/// The seconds that one row of `slots` covers.
const SLOT: i64 = 300;
const TABLES: &str = include_str!("tables.sql");

type Result<T, E = Error> = std::result::Result<T, E>;

/// The result of work inside a transaction. [`Database`] adds the file's name to the error.
pub(crate) type Fallible<T> = Result<T, Cause>;
type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The folder that holds a history. Any number of processes may use it at once.
#[derive(Clone, Debug)]
pub struct History {
    pub(crate) folder: PathBuf,
    keep_days: Option<NonZeroU16>,
    busy_timeout: Duration,
}

/// Why a history could not be found, read or written.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    source: Cause,
}

impl History {
    /// The folder that `SKILLS_HISTORY` names, or else `skills/PROGRAM` in the platform's state folder.
    ///
    /// # Errors
    ///
    /// If the user has no home folder.
    pub fn of_program() -> Result<Self> {
        if let Some(folder) = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
            return Ok(Self::in_folder(folder));
        }
        let platform = etcetera::base_strategy::choose_native_strategy().map_err(|error| {
            let message =
                format!("the history has no folder ({error}): name one in SKILLS_HISTORY");
            Error { message, source: error.into() }
        })?;
        let state = platform.state_dir().unwrap_or_else(|| platform.data_dir());
        Ok(Self::in_folder(state.join("skills").join(crate::environment::program_name())))
    }

    /// The history in this folder, which is made when something is first written.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), keep_days: None, busy_timeout: Duration::from_secs(3) }
    }

    /// Has recorders delete older data. The history remembers this limit, which starts at 90 days.
    #[must_use]
    pub fn keep_days(mut self, days: NonZeroU16) -> Self {
        self.keep_days = Some(days);
        self
    }

    /// Starts a thread that saves the executor's counts, and applies to it the verdicts of `review`
    /// and an operator's orders. A problem with the file is logged, and never affects a call.
    pub fn record(&self, executor: &Executor) -> Recorder {
        Recorder::start(self.clone(), executor.clone())
    }

    /// Adds counts at the given times, in one transaction, to make up a past for tests and benchmarks.
    #[doc(hidden)]
    pub fn import<'a>(
        &self,
        counts: impl IntoIterator<Item = (&'a Contract, SystemTime, Tally)>,
    ) -> Result<()> {
        self.write(|writer| {
            counts.into_iter().try_for_each(|(contract, time, tally)| {
                let time = Timestamp::try_from(time)?.as_second();
                writer.add_to_trends((contract, time, &tally))?;
                writer.add_to_window(
                    RecorderId::IMPORT,
                    &contract.id(),
                    &contract.version,
                    time,
                    &tally,
                )
            })
        })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.join("history.sqlite3")
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(Reader<'_>) -> Fallible<T>) -> Result<T> {
        self.database().read(|connection| work(Reader(connection)))
    }

    /// Reads from a history in memory, which has all that the executor has counted as of now.
    pub(crate) fn read_totals<T>(
        executor: &Executor,
        work: impl FnOnce(Reader<'_>) -> Fallible<T>,
    ) -> Fallible<T> {
        let connection = database::empty(TABLES)?;
        for monitor in executor.monitors() {
            Writer(&connection).add_to_trends((monitor.contract(), now(), &monitor.total()))?;
        }
        work(Reader(&connection))
    }

    fn write<T>(&self, work: impl FnOnce(Writer<'_>) -> Fallible<T>) -> Result<T> {
        self.database().write(|connection| work(Writer(connection)))
    }

    fn database(&self) -> Database {
        let (path, busy_timeout) = (self.path(), self.busy_timeout);
        Database { path, tables: TABLES, holds_payloads: false, busy_timeout }
    }
}

impl Error {
    fn new(action: &str, path: &Path, source: Cause) -> Self {
        Self { message: format!("cannot {action} {}: {source}", path.display()), source }
    }
}

pub(crate) fn now() -> i64 {
    Timestamp::now().as_second()
}

/// The furthest back that a skill's health is ever computed from.
pub(crate) fn longest_window(settings: &Settings) -> Duration {
    settings.longest_window.max(settings.window)
}

fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::MAX)
}
