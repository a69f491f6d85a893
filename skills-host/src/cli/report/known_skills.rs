//! The skills that the commands report on.

use std::collections::{BTreeSet, HashSet};

use skills_contract::did_you_mean;
use skills_core::health::Settings;
use skills_core::{Contract, Registry};

use super::{Passport, Status, UnsettledList, Workers};
use crate::cli::{Failure, Remote, Result};
use crate::history::History;
use crate::selection::{advice_on_tag, is_named};

/// The linked and remote skills, also disabled ones, and those that only the history knows.
pub(crate) struct KnownSkills {
    pub(crate) linked: Registry,
    others: Vec<Contract>,
    /// The health settings of the server that started last.
    pub(crate) settings: Settings,
}

impl KnownSkills {
    pub(crate) fn of(history: &History, remote: &Remote) -> Result<Self> {
        let linked = remote.registry()?;
        let (mut others, settings) =
            history.read(|reader| Ok((reader.served()?, reader.settings()?)))?;
        let ids: HashSet<_> = linked.iter().map(Contract::id).collect();
        others.retain(|it| !ids.contains(&it.id()) && !linked.is_disabled(&it.id()));
        Ok(Self { linked, others, settings })
    }

    fn iter(&self) -> impl Iterator<Item = &Contract> {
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
            let spelt_alike =
                |known: &Contract| if name.contains('@') { known.id() } else { known.name.clone() };
            let known: Vec<_> = self.iter().map(spelt_alike).collect();
            let advice = did_you_mean(name, known.iter().map(String::as_str));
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

    /// The passports of the chosen skills, the worst first.
    pub(crate) fn passports(
        &self,
        history: &History,
        unsettled: &UnsettledList,
        chosen: &[&Contract],
        settings: &Settings,
        remote: &Remote,
    ) -> Result<Vec<Passport>> {
        let workers = Workers::ask(remote)?;
        let mut passports: Vec<_> = history.read(|reader| {
            let passports = chosen.iter().map(|contract| {
                let status =
                    Status::overall(reader, &self.linked, contract, settings, &workers, unsettled)?;
                let source = self.linked.location(&contract.id()).map(|location| location.file);
                let passport = Passport::new(
                    reader,
                    unsettled,
                    contract,
                    status,
                    source,
                    &settings.thresholds,
                )?;
                Ok(workers.add_to(passport, unsettled))
            });
            passports.collect()
        })?;
        passports.sort_by(|a, b| a.status.worst_first(&b.status));
        Passport::add_contributors(&mut passports);
        Ok(passports)
    }
}
