//! The tools of other MCP servers, as skills of an executor.
//!
//! ```no_run
//! use skills_core::Executor;
//! use skills_host::upstream::{Server, Upstream};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let files = Server::command("npx", ["-y", "@modelcontextprotocol/server-filesystem", "notes"]);
//! let upstream = Upstream::start([files]).await?;
//! let executor = upstream.attach(Executor::builder()).build()?;
//! println!("{}", executor.call_json("list_directory", r#"{"path": "."}"#).await);
//! upstream.close().await;
//! # Ok(()) }
//! ```

mod catalog;
mod config;
pub(crate) mod connection;
mod names;
pub(crate) mod result;
mod server;
mod supervisor;
mod transport;
mod url;
mod variables;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, select_ok, try_join_all};
use skills_core::extend::fleet::with_remote;
use skills_core::{Builder, Contract, Registry};
use skills_schema::soundness;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::catalog::Catalog;
use self::connection::Connection;
pub(crate) use self::names::Tool;
pub use self::server::Server;
use self::supervisor::Supervisor;
use self::transport::Source;
use crate::contracts::folder;
use crate::foreign::Stored;

/// How long the start waits for slow servers, once another is ready.
const WAIT_FOR_OTHERS: Duration = Duration::from_secs(10);

/// Why servers cannot be described, started or asked for their tools.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T, E = Error> = std::result::Result<T, E>;

/// Running servers. One that dies or hangs is started again, and the skills follow their lists of
/// tools. They stop when this and all executors that have their skills are dropped.
#[derive(Clone)]
pub struct Upstream {
    source: Arc<Source>,
    tasks: TaskTracker,
    stop: CancellationToken,
}

impl Upstream {
    /// Starts the servers, and waits for their tools. What those promise in their hints is not
    /// believed, so each counts as a write that cannot be repeated.
    ///
    /// # Errors
    ///
    /// If no server starts. If only some fail, they are logged and tried again.
    pub async fn start(servers: impl IntoIterator<Item = Server>) -> Result<Self> {
        Self::start_with(server::distinct(servers)?, None).await
    }

    /// As [`start`](Self::start), but a tool is offered only while it is as its contract file in
    /// `folder` describes it. That file's hints and policies then hold.
    ///
    /// # Errors
    ///
    /// Also if the folder cannot be read, or has a faulty file.
    pub async fn pinned(
        servers: impl IntoIterator<Item = Server>,
        folder: impl AsRef<Path>,
    ) -> Result<Self> {
        Self::start_with(server::distinct(servers)?, Some(read_pins(folder.as_ref())?)).await
    }

    async fn start_with(servers: Vec<Server>, pins: Option<Stored>) -> Result<Self> {
        let catalog = Arc::new(Catalog::new(servers.clone(), pins));
        let supervisors = Vec::from_iter(servers.into_iter().map(Supervisor::new).map(Arc::new));
        let (tasks, stop) = (TaskTracker::new(), CancellationToken::new());
        for (index, supervisor) in supervisors.iter().enumerate() {
            tasks.spawn(Arc::clone(supervisor).run(index, Arc::clone(&catalog), stop.clone()));
        }
        tasks.close();
        let source = Arc::new(Source { supervisors, catalog, _stop: stop.clone().drop_guard() });

        let connections = || source.supervisors.iter().map(|it| Box::pin(it.connection()));
        let tried = tokio::time::timeout(WAIT_FOR_OTHERS, join_all(connections())).await;
        match tried {
            Ok(tried) if tried.iter().all(Result::is_err) => {
                let causes = Vec::from_iter(tried.into_iter().filter_map(Result::err));
                return Err(Error(causes.join("\n")));
            }
            Ok(_) => {}
            Err(_) => drop(select_ok(connections()).await.map_err(Error)?),
        }
        source.supervisors.iter().for_each(|supervisor| supervisor.begin_to_log());
        Ok(Self { source, tasks, stop })
    }

    /// Adds the tools to an executor. One whose name is taken gets its server's name in front.
    pub fn attach(&self, builder: Builder) -> Builder {
        builder.source(self.source.clone())
    }

    /// Replaces the pinned contracts with those that `folder` has now.
    ///
    /// # Errors
    ///
    /// If the folder cannot be read, or has a faulty file. The last contracts then stay.
    pub fn pin(&self, folder: impl AsRef<Path>) -> Result<()> {
        let is_empty = folder::list(folder.as_ref()).is_ok_and(|files| files.is_empty());
        let pins = if is_empty { Stored::new([]) } else { read_pins(folder.as_ref())? };
        self.source.catalog.set_pins(pins);
        Ok(())
    }

    /// Ends the sessions, and gives the servers' processes a moment to end by themselves.
    pub async fn close(&self) {
        self.stop.cancel();
        self.tasks.wait().await;
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.source.supervisors.iter().map(|it| &it.server)).finish()
    }
}

fn read_pins(folder: &Path) -> Result<Stored> {
    let stored = folder::read(folder, soundness::malformed).map_err(|it| Error(it.to_string()))?;
    Ok(Stored::new(stored.into_iter().map(|stored| stored.contract)))
}

/// The servers' tools as they describe them, under the names that they would have beside `taken`.
pub(crate) async fn tools(servers: &[Server], taken: &Registry) -> Result<Vec<Tool>> {
    Ok(described(servers, None).await?.tools(&taken.names()))
}

/// The registry with the servers' tools too, for a command that calls none. They keep their hints.
pub(crate) async fn add_to(
    registry: Registry,
    servers: &[Server],
    pins: Option<&Path>,
) -> Result<Registry> {
    let listing = described(servers, pins).await?.listing(&registry.names());
    Ok(with_remote(registry, &listing.borrow(), false))
}

/// The tools that `add_to` adds, each with its server and what that calls it. Also the names of
/// those that are withheld for a fault or a change.
pub(crate) async fn offered(
    taken: &Registry,
    servers: &[Server],
    pins: Option<&Path>,
) -> Result<(Vec<(Server, String, Contract)>, Vec<String>)> {
    let catalog = described(servers, pins).await?;
    catalog.listing(&taken.names());
    Ok((catalog.offered(), catalog.faulty()))
}

/// Lists each server's tools once. It fails if any server does, since a report must not leave one out.
async fn described(servers: &[Server], pins: Option<&Path>) -> Result<Catalog> {
    let pins = pins.map(read_pins).transpose()?;
    let mut catalog = Catalog::new(server::distinct(servers.iter().cloned())?, pins);
    catalog.keeps_hints = true;
    let list = async |index| {
        let (connection, definitions) = Connection::open(&servers[index]).await?;
        connection.close().await;
        catalog.set_tools(index, definitions);
        Ok::<_, Error>(())
    };
    try_join_all((0..servers.len()).map(list)).await?;
    Ok(catalog)
}
