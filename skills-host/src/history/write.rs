//! Adding counts, and deleting old ones.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU16;

use rusqlite::{Connection, Params, params};
use serde::Serialize;
use skills_core::health::{Settings, Suspension, Tally};
use skills_core::{Contract, Version};

use super::database::Json;
use super::{DAY, Fallible, HOUR, Reader, SLOT, longest_window, now, seconds};

const DEFAULT_DAYS: u16 = 90;

#[derive(Clone, Copy)]
pub(super) struct Writer<'a>(pub(super) &'a Connection);

/// Tells one recorder's rows from those of the others that share the history.
#[derive(Clone, Copy)]
pub(super) struct RecorderId(i64);

/// A skill's counts, and the time of their last call.
pub(super) type Counts<'a> = (&'a Contract, i64, &'a Tally);

impl RecorderId {
    pub(super) const IMPORT: Self = Self(0);

    pub(super) fn random() -> Self {
        // The keys of a hasher come from the system, so servers that start together differ.
        Self(RandomState::new().hash_one(()).cast_signed())
    }
}

impl Writer<'_> {
    pub(super) fn execute(self, sql: &str, params: impl Params) -> Fallible<()> {
        self.0.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    /// Stores the health settings of a starting recorder, so that reports use the same.
    pub(super) fn begin(self, settings: &Settings, keep_days: Option<NonZeroU16>) -> Fallible<()> {
        self.set_metadata("started", now())?;
        self.set_metadata("settings", settings)?;
        keep_days.map_or(Ok(()), |days| self.set_metadata("keep_days", days))
    }

    pub(super) fn set_metadata(self, name: &str, value: impl Serialize) -> Fallible<()> {
        self.execute("REPLACE INTO facts VALUES (?1, ?2)", params![name, Json(value)])
    }

    /// Adds counts to the totals of their version and of their day.
    pub(super) fn add_to_trends(self, (contract, time, tally): Counts<'_>) -> Fallible<()> {
        self.add_to_version((contract, time, tally))?;
        let (skill, day, version) =
            (contract.id(), time.div_euclid(DAY), contract.version.to_string());
        let sql = "SELECT tally, hours FROM days WHERE (skill, day, version) = (?1, ?2, ?3)";
        let stored = Reader(self.0).rows(sql, params![skill, day, version])?.pop();
        let (mut sum, mut hours): (Tally, [u64; 24]) =
            stored.map(|(Json(sum), Json(hours))| (sum, hours)).unwrap_or_default();
        sum.merge(tally);
        hours[(time.rem_euclid(DAY) / HOUR) as usize] += tally.calls;
        let row = params![skill, day, version, Json(sum), Json(hours)];
        self.execute("REPLACE INTO days VALUES (?1, ?2, ?3, ?4, ?5)", row)
    }

    pub(super) fn add_to_window(
        self,
        recorder: RecorderId,
        skill: &str,
        version: &Version,
        time: i64,
        tally: &Tally,
    ) -> Fallible<()> {
        let (start, version) = (time - time.rem_euclid(SLOT), version.to_string());
        let sql =
            "SELECT tally FROM slots WHERE (skill, start, recorder, version) = (?1, ?2, ?3, ?4)";
        let stored = Reader(self.0).value(sql, params![skill, start, recorder.0, version])?;
        let mut sum: Tally = stored.map(|Json(sum)| sum).unwrap_or_default();
        sum.merge(tally);
        // Health scores do not use these fields, which are most of a tally's size.
        (sum.callers, sum.clusters) = Default::default();
        let row = params![skill, start, recorder.0, version, Json(sum)];
        self.execute("REPLACE INTO slots VALUES (?1, ?2, ?3, ?4, ?5)", row)
    }

    pub(super) fn renew_suspension(
        self,
        recorder: RecorderId,
        skill: &str,
        suspension: Suspension,
    ) -> Fallible<()> {
        let row = params![skill, recorder.0, suspension == Suspension::Operator, now()];
        self.execute("REPLACE INTO suspensions VALUES (?1, ?2, ?3, ?4)", row)
    }

    /// Deletes a restored skill's window and suspensions, of one recorder or of all. Its trends stay.
    pub(super) fn forget_window(self, only: Option<RecorderId>, skill: &str) -> Fallible<()> {
        for table in ["slots", "suspensions"] {
            self.0.execute(
                &format!("DELETE FROM {table} WHERE skill = ?1 AND (?2 IS NULL OR recorder = ?2)"),
                params![skill, only.map(|recorder| recorder.0)],
            )?;
        }
        Ok(())
    }

    /// Deletes the window that any recorder, running or gone, had stored when a fleet restored the
    /// skill. Only the first recorder to hear of it does so, since later rows have newer calls.
    pub(super) fn follow_fleet_restore(self, skill: &str, micros: i64) -> Fallible<()> {
        let name = format!("restored {skill}");
        if Reader(self.0).metadata::<i64>(&name)? >= Some(micros) {
            return Ok(());
        }
        let sql = "DELETE FROM slots WHERE skill = ?1 AND start <= ?2";
        self.execute(sql, params![skill, micros / 1_000_000])?;
        self.set_metadata(&name, micros)
    }

    /// Takes a version's runs out of the window of all recorders. The rows stay, since their calls
    /// may have run on other versions.
    pub(super) fn forget_runs(self, skill: &str, version: &Version) -> Fallible<()> {
        let sql = "UPDATE slots SET tally = json_remove(tally,
                       '$.ran', '$.faults', '$.declined', '$.timeouts', '$.output_nanos')
                   WHERE skill = ?1 AND version = ?2 AND tally ->> 'ran' > 0";
        self.execute(sql, params![skill, version.to_string()])
    }

    /// Applies the retention limit, and gives the time of the oldest moment that is kept.
    pub(super) fn prune(self) -> Fallible<i64> {
        let reader = Reader(self.0);
        let days = reader.metadata("keep_days")?.unwrap_or(DEFAULT_DAYS);
        let oldest = now() - i64::from(days) * DAY;
        let oldest_slot = oldest.max(now() - seconds(longest_window(&reader.settings()?)));
        self.0.execute("DELETE FROM days WHERE day < ?1", [oldest / DAY])?;
        self.0.execute("DELETE FROM slots WHERE start < ?1", [oldest_slot - SLOT])?;
        self.0.execute("DELETE FROM suspensions WHERE last_seen < ?1", [now() - HOUR])?;
        // An operator's orders stand however old they are.
        self.0.execute(
            r#"DELETE FROM notices WHERE micros < ?1 AND notice NOT IN ('"suspend"', '"restore"')"#,
            [oldest * 1_000_000],
        )?;
        Ok(oldest)
    }
}
