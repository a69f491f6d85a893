//! Sampled calls that wait for a verdict. They hold payloads, so they have a private file of their own.

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skills_core::{Contract, Version, health};

use super::database::{Database, Json};
use super::{History, Notice, Reader, Result, Writer};

const TABLES: &str = "
    CREATE TABLE samples (
        call_id TEXT PRIMARY KEY,
        skill   TEXT NOT NULL,
        time    INTEGER NOT NULL,
        sample  TEXT NOT NULL
    );
    CREATE INDEX samples_by_skill ON samples (skill, time);";

/// The most samples of one skill that are kept, and their total size. The oldest are deleted first.
const MOST_WAITING: i64 = 100;
const MOST_BYTES: i64 = 32 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Sample {
    pub(crate) call_id: String,
    pub(crate) skill: String,
    pub(crate) version: Version,
    pub(crate) time: Timestamp,
    pub(crate) caller: String,
    pub(crate) input: Value,
    pub(crate) output: Value,
}

impl Sample {
    pub(super) fn new(contract: &Contract, sample: health::Sample) -> Self {
        Self {
            call_id: sample.call_id.to_string(),
            skill: contract.id(),
            version: sample.version,
            time: sample.at.try_into().unwrap_or_else(|_| Timestamp::now()),
            caller: sample.caller,
            input: sample.input,
            output: sample.output,
        }
    }
}

impl History {
    /// The call id and the skill of each sample that waits, oldest first.
    pub(crate) fn waiting_samples(&self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT call_id, skill FROM samples ORDER BY time, rowid";
        self.samples().read(|connection| Reader(connection).rows(sql, []))
    }

    pub(crate) fn sample(&self, call_id: &str) -> Result<Option<Sample>> {
        let sql = "SELECT sample FROM samples WHERE call_id = ?1";
        let found = self.samples().read(|connection| Reader(connection).value(sql, [call_id]))?;
        Ok(found.map(|Json(sample)| sample))
    }

    /// Stores the verdict, if there is one, and deletes the sample.
    pub(crate) fn settle(&self, sample: &Sample, is_right: Option<bool>) -> Result<()> {
        if let Some(is_right) = is_right {
            let (version, called) = (sample.version.clone(), Some(sample.time.as_second()));
            let verdict = Notice::Verdict { version, is_right, called, is_replaced: false };
            self.write(|writer| writer.post(&sample.skill, &verdict, Some(&sample.call_id)))?;
        }
        let sql = "DELETE FROM samples WHERE call_id = ?1";
        self.samples().write(|connection| Writer(connection).execute(sql, [&sample.call_id]))
    }

    pub(super) fn add_samples(&self, samples: &[Sample]) -> Result<()> {
        self.samples().write(|connection| {
            for sample in samples {
                let row =
                    params![sample.call_id, sample.skill, sample.time.as_second(), Json(sample)];
                Writer(connection).execute("REPLACE INTO samples VALUES (?1, ?2, ?3, ?4)", row)?;
            }
            let mut trim = connection.prepare(
                "DELETE FROM samples WHERE rowid IN (
                     SELECT id FROM (
                         SELECT rowid AS id, count(*) OVER newer AS place,
                                sum(octet_length(sample)) OVER newer AS bytes
                         FROM samples WHERE skill = ?1
                         WINDOW newer AS (ORDER BY time DESC, rowid DESC))
                     WHERE place > ?2 OR bytes > ?3)",
            )?;
            for of_one_skill in samples.chunk_by(|a, b| a.skill == b.skill) {
                trim.execute(params![of_one_skill[0].skill, MOST_WAITING, MOST_BYTES])?;
            }
            Ok(())
        })
    }

    pub(super) fn prune_samples(&self, oldest: i64) -> Result<()> {
        let samples = self.samples();
        if !samples.path.exists() {
            return Ok(());
        }
        let sql = "DELETE FROM samples WHERE time < ?1";
        samples.write(|connection| Writer(connection).execute(sql, [oldest]))
    }

    fn samples(&self) -> Database {
        let path = self.folder.join("samples.sqlite3");
        Database { path, tables: TABLES, holds_payloads: true, busy_timeout: self.busy_timeout }
    }
}
