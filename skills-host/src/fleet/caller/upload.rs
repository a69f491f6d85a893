//! A large input, from its upload to its deletion.

use std::sync::Arc;

use skills_core::extend::remote::RemoteResponse;
use tokio::sync::oneshot;

use super::inbox::Inbox;
use crate::fleet::payloads::{BUCKET, Payload};

/// Keeps an input in the object store. Dropping it deletes the input.
type Upload = oneshot::Sender<()>;

/// The upload goes on if the call is dropped, since half an object could not be deleted.
pub(super) async fn start(
    inbox: &Inbox,
    reply: &str,
    input: &[u8],
) -> Result<Upload, RemoteResponse> {
    let (connection, input) = (Arc::clone(&inbox.connection), input.to_vec());
    let payload = Payload::input(reply);
    let (stored, is_stored) = oneshot::channel();
    let (upload, released) = oneshot::channel();
    inbox.spawn_background(async move {
        let result = match connection.unless_denied(BUCKET, payload.put(&connection, &input)).await
        {
            Ok(result) => result,
            Err(denied) => {
                let message = format!("the input is past the size of a message, and {denied}");
                return drop(stored.send(Err(RemoteResponse::Forbidden(message))));
            }
        };
        drop(input);
        let failed =
            |error| RemoteResponse::NotSent(format!("the input could not be stored: {error}"));
        let _ = stored.send(result.map_err(failed));
        let _ = released.await;
        payload.delete(&connection).await;
    });
    let stopped = |_| RemoteResponse::NotSent("the connection's runtime has shut down".to_owned());
    is_stored.await.map_err(stopped)?.map(|()| upload)
}
