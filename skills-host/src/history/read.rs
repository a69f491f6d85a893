//! The queries behind the reports. Each query about a skill reads only that skill's rows.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row, params};
use serde::de::DeserializeOwned;
use skills_core::Version;
use skills_core::health::{Settings, Suspension, Tally};

use super::database::Json;
use super::{DAY, Fallible, SLOT, longest_window, now, seconds};

/// The seconds after which a server that has not renewed a suspension is taken to be gone.
const SUSPENSION_LAPSES: i64 = 10;

/// The days before today that a skill's share of outputs is compared with.
const PAST_DAYS: i64 = 7;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub(super) &'a Connection);

/// What one version of a skill did in one day.
pub(crate) struct Day {
    /// Days since 1970.
    pub(crate) number: i64,
    pub(crate) version: Version,
    pub(crate) tally: Tally,
    /// The calls in each hour.
    pub(crate) hours: [u64; 24],
}

/// The columns of a row, as a tuple.
pub(super) trait Columns: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error> {}
impl<T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>> Columns for T {}

impl Reader<'_> {
    pub(super) fn rows<T: Columns>(self, sql: &str, params: impl Params) -> Fallible<Vec<T>> {
        let mut query = self.0.prepare_cached(sql)?;
        Ok(query.query_map(params, |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// The value that a query for one column gives, unless there is no row or it is `NULL`.
    pub(super) fn value<T: FromSql>(self, sql: &str, params: impl Params) -> Fallible<Option<T>> {
        Ok(self.rows(sql, params)?.pop().and_then(|(value,)| value))
    }

    pub(super) fn metadata<T: DeserializeOwned>(self, name: &str) -> Fallible<Option<T>> {
        Ok(self.value("SELECT value FROM facts WHERE name = ?1", [name])?.map(|Json(value)| value))
    }

    /// The health settings of the recorder that started last.
    pub(crate) fn settings(self) -> Fallible<Settings> {
        Ok(self.metadata("settings")?.unwrap_or_default())
    }

    /// The counts of all processes in the health window, and the versions that ran in it. As in an
    /// executor, the window is extended into the past until it has enough runs.
    pub(crate) fn window(
        self,
        skill: &str,
        settings: &Settings,
    ) -> Fallible<(Tally, BTreeSet<Version>)> {
        let since = |span| now().saturating_sub(seconds(span)) - SLOT;
        let mut query = self.0.prepare_cached(
            "SELECT start, tally, version FROM slots WHERE skill = ?1 AND start > ?2
             ORDER BY start DESC",
        )?;
        let mut rows = query.query(params![skill, since(longest_window(settings))])?;
        let (mut window, mut versions, mut last_start) = (Tally::default(), BTreeSet::new(), None);
        while let Some(row) = rows.next()? {
            let start: i64 = row.get(0)?;
            let is_outside = start <= since(settings.window);
            // A slot has a row for each recorder, so the window may end only between slots.
            let is_next_slot = last_start.replace(start) != Some(start);
            if is_outside && is_next_slot && window.ran >= settings.thresholds.min_calls {
                break;
            }
            let Json::<Tally>(slot) = row.get(1)?;
            if !is_outside || slot.ran > 0 {
                window.merge(&slot);
            }
            if slot.ran > 0 {
                versions.insert(row.get::<_, String>(2)?.parse()?);
            }
        }
        Ok((window, versions))
    }

    /// The runs of the last week, the window's among them, with their faults and declared errors.
    pub(crate) fn past_runs(self, skill: &str) -> Fallible<Tally> {
        let sql =
            "SELECT total(tally ->> 'ran'), total(tally ->> 'faults'), total(tally ->> 'declined')
                   FROM days WHERE skill = ?1 AND day >= ?2";
        let (ran, faults, declined): (f64, f64, f64) =
            self.rows(sql, params![skill, now() / DAY - PAST_DAYS])?.pop().unwrap_or_default();
        let mut runs = Tally::of_runs(ran as u64, faults as u64);
        runs.declined = declined as u64;
        Ok(runs)
    }

    /// The recent counts in steps of five minutes, by their start.
    pub(crate) fn slots(self, skill: &str) -> Fallible<BTreeMap<i64, Tally>> {
        let mut slots = BTreeMap::<_, Tally>::new();
        let sql = "SELECT start, tally FROM slots WHERE skill = ?1";
        for (start, Json(tally)) in self.rows(sql, [skill])? {
            slots.entry(start).or_default().merge(&tally);
        }
        Ok(slots)
    }

    pub(crate) fn days(self, skill: &str, first: i64) -> Fallible<Vec<Day>> {
        let sql = "SELECT day, version, tally, hours FROM days WHERE skill = ?1 AND day >= ?2";
        let day = |(number, version, Json(tally), Json(hours)): (_, String, _, _)| {
            Ok(Day { number, version: version.parse()?, tally, hours })
        };
        self.rows(sql, params![skill, first])?.into_iter().map(day).collect()
    }

    pub(crate) fn last_call(self, skill: &str) -> Fallible<Option<i64>> {
        self.value("SELECT max(last_call) FROM versions WHERE skill = ?1", [skill])
    }

    /// Whether the skill is suspended: by an order that stands, or in a running server.
    pub(crate) fn suspension(self, skill: &str) -> Fallible<Option<Suspension>> {
        if self.notice_summary(skill)?.is_suspended || self.suspended_as(skill)?.is_some() {
            return Ok(Some(Suspension::Operator));
        }
        let sql = "SELECT max(by_operator) FROM suspensions WHERE skill = ?1 AND last_seen > ?2";
        let by_operator = self.value(sql, params![skill, now() - SUSPENSION_LAPSES])?;
        Ok(by_operator.map(|is| if is { Suspension::Operator } else { Suspension::Automatic }))
    }
}
