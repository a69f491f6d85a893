use super::contract::Step;
use super::{Flow, Plan, Run};
use crate::json::Written;
use crate::skill::{Receivable, Sendable};
use crate::{CallError, Skill};

impl<S: Skill<Wire: Sendable, Output: Receivable + Send>> Flow for S {
    type Input = S::Input;
    type Output = S::Output;

    fn encode(input: S::Input) -> Written {
        S::wire(input).write()
    }

    fn plan(&self, plan: &mut Plan) {
        plan.steps.push(Step::of::<S>());
        plan.ends_in_map = false;
    }

    async fn advance(&self, input: Written, run: &mut Run<'_>) -> Result<S::Output, CallError> {
        run.step::<S>(&input).await
    }
}

/// The pipeline that [`Flow::then`] makes.
pub struct Then<A: Flow, B> {
    first: A,
    second: B,
    hand_over: fn(A::Output) -> Written,
}

impl<A: Flow, B> Then<A, B> {
    pub(super) fn new(first: A, second: B, hand_over: fn(A::Output) -> Written) -> Self {
        Self { first, second, hand_over }
    }
}

impl<A: Flow, B: Flow> Flow for Then<A, B> {
    type Input = A::Input;
    type Output = B::Output;

    fn encode(input: A::Input) -> Written {
        A::encode(input)
    }

    fn plan(&self, plan: &mut Plan) {
        self.first.plan(plan);
        self.second.plan(plan);
    }

    async fn advance(&self, input: Written, run: &mut Run<'_>) -> Result<B::Output, CallError> {
        let between = (self.hand_over)(self.first.advance(input, run).await?);
        self.second.advance(between, run).await
    }
}

/// The pipeline that [`Flow::map`] makes.
pub struct Map<A, F> {
    pub(super) flow: A,
    pub(super) convert: F,
}

impl<A: Flow, T: Send, F: Fn(A::Output) -> T + Send + Sync + 'static> Flow for Map<A, F> {
    type Input = A::Input;
    type Output = T;

    fn encode(input: A::Input) -> Written {
        A::encode(input)
    }

    fn plan(&self, plan: &mut Plan) {
        self.flow.plan(plan);
        plan.ends_in_map = true;
    }

    async fn advance(&self, input: Written, run: &mut Run<'_>) -> Result<T, CallError> {
        self.flow.advance(input, run).await.map(&self.convert)
    }
}

/// The pipeline that [`Flow::undo`] makes.
pub struct Undo<A: Flow> {
    flow: A,
    undo: Step,
    input_of: fn(&A::Output) -> Written,
}

impl<A: Flow> Undo<A> {
    pub(super) fn new<U: Skill>(flow: A, input_of: fn(&A::Output) -> Written) -> Self {
        Self { flow, undo: Step::of::<U>(), input_of }
    }
}

impl<A: Flow> Flow for Undo<A> {
    type Input = A::Input;
    type Output = A::Output;

    fn encode(input: A::Input) -> Written {
        A::encode(input)
    }

    fn plan(&self, plan: &mut Plan) {
        self.flow.plan(plan);
        plan.undos.push((plan.steps.len(), self.undo));
    }

    async fn advance(&self, input: Written, run: &mut Run<'_>) -> Result<A::Output, CallError> {
        let output = self.flow.advance(input, run).await?;
        run.undo_on_failure(self.undo, (self.input_of)(&output));
        Ok(output)
    }
}
