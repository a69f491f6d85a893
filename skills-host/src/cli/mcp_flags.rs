//! `--mcp` and its companions, which a program without the feature `upstream` can only refuse.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use skills_core::Contract;

use crate::cli::{Failure, Result};
use crate::files;
use crate::test_kit::ForeignTool;

/// Each tool's definition and its contract, and the tags of the servers.
type LiveTools = (Vec<(Arc<Value>, Result<Contract, String>)>, Vec<String>);

const HEADING: &str = "Other MCP servers";
const IS_HIDDEN: bool = cfg!(not(feature = "upstream"));

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct McpFlags {
    /// Add the tools of an MCP server: a command to start, in quotes, or a URL
    #[arg(long = "mcp", id = "MCP", value_name = "SERVER")]
    #[arg(global = true, help_heading = HEADING, hide = IS_HIDDEN)]
    servers: Vec<String>,
    /// Send this to the URL of --mcp, such as 'Authorization: Bearer ${TOKEN}'
    #[arg(long = "mcp-header", id = "MCP_HEADER", value_name = "HEADER", requires = "MCP")]
    #[arg(global = true, help_heading = HEADING, hide = IS_HIDDEN)]
    headers: Vec<String>,
    /// Add the tools of the servers in this file, which has `mcpServers`
    #[arg(long = "mcp-config", id = "MCP_CONFIG", value_name = "FILE")]
    #[arg(global = true, help_heading = HEADING, hide = IS_HIDDEN)]
    config: Option<PathBuf>,
    /// Take only the tools that are still as `import` wrote them to this folder, and believe their hints
    #[arg(long, id = "PIN", value_name = "DIR")]
    #[arg(global = true, help_heading = HEADING, hide = IS_HIDDEN)]
    pub(crate) pin: Option<PathBuf>,
    #[cfg(feature = "upstream")]
    #[arg(skip)]
    /// They are read once, since the file may be a pipe, and its warnings must not repeat.
    parsed: std::sync::OnceLock<Vec<crate::upstream::Server>>,
    #[cfg(feature = "upstream")]
    #[arg(skip)]
    running: parking_lot::Mutex<Vec<enabled::Running>>,
}

impl McpFlags {
    pub(crate) fn is_given(&self) -> bool {
        !self.servers.is_empty() || self.config.is_some() || self.pin.is_some()
    }

    /// The flags for a command that is advised. A server's own words may hold a token, and are left out.
    pub(crate) fn arguments(&self) -> String {
        let config =
            self.config.iter().map(|it| format!("--mcp-config {}", files::as_argument(it)));
        Vec::from_iter(self.servers.iter().map(|_| "--mcp …".to_owned()).chain(config)).join(" ")
    }

    /// Each flag with its value, which may hold a token.
    pub(crate) fn options(&self) -> Vec<(&'static str, OsString)> {
        let servers = self.servers.iter().map(|it| ("--mcp", it.into()));
        let headers = self.headers.iter().map(|it| ("--mcp-header", it.into()));
        // In another process, `/dev/stdin` is another file.
        let path = |given: &PathBuf| lasting_path(given).unwrap_or_else(|| given.clone()).into();
        let config = self.config.iter().map(|it| ("--mcp-config", path(it)));
        let pin = self.pin.iter().map(|it| ("--pin", path(it)));
        servers.chain(headers).chain(config).chain(pin).collect()
    }

    /// The flags with a path that a command can use later and anywhere, and the names of the others,
    /// whose values are pipes or may hold a token.
    pub(crate) fn lasting_arguments(&self) -> (String, Vec<&'static str>) {
        let (mut arguments, mut others) = (String::new(), Vec::new());
        for (flag, value) in self.options() {
            match lasting_path(value).filter(|_| matches!(flag, "--mcp-config" | "--pin")) {
                Some(path) => arguments += &format!(" {flag} {}", files::as_argument(path)),
                None => others.push(flag),
            }
        }
        others.dedup();
        (arguments, others)
    }

    /// Fails if other processes could not read the file of servers again.
    pub(crate) fn refuse_pipe(&self) -> Result<()> {
        match self.config.as_ref().filter(|path| path.exists() && lasting_path(path).is_none()) {
            Some(_) => Err(Failure::new(
                "each test process reads --mcp-config again, so give it a file and not a pipe",
            )),
            None => Ok(()),
        }
    }

    /// Fails if a flag was given, since it makes no sense with `what`.
    pub(crate) fn refuse(&self, what: &str) -> Result<()> {
        let flag = if self.config.is_some() { "--mcp-config" } else { "--mcp" };
        match self.is_given() {
            true => Err(Failure::new(format!("{flag} does not go with {what}"))),
            false => Ok(()),
        }
    }
}

/// The real path of a file or a folder. A pipe has none.
fn lasting_path(path: impl AsRef<Path>) -> Option<PathBuf> {
    std::fs::canonicalize(path).ok().filter(|it| it.is_file() || it.is_dir())
}

#[cfg(not(feature = "upstream"))]
mod disabled {
    use skills_core::{Builder, Registry};

    use super::{ForeignTool, LiveTools, McpFlags, Result};

    const WITHOUT: &str = "a program that was built without the feature `upstream` of skills-host";

    impl McpFlags {
        pub(crate) fn identity(&self) -> Result<String> {
            self.refuse(WITHOUT).map(|()| String::new())
        }

        pub(crate) async fn attach(&self, builder: Builder) -> Result<Builder> {
            self.refuse(WITHOUT).map(|()| builder)
        }

        pub(crate) fn tools(&self) -> Result<LiveTools> {
            self.refuse(WITHOUT).map(|()| LiveTools::default())
        }

        pub(crate) fn add_to(&self, registry: Registry) -> Result<Registry> {
            self.refuse(WITHOUT).map(|()| registry)
        }

        pub(crate) fn foreign_tools(&self) -> Result<(Vec<ForeignTool>, Vec<String>)> {
            self.refuse(WITHOUT).map(|()| Default::default())
        }

        pub(crate) async fn close_after<T>(&self, work: impl Future<Output = T>) -> T {
            work.await
        }
    }
}

#[cfg(feature = "upstream")]
mod enabled {
    use skills_core::{Builder, Registry};

    use super::{Failure, ForeignTool, LiveTools, McpFlags, Result};
    use crate::cli::setup::on_runtime;
    use crate::cli::watched_file::{self, Watching};
    use crate::upstream::{self, Server, Upstream};

    pub(super) struct Running(
        Upstream,
        #[expect(dead_code, reason = "it is kept")] Option<Watching>,
    );

    impl McpFlags {
        fn servers(&self) -> Result<Vec<Server>> {
            let servers = self.parsed.get().cloned().map_or_else(|| self.parse(), Ok)?;
            Ok(self.parsed.get_or_init(|| servers).clone())
        }

        fn parse(&self) -> Result<Vec<Server>> {
            let parse = |text: &String| Server::parse(text).map_err(|it| format!("--mcp: {it}"));
            let servers = self.servers.iter().map(parse).collect::<Result<Vec<_>, _>>();
            let mut servers = servers.map_err(Failure::new)?;
            for line in &self.headers {
                // A token for one server must not reach another.
                let [server] = &mut Vec::from_iter(servers.iter_mut().filter(|it| it.is_url()))[..]
                else {
                    return Err(Failure::new(
                        "--mcp-header goes with exactly one --mcp URL: for more, use --mcp-config",
                    ));
                };
                let with_header = server.clone().header_line(line);
                **server = with_header.map_err(|it| Failure::new(format!("--mcp-header: {it}")))?;
            }
            if let Some(path) = &self.config {
                servers.extend(Server::from_config(path).map_err(Failure::new)?);
            }
            match servers.is_empty() && self.pin.is_some() {
                true => Err(Failure::new("--pin needs --mcp or --mcp-config")),
                false => Ok(servers),
            }
        }

        /// Tells these servers from others, so that the journal replays and undoes nothing across them.
        pub(crate) fn identity(&self) -> Result<String> {
            Ok(self.servers()?.iter().map(Server::identity).collect())
        }

        pub(crate) async fn attach(&self, builder: Builder) -> Result<Builder> {
            if !self.is_given() {
                return Ok(builder);
            }
            let upstream = match &self.pin {
                Some(folder) => Upstream::pinned(self.servers()?, folder).await,
                None => Upstream::start(self.servers()?).await,
            };
            let upstream = upstream.map_err(Failure::new)?;
            let watch = |folder: &std::path::PathBuf| {
                let (upstream, pins) = (upstream.clone(), folder.clone());
                watched_file::watch_contracts(folder, move || {
                    upstream.pin(&pins).map_err(|it| it.to_string())
                })
            };
            let watching = self.pin.as_ref().map(watch).transpose()?;
            let builder = upstream.attach(builder);
            self.running.lock().push(Running(upstream, watching));
            Ok(builder)
        }

        pub(crate) fn tools(&self) -> Result<LiveTools> {
            let (servers, linked) = (self.servers()?, Registry::linked()?);
            let tools = on_runtime(async {
                upstream::tools(&servers, &linked).await.map_err(Failure::new)
            })?;
            if tools.is_empty() {
                return Err(Failure::new("no server lists a tool"));
            }
            let tools = tools.into_iter().map(|tool| (tool.definition, tool.contract));
            Ok((tools.collect(), servers.iter().filter_map(Server::tag).collect()))
        }

        /// The registry with the servers' tools too.
        pub(crate) fn add_to(&self, registry: Registry) -> Result<Registry> {
            if !self.is_given() {
                return Ok(registry);
            }
            let servers = self.servers()?;
            let adding = upstream::add_to(registry, &servers, self.pin.as_deref());
            tokio::task::block_in_place(|| on_runtime(async { adding.await.map_err(Failure::new) }))
        }

        /// The servers' tools, to be called past the executor, and the names of those withheld.
        pub(crate) fn foreign_tools(&self) -> Result<(Vec<ForeignTool>, Vec<String>)> {
            match self.is_given() {
                true => Ok(ForeignTool::all(&self.servers()?, self.pin.as_deref())?),
                false => Ok(Default::default()),
            }
        }

        /// Ends the sessions that `work` has begun.
        pub(crate) async fn close_after<T>(&self, work: impl Future<Output = T>) -> T {
            let result = work.await;
            let running = std::mem::take(&mut *self.running.lock());
            for Running(upstream, _) in running {
                upstream.close().await;
            }
            result
        }
    }
}
