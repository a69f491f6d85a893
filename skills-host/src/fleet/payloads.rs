//! Inputs and outputs that are too large for a message.
//!
//! An object is named after its call's reply subject, and no message carries that name. So neither
//! side can make the other touch another call's object. The caller deletes both input and output.

use std::time::Duration;

use async_nats::jetstream::object_store::{InfoErrorKind, ObjectInfo, ObjectMetadata, ObjectStore};
use async_nats::jetstream::stream::{Config, DiscardPolicy, StorageType};
use skills_core::extend::log::log;
use tokio::time::{Instant, sleep, timeout};

use super::streams::{self, Selection};
use super::{Connection, Fallible};

pub(super) const BUCKET: &str = "skills_payloads";
/// After this long, the server removes an object that a killed caller has left behind.
const LIFETIME: Duration = Duration::from_secs(300);
/// The server sets this much of its memory aside.
const BUCKET_BYTES: i64 = 256 << 20;
const CHUNK_BYTES: usize = 128 << 10;
/// How far a replica may lag, and how long a stream that has a leader takes to answer.
const LAG: Duration = Duration::from_secs(1);

pub(super) struct Payload(String);

impl Payload {
    pub(super) fn input(reply: &str) -> Self {
        Self(format!("{reply}/input"))
    }

    pub(super) fn output(reply: &str) -> Self {
        Self(format!("{reply}/output"))
    }

    pub(super) async fn put(&self, connection: &Connection, bytes: &[u8]) -> Fallible<()> {
        let chunk_size = Some(CHUNK_BYTES.min(connection.client.max_payload() / 2));
        let put = |_| async {
            let metadata =
                ObjectMetadata { name: self.0.clone(), chunk_size, ..Default::default() };
            open(connection).await?.put(metadata, &mut { bytes }).await?;
            Ok(())
        };
        streams::patiently(put).await
    }

    /// Fetches the object. `None` if it has more than `limit` bytes.
    pub(super) async fn get(
        &self,
        connection: &Connection,
        limit: usize,
    ) -> Fallible<Option<Vec<u8>>> {
        let ObjectInfo { nuid, size, chunks, .. } = self.info(connection).await?;
        if size > limit {
            return Ok(None);
        }
        let (stream, subjects) = (&format!("OBJ_{BUCKET}"), &format!("$O.{BUCKET}.C.{nuid}"));
        let all = Selection { stream, subjects, from: 1, at_least: chunks, most_bytes: size };
        let chunks = all.read(connection).await?;
        let bytes = Vec::from_iter(chunks.iter().map(|chunk| &chunk.payload[..])).concat();
        if bytes.len() == size { Ok(Some(bytes)) } else { Err("its size is not as stated".into()) }
    }

    pub(super) async fn delete(&self, connection: &Connection) {
        let deleting = async {
            let store = connection.jetstream.get_object_store(BUCKET).await?;
            Fallible::Ok(store.delete(&self.0).await?)
        };
        if let Err(error) = deleting.await {
            log!(debug, %error, "a payload is left to expire");
        }
    }

    async fn info(&self, connection: &Connection) -> Fallible<ObjectInfo> {
        let (store, start) = (open(connection).await?, Instant::now());
        let info = loop {
            match store.info(&self.0).await {
                Err(error) if error.kind() == InfoErrorKind::NotFound && start.elapsed() < LAG => {
                    sleep(LAG / 50).await
                }
                info => break info?,
            }
        };
        // The id becomes part of a subject, where a wildcard would read the objects of others.
        let is_plain =
            !info.nuid.is_empty() && info.nuid.bytes().all(|it| it.is_ascii_alphanumeric());
        if is_plain && !info.deleted { Ok(info) } else { Err("the object has no content".into()) }
    }
}

async fn open(connection: &Connection) -> Fallible<ObjectStore> {
    if let Ok(Ok(store)) = timeout(LAG, connection.jetstream.get_object_store(BUCKET)).await {
        return Ok(store);
    }
    prepare(connection).await?;
    Ok(connection.jetstream.get_object_store(BUCKET).await?)
}

/// Creates the bucket unless it exists. It is meant for memory, since payloads may hold secrets.
pub(super) async fn prepare(connection: &Connection) -> Fallible<()> {
    let config = Config {
        name: format!("OBJ_{BUCKET}"),
        subjects: vec![format!("$O.{BUCKET}.C.>"), format!("$O.{BUCKET}.M.>")],
        max_age: LIFETIME,
        max_bytes: BUCKET_BYTES,
        storage: StorageType::Memory,
        discard: DiscardPolicy::New,
        allow_rollup: true,
        allow_direct: true,
        ..Config::default()
    };
    streams::ensure(connection, config).await.map(drop)
}
