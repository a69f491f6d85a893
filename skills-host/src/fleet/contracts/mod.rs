//! The key-value bucket of contracts, with one [`Record`] for each name and major.

mod record;

use std::time::Duration;

use async_nats::jetstream::kv::{Operation, Store, UpdateErrorKind};
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use skills_core::Contract;
use skills_core::extend::fleet::RemoteSkill;
use skills_core::extend::log::log;

use super::{Connection, Error, Result, cannot, failed, subjects};
pub(super) use record::Record;

const BUCKET: &str = "skills_contracts";
const MOST_TRIES: u32 = 50;
/// Room for the headers of a write.
const HEADER_BYTES: usize = 512;

/// Opens the bucket, which does not exist until something has been published.
pub(super) async fn open(connection: &Connection) -> Result<Option<Store>> {
    let action = "read the fleet's contracts, which needs JetStream and the permission to use it";
    if !connection.has_stream(&format!("KV_{BUCKET}")).await.map_err(cannot(action))? {
        return Ok(None);
    }
    connection.jetstream.get_key_value(BUCKET).await.map(Some).map_err(cannot(action))
}

/// Creates the bucket as a plain stream. `create_key_value` first asks for the account's details,
/// and cannot parse the answer of a 2.9 server.
async fn create(connection: &Connection) -> Result<Store, async_nats::Error> {
    let config = Config {
        name: format!("KV_{BUCKET}"),
        subjects: vec![format!("$KV.{BUCKET}.>")],
        max_messages_per_subject: 1,
        discard: DiscardPolicy::New,
        allow_rollup: true,
        allow_direct: true,
        deny_delete: true,
        ..Config::default()
    };
    connection.jetstream.create_stream(config).await?;
    Ok(connection.jetstream.get_key_value(BUCKET).await?)
}

/// Publishes contracts, and tells for each whether it was new. A known one needs no permission to write.
pub(super) async fn publish(connection: &Connection, contracts: &[Contract]) -> Result<Vec<bool>> {
    let enforceable = |contract: &Contract| {
        let skill = RemoteSkill::new([contract.clone()]).map_err(failed)?;
        Ok(skill.contract().clone())
    };
    let contracts = contracts.iter().map(enforceable).collect::<Result<Vec<_>>>()?;
    let store = match open(connection).await? {
        Some(store) => store,
        None => create(connection).await.map_err(cannot("create the bucket of contracts"))?,
    };

    let (mut are_new, mut refusals) = (Vec::new(), Vec::new());
    for contract in &contracts {
        match read(&store, contract).await?.0.add(contract) {
            Ok(is_new) => are_new.push(is_new),
            Err(refusal) => refusals.push(refusal),
        }
    }
    if !refusals.is_empty() {
        return Err(refused(&refusals.join("\n")));
    }
    let room = connection.client.max_payload().saturating_sub(HEADER_BYTES);
    for (contract, is_new) in contracts.iter().zip(&mut are_new).filter(|(_, is_new)| **is_new) {
        *is_new = write(&store, contract, room).await?;
    }
    Ok(are_new)
}

/// The record, and its revision for a compare-and-set.
async fn read(store: &Store, contract: &Contract) -> Result<(Record, u64)> {
    let action = format!("read the published contracts of `{}`", contract.id());
    let key = subjects::key(contract);
    let Some(entry) = store.entry(&key).await.map_err(cannot(&action))? else {
        return Ok((Record::default(), 0));
    };
    let record = match entry.operation {
        Operation::Put if Record::format_of(&entry.value).is_none() => {
            log!(warn, key, "a value in the bucket of contracts is no record, and is replaced");
            Record::default()
        }
        Operation::Put => Record::read(&key, &entry.value).map_err(cannot(&action))?,
        Operation::Delete | Operation::Purge => Record::default(),
    };
    Ok((record, entry.revision))
}

/// Adds a contract by compare-and-set. After a conflict it is checked again, against the new record.
async fn write(store: &Store, contract: &Contract, room: usize) -> Result<bool> {
    let action = format!("publish `{}` {}", contract.name, contract.version);
    for _ in 0..MOST_TRIES {
        let (mut record, revision) = read(store, contract).await?;
        if !record.add(contract).map_err(|refusal| refused(&refusal))? {
            return Ok(false);
        }
        let value = record.into_bytes(room).map_err(cannot(&action))?;
        match store.update(subjects::key(contract), value.into(), revision).await {
            Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(..20))).await;
            }
            written => return written.map(|_| true).map_err(cannot(&action)),
        }
    }
    Err(cannot(&action)("others keep changing it"))
}

fn refused(diffs: &str) -> Error {
    Error::Refused(format!("the fleet refuses what does not fit its contracts:\n{diffs}"))
}
