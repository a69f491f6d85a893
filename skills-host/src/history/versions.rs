//! The log of each skill's versions.

use rusqlite::{Params, params};
use skills_core::Contract;

use super::database::Json;
use super::write::Counts;
use super::{Fallible, Reader, Writer};
use crate::diff::compare_within;

/// One version of a skill, and all that it has done.
pub(crate) struct Release {
    pub(crate) contract: Contract,
    /// The file that defines the skill.
    pub(crate) source: Option<String>,
    /// How the contract differs from the version before, in words.
    pub(crate) changes: Vec<String>,
    /// `None` for a version that was never served.
    pub(crate) first_seen: Option<i64>,
    pub(crate) last_fault: Option<i64>,
    pub(crate) ran: u64,
    pub(crate) faults: u64,
}

impl Writer<'_> {
    /// Enters a version in the log, or brings its entry up to date.
    pub(super) fn register(
        self,
        contract: &Contract,
        source: Option<&str>,
        time: i64,
    ) -> Fallible<()> {
        let (skill, version) = (contract.id(), contract.version.to_string());
        let mut update = self.0.prepare_cached(
            "UPDATE versions SET source = ?4, last_seen = max(last_seen, ?5)
             WHERE (skill, version, contract) = (?1, ?2, ?3)",
        )?;
        if update.execute(params![skill, version, Json(contract), source, time])? == 0 {
            // The changes are stored, since comparing schemas is too slow to repeat for each report.
            let changes = Reader(self.0).changes(contract)?;
            self.0.execute(
                "INSERT INTO versions (skill, version, contract, source, changes, first_seen, last_seen)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6)
                 ON CONFLICT DO UPDATE SET contract = ?3, source = ?4, changes = ?5, last_seen = ?6",
                params![skill, version, Json(contract), source, Json(changes), time],
            )?;
        }
        Ok(())
    }

    pub(super) fn add_to_version(self, (contract, time, tally): Counts<'_>) -> Fallible<()> {
        let (ran, faults) = (i64::try_from(tally.ran)?, i64::try_from(tally.faults)?);
        let mut update = self.0.prepare_cached(
            "UPDATE versions SET ran = ran + ?4, faults = faults + ?5,
                 first_seen = min(first_seen, ?3), last_seen = max(last_seen, ?3),
                 last_call = max(coalesce(last_call, ?3), ?3),
                 last_fault = iif(?5 > 0, max(coalesce(last_fault, ?3), ?3), last_fault)
             WHERE (skill, version) = (?1, ?2)",
        )?;
        let values = params![contract.id(), contract.version.to_string(), time, ran, faults];
        if update.execute(values)? == 0 {
            self.register(contract, None, time)?;
            update.execute(values)?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// The newest contract of each skill that was registered or called since a recorder last
    /// registered its skills, which it does at its start and whenever they change.
    pub(crate) fn served(self) -> Fallible<Vec<Contract>> {
        let started: i64 = self.metadata("started")?.unwrap_or(i64::MIN);
        let sql = "SELECT contract FROM versions WHERE last_seen >= ?1";
        let mut contracts = self.contracts(sql, [started])?;
        contracts.sort_by(|a, b| a.name.cmp(&b.name).then(b.version.cmp(&a.version)));
        contracts.dedup_by_key(|contract| contract.id());
        Ok(contracts)
    }

    /// The versions of `contract`'s major by first use. Its own comes last if it was never served.
    pub(crate) fn releases(self, contract: &Contract) -> Fallible<Vec<Release>> {
        let sql = "SELECT contract, source, changes, first_seen, last_fault, ran, faults
                   FROM versions WHERE skill = ?1 ORDER BY first_seen, rowid";
        let mut releases = Vec::new();
        for row in self.rows(sql, [contract.id()])? {
            let (Json(contract), source, Json(changes), first_seen, last_fault, ran, faults) = row;
            let (ran, faults) = (i64::try_into(ran)?, i64::try_into(faults)?);
            releases.push(Release {
                contract,
                source,
                changes,
                first_seen,
                last_fault,
                ran,
                faults,
            });
        }
        if releases.iter().all(|release| release.contract.version != contract.version) {
            let (contract, changes) = (contract.clone(), self.changes(contract)?);
            releases.push(Release {
                contract,
                source: None,
                changes,
                first_seen: None,
                last_fault: None,
                ran: 0,
                faults: 0,
            });
        }
        Ok(releases)
    }

    fn contracts(self, sql: &str, params: impl Params) -> Fallible<Vec<Contract>> {
        Ok(self.rows(sql, params)?.into_iter().map(|(Json(contract),)| contract).collect())
    }

    /// How a contract differs from the highest version below it, of any major.
    fn changes(self, contract: &Contract) -> Fallible<Vec<String>> {
        // `A` follows `@` in ASCII, so the range holds every `name@major`.
        let sql = "SELECT contract FROM versions WHERE skill > ?1 || '@' AND skill < ?1 || 'A'";
        let known = self.contracts(sql, [&contract.name])?;
        let earlier = known.iter().filter(|known| known.version < contract.version);
        let previous = earlier.max_by_key(|known| &known.version);
        let findings = previous.map(|previous| compare_within(previous, contract, 0).findings);
        Ok(findings.iter().flatten().map(ToString::to_string).collect())
    }
}
