//! MCP on standard input and output, one message a line.

mod batch;
mod dispatcher;
mod input;
mod outbox;
mod pacing;

use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::service::ServerInitializeError;
use tokio_util::sync::CancellationToken;

use self::dispatcher::Dispatcher;
pub(super) use self::outbox::Outbox;
pub(super) use self::pacing::Pacing;
use super::Server;
use crate::stdio;

/// The standard input that the program was given, until a server takes it.
static REQUESTS: Mutex<Option<Box<dyn Read + Send>>> = Mutex::new(None);

/// Moves both streams to private descriptors, out of reach of skills and their children.
pub(crate) fn reserve() -> io::Result<()> {
    let mut requests = REQUESTS.lock();
    if requests.is_none() {
        *requests = Some(stdio::take_stdin()?);
    }
    stdio::reserve_stdout()
}

impl Server {
    /// Serves one client, as the owner, until it closes standard input or
    /// `shutdown` completes, and then [drains](Self::drain).
    ///
    /// On Unix, whatever else the program prints goes to standard error from here on.
    ///
    /// # Errors
    ///
    /// If the streams cannot be taken over, or the handshake fails.
    pub async fn serve_stdio(&self, shutdown: impl Future<Output = ()>) -> io::Result<()> {
        reserve()?;
        let requests = REQUESTS.lock().take();
        let pacing = Arc::new(Pacing::new(self));
        let (outbox, written) = Outbox::start(Arc::clone(&pacing.unread))?;
        let (ended, drained) = (CancellationToken::new(), CancellationToken::new());
        let groups = input::start(self, requests.expect("just reserved"), &outbox, pacing, &ended)?;
        let (dispatcher, lines) = Dispatcher::new(Arc::clone(&outbox));
        let protocol = async {
            let _ends = ended.drop_guard_ref();
            match rmcp::serve_server(self.inner().on_stdio(self), lines).await {
                Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(io::Error::other(error)),
            }
        };
        let stopping = async {
            ended.run_until_cancelled(shutdown).await;
            self.drain().await;
            drained.cancel();
        };
        // rmcp gives calls only seconds once its input ends, so the dispatcher keeps that open
        // through the drain.
        let (result, (), ()) =
            tokio::join!(protocol, dispatcher.run(self, groups, &drained), stopping);
        outbox.close();
        // A client that has stopped reading must not keep the program alive.
        let _ = tokio::time::timeout(self.0.limiter.grace, written).await;
        result
    }
}
