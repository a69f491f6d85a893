//! The typed wrapper that `#[skill]` generates, and the typed call.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use skills_contract::json::from_checked;

use crate::define::call::Request;
use crate::define::fallback::{Chain, Link};
use crate::define::write::{self, WriteResult};
use crate::{Call, CallError, Origin};

/// A skill, by its types. `#[skill]` on `fn text_repeat` implements this for `TextRepeatSkill`.
///
/// ```standalone_crate
/// use skills_core::prelude::*;
///
/// /// Adds two numbers.
/// #[skill(read_only)]
/// async fn math_add(a: i32, b: i32) -> i64 {
///     i64::from(a) + i64::from(b)
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let executor = Executor::builder().build()?;
/// assert_eq!(MathAddSkill::call(&executor, (2, 3)).await?, 5);
/// # Ok(()) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a skill",
    note = "`#[skill]` on `fn text_repeat` generates `TextRepeatSkill`: use that name"
)]
pub trait Skill: Sized + Send + Sync + 'static {
    /// The `#[input]` type, the owned type of the lone field, or a tuple of the fields.
    type Input;
    /// What the function returns when it succeeds.
    type Output;
    /// What it returns when it fails, or `Infallible`.
    type Error;
    /// The name that callers use.
    const NAME: &'static str;
    /// The first number of the version.
    const MAJOR: u64;

    #[doc(hidden)]
    const TYPES: &'static Types = &Types::Linked;

    /// `None` for a contract file, whose fallback is checked at start-up.
    #[doc(hidden)]
    const LINK: Option<Link> = None;

    #[doc(hidden)]
    fn fallback() -> impl Chain {}

    #[doc(hidden)]
    fn chain() -> impl Chain {
        PhantomData::<Self>
    }

    /// The input as the object that is sent.
    #[doc(hidden)]
    type Wire;

    #[doc(hidden)]
    fn wire(input: Self::Input) -> Self::Wire;

    /// Calls the skill under its contract, exactly as a JSON call of the serialised input would.
    #[inline]
    fn call<'a>(origin: impl Into<Origin<'a>>, input: Self::Input) -> Call<'a, Typed<Self>>
    where
        Self::Wire: Sendable,
        Self::Output: Receivable,
    {
        Call::new(origin.into(), Typed { input: Self::wire(input).write(), skill: PhantomData })
    }
}

/// Where the types of a typed call come from.
#[derive(Clone, Copy, Debug)]
pub enum Types {
    /// The skill that is linked into this program.
    Linked,
    /// A contract, as JSON.
    File(&'static str),
}

/// An input that a typed call can send.
#[diagnostic::on_unimplemented(
    message = "a typed call needs an input that can be serialised",
    label = "the input of this skill does not implement `Serialize`",
    note = "put `#[payload]` or `#[derive(Serialize)]` on each type in the input, or use `call_json`"
)]
pub trait Sendable {
    #[doc(hidden)]
    fn write(self) -> WriteResult;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Sendable for T {
    #[inline]
    fn write(self) -> WriteResult {
        write::write_input(&self)
    }
}

/// An output that a typed call can receive.
#[diagnostic::on_unimplemented(
    message = "a typed call needs an output that can be deserialised, and `{Self}` cannot",
    label = "the output of this skill does not implement `Deserialize`",
    note = "put `#[payload]` or `#[derive(Deserialize)]` on the type, or use `call_json`"
)]
pub trait Receivable: Sized {
    #[doc(hidden)]
    fn read(json: &str) -> serde_json::Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned> Receivable for T {
    fn read(json: &str) -> serde_json::Result<Self> {
        from_checked(json)
    }
}

/// A typed call, which gives `Result<S::Output, CallError<S::Error>>`.
pub struct Typed<S> {
    pub(crate) input: WriteResult,
    skill: PhantomData<S>,
}

impl<'a, S: Skill<Output: Receivable>> Request<'a> for Typed<S> {
    type Response = Result<S::Output, CallError<S::Error>>;
}

opaque_debug!(Typed<S>);
