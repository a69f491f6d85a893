//! What one run of a flow does: each way to join skills, and the steps that it becomes.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use super::Flow;
use super::plan::{Plan, Step};
use crate::define::{Receivable, Sendable, WriteResult};
use crate::{CallError, Skill};

/// An output as JSON text, or why it could not be written.
pub(crate) type Text<E> = Result<Vec<u8>, E>;

/// What one run of a [`Flow`] does.
#[doc(hidden)]
pub trait Steps: Sized + Send + 'static {
    type Output: Send + 'static;

    fn advance(
        self,
        input: WriteResult,
        run: &mut impl StepRunner,
    ) -> impl Future<Output = Result<Self::Output, CallError>> + Send;

    /// Gives what `write` makes of the output. A step that has that text already passes it on.
    fn advance_to_text<E: Send>(
        self,
        input: WriteResult,
        run: &mut impl StepRunner,
        write: fn(Self::Output) -> Text<E>,
    ) -> impl Future<Output = Result<Text<E>, CallError>> + Send {
        async move { self.advance(input, run).await.map(write) }
    }
}

/// Makes the calls of one run.
#[doc(hidden)]
pub trait StepRunner: Send {
    /// Calls `S`, and gives what `convert` makes of its output. If `S::Output` has itself written
    /// the reply's text, `take_text` gets that instead.
    fn step<S: Skill<Output: Receivable>, T: Send>(
        &mut self,
        input: &WriteResult,
        convert: fn(S::Output) -> T,
        take_text: Option<fn(String) -> T>,
    ) -> impl Future<Output = Result<T, CallError>> + Send;

    /// Remembers a call to make if a later step fails.
    fn undo_on_failure(
        &mut self,
        undo: Step,
        input: WriteResult,
    ) -> impl Future<Output = Result<(), CallError>> + Send;
}

impl<S: Skill<Wire: Sendable, Output: Receivable + Send>> Flow for S {
    type Input = S::Input;
    type Output = S::Output;
    type First = S;

    fn plan(&self, plan: &mut Plan) {
        plan.steps.push(Step::of::<S>());
        plan.ends_in_map = false;
    }

    fn steps(&self) -> impl Steps<Output = S::Output> + use<S> {
        PhantomData::<S>
    }
}

impl<S: Skill<Output: Receivable + Send>> Steps for PhantomData<S> {
    type Output = S::Output;

    async fn advance(
        self,
        input: WriteResult,
        run: &mut impl StepRunner,
    ) -> Result<S::Output, CallError> {
        run.step::<S, _>(&input, |output| output, None).await
    }

    async fn advance_to_text<E: Send>(
        self,
        input: WriteResult,
        run: &mut impl StepRunner,
        write: fn(S::Output) -> Text<E>,
    ) -> Result<Text<E>, CallError> {
        run.step::<S, _>(&input, write, Some(|text| Ok(text.into_bytes()))).await
    }
}

/// The pipeline that [`Flow::then`] makes.
pub struct Then<A: Flow, B> {
    first: A,
    second: B,
    hand_over: fn(A::Output) -> WriteResult,
}

struct ThenSteps<A: Steps, B> {
    first: A,
    second: B,
    hand_over: fn(A::Output) -> WriteResult,
    /// The second takes the output as its `#[input]`, so its text need not change.
    takes_text: bool,
}

impl<A: Flow, B> Then<A, B> {
    pub(super) fn new(first: A, second: B, hand_over: fn(A::Output) -> WriteResult) -> Self {
        Self { first, second, hand_over }
    }
}

impl<A: Flow, B: Flow> Flow for Then<A, B> {
    type Input = A::Input;
    type Output = B::Output;
    type First = A::First;

    fn plan(&self, plan: &mut Plan) {
        self.first.plan(plan);
        self.second.plan(plan);
    }

    fn steps(&self) -> impl Steps<Output = B::Output> + use<A, B> {
        ThenSteps {
            first: self.first.steps(),
            second: self.second.steps(),
            hand_over: self.hand_over,
            takes_text: TypeId::of::<<B::First as Skill>::Wire>() == TypeId::of::<B::Input>(),
        }
    }
}

impl<A: Steps, B: Steps> Steps for ThenSteps<A, B> {
    type Output = B::Output;

    async fn advance(
        self,
        input: WriteResult,
        run: &mut impl StepRunner,
    ) -> Result<B::Output, CallError> {
        let (second, between) = self.advance_first(input, run).await?;
        second.advance(between, run).await
    }

    async fn advance_to_text<E: Send>(
        self,
        input: WriteResult,
        run: &mut impl StepRunner,
        write: fn(B::Output) -> Text<E>,
    ) -> Result<Text<E>, CallError> {
        let (second, between) = self.advance_first(input, run).await?;
        second.advance_to_text(between, run, write).await
    }
}

impl<A: Steps, B: Steps> ThenSteps<A, B> {
    /// Gives the remaining steps, and their input.
    async fn advance_first(
        self,
        input: WriteResult,
        run: &mut impl StepRunner,
    ) -> Result<(B, WriteResult), CallError> {
        let Self { first, second, hand_over, takes_text } = self;
        let between = match takes_text {
            true => first.advance_to_text(input, run, hand_over).await?,
            false => hand_over(first.advance(input, run).await?),
        };
        Ok((second, between))
    }
}

/// The pipeline that [`Flow::map`] makes.
pub struct Map<A, F> {
    pub(super) flow: A,
    pub(super) convert: Arc<F>,
}

impl<A: Flow, T: Send + 'static, F: Fn(A::Output) -> T + Send + Sync + 'static> Flow for Map<A, F> {
    type Input = A::Input;
    type Output = T;
    type First = A::First;

    fn plan(&self, plan: &mut Plan) {
        self.flow.plan(plan);
        plan.ends_in_map = true;
    }

    fn steps(&self) -> impl Steps<Output = T> + use<A, T, F> {
        Map { flow: self.flow.steps(), convert: Arc::clone(&self.convert) }
    }
}

impl<A: Steps, T: Send + 'static, F: Fn(A::Output) -> T + Send + Sync + 'static> Steps
    for Map<A, F>
{
    type Output = T;

    async fn advance(self, input: WriteResult, run: &mut impl StepRunner) -> Result<T, CallError> {
        self.flow.advance(input, run).await.map(&*self.convert)
    }
}

/// The pipeline that [`Flow::undo`] makes.
pub struct Undo<A: Flow> {
    flow: A,
    undo: Step,
    input_of: fn(&A::Output) -> WriteResult,
}

struct UndoSteps<A: Steps>(A, Step, fn(&A::Output) -> WriteResult);

impl<A: Flow> Undo<A> {
    pub(super) fn new<U: Skill>(flow: A, input_of: fn(&A::Output) -> WriteResult) -> Self {
        Self { flow, undo: Step::of::<U>(), input_of }
    }
}

impl<A: Flow> Flow for Undo<A> {
    type Input = A::Input;
    type Output = A::Output;
    type First = A::First;

    fn plan(&self, plan: &mut Plan) {
        self.flow.plan(plan);
        plan.undos.push((plan.steps.len(), self.undo));
    }

    fn steps(&self) -> impl Steps<Output = A::Output> + use<A> {
        UndoSteps(self.flow.steps(), self.undo, self.input_of)
    }
}

impl<A: Steps> Steps for UndoSteps<A> {
    type Output = A::Output;

    async fn advance(
        self,
        input: WriteResult,
        run: &mut impl StepRunner,
    ) -> Result<A::Output, CallError> {
        let Self(steps, undo, input_of) = self;
        let output = steps.advance(input, run).await?;
        run.undo_on_failure(undo, input_of(&output)).await?;
        Ok(output)
    }
}

opaque_debug!(Then<A: Flow, B>);
opaque_debug!(Map<A, F>);
opaque_debug!(Undo<A: Flow>);
