//! A large input, from its upload to its deletion.

use std::sync::Arc;

use skills_core::extend::fleet::WorkerResponse;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::oneshot;

use super::inbox::Inbox;
use crate::fleet::Connection;
use crate::fleet::payloads::{BUCKET, Payload};

/// An input in the object store, which is deleted when this is dropped.
pub(super) struct Upload {
    _kept: oneshot::Sender<()>,
}

impl Upload {
    /// The upload goes on if the call is dropped, since half an object could not be deleted.
    pub(super) async fn start(
        connection: &Arc<Connection>,
        inbox: &Inbox,
        payload: Payload,
        input: &[u8],
    ) -> Result<Self, WorkerResponse> {
        let (connection, input) = (Arc::clone(connection), input.to_vec());
        let (stored, is_stored) = oneshot::channel();
        let (_kept, released) = oneshot::channel::<()>();
        inbox.spawn_background(async move {
            let denied = denial(&connection);
            let result = tokio::select! {
                result = payload.put(&connection, &input) => result,
                subject = denied => return drop(stored.send(Err(WorkerResponse::Forbidden(format!(
                    "the input is past the size of a message, and the NATS server does not let this client publish to `{subject}`"
                ))))),
            };
            drop(input);
            let failed = |error| WorkerResponse::NotSent(format!("the input could not be stored: {error}"));
            let _ = stored.send(result.map_err(failed));
            let _ = released.await;
            payload.delete(&connection).await;
        });
        let stopped =
            |_| WorkerResponse::NotSent("the connection's runtime has shut down".to_owned());
        is_stored.await.map_err(stopped)?.map(|()| Self { _kept })
    }
}

/// The next subject of the bucket that the server's permissions refuse.
fn denial(connection: &Connection) -> impl Future<Output = String> + use<> {
    let mut denials = connection.denials.subscribe();
    async move {
        loop {
            match denials.recv().await {
                Ok(subject) if subject.contains(BUCKET) => return subject,
                Err(RecvError::Closed) => std::future::pending().await,
                _ => {}
            }
        }
    }
}
