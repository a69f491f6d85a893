//! The tests of one skill, and what they share.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use skills_core::Contract;
use skills_schema::values::Values;

use super::cases::{self, Case};
use super::child::{self, CallRequest, Conditions, Observation, Profile, TestProcess};
use super::result::{Checked, TestResult};
use super::{Level, Settings};
use crate::error::{Error, Result};

pub(crate) struct Session {
    pub(super) profile: Profile,
    pub(super) settings: Arc<Settings>,
    pub(super) cases: Vec<Case>,
    /// For a pipeline, the cases of its first step, whose inputs it takes too.
    first_steps_cases: Vec<Case>,
    pub(super) process: TestProcess,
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
    /// A session for each skill, or for each major of the one that is named.
    pub(crate) fn all(settings: Settings, name: Option<&str>) -> Result<Vec<Self>> {
        if settings.bless && crate::environment::is_set("CI") {
            let bless = settings.how_to_bless();
            let reason = "nobody would check what it records";
            return Err(Error::new(format!("{bless} is refused where CI is set: {reason}")));
        }
        let profiles = child::profiles(name, &settings.allowed).map_err(Error::new)?;
        let root = cases::root(settings.cases.as_deref())?;
        let check =
            |known: &[Profile]| cases::check_folders(root, known.iter().map(|it| &it.contract));
        if let Err(stray) = check(&profiles) {
            // The folder may be that of another skill, which only the set-up registers.
            let all = name.and_then(|_| child::profiles(None, &settings.allowed).ok());
            check(&all.ok_or(stray)?)?;
        }
        let (root, settings) = (root.to_owned(), Arc::new(settings));
        let session = |profile: Profile| {
            let first_step = profile.stages.first().map(|it| cases::list(&root, &it.contract));
            Ok(Self {
                first_steps_cases: first_step.transpose()?.unwrap_or_default(),
                cases: cases::list(&root, &profile.contract)?,
                process: TestProcess::new(&profile, &settings.allowed, Conditions::Usual),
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
        let advice = self.settings.how_to_allow(&self.contract().id());
        (!self.profile.may_run).then(|| format!("it is not `read_only`: {advice}"))
    }

    /// Whether this is a pipeline, and level 4 is asked for.
    pub(crate) fn is_for_level_4(&self) -> bool {
        !self.profile.stages.is_empty() && self.settings.levels.contains(&Level::Orchestration)
    }

    /// Calls the skill without a fault, and notes the codes that it gives.
    pub(super) fn call(&mut self, json: &str) -> Checked<Observation> {
        let seen = self.process.call(json)?;
        self.produced.extend(seen.errors().map(|error| error.code.clone()));
        Ok(seen)
    }

    /// Leaves a case out if the skill was blocked from calling another that may write.
    pub(super) fn left_out_if_blocked(&self, seen: &Observation) -> Option<TestResult> {
        let other = seen.barred.as_ref()?;
        let advice = self.settings.how_to_allow(other);
        let reason = format!("it calls `{other}`, which is not `read_only`: {advice}");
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
