//! Inputs and outputs that are too large for a message.
//!
//! An object is named after its call's reply subject, and no message carries that name. So neither
//! side can make the other touch another call's object. The caller deletes both input and output.

use std::time::Duration;

use async_nats::jetstream::object_store::{Config, ObjectInfo, ObjectMetadata};
use async_nats::jetstream::stream::StorageType;
use skills_core::extend::log::log;
use tokio::io::AsyncReadExt;

use super::{Connection, Fallible};

pub(super) const BUCKET: &str = "skills_payloads";
/// After this long, the server removes an object that a killed caller has left behind.
const LIFETIME: Duration = Duration::from_secs(300);
/// The server sets this much of its memory aside.
const BUCKET_BYTES: i64 = 256 << 20;
const CHUNK_BYTES: usize = 128 << 10;

pub(super) struct Payload(String);

impl Payload {
    pub(super) fn input(reply: &str) -> Self {
        Self(format!("{reply}/input"))
    }

    pub(super) fn output(reply: &str) -> Self {
        Self(format!("{reply}/output"))
    }

    pub(super) async fn put(&self, connection: &Connection, mut bytes: &[u8]) -> Fallible<()> {
        let chunk_size = Some(CHUNK_BYTES.min(connection.client.max_payload() / 2));
        let metadata = ObjectMetadata { name: self.0.clone(), chunk_size, ..Default::default() };
        let store = match connection.jetstream.get_object_store(BUCKET).await {
            Ok(store) => store,
            Err(_) => {
                prepare(connection).await?;
                connection.jetstream.get_object_store(BUCKET).await?
            }
        };
        store.put(metadata, &mut bytes).await?;
        Ok(())
    }

    /// Fetches the object. `None` if it has more than `limit` bytes.
    pub(super) async fn get(
        &self,
        connection: &Connection,
        limit: usize,
    ) -> Fallible<Option<Vec<u8>>> {
        let store = connection.jetstream.get_object_store(BUCKET).await?;
        // `get` would follow a link into any bucket that this client may read.
        self.check(&store.info(&self.0).await?)?;
        let object = store.get(&self.0).await?;
        self.check(object.info())?;
        let size = object.info().size;
        if size > limit {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(size);
        object.take(size as u64 + 1).read_to_end(&mut bytes).await?;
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

    fn check(&self, info: &ObjectInfo) -> Fallible<()> {
        let is_link = info.options.as_ref().is_some_and(|options| options.link.is_some());
        let is_own = !is_link && info.bucket == BUCKET && info.name == self.0;
        if is_own { Ok(()) } else { Err("the object is a link".into()) }
    }
}

/// Creates the bucket unless it exists. It is kept in memory, since payloads may hold secrets.
pub(super) async fn prepare(connection: &Connection) -> Fallible<()> {
    if !connection.has_stream(&format!("OBJ_{BUCKET}")).await? {
        let config = Config {
            bucket: BUCKET.to_owned(),
            max_age: LIFETIME,
            max_bytes: BUCKET_BYTES,
            storage: StorageType::Memory,
            ..Default::default()
        };
        connection.jetstream.create_object_store(config).await?;
    }
    Ok(())
}
