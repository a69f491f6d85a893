//! Skills in a row, joined by their types.

pub(crate) mod plan;
pub(crate) mod steps;

use std::marker::PhantomData;
use std::sync::Arc;

use self::plan::Plan;
use self::steps::{Map, Steps, Then, Undo};
use super::call::{Call, Origin, Request};
use super::skill::Sendable;
use super::write::WriteResult;
use crate::{CallError, Skill};

/// A skill, or several in a row. Each step is a call under its own contract.
///
/// A pipeline has one deadline and one trace. It stops at the first failure,
/// names the [step](crate::CallError::step), and undoes the earlier steps that say how.
///
/// ```standalone_crate
/// use skills_core::prelude::*;
///
/// /// Counts the words of a text.
/// #[skill(read_only)]
/// async fn text_count_words(text: &str) -> usize {
///     text.split_whitespace().count()
/// }
///
/// /// Prices a translation, in cents.
/// #[skill(read_only)]
/// async fn translation_quote(#[schemars(range(min = 1))] words: u64) -> u64 {
///     words.saturating_mul(12)
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let executor = Executor::builder().build()?;
/// let quote = TextCountWordsSkill.map(|count| count as u64).then(TranslationQuoteSkill);
///
/// assert_eq!(quote.run(&executor, "two words".into()).await?, 24);
/// let error = quote.run(&executor, String::new()).await.unwrap_err();
/// assert_eq!(error.step(), Some("translation_quote"));
/// # Ok(()) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a step of a pipeline",
    note = "a step is a generated `…Skill` whose input can be serialised and whose output can be deserialised, or another pipeline"
)]
pub trait Flow: Sized + Send + Sync + 'static {
    /// The input of the first step.
    type Input;
    /// The output of the last step.
    type Output: Send + 'static;

    #[doc(hidden)]
    type First: Skill<Input = Self::Input, Wire: Sendable>;

    /// Gives this output to `next`. It compiles only if that is the type that `next` takes.
    fn then<B: Flow>(self, next: B) -> Then<Self, B>
    where
        Self::Output: Fits<B::Input>,
    {
        Then::new(self, next, |output| B::encode(output.fit()))
    }

    /// Converts the output, for a next step that takes another type.
    fn map<T, F>(self, convert: F) -> Map<Self, F>
    where
        T: Send + 'static,
        F: Fn(Self::Output) -> T + Send + Sync + 'static,
    {
        Map { flow: self, convert: Arc::new(convert) }
    }

    /// Names the skill that takes back the step just before, given that step's
    /// output. It runs if a later step fails, even after the deadline.
    fn undo<U: Skill<Wire: Sendable>>(self, _skill: U) -> Undo<Self>
    where
        Self::Output: Fits<U::Input> + Clone,
    {
        Undo::new::<U>(self, |output| U::wire(output.clone().fit()).write())
    }

    /// Runs the steps. Awaiting it gives `Result<Self::Output, CallError>`.
    fn run<'a>(
        &'a self,
        origin: impl Into<Origin<'a>>,
        input: Self::Input,
    ) -> Call<'a, Pipelined<'a, Self>> {
        Call::new(origin.into(), Pipelined { flow: self, input: Self::encode(input) })
    }

    #[doc(hidden)]
    fn encode(input: Self::Input) -> WriteResult {
        Self::First::wire(input).write()
    }

    #[doc(hidden)]
    fn plan(&self, plan: &mut Plan);

    /// The steps as a value of their own, which can outlive a caller who gives up.
    #[doc(hidden)]
    fn steps(&self) -> impl Steps<Output = Self::Output> + use<Self>;
}

/// A run of a pipeline, which gives `Result<F::Output, CallError>`.
pub struct Pipelined<'a, F> {
    pub(crate) flow: &'a F,
    pub(crate) input: WriteResult,
}

opaque_debug!(Pipelined<'a, F>);

impl<'a, F: Flow> Request<'a> for Pipelined<'a, F> {
    type Response = Result<F::Output, CallError>;
}

/// An output that is the input of another step.
#[diagnostic::on_unimplemented(
    message = "this step takes `{Input}`, but the one before it gives `{Self}`",
    label = "does not fit",
    note = "convert it between the two, with `.map(|output| …)`"
)]
pub trait Fits<Input> {
    #[doc(hidden)]
    fn fit(self) -> Input;
}

/// A second impl of `Fits`. With only one, rustc would infer the input and skip the message above.
#[derive(Debug)]
pub struct Decoy<T>(PhantomData<T>);

#[diagnostic::do_not_recommend]
impl<T> Fits<Decoy<T>> for T {
    fn fit(self) -> Decoy<T> {
        Decoy(PhantomData)
    }
}

#[diagnostic::do_not_recommend]
impl<T> Fits<T> for T {
    fn fit(self) -> T {
        self
    }
}
