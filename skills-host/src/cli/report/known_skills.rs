//! The skills that the commands report on.

use std::collections::{BTreeSet, HashSet};

use skills_core::health::{Settings, Suspension};
use skills_core::{Contract, Registry};

use super::{Passport, Status, UnsettledList};
use crate::cli::history_flag::HistoryFlag;
use crate::cli::{Failure, Remote, Result};
use crate::history::{Fallible, History, Reader};
use crate::selection::{advice_on_name, advice_on_tag, is_named};

/// The linked and remote skills, also disabled ones, and those that only the history knows.
pub(crate) struct KnownSkills {
    pub(crate) history: History,
    linked: Registry,
    others: Vec<Contract>,
    /// The health settings of the server that started last.
    pub(crate) settings: Settings,
}

impl KnownSkills {
    pub(crate) fn of(flag: &HistoryFlag, remote: &Remote) -> Result<Self> {
        let (history, linked) = (flag.history()?, remote.registry()?);
        let (mut others, settings) =
            history.read(|reader| Ok((reader.served()?, reader.settings()?)))?;
        let ids: HashSet<_> = linked.iter().map(Contract::id).collect();
        others.retain(|it| !ids.contains(&it.id()) && !linked.is_disabled(&it.id()));
        Ok(Self { history, linked, others, settings })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Contract> {
        self.linked.iter().chain(self.linked.disabled()).chain(&self.others)
    }

    /// `name@major`, or the newest major of `name`.
    pub(crate) fn get(&self, name: &str) -> Result<&Contract> {
        let named = self.iter().filter(|contract| is_named(contract, name));
        let is_bare = |it: &Contract| match self.linked.get(name) {
            Ok(bare) => bare.version.major == it.version.major,
            Err(_) => self.linked.is_disabled(&it.id()),
        };
        let rank = |it: &&Contract| (is_bare(it), it.version.major);
        named.max_by_key(rank).ok_or_else(|| {
            if self.linked.is_disabled(name) {
                return Failure::new(format!(
                    "`{name}` is retired from the fleet: see `fleet status {name}`"
                ));
            }
            let advice = advice_on_name(name, self.iter());
            Failure::new(format!("there is no skill `{name}`{advice}"))
        })
    }

    /// The skills with these names and this tag. Finding none is an error, or `--check` would pass.
    pub(crate) fn select(&self, names: &[String], tag: Option<&str>) -> Result<Vec<&Contract>> {
        names.iter().try_for_each(|name| self.get(name).map(drop))?;
        let is_chosen = |contract: &&Contract| {
            (names.is_empty() || names.iter().any(|name| is_named(contract, name)))
                && tag.is_none_or(|tag| contract.tags.iter().any(|own| own == tag))
        };
        let chosen: Vec<_> = self.iter().filter(is_chosen).collect();
        match tag {
            _ if !chosen.is_empty() => Ok(chosen),
            Some(tag) => {
                let advice = advice_on_tag(tag, self.iter()).unwrap_or_default();
                Err(Failure::new(format!("no skill matches{advice}")))
            }
            None => Err(Failure::new("there are no skills, in the program or in its history")),
        }
    }

    /// A warning for each linked pipeline that is affected while `skill` is suspended.
    pub(crate) fn consequences(&self, skill: &str) -> BTreeSet<String> {
        let mut lines = BTreeSet::new();
        // A fleet's contract does not name a pipeline's steps, so the program's own one is asked too.
        let own = Registry::linked().ok();
        let pipelines = own.iter().chain([&self.linked]).flat_map(|registry| {
            registry.iter().map(Contract::id).map(|id| (registry.pipeline_steps(&id), id))
        });
        for (stages, pipeline) in pipelines {
            if stages.iter().any(|stage| stage.contract.id() == skill) {
                lines.insert(format!(
                    "{skill} is a step of {pipeline}, which stops there unless a fallback answers"
                ));
            }
            if stages.iter().flat_map(|stage| &stage.undos).any(|undo| undo.id() == skill) {
                lines.insert(format!("{skill} is an undo step of {pipeline}, which still runs, and may leave work that is not undone"));
            }
        }
        lines
    }

    /// The statuses of the chosen skills, the worst first.
    pub(crate) fn statuses(
        &self,
        chosen: &[&Contract],
        unsettled: &UnsettledList,
        remote: &Remote,
    ) -> Result<Vec<Status>> {
        self.assess(chosen, unsettled, remote, |_, _, status| Ok(status))
    }

    /// Their passports, in the same order.
    pub(crate) fn passports(
        &self,
        chosen: &[&Contract],
        unsettled: &UnsettledList,
        remote: &Remote,
    ) -> Result<Vec<Passport>> {
        let mut passports =
            self.assess(chosen, unsettled, remote, |reader, contract, status| {
                let source = self.linked.location(&contract.id()).map(|location| location.file);
                Passport::new(
                    reader,
                    unsettled,
                    contract,
                    status,
                    source,
                    &self.settings.thresholds,
                )
            })?;
        Passport::add_contributors(&mut passports);
        Ok(passports)
    }

    /// Gives `report` each skill's status by the history, a fleet's workers and the journal.
    #[cfg_attr(not(feature = "nats"), expect(unused_variables))]
    fn assess<T>(
        &self,
        chosen: &[&Contract],
        unsettled: &UnsettledList,
        remote: &Remote,
        report: impl Fn(Reader<'_>, &Contract, Status) -> Fallible<T>,
    ) -> Result<Vec<T>> {
        #[cfg(feature = "nats")]
        let workers = super::fleet::Workers::ask(remote)?;
        Ok(self.history.read(|reader| {
            let is_suspended =
                |step: &str| matches!(reader.suspension(step), Ok(Some(Suspension::Operator)));
            let mut all = Vec::new();
            for &contract in chosen {
                let status = Status::stored(reader, contract, &self.settings, Some(unsettled))?;
                #[cfg(feature = "nats")]
                let status = workers.status(status, contract, &self.settings.thresholds, unsettled);
                let blocked_step = self.linked.blocked_step(&status.skill, &is_suspended);
                let status = status.with_blocked_step(blocked_step);
                all.push((contract, status.with_unsettled(unsettled, contract)));
            }
            all.sort_by(|(_, a), (_, b)| a.worst_first(b));
            all.into_iter().map(|(contract, status)| report(reader, contract, status)).collect()
        })?)
    }
}
