use super::Flow;
use crate::Skill;
use crate::define::SchemaFn;

/// The skills that a pipeline may call.
#[derive(Debug, Default)]
pub struct Plan {
    pub(crate) steps: Vec<Step>,
    /// Each undo step, with the number of steps before it.
    pub(crate) undos: Vec<(usize, Step)>,
    pub(crate) ends_in_map: bool,
    pub(crate) output: Option<SchemaFn>,
}

/// One skill of a [`Plan`].
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub(crate) name: &'static str,
    pub(crate) major: u64,
}

impl Step {
    pub(crate) fn of<S: Skill>() -> Self {
        Self { name: S::NAME, major: S::MAJOR }
    }
}

impl Plan {
    /// `output` is the schema to publish if the pipeline ends in a `map`.
    pub fn of(flow: &impl Flow, output: Option<SchemaFn>) -> Self {
        let mut plan = Self { output, ..Self::default() };
        flow.plan(&mut plan);
        plan
    }

    /// The undo steps of the step with this number, counted from 1.
    pub(crate) fn undos_after(&self, number: usize) -> impl Iterator<Item = Step> {
        self.undos.iter().filter(move |&&(after, _)| after == number).map(|&(_, undo)| undo)
    }

    /// The steps, and then the undo steps.
    pub(crate) fn skills(&self) -> impl Iterator<Item = Step> {
        self.steps.iter().copied().chain(self.undos.iter().map(|&(_, undo)| undo))
    }
}
