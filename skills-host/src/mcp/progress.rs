//! Sends a skill's progress to the client. Only the latest report
//! waits to be sent, so a slow client holds up nothing.

use rmcp::model::{
    ProgressNotification, ProgressNotificationParam, ProgressToken, ServerJsonRpcMessage,
};
use rmcp::{Peer, RoleServer};
use skills_core::Progress;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::stdio::{Outbox, Pacing};

/// Where a call's reports and questions go.
#[derive(Clone, Copy)]
pub(super) enum Sink<'a> {
    Rmcp(&'a Peer<RoleServer>),
    Stdio(&'a Outbox, &'a Pacing),
    Channel(&'a mpsc::Sender<ServerJsonRpcMessage>),
}

impl Sink<'_> {
    /// False once the client has gone.
    async fn report(self, report: ProgressNotificationParam) -> bool {
        let message = |it| ServerJsonRpcMessage::notification(ProgressNotification::new(it).into());
        match self {
            Self::Rmcp(peer) => peer.notify_progress(report).await.is_ok(),
            Self::Stdio(_, pacing) if pacing.is_client_behind() => true,
            _ => self.send(message(report)).await,
        }
    }

    /// Sends a message on one of our own transports. False if it cannot be sent.
    pub(super) async fn send(self, message: ServerJsonRpcMessage) -> bool {
        match self {
            Self::Channel(sender) => sender.send(message).await.is_ok(),
            _ => self.try_send(message),
        }
    }

    /// As [`send`](Self::send), if that need not wait.
    pub(super) fn try_send(self, message: ServerJsonRpcMessage) -> bool {
        match self {
            Self::Rmcp(_) => false,
            Self::Channel(sender) => sender.try_send(message).is_ok(),
            Self::Stdio(outbox, _) => {
                outbox.add(&message);
                true
            }
        }
    }
}

pub(super) type Listener = Box<dyn Fn(Progress) + Send + Sync>;

/// Runs `call` with a listener whose reports are sent to the client.
pub(super) async fn relay<F: Future>(
    call: impl FnOnce(Listener) -> F,
    client: Sink<'_>,
    token: ProgressToken,
) -> F::Output {
    let (sender, mut latest) = watch::channel(None::<Progress>);
    let call = call(Box::new(move |progress| {
        sender.send_if_modified(|latest| {
            // The protocol wants each report to be further on than the last.
            let is_further =
                latest.as_ref().is_none_or(|latest| progress.amounts().0 > latest.amounts().0);
            is_further.then(|| *latest = Some(progress)).is_some()
        });
    }));
    let ended = CancellationToken::new();
    let call = async {
        let _ends = ended.drop_guard_ref();
        call.await
    };
    let reports = async {
        loop {
            tokio::select! {
                biased;
                Ok(()) = latest.changed() => {}
                () = ended.cancelled() => return,
            }
            let is_last = ended.is_cancelled();
            let Some(progress) = latest.borrow_and_update().clone() else { continue };
            let (done, total) = progress.amounts();
            let mut report = ProgressNotificationParam::new(token.clone(), done);
            report.total = total;
            report.message = Some(progress.message).filter(|message| !message.is_empty());
            if !client.report(report).await || is_last {
                return;
            }
        }
    };
    tokio::join!(call, reports).0
}
