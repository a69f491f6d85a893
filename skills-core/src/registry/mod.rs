//! The skills of a program, by name.

mod entry;
mod missing_fields;
mod pipelines;
mod resources;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use skills_contract::did_you_mean;
use skills_schema::wording::shorten;

use crate::{BuildError, CallError, Contract, Location, Problem, codes};
pub(crate) use entry::{Body, Entry};
pub use pipelines::PipelineStep;

/// What to tell a user who misses a skill.
pub const LINKING_ADVICE: &str =
    "a crate that the program never names is not linked, so add `use that_crate as _;`";

/// A set of skills and their contracts, ordered by name and major.
///
/// ```standalone_crate
/// use skills_core::{Registry, skill};
///
/// /// Counts the words of a text.
/// #[skill(version = "2.1.0", tags = ["text"])]
/// fn text_count_words(text: &str) -> usize {
///     text.split_whitespace().count()
/// }
///
/// let registry = Registry::linked()?;
/// assert_eq!(registry.get("text_count_words@2")?.version.minor, 1);
/// assert_eq!(registry.with_tag("text").count(), 1);
/// assert_eq!(registry.in_domain("text").count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Registry {
    pub(crate) entries: Vec<Arc<Entry>>,
    by_name: AHashMap<Box<str>, Majors>,
    pub(crate) has_fleet: bool,
    /// The skills that an operator has taken out.
    disabled: Vec<(Arc<Entry>, Removal)>,
}

/// How an operator has taken a skill out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Removal {
    Disabled,
    Retired,
}

/// The entries of one name.
struct Majors {
    /// Oldest first.
    all: Range<usize>,
    /// The one that the bare name means: the newest, unless a fleet says otherwise.
    /// There is none while that one is disabled or missing, since no other may take its calls.
    bare: Option<usize>,
}

/// The skill that a call is for.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    /// A bare name, or `name@major`.
    Named(&'a str),
    Pinned(&'a str, u64),
}

impl Registry {
    /// Every skill that is linked into the program. It needs none of their dependencies.
    ///
    /// # Errors
    ///
    /// If two skills share a name and a major.
    pub fn linked() -> Result<Self, BuildError> {
        let registry = Self::new(Entry::all_linked());
        BuildError::check(registry.duplicates())?;
        Ok(registry)
    }

    /// Contracts that have no code behind them, such as those read from files. They can be looked
    /// up, verified and given a [dry run](Self::dry_run).
    pub fn from_contracts(contracts: impl IntoIterator<Item = (Contract, Location)>) -> Self {
        let entry = |(contract, location)| Entry::registered(contract, Body::absent(), location);
        Self::new(contracts.into_iter().map(entry).collect())
    }

    pub(crate) fn new(entries: Vec<Entry>) -> Self {
        Self::of(entries.into_iter().map(Arc::new).collect())
    }

    /// This process's skills and a fleet's. A remote skill replaces a linked one of the same name
    /// and major, unless that one `stays`. It never replaces a registered one.
    pub(crate) fn joined(
        mut own: Vec<Arc<Entry>>,
        remote: impl Iterator<Item = Arc<Entry>>,
        has_fleet: bool,
        stays: impl Fn(&Entry) -> bool,
    ) -> Self {
        let id = |entry: &Arc<Entry>| (entry.name.clone(), entry.major);
        let mut remote: AHashMap<_, _> = remote.map(|entry| (id(&entry), entry)).collect();
        let is_kept = |entry: &&Arc<Entry>| entry.source().is_none() || stays(entry);
        let kept: AHashSet<_> = own.iter().filter(is_kept).map(id).collect();
        remote.retain(|id, _| !kept.contains(id));
        own.retain(|entry| !remote.contains_key(&id(entry)));
        own.extend(remote.into_values());
        Self { has_fleet, ..Self::of(own) }
    }

    pub(crate) fn of(mut entries: Vec<Arc<Entry>>) -> Self {
        entries.sort_by(|a, b| (&a.name, a.major, a.location).cmp(&(&b.name, b.major, b.location)));
        let mut by_name = AHashMap::with_capacity(entries.len());
        for (index, entry) in entries.iter().enumerate() {
            let first = Majors { all: index..index, bare: None };
            let majors = by_name.entry(entry.name.clone()).or_insert(first);
            (majors.all.end, majors.bare) = (index + 1, Some(index));
        }
        Self { entries, by_name, has_fleet: false, disabled: Vec::new() }
    }

    /// Lets these names mean these majors, or nothing where the registry lacks those.
    pub(crate) fn with_bare_names<'a>(mut self, all: impl Iterator<Item = (&'a str, u64)>) -> Self {
        for (name, major) in all {
            let index = self.position(Target::Pinned(name, major));
            self.by_name.get_mut(name).into_iter().for_each(|majors| majors.bare = index);
        }
        self
    }

    /// The registry without some of its skills, or `None` if there are no such.
    pub(crate) fn without(&self, removal: impl Fn(&Entry) -> Option<Removal>) -> Option<Self> {
        let (mut disabled, mut enabled) = (Vec::new(), Vec::new());
        for entry in self.entries.iter().cloned() {
            match removal(&entry) {
                Some(removal) => disabled.push((entry, removal)),
                None => enabled.push(entry),
            }
        }
        if disabled.is_empty() {
            return None;
        }
        // A pipeline's contract is made once, from those of its steps, so it must see all of them.
        for index in (0..self.entries.len()).filter(|&it| self.entries[it].plan().is_some()) {
            self.contract(index);
        }
        let mut enabled = Self { has_fleet: self.has_fleet, disabled, ..Self::of(enabled) };
        for (name, Majors { all, bare }) in &mut enabled.by_name {
            let major = self.by_name[name].bare.map(|index| self.entries[index].major);
            *bare = all.clone().find(|&index| Some(enabled.entries[index].major) == major);
        }
        Some(enabled)
    }

    /// The contract of `name@major`, or of the newest major of a bare name that does not
    /// [await its promotion](Self::awaits_promotion).
    ///
    /// # Errors
    ///
    /// `SKILL_NOT_FOUND`, with the nearest name or the majors that there are.
    pub fn get(&self, name: &str) -> Result<&Contract, CallError> {
        Ok(self.contract(self.find(Target::Named(name))?))
    }

    /// Whether this is a new major of a fleet's skill, whose bare name still means an older one.
    /// While the major that has the name is disabled, this holds for all the others.
    pub fn awaits_promotion(&self, contract: &Contract) -> bool {
        let majors = self.by_name.get(contract.name.as_str());
        let is_older = |bare: usize| self.entries[bare].major < contract.version.major;
        majors.is_some_and(|majors| majors.bare.is_none_or(is_older))
    }

    /// Whether `name` or `name@major` is left out because it is disabled, or retired from its fleet.
    pub fn is_disabled(&self, name: &str) -> bool {
        self.removal(name).is_some()
    }

    fn removal(&self, name: &str) -> Option<Removal> {
        let is_named =
            |it: &Entry| *it.name == *name || format!("{}@{}", it.name, it.major) == name;
        self.disabled.iter().filter(|(it, _)| is_named(it)).map(|&(_, removal)| removal).min()
    }

    /// The skills that are left out because they are disabled. Retired ones are not among them.
    pub fn disabled(&self) -> impl Iterator<Item = &Contract> {
        let disabled = self.disabled.iter().filter(|(_, removal)| *removal == Removal::Disabled);
        // `without` has completed the contracts of pipelines.
        disabled.map(|(entry, _)| entry.contract_with(|_| {}))
    }

    /// As [`Executor::takes_context`](crate::Executor::takes_context), before there is an executor.
    pub fn takes_context(&self, name: &str) -> bool {
        let index = self.position(Target::Named(name));
        index.is_some_and(|index| self.entries[index].takes_context(self.contract(index)))
    }

    /// Where the skill is defined.
    pub fn location(&self, name: &str) -> Option<Location> {
        Some(self.entries[self.position(Target::Named(name))?].location)
    }

    /// Each skill's name. Unlike [`iter`](Self::iter) it makes no contract, which for a pipeline
    /// must wait until the registry has all its steps.
    pub fn names(&self) -> Vec<&str> {
        self.entries.iter().map(|entry| &*entry.name).collect()
    }

    /// Every major of every skill.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Contract> {
        (0..self.entries.len()).map(|index| self.contract(index))
    }

    /// The skills with this tag.
    pub fn with_tag(&self, tag: &str) -> impl Iterator<Item = &Contract> {
        self.iter().filter(move |contract| contract.tags.iter().any(|own| own == tag))
    }

    /// The skills whose names begin with these whole words: `text` finds
    /// `text_repeat`, and not `texture_load`.
    pub fn in_domain(&self, domain: &str) -> impl Iterator<Item = &Contract> {
        let domain = domain.trim_end_matches(['_', '-']);
        let is_inside = move |name: &str| {
            name.strip_prefix(domain)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '-']))
        };
        (0..self.entries.len())
            .filter(move |&index| is_inside(&self.entries[index].name))
            .map(|index| self.contract(index))
    }

    /// Checks these contracts as [`Builder::build`](crate::Builder::build) does.
    ///
    /// # Errors
    ///
    /// With each schema that is invalid or that no value can satisfy.
    pub fn verify<'a>(
        &self,
        contracts: impl IntoIterator<Item = &'a Contract>,
    ) -> Result<(), BuildError> {
        let position = |contract: &Contract| {
            self.position(Target::Pinned(&contract.name, contract.version.major))
        };
        let indexes = contracts.into_iter().filter_map(position);
        BuildError::check(indexes.flat_map(|index| self.problems(index)).collect())
    }

    #[inline]
    pub(crate) fn contract(&self, index: usize) -> &Contract {
        let entry = &self.entries[index];
        entry.contract_with(|contract| {
            if let Some(plan) = entry.plan() {
                pipelines::complete(contract, &plan, self);
            }
        })
    }

    pub(crate) fn problems(&self, index: usize) -> Vec<Problem> {
        let (entry, contract) = (&self.entries[index], self.contract(index));
        let mut problems = entry.problems(contract);
        let of_steps = entry.plan().map(|plan| pipelines::problems(contract, &plan, self));
        problems.extend(resources::clash(contract, self).map(|message| entry.problem(&message)));
        problems.extend(of_steps.iter().flatten().map(|message| entry.problem(message)));
        problems
    }

    /// The entry that this one names as its fallback, if there is one.
    pub(crate) fn fallback_of(&self, index: usize) -> Option<usize> {
        self.position(Target::Named(&self.contract(index).fallback.as_ref()?.skill))
    }

    /// The entries that this one names as its steps, its undo steps and its fallback.
    pub(crate) fn dependencies(&self, index: usize) -> impl Iterator<Item = usize> {
        let steps = self.entries[index].plan().into_iter().flat_map(|plan| plan.entries(self));
        steps.chain(self.fallback_of(index))
    }

    /// The skill, and the steps, undo steps and fallbacks that calling it may reach.
    pub fn reachable(&self, name: &str) -> Vec<&Contract> {
        self.reachable_entries(name).into_iter().map(|index| self.contract(index)).collect()
    }

    /// Whether the skill comes from a source other than a fleet, such as another MCP server.
    pub fn is_foreign(&self, name: &str) -> bool {
        self.position(Target::Named(name)).is_some_and(|index| self.entries[index].is_foreign())
    }

    pub(crate) fn reachable_entries(&self, name: &str) -> Vec<usize> {
        let mut found = Vec::new();
        let mut waiting = Vec::from_iter(self.position(Target::Named(name)));
        while let Some(index) = waiting.pop() {
            if !found.contains(&index) {
                found.push(index);
                waiting.extend(self.dependencies(index));
            }
        }
        found
    }

    pub(crate) fn duplicates(&self) -> Vec<Problem> {
        (self.entries.array_windows())
            .filter(|[first, second]| (&first.name, first.major) == (&second.name, second.major))
            .map(|[first, second]| {
                let other = first.location;
                second.problem(&format!(
                    "also defined at {other}: give one of them another name or major"
                ))
            })
            .collect()
    }

    /// The entries of a bare name, oldest first.
    pub(crate) fn majors(&self, name: &str) -> Option<Range<usize>> {
        Some(self.by_name.get(name)?.all.clone())
    }

    #[inline]
    pub(crate) fn position(&self, target: Target<'_>) -> Option<usize> {
        let (name, major) = match target {
            Target::Pinned(name, major) => (name, major),
            Target::Named(name) => match self.by_name.get(name) {
                Some(majors) => return majors.bare,
                None => name
                    .split_once('@')
                    .and_then(|(name, major)| Some((name, major.parse().ok()?)))?,
            },
        };
        self.majors(name)?.find(|&index| self.entries[index].major == major)
    }

    #[inline]
    pub(crate) fn find(&self, target: Target<'_>) -> Result<usize, CallError> {
        self.position(target)
            .ok_or_else(|| CallError::new(codes::SKILL_NOT_FOUND, self.not_found(target)))
    }

    #[cold]
    fn not_found(&self, target: Target<'_>) -> String {
        let asked = target.to_string();
        let name = asked.split('@').next().unwrap_or_default();
        if let Some(removal) = self.removal(&asked) {
            return removal.message(&asked);
        }
        let advice = match self.by_name.get(name) {
            Some(majors) => {
                let id = |index: usize| format!("`{name}@{}`", self.entries[index].major);
                format!("; use {}", Vec::from_iter(majors.all.clone().map(id)).join(" or "))
            }
            None => did_you_mean(name, self.by_name.keys().map(AsRef::as_ref)),
        };
        let advice = match (advice.is_empty(), self.has_fleet) {
            (false, _) => &advice,
            (true, true) => "; the fleet has no contract for it, so start a worker that offers it",
            (true, false) if self.entries.iter().any(|entry| entry.is_remote) => "",
            (true, false) => &format!("; {LINKING_ADVICE}"),
        };
        format!("there is no skill `{asked}`{advice}")
    }
}

impl Removal {
    pub(crate) fn message(self, skill: &str) -> String {
        match self {
            Self::Disabled => format!("`{skill}` is disabled by the operator"),
            Self::Retired => format!("`{skill}` is retired from the fleet"),
        }
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => write!(f, "{}", shorten(name, 100).escape_debug()),
            Self::Pinned(name, major) => write!(f, "{name}@{major}"),
        }
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.entries.iter().map(|entry| format!("{}@{}", entry.name, entry.major)))
            .finish()
    }
}
