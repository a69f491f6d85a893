//! Questions to a person, and their answers.

use std::collections::{BTreeSet, HashSet};
use std::error::Error;
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::job::{Arguments, ReadError};
use super::{BoxFuture, SchemaFn};
use crate::{Call, Context};

pub(crate) type Handler = Box<dyn Fn(Question) -> BoxFuture<'static, Answer> + Send + Sync>;

/// What a person is asked: to confirm a call, or to fill in a form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub(crate) message: String,
    pub(crate) name: String,
    /// The form and the whole schema. A confirmation has neither.
    pub(crate) schemas: Option<(Value, Value)>,
    pub(crate) is_deferrable: bool,
}

/// What a handler says to a [`Question`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Answer {
    /// The form's fields, as an object. Any value confirms a call.
    Accept(Value),
    /// The person said no.
    Decline,
    /// Why there is no answer, in words for the caller.
    Unanswered(String),
    /// The answer will come with another call. If the question [allows it](Question::is_deferrable),
    /// this call ends with `FORBIDDEN`, and is neither counted nor recorded.
    Defer,
}

/// Why [`Context::ask`] gave no answer.
///
/// If a skill passes it on as an internal error, its caller gets `FORBIDDEN` with this text, and
/// the skill's health does not suffer.
#[derive(Clone, Debug)]
pub struct AskError(Reason);

/// The source of an [`AskError`], by which that is found even inside a `transparent` error.
#[derive(Clone, Debug)]
pub(crate) struct Reason(Option<String>);

/// The answer to a question: a [`#[payload]`](macro@crate::payload) struct of flat fields.
#[diagnostic::on_unimplemented(
    message = "a person cannot be asked for `{Self}`",
    label = "not a `#[payload]` struct with named fields"
)]
pub trait Form {}

/// A type that a form can show as one field.
#[diagnostic::on_unimplemented(
    message = "a person cannot be asked for a field of type `{Self}`",
    label = "the answer has a field that is not flat",
    note = "a field is a text, a number, a boolean, an enum without data, a list of such an enum, or an `Option` of these",
    note = "a `Secret` cannot be asked for, since forms pass through the client"
)]
pub trait Flat {}

/// An enum without data.
#[diagnostic::on_unimplemented(
    message = "a person cannot be asked for a list of `{Self}`",
    label = "the answer has a list that is not one of choices",
    note = "a list in a form holds a `#[payload]` enum without data"
)]
pub trait Choice {}

macro_rules! flat {
    ($($type:ty),* ; $($list:ty),*) => {
        $(#[diagnostic::do_not_recommend] impl Flat for $type {})*
        $(impl<T: Choice> Flat for $list {})*
    };
}

flat! {
    bool, char, String, f32, f64, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize;
    Vec<T>, BTreeSet<T>, HashSet<T>
}

impl<T: Flat> Flat for Option<T> {}

/// The type of an answer, erased.
pub(crate) struct Wanted<'a> {
    pub(crate) name: &'a str,
    pub(crate) schema: SchemaFn,
    /// Deserialises a valid answer, and keeps it.
    pub(crate) read: &'a (dyn Fn(Arguments<'_>) -> Result<(), ReadError> + Sync),
}

impl Question {
    /// How long a person has to answer.
    pub const LONGEST_WAIT: Duration = Duration::from_secs(300);

    pub(crate) fn confirmation(message: String, is_deferrable: bool) -> Self {
        Self { message, name: "confirm".to_owned(), schemas: None, is_deferrable }
    }

    /// The words to show. Those of a skill may hold anything, so escape them for your medium.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// `confirm`, or the name of the answer's type in snake case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the question is that of `confirm`, and has no fields.
    pub fn is_confirmation(&self) -> bool {
        self.schemas.is_none()
    }

    /// The fields to show, in the flat subset of JSON Schema that MCP's elicitation takes.
    pub fn form(&self) -> Value {
        let empty = || json!({"type": "object", "properties": {}});
        self.schemas.as_ref().map_or_else(empty, |(form, _)| form.clone())
    }

    /// The whole schema that the answer must meet, unless this is a confirmation.
    pub fn schema(&self) -> Option<&Value> {
        self.schemas.as_ref().map(|(_, schema)| schema)
    }

    /// Whether nothing of the call has run yet, so that it may be [deferred](Answer::Defer).
    pub fn is_deferrable(&self) -> bool {
        self.is_deferrable
    }
}

impl Answer {
    /// Confirms a call.
    pub fn yes() -> Self {
        Self::Accept(json!({}))
    }
}

impl AskError {
    pub(crate) fn declined() -> Self {
        Self(Reason(None))
    }

    pub(crate) fn unanswered(reason: impl Into<String>) -> Self {
        Self(Reason(Some(reason.into())))
    }

    /// Whether a person said no. Otherwise nobody could be asked, or no valid answer came in time.
    pub fn is_declined(&self) -> bool {
        self.0.0.is_none()
    }
}

impl fmt::Display for AskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the skill asked a question, and {}", self.0)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_deref().unwrap_or("the person declined"))
    }
}

impl Error for AskError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

impl Error for Reason {}

/// The [`AskError`] that led to `error`, if one did.
pub(crate) fn cause_of(error: &(dyn Error + 'static)) -> Option<AskError> {
    let mut chain = std::iter::successors(Some(error), |&error| error.source());
    chain.find_map(|error| error.downcast_ref()).cloned().map(AskError)
}

impl Context {
    /// Asks the person behind the call to fill in a form, and waits for up to 5 minutes. That time
    /// counts towards no timeout. A sync skill waits with [`block_on`](Self::block_on).
    ///
    /// ```standalone_crate
    /// use skills_core::prelude::*;
    ///
    /// #[payload]
    /// struct Seats {
    ///     #[schemars(range(min = 1, max = 8))]
    ///     count: u8,
    /// }
    ///
    /// /// Books a table.
    /// #[skill]
    /// async fn table_book(#[inject] cx: &Context) -> Result<u8, Internal> {
    ///     Ok(cx.ask::<Seats>("For how many?").await?.count)
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the person declines, nobody can be asked, or no valid answer comes in time.
    // The future is boxed, since rustc would report a wrong `T` of an `async fn` three times.
    #[must_use = "nobody is asked until this is awaited"]
    pub fn ask<'a, T>(&'a self, message: impl Into<String>) -> BoxFuture<'a, Result<T, AskError>>
    where
        T: Form + DeserializeOwned + JsonSchema + Send + 'a,
    {
        Box::pin(self.fill_in(message.into()))
    }

    async fn fill_in<T>(&self, message: String) -> Result<T, AskError>
    where
        T: DeserializeOwned + JsonSchema + Send,
    {
        let (name, answer) = (T::schema_name(), Mutex::new(None));
        let wanted = Wanted {
            name: &name,
            schema: |generator| generator.into_root_schema_for::<T>(),
            read: &|arguments| {
                let value = arguments.read()?;
                *answer.lock().expect("nothing panics under this lock") = Some(value);
                Ok(())
            },
        };
        self.0.ask(message, wanted).await?;
        Ok(answer.into_inner().ok().flatten().expect("an accepted answer has been read"))
    }
}

impl<R> Call<'_, R> {
    /// Puts the call's questions, and those of the calls nested in it, to `handler`: `confirm` and
    /// [`Context::ask`]. Without one, a call that has to ask is refused.
    ///
    /// While a question is open, the call's timeouts and deadlines stand still.
    ///
    /// ```standalone_crate
    /// use skills_core::prelude::*;
    /// use skills_core::{Answer, Question};
    ///
    /// /// Deletes a note.
    /// #[skill(destructive, confirm = "Delete {name}?")]
    /// async fn note_delete(name: String) {}
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let executor = Executor::builder().build()?;
    /// let call = NoteDeleteSkill::call(&executor, "tea".into());
    /// call.on_ask(async |question: Question| {
    ///     assert_eq!(question.message(), r#"Delete "tea"?"#);
    ///     Answer::yes()
    /// })
    /// .await?;
    /// # Ok(()) }
    /// ```
    pub fn on_ask<F>(mut self, handler: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        self.on_ask = Some(Box::new(move |question| Box::pin(handler(question))));
        self
    }
}
