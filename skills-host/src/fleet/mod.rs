//! Skills across machines, on NATS.
//!
//! `serve --nats`, `--remote`, `publish` and `fleet` are made of these parts.
//!
//! ```no_run
//! use skills_core::Executor;
//! use skills_host::fleet::{Fleet, Remote};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! // On one machine:
//! let fleet = Fleet::connect("nats://127.0.0.1:4222").await?;
//! let worker = fleet.worker(Executor::builder().build()?).start().await?;
//!
//! // On another:
//! let executor = Executor::builder().remote("nats://127.0.0.1:4222").await?.build()?;
//! let reply = executor.call_json("text_repeat", r#"{"text": "ab", "times": 2}"#).await;
//!
//! worker.drain().await;
//! # Ok(()) }
//! ```

mod caller;
mod connection;
mod contracts;
mod health;
mod journal;
mod options;
mod payloads;
mod status;
mod steering;
mod streams;
mod subjects;
mod wire;
mod worker;

use std::fmt::{self, Display};
use std::sync::Arc;

use connection::Connection;
pub use options::Options;
#[cfg(feature = "cli")]
pub(crate) use options::without_credentials;
use skills_contract::RateLimit;
use skills_core::extend::fleet::{is_looser, link, with_remote};
use skills_core::{Builder, Contract, Executor, Registry};
pub(crate) use status::{SkillStatus, VersionStatus};
pub(crate) use steering::{Instruction, Terms, Verdict};
pub use worker::{Worker, WorkerBuilder};

/// A connection to a fleet's NATS servers, which reconnects by itself. It is cheap to clone.
#[derive(Clone)]
pub struct Fleet(Arc<Connection>);

/// Why a fleet could not be joined, read or written. It never holds a credential.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Contracts do not fit those that are published. The text has the diff.
    #[error("{0}")]
    Refused(String),
    /// Anything else.
    #[error("{message}")]
    #[non_exhaustive]
    Failed {
        /// What could not be done, and why.
        message: String,
        /// The error that caused it, if there was one.
        source: Option<Box<dyn std::error::Error + Send + Sync>>,
    },
}

impl Error {
    /// Whether the cause is a permission that the server has denied.
    pub(crate) fn is_denial(&self) -> bool {
        matches!(self, Self::Failed { source: Some(source), .. } if source.is::<connection::Denied>())
    }
}

/// Adds a fleet's skills to an executor's [`Builder`].
pub trait Remote {
    /// Connects as [`Fleet::connect`] does, and [attaches](Fleet::attach) the fleet.
    fn remote(self, url: &str) -> impl Future<Output = Result<Builder, Error>> + Send;
}

impl Remote for Builder {
    async fn remote(self, url: &str) -> Result<Builder, Error> {
        Fleet::connect(url).await?.attach(self).await
    }
}

impl Fleet {
    /// Connects to a URL, or to a list with commas, with what the `NATS_*` variables say.
    ///
    /// # Errors
    ///
    /// If no server can be reached, or none lets the client in.
    pub async fn connect(url: &str) -> Result<Self, Error> {
        Self::connect_with(url, &Options::from_env()).await
    }

    /// As [`connect`](Self::connect), with these options in place of the variables.
    ///
    /// # Errors
    ///
    /// As for `connect`.
    pub async fn connect_with(url: &str, options: &Options) -> Result<Self, Error> {
        Ok(Self(Arc::new(Connection::open(url, options).await?)))
    }

    /// Adds the fleet's skills to a builder, whose executor then follows the fleet's changes.
    /// They take the places of linked skills, unless the builder is told to
    /// [`prefer_linked`](Builder::prefer_linked).
    ///
    /// # Errors
    ///
    /// If the contracts cannot be read.
    pub async fn attach(&self, builder: Builder) -> Result<Builder, Error> {
        Ok(link(builder, Arc::new(caller::start(&self.0).await?)))
    }

    /// Prepares to offer the executor's own skills to the fleet.
    pub fn worker(&self, executor: Executor) -> WorkerBuilder {
        WorkerBuilder::new(Arc::clone(&self.0), executor)
    }

    /// Publishes contracts, and tells for each whether it was new.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if one breaks a published version of its major, or differs from the
    /// published one of its own version. All are checked before any is written.
    pub async fn publish(&self, contracts: &[Contract]) -> Result<Vec<bool>, Error> {
        contracts::Bucket::open(&self.0).await?.publish(contracts).await
    }

    /// The linked skills and the fleet's, as an executor would have them now.
    pub(crate) async fn registry(&self, linked: Registry) -> Result<Registry, Error> {
        let (listing, _) = caller::watcher::start(&self.0).await?;
        let skills = Arc::clone(&listing.borrow());
        Ok(with_remote(linked, &skills, true))
    }
}

/// Shows the servers' addresses, without credentials.
impl Display for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.address)
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fleet").field(&self.0.address).finish()
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// The result of a request to NATS, whose error does not yet say what it was for.
type Fallible<T> = Result<T, async_nats::Error>;

fn failed(message: impl Into<String>) -> Error {
    Error::Failed { message: message.into(), source: None }
}

/// For `map_err`: says which action an error has prevented.
fn cannot<E: Into<async_nats::Error>>(action: impl Display) -> impl FnOnce(E) -> Error {
    move |error| {
        let source = error.into();
        Error::Failed { message: format!("cannot {action}: {source}"), source: Some(source) }
    }
}

/// The limit that admits the fewest calls in the long run.
fn tightest(limits: impl Iterator<Item = RateLimit>) -> Option<RateLimit> {
    let by_window = |a: RateLimit, b: RateLimit| if b.window() < a.window() { b } else { a };
    limits.reduce(|a, b| match (is_looser(a, b), is_looser(b, a)) {
        (true, _) => b,
        (_, true) => a,
        _ => by_window(a, b),
    })
}
