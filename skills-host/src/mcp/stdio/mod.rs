//! MCP on standard input and output, one message a line.

mod inbox;
mod outbox;

use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use tokio_util::sync::CancellationToken;

use self::inbox::Inbox;
use self::outbox::Outbox;
use super::Server;
use crate::output;

/// The standard input that the program was given, until a server takes it.
static REQUESTS: Mutex<Option<Box<dyn Read + Send>>> = Mutex::new(None);

/// Moves both streams to private descriptors, out of reach of skills and their children.
pub(crate) fn reserve() -> io::Result<()> {
    let mut requests = REQUESTS.lock().unwrap_or_else(PoisonError::into_inner);
    if requests.is_none() {
        *requests = Some(take_stdin()?);
    }
    output::reserve_for_results()
}

#[cfg(unix)]
fn take_stdin() -> io::Result<Box<dyn Read + Send>> {
    let requests = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    Ok(Box::new(std::fs::File::from(requests)))
}

#[cfg(not(unix))]
fn take_stdin() -> io::Result<Box<dyn Read + Send>> {
    Ok(Box::new(io::stdin()))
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
        let requests = REQUESTS.lock().unwrap_or_else(PoisonError::into_inner).take();
        let (outbox, written) = Outbox::start()?;
        let hang_up = CancellationToken::new();
        let lines = Lines {
            inbox: Inbox::start(
                self.clone(),
                requests.expect("just reserved"),
                Arc::clone(&outbox),
            )?,
            outbox: Arc::clone(&outbox),
            hang_up: hang_up.clone(),
        };
        let input_ended = lines.inbox.ended();
        let serving = async {
            let _ends = input_ended.drop_guard_ref();
            match rmcp::serve_server(self.alone(), lines).await {
                Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(io::Error::other(error)),
            }
        };
        let stopping = async {
            input_ended.run_until_cancelled(shutdown).await;
            self.drain().await;
            hang_up.cancel();
        };
        let (result, ()) = tokio::join!(serving, stopping);
        outbox.close();
        // A client that has stopped reading must not keep the program alive.
        let _ = tokio::time::timeout(self.0.grace, written).await;
        result
    }
}

struct Lines {
    inbox: Inbox,
    outbox: Arc<Outbox>,
    /// rmcp gives calls only seconds once the input ends, so it hears of that after the drain.
    hang_up: CancellationToken,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + 'static {
        self.inbox.note_answer(&message);
        self.outbox.send(&message);
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        tokio::select! {
            biased;
            Some(message) = self.inbox.next() => Some(message),
            () = self.hang_up.cancelled() => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
