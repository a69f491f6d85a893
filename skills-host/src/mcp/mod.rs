//! Skills as the tools, resources and prompts of a Model Context Protocol server.
//!
//! `serve` is made of these parts. Use them to mount the service in an axum
//! app, or to add skills to an rmcp server.
//!
//! ```no_run
//! use skills_core::Executor;
//! use skills_host::mcp::Server;
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let executor = Executor::builder().build()?;
//! let server = Server::builder(executor).offer(|contract| contract.read_only).build()?;
//! server.serve_stdio(std::future::pending()).await?;
//! # Ok(()) }
//! ```

mod ask;
mod builder;
mod call;
mod catalog;
mod changes;
mod envelope;
mod grant;
mod handler;
pub(crate) mod http;
mod inner;
mod lists;
mod meta;
mod progress;
mod rates;
mod resources;
mod result;
mod search;
pub(crate) mod stdio;
mod subscriptions;
mod tasks;
mod tool_call;
mod unread;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use builder::Builder;
pub use grant::Grant;
pub use handler::NameTaken;
pub use http::{Access, Denied, ResourceMetadata, Tokens};
/// The versions of axum and rmcp that [`Server::router`] and [`Server::beside`] work with.
pub use {axum, rmcp};

use axum::http::{HeaderMap, HeaderName};
use skills_core::{Executor, TraceContext};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tracing::Span;

use crate::admission::CallLimiter;
use crate::admission::capacity::Capacity;

/// A message of this many bytes takes far longer to handle than a thread takes to wake.
const LARGE: usize = 512 << 10;

/// How many large inputs are parsed at once, since that can take 25 times their size in memory.
const PARSED_AT_ONCE: usize = 2;

type SpanLink = Box<dyn Fn(&Span, &TraceContext) + Send + Sync>;

/// Offers an executor's skills to agents. It is cheap to clone.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    executor: Executor,
    catalogs: catalog::Catalogs,
    offers_search: bool,
    identity: Option<rmcp::model::Implementation>,
    instructions: Option<String>,
    limiter: CallLimiter,
    questions: ask::Questions,
    /// How long a call with a long timeout runs before it becomes a task.
    task_after: std::time::Duration,
    unread: unread::UnreadReplies,
    /// The memory that subscriptions hold.
    subscribed: Capacity,
    /// Only our own listener sets this, since `block_in_place` panics on a user's single-threaded runtime.
    may_block_in_place: AtomicBool,
    /// Held while large arguments are parsed.
    parsing: Semaphore,
    rates: rates::Rates,
    /// The rmcp handler that is served beside the skills, if there is one.
    inner: Option<Arc<dyn inner::Inner>>,
    passed_headers: Vec<HeaderName>,
    result_limit: Option<usize>,
    /// Where async skills run, so that none can hold up the protocol or a deadline.
    skills_runtime: Handle,
    link_span: Option<SpanLink>,
}

impl Server {
    /// Starts from the newest major of each of the executor's skills.
    pub fn builder(executor: Executor) -> Builder {
        Builder::new(executor)
    }

    /// Refuses new calls, and waits for those in flight and for their undo steps.
    /// Calls that outlast the [grace period](Builder::grace) are cancelled.
    pub async fn drain(&self) {
        self.0.limiter.drain(&self.0.executor).await;
    }

    /// Runs `work`, which parses or writes this many bytes. If they are many, the thread's other
    /// tasks move to another thread, so that other callers' requests are not held up.
    fn handle_bytes<T>(&self, bytes: usize, work: impl FnOnce() -> T) -> T {
        let is_slow = bytes >= LARGE && self.0.may_block_in_place.load(Relaxed);
        if is_slow { tokio::task::block_in_place(work) } else { work() }
    }

    fn inner(&self) -> Arc<dyn inner::Inner> {
        self.0.inner.clone().unwrap_or_else(|| Arc::new(inner::NoHandler))
    }

    /// Whether a tool of this name is ours, even if its caller cannot see it.
    fn has_tool(&self, name: &str) -> bool {
        match self.0.offers_search {
            true => search::NAMES.contains(&name),
            false => self.0.catalogs.current().get(catalog::Kind::Tool, name).is_some(),
        }
    }

    /// Whether a tool of this name is ours, and the client can see it.
    fn shows_tool(&self, catalog: &catalog::Catalog, name: &str, grant: &Grant) -> bool {
        match self.0.offers_search {
            true => search::NAMES.contains(&name),
            false => catalog.find(catalog::Kind::Tool, name, grant).is_some(),
        }
    }

    /// Whether a call of this tool is for the rmcp handler beside the skills.
    fn leaves_to_inner(&self, tool: &str) -> bool {
        self.0.inner.is_some() && !self.has_tool(tool)
    }

    /// The headers that skills may read. The values of a repeated one are joined, as in RFC 9110.
    fn passed_headers(&self, headers: &HeaderMap) -> Vec<(String, String)> {
        let sent = self.0.passed_headers.iter().filter(|name| headers.contains_key(*name));
        let joined = sent.map(|name| {
            let values =
                headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
            (name.to_string(), Vec::from_iter(values).join(", "))
        });
        joined.collect()
    }

    /// The largest message in bytes.
    fn message_limit(&self) -> usize {
        self.0.executor.limits().input_bytes.saturating_add(envelope::LIMIT)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("identity", &self.0.identity).finish_non_exhaustive()
    }
}
