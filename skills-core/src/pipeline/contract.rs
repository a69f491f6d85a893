//! The contract of a registered pipeline, which follows from its steps.

use super::Flow;
use crate::__host::testing::Stage;
use crate::descriptor::{SchemaFn, Source, derive_output};
use crate::registry::Target;
use crate::{Contract, Registry, Skill, codes};

/// The skills that a pipeline may call.
#[derive(Default)]
pub struct Plan {
    pub(super) steps: Vec<Step>,
    /// Each with the number of steps before it.
    pub(super) undos: Vec<(usize, Step)>,
    pub(super) ends_in_map: bool,
    output: Option<SchemaFn>,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) name: &'static str,
    major: u64,
}

impl Step {
    pub(super) fn of<S: Skill>() -> Self {
        Self { name: S::NAME, major: S::MAJOR }
    }

    pub(super) fn target(self) -> Target<'static> {
        Target::Pinned(self.name, self.major)
    }
}

impl Plan {
    /// `output` is the schema to publish if the pipeline ends in a `map`.
    pub fn of(flow: &impl Flow, output: Option<SchemaFn>) -> Self {
        let mut plan = Self { output, ..Self::default() };
        flow.plan(&mut plan);
        plan
    }

    /// The entries of the steps and undo steps.
    pub(crate) fn entries(&self, registry: &Registry) -> Vec<usize> {
        self.skills().filter_map(|step| registry.position(step.target())).collect()
    }

    pub(super) fn skills(&self) -> impl Iterator<Item = Step> {
        self.steps.iter().copied().chain(self.undos.iter().map(|&(_, undo)| undo))
    }

    /// The steps in their order, each with its undo steps.
    pub(crate) fn stages<'a>(&self, registry: &'a Registry) -> Vec<Stage<'a>> {
        let stage = |(count, &step)| {
            let undos = self.undos.iter().filter(|&&(after, _)| after == count);
            let undos = undos.filter_map(|&(_, undo)| contract_of(undo, registry)).collect();
            Some(Stage { contract: contract_of(step, registry)?, undos })
        };
        (1..).zip(&self.steps).filter_map(stage).collect()
    }

    /// Whether following the pipelines among the steps never ends.
    fn is_circular(&self, registry: &Registry, trail: &[usize]) -> bool {
        self.entries(registry).into_iter().any(|index| {
            let Some(Source::Pipeline { plan, .. }) = registry.entries[index].source() else {
                return false;
            };
            trail.contains(&index) || plan().is_circular(registry, &[trail, &[index]].concat())
        })
    }
}

fn contract_of(step: Step, registry: &Registry) -> Option<&Contract> {
    Some(registry.contract(registry.position(step.target())?))
}

/// Fills in the schemas, codes and scopes.
pub(crate) fn complete(contract: &mut Contract, plan: &Plan, registry: &Registry) {
    if plan.is_circular(registry, &[]) {
        return;
    }
    let steps: Vec<_> = plan.steps.iter().filter_map(|&step| contract_of(step, registry)).collect();
    if let (Some(first), Some(last)) = (steps.first(), steps.last()) {
        contract.input_schema = first.input_schema.clone();
        contract.output_schema = match plan.output.filter(|_| plan.ends_in_map) {
            Some(output) => derive_output(output),
            None => last.output_schema.clone(),
        };
    }
    for error in steps.iter().flat_map(|step| &step.error_codes) {
        if contract.error_code(&error.code).is_none() {
            contract.error_codes.push(error.clone());
        }
    }
    contract.destructive |= !contract.read_only && steps.iter().any(|step| step.destructive);
    for scope in
        plan.skills().filter_map(|step| contract_of(step, registry)).flat_map(|step| &step.scopes)
    {
        if !contract.scopes.contains(scope) {
            contract.scopes.push(scope.clone());
        }
    }
}

/// Steps that are missing, and promises that a step does not keep.
pub(crate) fn problems(contract: &Contract, plan: &Plan, registry: &Registry) -> Vec<String> {
    if plan.is_circular(registry, &[]) {
        return vec!["a pipeline among its steps contains itself".to_owned()];
    }
    if contract.isolate.is_some() {
        return vec!["a pipeline runs no code of its own to isolate: isolate its steps".to_owned()];
    }
    let retried = contract.retry_policy.iter().flat_map(|retry| &retry.on).map(String::as_str);
    let mut triggers =
        retried.chain(contract.fallback.iter().flat_map(|fallback| fallback.codes()));
    if !plan.undos.is_empty() && triggers.any(|code| code == codes::TIMEOUT) {
        let race = "a retry or a fallback after its timeout would race with its undo steps: leave `timeout` out of `on`";
        return vec![race.to_owned()];
    }
    let problem = |step: Step| {
        let id = step.target();
        let Some(step) = contract_of(step, registry) else {
            return Some(format!("its step `{id}` is not among the executor's skills"));
        };
        let broken = match contract {
            Contract { read_only: true, .. } if !step.read_only => "read_only",
            Contract { idempotent: true, .. } if !step.is_repeatable() => "idempotent",
            _ => return None,
        };
        Some(format!("it promises `{broken}`, but its step `{id}` does not"))
    };
    plan.skills().filter_map(problem).collect()
}
