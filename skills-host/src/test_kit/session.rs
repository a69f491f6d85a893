//! The tests of one skill, and what they share.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use skills_core::Contract;
use skills_schema::values::Values;

use super::cases::{self, Case};
use super::child::{self, CallRequest, Conditions, Observation, Profile, TestProcess};
use super::result::{Checked, TestResult};
use super::{ForeignTool, Level, Settings, Test};
use crate::error::{Error, Result};
use crate::selection::is_named;

pub(crate) struct Session {
    pub(super) profile: Profile,
    pub(super) settings: Arc<Settings>,
    pub(super) cases: Vec<Case>,
    /// For a pipeline, the cases of its first step, whose inputs it takes too.
    first_steps_cases: Vec<Case>,
    pub(super) process: TestProcess,
    /// For a tool of another server, which is called in place of `process`.
    pub(super) tool: Option<ForeignTool>,
    /// Whether a call has given an output.
    pub(super) has_output: bool,
    /// The failures of a foreign tool with invalid inputs: the kind, the field and the rule of each.
    pub(super) reported: HashSet<(String, String, &'static str)>,
    /// The level of the last test.
    pub(super) level: Option<Level>,
    /// The error codes that the skill has given without an injected fault.
    pub(super) produced: BTreeSet<String>,
    /// How many more cases of level 1 may fail before the rest are left out.
    pub(super) failures_left: usize,
    /// For each step of a pipeline, the last request that reached it, or why no more are tried.
    pub(super) routes: HashMap<usize, Result<CallRequest, String>>,
}

/// An input as JSON text. Reports show only its label, since an example may hold a secret.
pub(super) struct Input {
    pub(super) label: String,
    pub(super) json: String,
}

impl Session {
    /// A session for each skill and each of the `tools`, or for each major of the one that is named.
    pub(crate) fn all(
        mut settings: Settings,
        name: Option<&str>,
        tools: Vec<ForeignTool>,
    ) -> Result<Vec<Self>> {
        if settings.bless && crate::environment::is_set("CI") {
            let bless = settings.how_to_bless();
            let reason = "nobody would check what it records";
            return Err(Error::new(format!("{bless} is refused where CI is set: {reason}")));
        }
        let hinted = tools.iter().map(ForeignTool::contract).filter(|it| it.read_only);
        settings.allowed.hinted = hinted.map(Contract::id).collect();
        let mut tools = HashMap::from_iter(tools.into_iter().map(|it| (it.contract().id(), it)));
        let profiles = profiles(&settings, name, &tools)?;
        let root = cases::root(settings.cases.as_deref())?;
        let check =
            |known: &[Profile]| cases::check_folders(root, known.iter().map(|it| &it.contract));
        if let Err(stray) = check(&profiles) {
            // The folder may be that of another skill, which only the set-up registers.
            let all = name.and_then(|_| child::profiles(None, &settings).ok());
            check(&all.ok_or(stray)?)?;
        }
        let (root, settings) = (root.to_owned(), Arc::new(settings));
        let session = |profile: Profile| {
            let first_step = profile.stages.first().map(|it| cases::list(&root, &it.contract));
            Ok(Self {
                first_steps_cases: first_step.transpose()?.unwrap_or_default(),
                cases: cases::list(&root, &profile.contract)?,
                process: TestProcess::new(&profile, &settings, Conditions::Usual),
                tool: tools.remove(&profile.contract.id()).filter(|_| profile.is_foreign),
                has_output: false,
                reported: HashSet::new(),
                settings: Arc::clone(&settings),
                profile,
                level: None,
                produced: BTreeSet::new(),
                failures_left: 3,
                routes: HashMap::new(),
            })
        };
        profiles.into_iter().map(session).collect()
    }

    pub(crate) fn contract(&self) -> &Contract {
        &self.profile.contract
    }

    /// Why the skill is not run at all, if it is not.
    pub(crate) fn exclusion(&self) -> Option<String> {
        let Profile { contract, barred_tools, is_foreign, may_run, .. } = &self.profile;
        let advice = self.settings.how_to_allow_foreign(barred_tools);
        if !may_run {
            let advice = self.settings.how_to_allow(&contract.id());
            Some(format!("it is not `read_only`: {advice}"))
        } else if barred_tools.is_empty() {
            None
        } else if !is_foreign {
            Some(format!("it may call tools of other servers: {advice}"))
        } else {
            let inputs = self.tests().into_iter().map(|test| match test {
                Test::Random => self.settings.random,
                Test::Edge(_) | Test::Example(..) => 1,
                _ => 0,
            });
            let hint = if contract.read_only { "calls it read-only" } else { "says it may write" };
            let inputs: usize = inputs.sum();
            Some(format!("it would get up to {inputs} inputs, and its server {hint}: {advice}"))
        }
    }

    /// Whether this is a tool of another server.
    pub(crate) fn is_foreign(&self) -> bool {
        self.profile.is_foreign
    }

    /// Whether this is a pipeline, and level 4 is asked for.
    pub(crate) fn is_for_level_4(&self) -> bool {
        !self.profile.stages.is_empty() && self.settings.levels.contains(&Level::Orchestration)
    }

    /// Calls the skill without a fault, and notes the codes that it gives.
    pub(super) fn call(&mut self, json: &str) -> Checked<Observation> {
        self.call_within(json, Duration::MAX)
    }

    /// As `call`, but a foreign tool has no more time than this.
    pub(super) fn call_within(&mut self, json: &str, limit: Duration) -> Checked<Observation> {
        let timeout = self.settings.timeout.unwrap_or(self.contract().timeout());
        let seen = match &mut self.tool {
            Some(tool) => tool.call(json, timeout.min(limit))?,
            None => self.process.call(json)?,
        };
        self.produced.extend(seen.errors().map(|error| error.code.clone()));
        self.has_output |= seen.error().is_none();
        Ok(seen)
    }

    /// Ends the process in which the skill runs. The next call has a fresh one.
    pub(super) fn reset(&mut self) {
        self.process.reset();
        self.tool.iter_mut().for_each(ForeignTool::reset);
    }

    /// Leaves a case out if the skill was blocked from calling another that may write or is foreign.
    pub(super) fn left_out_if_blocked(&self, seen: &Observation) -> Option<TestResult> {
        let (other, settings) = (seen.barred.as_ref()?, &self.settings);
        let (what, advice) = match seen.is_barred_foreign {
            true => {
                ("another server's", settings.how_to_allow_foreign(std::slice::from_ref(other)))
            }
            false => ("not `read_only`", settings.how_to_allow(other)),
        };
        let reason = format!("it calls `{other}`, which is {what}: {advice}");
        Some(TestResult::leave_out(reason))
    }

    /// Inputs with which the skill is likely to do real work: the examples, then valid values.
    pub(super) fn likely_inputs(&self) -> Vec<Input> {
        const EXAMPLES: usize = 40;
        const GENERATED: usize = 24;
        let (contract, limit) = (self.contract(), self.profile.input_bytes);
        let examples = self.cases.iter().chain(&self.first_steps_cases).filter_map(move |case| {
            let json = case.load(contract, limit).ok()?.input;
            Some(Input { label: format!("the example `{}`", case.name), json })
        });
        let values = Values::new(&contract.input_schema).into_iter();
        let generated = values.flat_map(|values| {
            let random = values.random(self.settings.seed).take(GENERATED);
            values.plain().into_iter().chain(random).collect::<Vec<_>>()
        });
        let generated = generated.map(|value| Input {
            label: format!("the input {}", cases::excerpt(&value)),
            json: value.to_string(),
        });
        examples.take(EXAMPLES).chain(generated).collect()
    }
}

/// The profiles that the child process gives, and those of the `tools`, which have their hints.
fn profiles(
    settings: &Settings,
    name: Option<&str>,
    tools: &HashMap<String, ForeignTool>,
) -> Result<Vec<Profile>> {
    let mut profiles = child::profiles(name, settings).map_err(Error::new)?;
    profiles.retain(|it| !(it.is_foreign && tools.contains_key(&it.contract.id())));
    // A skill that the set-up registers keeps its name, and the child has the tool under another.
    let own = HashSet::<_>::from_iter(profiles.iter().map(|it| it.contract.name.clone()));
    let contracts = tools.values().map(ForeignTool::contract).filter(|it| !own.contains(&it.name));
    let mut chosen =
        Vec::from_iter(contracts.filter(|it| name.is_none_or(|name| is_named(it, name))));
    chosen.sort_by_key(|it| (&it.name, it.version.major));
    profiles.extend(chosen.iter().map(|it| Profile::of_foreign_tool(it, &settings.allowed)));
    Ok(profiles)
}
