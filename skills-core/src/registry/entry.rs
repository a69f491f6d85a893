use std::any::TypeId;
use std::sync::OnceLock;

use skills_contract::schema::{Origin, Side};
use skills_schema::validation::Validator;
use skills_schema::{losses, soundness};

use super::missing_fields::MissingFields;
use crate::define::descriptor::{
    Dependency, Descriptor, SKILLS, Source, derive_output, derive_readable,
};
use crate::define::flow::plan::Plan;
use crate::define::job::{self, Arguments, Injector, JobError, StartResult};
use crate::define::marks;
use crate::{Context, Contract, Location, Problem, panic};

pub(crate) type StartFn = Box<dyn Fn(Arguments<'_>, Injector) -> StartResult + Send + Sync>;

/// One major of one skill. Its contract and validators are made on first use.
pub(crate) struct Entry {
    pub(crate) name: Box<str>,
    pub(crate) major: u64,
    pub(crate) location: Location,
    pub(crate) body: Body,
    /// The skill's body is elsewhere.
    pub(crate) is_remote: bool,
    /// It runs on a fleet's workers, which enforce its limits and record its writes.
    pub(crate) is_of_fleet: bool,
    pub(crate) missing_fields: MissingFields,
    descriptor: Option<&'static Descriptor>,
    contract: OnceLock<Contract>,
    validators: OnceLock<Result<Validators, Vec<String>>>,
    output_loss: OnceLock<Option<Box<str>>>,
}

/// The code behind a contract.
pub(crate) struct Body {
    pub(crate) start: StartFn,
    pub(crate) needs: &'static [Dependency],
    pub(crate) is_blocking: bool,
}

pub(crate) struct Validators {
    pub(crate) input: Validator,
    pub(crate) output: Validator,
}

impl Body {
    /// A body for a contract without code. It accepts any input, and its job never completes.
    pub(super) fn absent() -> Self {
        let start: StartFn = Box::new(|_, _| job::job(std::future::pending()));
        Self { start, needs: &[], is_blocking: false }
    }
}

impl Entry {
    pub(crate) fn is_foreign(&self) -> bool {
        self.is_remote && !self.is_of_fleet
    }

    pub(crate) fn all_linked() -> Vec<Self> {
        SKILLS.iter().flatten().map(Self::linked).collect()
    }

    fn new(name: &str, major: u64, location: Location, body: Body) -> Self {
        let (missing_fields, contract, validators, output_loss) = Default::default();
        Self {
            name: name.into(),
            major,
            location,
            body,
            is_remote: false,
            is_of_fleet: false,
            missing_fields,
            descriptor: None,
            contract,
            validators,
            output_loss,
        }
    }

    fn linked(descriptor: &'static Descriptor) -> Self {
        let Descriptor { name, major, location, needs, is_blocking, start, .. } = *descriptor;
        let body = Body { start: Box::new(start), needs, is_blocking };
        Self { descriptor: Some(descriptor), ..Self::new(name, major, location, body) }
    }

    pub(crate) fn registered(contract: Contract, body: Body, location: Location) -> Self {
        let entry = Self::new(&contract.name, contract.version.major, location, body);
        Self { contract: contract.normalized().into(), ..entry }
    }

    pub(crate) fn remote(contract: Contract, is_of_fleet: bool) -> Self {
        let file = if is_of_fleet { "the fleet" } else { "another server" };
        let location = Location { file, line: 0 };
        Self {
            is_remote: true,
            is_of_fleet,
            ..Self::registered(contract, Body::absent(), location)
        }
    }

    /// The contract of an entry that was made from one.
    pub(crate) fn written(&self) -> &Contract {
        self.contract.get().expect("only a linked entry makes its contract on first use")
    }

    pub(crate) fn source(&self) -> Option<&'static Source> {
        Some(&self.descriptor?.source)
    }

    /// The skills that it calls, if it is a pipeline.
    pub(crate) fn plan(&self) -> Option<Plan> {
        let Source::Pipeline { plan, .. } = self.source()? else { return None };
        Some(plan())
    }

    /// Whether a call may reach a [`Context`] or ask a person.
    pub(crate) fn takes_context(&self, contract: &Contract) -> bool {
        self.body.needs.iter().any(|need| need.id == TypeId::of::<Context>())
            || self.is_remote
            || self.plan().is_some()
            || contract.isolate.is_some()
            || contract.fallback.is_some()
            || contract.confirm.is_some()
    }

    /// The contract. Only the first call for an entry runs `complete`.
    #[inline]
    pub(super) fn contract_with(&self, complete: impl FnOnce(&mut Contract)) -> &Contract {
        self.contract.get_or_init(|| {
            let mut contract =
                self.descriptor.expect("a registered entry has its contract").contract();
            complete(&mut contract);
            let is_derived = matches!(self.source(), Some(Source::Types { .. }));
            contract.normalized_as(if is_derived { Origin::Derived } else { Origin::Written })
        })
    }

    /// The validators. They can fail to compile only for a skill that `build_for` did not check.
    #[inline]
    pub(crate) fn validators(&self, contract: &Contract) -> Result<&Validators, JobError> {
        let compiled = self.validators.get_or_init(|| {
            let input = Validator::compile(&contract.input_schema, Side::Input);
            match (input, Validator::compile(&contract.output_schema, Side::Output)) {
                (Ok(input), Ok(output)) => Ok(Validators { input, output }),
                (input, output) => {
                    Err(input.err().into_iter().chain(output.err()).map(|(_, it)| it).collect())
                }
            }
        });
        compiled.as_ref().map_err(|problems| JobError::Internal { cause: problems.join("; ") })
    }

    /// Why a typed call could read this skill's output as another value than it returned.
    #[inline]
    pub(crate) fn output_loss(&self) -> Option<&str> {
        let find = || match self.source()? {
            Source::Types { output, .. } => {
                losses::of_typed_call(&marks::derive(|| derive_readable(*output)))
            }
            _ => None,
        };
        self.output_loss.get_or_init(|| find().map(Into::into)).as_deref()
    }

    /// All that is wrong with the contract itself.
    pub(crate) fn problems(&self, contract: &Contract) -> Vec<Problem> {
        let mut messages: Vec<_> =
            contract.mistakes().into_iter().map(|(_, message)| message).collect();
        if self.validators(contract).is_err() {
            messages.extend(self.validators.wait().as_ref().err().into_iter().flatten().cloned());
        }
        let of_input = soundness::check(&contract.input_schema, Side::Input);
        let of_output = soundness::check(&contract.output_schema, Side::Output);
        messages.extend(of_input.into_iter().chain(of_output).map(|(_, message)| message));
        if let Some(Descriptor { source: Source::Types { input, output, .. }, start, .. }) =
            self.descriptor
        {
            // A job runs nothing, and asks for no dependency, until it is polled.
            let read = |arguments: Arguments<'_>| {
                panic::catch(|| start(arguments, Injector(None)).map(drop))?
                    .map_err(|error| error.to_string())
            };
            messages.extend(soundness::refused_defaults(&contract.input_schema));
            messages.extend(losses::of_input(&marks::derive(|| derive_readable(*input)), &read));
            messages.extend(losses::of_output(&marks::derive(|| derive_output(*output))));
        }
        messages.iter().map(|message| self.problem(message)).collect()
    }

    pub(crate) fn problem(&self, message: &str) -> Problem {
        Problem {
            location: self.location,
            message: format!("`{}@{}`: {message}", self.name, self.major),
        }
    }
}
