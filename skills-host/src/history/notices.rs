//! Review verdicts and operators' orders. They are stored in the history, where every server reads them.

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use skills_core::extend::remote::other_id;
use skills_core::{Contract, Executor, Version};

use super::database::Json;
use super::{Fallible, History, Reader, Result, Writer};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Notice {
    Verdict {
        version: Version,
        is_right: bool,
        /// The time of the call. Older verdicts lack it.
        called: Option<i64>,
        /// A fleet has replaced the version, so the verdict no longer counts for the skill's light.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_replaced: bool,
    },
    Suspend,
    Restore,
    /// A program has restored the skill in its own executor, which lifts no operator's order.
    Reset,
}

pub(crate) struct ReviewVerdict {
    pub(crate) time: i64,
    /// The exact time, which no other notice of the history has.
    pub(crate) micros: i64,
    /// The time of the call that was judged.
    pub(crate) called: i64,
    pub(crate) version: Version,
    pub(crate) is_right: bool,
    is_replaced: bool,
}

/// The combined effect of a sequence of notices about one skill.
#[derive(Default)]
pub(crate) struct Notices {
    pub(crate) is_suspended: bool,
    pub(super) restored: Option<Restored>,
    /// When an operator or a program last restored the skill.
    pub(crate) last_restored: Option<i64>,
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

impl Notices {
    fn apply(&mut self, micros: i64, notice: Notice) {
        let time = micros / 1_000_000;
        match notice {
            Notice::Verdict { version, is_right, called, is_replaced } => {
                let called = called.unwrap_or(time);
                self.verdicts.push(ReviewVerdict {
                    time,
                    micros,
                    called,
                    version,
                    is_right,
                    is_replaced,
                });
            }
            Notice::Suspend => self.is_suspended = true,
            Notice::Restore => {
                let follows_order = std::mem::take(&mut self.is_suspended)
                    || self.restored.is_some_and(|earlier| earlier.follows_order);
                self.restored = Some(Restored { micros, follows_order });
                (self.forgotten, self.last_restored) = (self.verdicts.len(), Some(time));
            }
            Notice::Reset => {
                (self.forgotten, self.last_restored) = (self.verdicts.len(), Some(time))
            }
        }
    }

    /// The verdicts that count for the skill's light.
    pub(crate) fn counted_verdicts(&self) -> impl DoubleEndedIterator<Item = &ReviewVerdict> {
        self.current_verdicts().iter().filter(|verdict| !verdict.is_replaced)
    }

    /// The verdicts since the skill was last restored, which count for their versions.
    pub(crate) fn current_verdicts(&self) -> &[ReviewVerdict] {
        &self.verdicts[self.forgotten..]
    }
}

/// The ids whose orders a skill obeys: its own, and the other one that an upstream tool may have.
pub(super) fn ids_of(executor: &Executor, contract: &Contract) -> Vec<String> {
    [contract.id()].into_iter().chain(other_id(executor, contract)).collect()
}

impl History {
    /// Suspends the skills that an operator has suspended. Call it before [`record`](Self::record),
    /// which only logs an order that it cannot read.
    ///
    /// ```no_run
    /// # let executor = skills_core::Executor::builder().build()?;
    /// let history = skills_host::history::History::of_program()?;
    /// history.apply_orders(&executor)?;
    /// let _recorder = history.record(&executor);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is a history and it cannot be read, so that it may hold an order.
    pub fn apply_orders(&self, executor: &Executor) -> Result<()> {
        if self.path().try_exists().is_err_and(|error| error.kind() == ErrorKind::NotADirectory) {
            return Ok(());
        }
        let unlocked =
            || self.database().read_unlocked(|connection| Reader(connection).notices_after(0));
        let read = self.read(|reader| reader.notices_after(0));
        let (summaries, _) = read.or_else(|error| unlocked().ok_or(error))?;
        let is_suspended = |id: &String| summaries.get(id).is_some_and(|it| it.is_suspended);
        for monitor in executor.monitors() {
            if ids_of(executor, monitor.contract()).iter().any(is_suspended) {
                monitor.suspend();
            }
        }
        Ok(())
    }

    pub(crate) fn order(&self, skill: &str, order: &Notice) -> Result<()> {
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

    /// Stores the other id whose orders a skill obeys, since reports have no executor to ask.
    pub(super) fn set_other_id(self, skill: &str, other: Option<String>) -> Fallible<()> {
        match other {
            Some(other) => self.set_metadata(&other_id_key(skill), other),
            None => self.execute("DELETE FROM facts WHERE name = ?1", [other_id_key(skill)]),
        }
    }

    /// Takes the verdicts on a version out of the skill's light. They stay for the trends.
    pub(super) fn forget_verdicts(self, skill: &str, version: &Version) -> Fallible<()> {
        let sql =
            "UPDATE notices SET notice = json_set(notice, '$.verdict.is_replaced', json('true'))
                   WHERE skill = ?1 AND notice ->> '$.verdict.version' = ?2
                       AND notice ->> '$.verdict.is_replaced' IS NULL";
        self.execute(sql, params![skill, version.to_string()])
    }
}

impl Reader<'_> {
    pub(crate) fn notice_summary(self, skill: &str) -> Fallible<Notices> {
        let sql = "SELECT micros, notice FROM notices WHERE skill = ?1 ORDER BY micros";
        let mut notice_summary = Notices::default();
        for (micros, Json(notice)) in self.rows(sql, [skill])? {
            notice_summary.apply(micros, notice);
        }
        Ok(notice_summary)
    }

    /// The skill's other id, if an order to suspend stands under that.
    pub(crate) fn suspended_as(self, skill: &str) -> Fallible<Option<String>> {
        let Some(other) = self.metadata::<String>(&other_id_key(skill))? else { return Ok(None) };
        Ok(self.notice_summary(&other)?.is_suspended.then_some(other))
    }

    /// The ids that `name` stands for, as `name@major` or all majors, whose order to suspend stands.
    pub(crate) fn suspended_ids(self, name: &str) -> Fallible<BTreeSet<String>> {
        let is_named = |id: &str| id == name || id.split_once('@').is_some_and(|it| it.0 == name);
        let notices = self.notices_after(0)?.0.into_iter();
        Ok(notices.filter(|(id, it)| it.is_suspended && is_named(id)).map(|(id, _)| id).collect())
    }

    /// The notices after `key`, for each skill, and the key of the last one.
    pub(crate) fn notices_after(self, mut key: i64) -> Fallible<(HashMap<String, Notices>, i64)> {
        let sql = "SELECT micros, skill, notice FROM notices WHERE micros > ?1 ORDER BY micros";
        let mut notices_after = HashMap::<String, Notices>::new();
        for (micros, skill, Json(notice)) in self.rows(sql, [key])? {
            notices_after.entry(skill).or_default().apply(micros, notice);
            key = micros;
        }
        Ok((notices_after, key))
    }
}

fn other_id_key(skill: &str) -> String {
    format!("other id {skill}")
}
