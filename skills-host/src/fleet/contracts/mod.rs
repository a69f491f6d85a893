//! The key-value bucket that has a [`Record`] of contracts for each name and major, and the
//! [`Steering`] of each name.

mod catalog;
mod record;

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::kv::{Operation, Store};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use skills_core::Contract;
use skills_core::extend::fleet::enforceable;
use skills_core::extend::log::log;
use tokio::time::timeout;

use super::steering::Steering;
use super::{Connection, Error, Fallible, Result, cannot, failed, streams, subjects};
pub(super) use catalog::{Catalog, Following, Major, POLL_INTERVAL};
pub(super) use record::Record;

/// Of each value in the bucket.
pub(super) const FORMAT: u32 = 1;
const BUCKET: &str = "skills_contracts";
const BUCKET_BYTES: i64 = 64 << 20;
const MOST_TRIES: u32 = 50;

/// The bucket, open for writing.
pub(super) struct Bucket<'a> {
    connection: &'a Connection,
    store: Store,
}

impl<'a> Bucket<'a> {
    /// Creates it unless it exists.
    pub(super) async fn open(connection: &'a Connection) -> Result<Self> {
        let opening = async {
            streams::ensure(connection, streams::bucket(BUCKET, BUCKET_BYTES)).await?;
            Fallible::Ok(connection.jetstream.get_key_value(BUCKET).await?)
        };
        Ok(Self {
            connection,
            store: opening.await.map_err(cannot("open the bucket of contracts"))?,
        })
    }

    /// Publishes contracts, and tells for each whether it was new. A known one needs no permission to write.
    pub(super) async fn publish(&self, contracts: &[Contract]) -> Result<Vec<bool>> {
        let contracts =
            contracts.iter().map(|contract| enforceable(contract.clone()).map_err(failed));
        let contracts = contracts.collect::<Result<Vec<_>>>()?;
        let catalog = Catalog::load(self.connection).await?;
        let (mut are_new, mut refusals) = (Vec::new(), Vec::new());
        // Each must also fit those before it, so the records are kept as they will be.
        let mut records = HashMap::new();
        for contract in &contracts {
            let record = match records.entry(subjects::key(contract)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let (value, _) = self.read(new.key()).await?;
                    new.insert(record(contract, value.as_deref())?)
                }
            };
            match record.add(contract, catalog.steering(&contract.name)) {
                Ok(is_new) => are_new.push(is_new),
                Err(refusal) => refusals.push(refusal),
            }
        }
        if !refusals.is_empty() {
            return Err(refused(&refusals.join("\n")));
        }
        for (contract, is_new) in contracts.iter().zip(&mut are_new) {
            let kept = self.keep_bare_name(&contract.name, &contracts, &catalog).await;
            if *is_new {
                kept?;
                *is_new = self.add(contract, catalog.steering(&contract.name)).await?;
            } else if let Err(error) = kept {
                log!(warn, "{error}");
            }
        }
        let is_new_major =
            |it: &&Contract| catalog.majors(&it.name).all(|(major, _)| major != it.version.major);
        let mut new_majors = contracts.iter().filter(is_new_major).peekable();
        if new_majors.peek().is_some() {
            // Another process may have published another major meanwhile.
            let latest = Catalog::load(self.connection).await?;
            for Contract { name, version, .. } in new_majors {
                self.keep_bare_name(name, &[], &latest).await?;
                if let Some(held) = latest.bare_major(name).filter(|&it| it < version.major) {
                    log!(
                        warn,
                        "`{name}` still means `{name}@{held}`, until `fleet promote {name} {version}`"
                    );
                }
            }
        }
        Ok(are_new)
    }

    /// Stores which major has the bare name, if the name has several with the `coming` contracts.
    /// It is the one that has it now, or else the newest.
    async fn keep_bare_name(
        &self,
        name: &str,
        coming: &[Contract],
        catalog: &Catalog,
    ) -> Result<()> {
        let coming = coming.iter().filter(|it| it.name == name).map(|it| it.version.major);
        let majors =
            BTreeSet::from_iter(catalog.majors(name).map(|(major, _)| major).chain(coming));
        let choose = |steering: &Steering| {
            let newest = majors.iter().rfind(|&&it| !catalog.has_retired(name, it, steering));
            catalog.bare_major_under(name, steering).or(newest.copied()).or(steering.major)
        };
        if majors.len() > 1 && choose(catalog.steering(name)) != catalog.steering(name).major {
            let keep = |steering: &mut Steering| {
                steering.major = choose(steering);
                Ok(())
            };
            self.steer(name, keep).await?;
        }
        Ok(())
    }

    async fn add(&self, contract: &Contract, steering: &Steering) -> Result<bool> {
        let room = self.connection.room();
        let action = format!("publish `{}` {}", contract.name, contract.version);
        self.update(&subjects::key(contract), &action, |value| {
            let mut record = record(contract, value)?;
            let is_new = record.add(contract, steering).map_err(|refusal| refused(&refusal))?;
            is_new.then(|| record.into_bytes(room).map_err(cannot(&action))).transpose()
        })
        .await
    }

    /// Changes a skill's orders, and gives them as they then are. `change` may be called again.
    pub(super) async fn steer(
        &self,
        name: &str,
        mut change: impl FnMut(&mut Steering) -> Result<()>,
    ) -> Result<Steering> {
        let (action, mut steering) =
            (format!("store the orders for `{name}`"), Steering::default());
        self.update(&subjects::steering(name), &action, |value| {
            let before = value.map(Steering::read).transpose().map_err(cannot(&action))?;
            let before = before.unwrap_or_default();
            steering = before.clone();
            change(&mut steering)?;
            let has_changed = steering != before;
            steering.serial += u64::from(has_changed);
            Ok(has_changed.then(|| steering.to_bytes()))
        })
        .await?;
        Ok(steering)
    }

    /// Writes back the orders that a server has lost with its data. They also replace a choice of
    /// major that a publisher has made since, in ignorance of them.
    pub(super) async fn restore(&self, name: &str, steering: &Steering) -> Result<()> {
        let key = subjects::steering(name);
        let is_lost = |value: &[u8]| {
            Steering::read(value).is_ok_and(|it| it.is_first_choice() && it != *steering)
        };
        let (value, revision) = self.read(&key).await?;
        if revision == 0 || value.as_deref().is_some_and(is_lost) {
            let write =
                |value: Option<&[u8]>| Ok(value.is_none_or(is_lost).then(|| steering.to_bytes()));
            self.update(&key, &format!("restore the orders for `{name}`"), write).await?;
        }
        Ok(())
    }

    /// Changes a value by compare-and-set, and tells whether `change` gave a new one.
    async fn update(
        &self,
        key: &str,
        action: &str,
        mut change: impl FnMut(Option<&[u8]>) -> Result<Option<Vec<u8>>>,
    ) -> Result<bool> {
        for _ in 0..MOST_TRIES {
            let (value, revision) = self.read(key).await?;
            let Some(value) = change(value.as_deref())? else { return Ok(false) };
            let value = Bytes::from(value);
            // A write that is repeated after it has arrived is a conflict, and so is made anew.
            let write = |wait| self.write(key, value.clone(), revision, wait);
            if streams::patiently(write).await.map_err(cannot(action))? {
                return Ok(true);
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..20))).await;
        }
        Err(cannot(action)("others keep changing it"))
    }

    /// Tells whether the key still had this revision.
    async fn write(
        &self,
        key: &str,
        value: Bytes,
        revision: u64,
        wait: Duration,
    ) -> Fallible<bool> {
        let Connection { jetstream, domain, .. } = self.connection;
        let prefix =
            domain.as_ref().map_or_else(String::new, |domain| format!("$JS.{domain}.API."));
        let headers = streams::compare_and_set(key, revision);
        let subject = format!("{prefix}$KV.{BUCKET}.{key}");
        let writing =
            async { jetstream.publish_with_headers(subject, headers, value).await?.await };
        match self.connection.unless_denied(key, timeout(wait, writing)).await?? {
            Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(false),
            stored => Ok(!stored?.duplicate),
        }
    }

    /// The value, and its revision for a compare-and-set.
    async fn read(&self, key: &str) -> Result<(Option<Bytes>, u64)> {
        let read = |wait| async move { Ok(timeout(wait, self.store.entry(key)).await??) };
        let entry =
            streams::patiently(read).await.map_err(cannot(format!("read the key `{key}`")))?;
        let parts =
            entry.map(|it| ((it.operation == Operation::Put).then_some(it.value), it.revision));
        Ok(parts.unwrap_or_default())
    }
}

/// The format's number, or `None` if the value is no record at all.
fn format_of(value: &[u8]) -> Option<u32> {
    #[derive(serde::Deserialize)]
    struct Head {
        format: u32,
    }
    serde_json::from_slice(value).ok().map(|Head { format }| format)
}

/// Reads a value of the bucket, which is a record of `what`.
pub(super) fn parse<T: DeserializeOwned>(value: &[u8], what: &str) -> Result<T, String> {
    match format_of(value) {
        Some(FORMAT) => serde_json::from_slice(value).map_err(|error| error.to_string()),
        Some(other) => Err(format!("they are in format {other}, and this release reads {FORMAT}")),
        None => Err(format!("the value is no record of {what}")),
    }
}

/// The record in the value of a contract's key.
fn record(contract: &Contract, value: Option<&[u8]>) -> Result<Record> {
    let key = subjects::key(contract);
    match value {
        Some(value) if format_of(value).is_some() => Record::read(&key, value)
            .map_err(cannot(format!("read the published contracts of `{}`", contract.id()))),
        Some(_) => {
            log!(warn, key, "a value in the bucket of contracts is no record, and is replaced");
            Ok(Record::default())
        }
        None => Ok(Record::default()),
    }
}

pub(super) fn refused(diffs: &str) -> Error {
    Error::Refused(format!("the fleet refuses what does not fit its contracts:\n{diffs}"))
}
