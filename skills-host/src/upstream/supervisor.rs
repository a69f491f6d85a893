//! Keeps one server running, and the catalog up to date with its tools.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::Value;
use skills_core::extend::GRACE;
use skills_core::extend::log::log;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Server;
use super::catalog::Catalog;
use super::connection::{Connection, ListError};
use crate::admission::MAX_IN_FLIGHT;
use crate::admission::capacity::Capacity;

/// How often the tools are listed again. Not every server tells of its changes.
const CHECK_INTERVAL: Duration = Duration::from_secs(30);
/// The least time between two checks, however often the server asks for one.
const CHECK_PAUSE: Duration = Duration::from_millis(200);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A server that has run for this long is started again at once.
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

pub(super) struct Supervisor {
    pub(super) server: Server,
    /// The calls in flight. A server that hangs must leave a gateway room for the others.
    pub(super) capacity: Capacity,
    /// How often the server has come up.
    pub(super) starts: AtomicU64,
    state: watch::Sender<State>,
    /// Until the start has succeeded, failures are its error and are not logged.
    is_logging: AtomicBool,
}

#[derive(Clone)]
enum State {
    Starting,
    Up(Arc<Connection>),
    Down(String),
}

impl Supervisor {
    pub(super) fn new(server: Server) -> Self {
        let capacity = Capacity::new(usize::from(MAX_IN_FLIGHT / 4));
        let (state, starts, is_logging) =
            (watch::Sender::new(State::Starting), 0.into(), false.into());
        Self { server, capacity, starts, state, is_logging }
    }

    /// Waits while the server is starting, or has just gone and is about to.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>, String> {
        let is_settled = |state: &State| match state {
            State::Starting => false,
            State::Up(connection) => connection.end().is_none(),
            State::Down(_) => true,
        };
        // Most calls find it up, and are spared the subscription.
        if let state @ State::Up(connection) = &*self.state.borrow()
            && is_settled(state)
        {
            return Ok(Arc::clone(connection));
        }
        let mut states = self.state.subscribe();
        match &*states.wait_for(is_settled).await.expect("`self` has the sender") {
            State::Up(connection) => Ok(Arc::clone(connection)),
            State::Down(cause) => Err(cause.clone()),
            State::Starting => unreachable!("it is not settled"),
        }
    }

    pub(super) fn begin_to_log(&self) {
        self.is_logging.store(true, Relaxed);
        if let State::Down(cause) = &*self.state.borrow() {
            log!(error, "{cause}; it is tried again");
        }
    }

    /// `index` is the server's place in the catalog.
    pub(super) async fn run(
        self: Arc<Self>,
        index: usize,
        catalog: Arc<Catalog>,
        stop: CancellationToken,
    ) {
        stop.run_until_cancelled(self.keep_running(index, &catalog)).await;
        let stopped = State::Down(format!("the MCP server `{}` has been stopped", self.server));
        if let State::Up(connection) = self.state.send_replace(stopped) {
            connection.close().await;
        }
    }

    async fn keep_running(&self, index: usize, catalog: &Arc<Catalog>) {
        let publish = async |definitions: Vec<Value>| {
            // Compiling thousands of schemas would hold up the calls on this thread.
            let catalog = Arc::clone(catalog);
            let _ =
                tokio::task::spawn_blocking(move || catalog.set_tools(index, definitions)).await;
        };
        let (mut backoff, mut last_cause) = (Duration::ZERO, String::new());
        loop {
            let cause = match Connection::open(&self.server).await {
                Ok((connection, definitions)) => {
                    let (connection, since) = (Arc::new(connection), Instant::now());
                    publish(definitions).await;
                    self.starts.fetch_add(1, Relaxed);
                    self.state.send_replace(State::Up(Arc::clone(&connection)));
                    last_cause.clear();
                    let cause = loop {
                        match check(&connection).await {
                            Ok(definitions) => publish(definitions).await,
                            Err(error @ ListError::Answered(_)) => {
                                log!(warn, server = %self.server, "{error}; the last list stays");
                            }
                            Err(ListError::Unanswered(cause)) => break cause,
                        }
                    };
                    self.state.send_replace(State::Starting);
                    let ending = end_after_its_calls(connection, cause.clone());
                    // A second session can begin beside the first, and a second process cannot.
                    match self.server.is_url() {
                        true => drop(tokio::spawn(ending)),
                        false => ending.await,
                    }
                    if since.elapsed() >= LONGEST_BACKOFF {
                        backoff = Duration::ZERO;
                    }
                    format!("the MCP server `{}` is down: {cause}", self.server)
                }
                Err(error) => {
                    backoff = backoff.max(FIRST_BACKOFF);
                    error.to_string()
                }
            };
            if self.is_logging.load(Relaxed) && cause != last_cause {
                log!(error, "{cause}; it is tried again");
            }
            if !backoff.is_zero() {
                self.state.send_replace(State::Down(cause.clone()));
                sleep(backoff).await;
            }
            self.state.send_replace(State::Starting);
            (backoff, last_cause) = ((backoff * 2).clamp(FIRST_BACKOFF, LONGEST_BACKOFF), cause);
        }
    }
}

/// A server that seems down may still be at work on calls, and no write may be cut short.
async fn end_after_its_calls(connection: Arc<Connection>, cause: String) {
    connection.calls_so_far().await;
    connection.kill(cause);
}

/// Waits until a check is due, and lists the tools.
async fn check(connection: &Connection) -> Result<Vec<Value>, ListError> {
    let checking = async {
        sleep(CHECK_PAUSE).await;
        let _ = timeout(CHECK_INTERVAL, connection.doubt()).await;
        // A server with one thread answers nothing while a tool runs. So it has until the calls
        // before the check are over, and a little longer.
        let overdue = connection.calls_so_far().then(|()| sleep(2 * GRACE));
        tokio::select! {
            listed = connection.tools() => listed,
            () = overdue => Err(ListError::Unanswered("it has stopped answering".to_owned())),
        }
    };
    tokio::select! {
        cause = connection.ended() => Err(ListError::Unanswered(cause)),
        listed = checking => listed,
    }
}
