//! Review verdicts and operators' orders. They are stored in the history, where every server reads them.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use skills_core::Version;

use super::database::Json;
use super::{Error, Fallible, History, Reader, Writer};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Notice {
    Verdict {
        version: Version,
        is_right: bool,
    },
    Suspend,
    Restore,
    /// A program has restored the skill in its own executor, which lifts no operator's order.
    Reset,
}

pub(crate) struct ReviewVerdict {
    pub(crate) time: i64,
    pub(crate) version: Version,
    pub(crate) is_right: bool,
}

/// The combined effect of a sequence of notices about one skill.
#[derive(Default)]
pub(crate) struct NoticeSummary {
    pub(crate) is_suspended: bool,
    pub(super) restored: Option<Restored>,
    /// Oldest first.
    pub(crate) verdicts: Vec<ReviewVerdict>,
    /// How many of the verdicts came before the skill was last restored, and so no longer count.
    forgotten: usize,
}

/// An operator's last order to restore.
#[derive(Clone, Copy)]
pub(super) struct Restored {
    pub(super) micros: i64,
    /// An order to suspend came earlier in the same sequence of notices.
    pub(super) follows_order: bool,
}

impl NoticeSummary {
    fn apply(&mut self, micros: i64, notice: Notice) {
        match notice {
            Notice::Verdict { version, is_right } => {
                self.verdicts.push(ReviewVerdict { time: micros / 1_000_000, version, is_right });
            }
            Notice::Suspend => self.is_suspended = true,
            Notice::Restore => {
                let follows_order = std::mem::take(&mut self.is_suspended)
                    || self.restored.is_some_and(|earlier| earlier.follows_order);
                self.restored = Some(Restored { micros, follows_order });
                self.forgotten = self.verdicts.len();
            }
            Notice::Reset => self.forgotten = self.verdicts.len(),
        }
    }

    /// The verdicts that count for the skill's current health.
    pub(crate) fn current_verdicts(&self) -> &[ReviewVerdict] {
        &self.verdicts[self.forgotten..]
    }
}

impl History {
    pub(crate) fn order(&self, skill: &str, order: &Notice) -> Result<(), Error> {
        self.write(|writer| writer.post(skill, order, None))
    }
}

impl Writer<'_> {
    /// Stores a notice. If one about the same call exists already, the new one is ignored.
    pub(super) fn post(self, skill: &str, notice: &Notice, call_id: Option<&str>) -> Fallible<()> {
        // The key is the time, so that it still grows after the history was deleted. It is at least
        // the last key plus one, so that it also grows when the clock is put back.
        self.0.execute(
            "INSERT OR IGNORE INTO notices
             SELECT max(?1, coalesce(max(micros), 0) + 1), ?2, ?3, ?4 FROM notices",
            params![Timestamp::now().as_microsecond(), skill, Json(notice), call_id],
        )?;
        if matches!(notice, Notice::Restore) {
            self.forget_window(None, skill)?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    pub(crate) fn notice_summary(self, skill: &str) -> Fallible<NoticeSummary> {
        let mut query = self.0.prepare_cached(
            "SELECT micros, notice FROM notices WHERE skill = ?1 ORDER BY micros",
        )?;
        let mut notice_summary = NoticeSummary::default();
        for row in query.query_map([skill], |row| row.try_into())? {
            let (micros, Json(notice)) = row?;
            notice_summary.apply(micros, notice);
        }
        Ok(notice_summary)
    }

    /// The notices after `key`, for each skill, and the key of the last one.
    pub(super) fn notices_after(
        self,
        mut key: i64,
    ) -> Fallible<(HashMap<String, NoticeSummary>, i64)> {
        let mut query = self.0.prepare(
            "SELECT micros, skill, notice FROM notices WHERE micros > ?1 ORDER BY micros",
        )?;
        let mut notices_after = HashMap::<String, NoticeSummary>::new();
        for row in query.query_map([key], |row| row.try_into())? {
            let (micros, skill, Json(notice)) = row?;
            notices_after.entry(skill).or_default().apply(micros, notice);
            key = micros;
        }
        Ok((notices_after, key))
    }
}
