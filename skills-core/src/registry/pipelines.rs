//! The contract of a registered pipeline, which follows from its steps.

use std::sync::LazyLock;

use skills_contract::confirm::{self, Part};

use crate::define::descriptor::derive_output;
use crate::define::flow::plan::{Plan, Step};
use crate::registry::{Entry, Removal, Target};
use crate::{Contract, Registry, codes};

/// A step of a registered pipeline.
#[derive(Debug)]
#[non_exhaustive]
pub struct PipelineStep<'a> {
    /// The skill that the step calls.
    pub contract: &'a Contract,
    /// The skills that take it back, in the order in which they were named.
    pub undos: Vec<&'a Contract>,
}

impl Registry {
    /// The steps of a registered pipeline, in their order. Any other skill has none.
    pub fn pipeline_steps(&self, name: &str) -> Vec<PipelineStep<'_>> {
        let plan = self.position(Target::Named(name)).and_then(|index| self.entries[index].plan());
        let Plan { steps, undos, .. } = plan.unwrap_or_default();
        let describe = |(count, step)| {
            let undos = undos.iter().filter(|&&(after, _)| after == count);
            let undos = undos.filter_map(|&(_, undo)| contract_of(undo, self)).collect();
            Some(PipelineStep { contract: contract_of(step, self)?, undos })
        };
        (1..).zip(steps).filter_map(describe).collect()
    }

    /// Why a pipeline refuses its calls, such as `its step card_charge@1 is disabled`.
    /// `is_suspended` tells whether an operator has suspended a `name@major`.
    #[doc(hidden)]
    pub fn blocked_step(&self, name: &str, is_suspended: &dyn Fn(&str) -> bool) -> Option<String> {
        let entry = &self.entries[self.position(Target::Named(name))?];
        let plan = entry.plan().filter(|it| !it.is_circular(self, &[]));
        plan.or_else(|| linked_plan(entry))?.skills().find_map(|step| {
            let id = step.target().to_string();
            let state = match contract_of(step, self) {
                None => match self.removal(&id)? {
                    Removal::Disabled => "disabled",
                    // A worker runs its own code for a step, whatever the fleet has retired.
                    Removal::Retired if entry.is_remote => return None,
                    Removal::Retired => "retired",
                },
                Some(contract) if contract.fallback.is_some() => return None,
                Some(_) if is_suspended(&id) => "suspended",
                Some(_) => return self.blocked_step(&id, is_suspended),
            };
            Some(format!("its step {id} is {state}"))
        })
    }
}

/// A fleet's contract names no steps, so they are known only if this program has the same version.
fn linked_plan(entry: &Entry) -> Option<Plan> {
    static LINKED: LazyLock<Option<Registry>> = LazyLock::new(|| Registry::linked().ok());
    let linked = entry.is_remote.then(|| LINKED.as_ref())??;
    let index = linked.position(Target::Pinned(&entry.name, entry.major))?;
    let plan = linked.entries[index].plan().filter(|it| !it.is_circular(linked, &[]))?;
    (linked.contract(index).version == entry.written().version).then_some(plan)
}

impl Step {
    pub(crate) fn target(self) -> Target<'static> {
        Target::Pinned(self.name, self.major)
    }
}

impl Plan {
    /// The entries of the steps and undo steps.
    pub(crate) fn entries(&self, registry: &Registry) -> Vec<usize> {
        self.skills().filter_map(|step| registry.position(step.target())).collect()
    }

    /// The `confirm` of each step, one to a line. Only the first step's input is known before the
    /// pipeline runs, so the fields of the others are named and not shown.
    pub(crate) fn confirm(&self, registry: &Registry) -> Option<String> {
        let without_values = |part| match part {
            Part::Text(text) => text.replace('{', "{{").replace('}', "}}"),
            Part::Field(name) => format!("({name}, from an earlier step)"),
        };
        let lines = self.steps.iter().enumerate().filter_map(|(place, &step)| {
            let text = contract_of(step, registry)?.confirm.as_ref()?;
            Some(match confirm::parse(text) {
                Ok(parts) if place > 0 => parts.into_iter().map(without_values).collect(),
                _ => text.clone(),
            })
        });
        lines.reduce(|earlier, line| format!("{earlier}\n{line}"))
    }

    /// Whether a pipeline among the steps contains itself, directly or not.
    fn is_circular(&self, registry: &Registry, trail: &[usize]) -> bool {
        self.entries(registry).into_iter().any(|index| {
            registry.entries[index].plan().is_some_and(|plan| {
                trail.contains(&index) || plan.is_circular(registry, &[trail, &[index]].concat())
            })
        })
    }
}

fn contract_of(step: Step, registry: &Registry) -> Option<&Contract> {
    Some(registry.contract(registry.position(step.target())?))
}

/// Fills in the schemas, codes, scopes and `confirm`.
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
    let questions = [contract.confirm.take(), plan.confirm(registry)].into_iter().flatten();
    contract.confirm = questions.reduce(|own, of_steps| format!("{own}\n{of_steps}"));
    contract.destructive |=
        !contract.is_non_destructive() && steps.iter().any(|step| step.destructive);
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
            return Some(format!(
                "its step `{id}` is not among the executor's skills: link it, or name its server with `--remote` or `--mcp`, which must be up and offer it"
            ));
        };
        let broken = match contract {
            Contract { read_only: true, .. } if !step.read_only => "read_only",
            Contract { idempotent: true, .. } if !step.is_repeatable() => "idempotent",
            Contract { non_destructive: true, .. } if !step.is_non_destructive() => {
                "destructive = false"
            }
            Contract { open_world: false, .. } if step.open_world => "open_world = false",
            _ => return None,
        };
        Some(format!("it promises `{broken}`, but its step `{id}` does not"))
    };
    plan.skills().filter_map(problem).collect()
}
