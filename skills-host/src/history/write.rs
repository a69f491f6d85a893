//! Adding counts, and deleting old ones.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU16;

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use skills_core::Contract;
use skills_core::health::{Settings, Suspension, Tally};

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
    /// Stores the health settings of a starting recorder, so that reports use the same.
    pub(super) fn begin(self, settings: &Settings, keep_days: Option<NonZeroU16>) -> Fallible<()> {
        self.set_metadata("started", now())?;
        self.set_metadata("settings", settings)?;
        keep_days.map_or(Ok(()), |days| self.set_metadata("keep_days", days))
    }

    fn set_metadata(self, name: &str, value: impl Serialize) -> Fallible<()> {
        self.0.execute("REPLACE INTO facts VALUES (?1, ?2)", params![name, Json(value)])?;
        Ok(())
    }

    /// Adds counts to the totals of their version and of their day.
    pub(super) fn add_to_trends(self, (contract, time, tally): Counts<'_>) -> Fallible<()> {
        self.add_to_version((contract, time, tally))?;
        let (skill, day, version) =
            (contract.id(), time.div_euclid(DAY), contract.version.to_string());
        let (Json(mut sum), Json(mut hours)): (Json<Tally>, Json<[u64; 24]>) = self
            .0
            .prepare_cached(
                "SELECT tally, hours FROM days WHERE (skill, day, version) = (?1, ?2, ?3)",
            )?
            .query_row(params![skill, day, version], |row| row.try_into())
            .optional()?
            .unwrap_or_else(|| (Json(Tally::default()), Json([0; 24])));
        sum.merge(tally);
        hours[(time.rem_euclid(DAY) / HOUR) as usize] += tally.calls;
        self.0
            .prepare_cached("REPLACE INTO days VALUES (?1, ?2, ?3, ?4, ?5)")?
            .execute(params![skill, day, version, Json(sum), Json(hours)])?;
        Ok(())
    }

    pub(super) fn add_to_window(self, recorder: RecorderId, counts: Counts<'_>) -> Fallible<()> {
        let (contract, time, tally) = counts;
        let (skill, start, version) =
            (contract.id(), time - time.rem_euclid(SLOT), contract.version.to_string());
        let stored: Option<Json<Tally>> = self
            .0
            .prepare_cached(
                "SELECT tally FROM slots WHERE (skill, start, recorder, version) = (?1, ?2, ?3, ?4)",
            )?
            .query_row(params![skill, start, recorder.0, version], |row| row.get(0))
            .optional()?;
        let mut sum = stored.map(|stored| stored.0).unwrap_or_default();
        sum.merge(tally);
        // Health scores do not use these fields, which are most of a tally's size.
        (sum.callers, sum.clusters) = Default::default();
        self.0
            .prepare_cached("REPLACE INTO slots VALUES (?1, ?2, ?3, ?4, ?5)")?
            .execute(params![skill, start, recorder.0, version, Json(sum)])?;
        Ok(())
    }

    pub(super) fn renew_suspension(
        self,
        recorder: RecorderId,
        skill: &str,
        suspension: Suspension,
    ) -> Fallible<()> {
        self.0
            .prepare_cached("REPLACE INTO suspensions VALUES (?1, ?2, ?3, ?4)")?
            .execute(params![skill, recorder.0, suspension == Suspension::Operator, now()])?;
        Ok(())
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
