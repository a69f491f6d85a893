//! Puts a question to a call's handler, and holds the answer to its schema.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use skills_contract::schema::{Origin, Side, normalize};
use skills_schema::form;
use skills_schema::validation::{Validator, Wording};
use skills_schema::wording::shorten;
use tokio::time::{Instant, timeout_at};

use super::clock::Clock;
use super::context::AttemptState;
use crate::define::ask::{Handler, Wanted};
use crate::define::descriptor::derive_readable;
use crate::log::log;
use crate::{Answer, AskError, Question, panic};

/// How often a form is shown while its answers are invalid.
const MOST_TRIES: usize = 3;
const MESSAGE_CHARS: usize = 10_000;
const NOBODY: &str = "nobody can be asked here: use an MCP client that supports elicitation, or \
                      in a program, give the call a handler with `.on_ask`";

/// The handler of a call, which the calls nested in it share.
pub(crate) struct Asker {
    handler: Handler,
    pub(crate) clock: Arc<Clock>,
}

/// Counts a question among a skill's open ones, until it is dropped.
struct Open<'a>(&'a AtomicU32);

impl Asker {
    /// A nested call with a handler of its own keeps the clock of its `outer` one.
    pub(super) fn new(handler: Handler, outer: Option<&Arc<Self>>) -> Arc<Self> {
        let clock = outer.map(|outer| Arc::clone(&outer.clock)).unwrap_or_default();
        Arc::new(Self { handler, clock })
    }
}

/// Waits for an answer until `expiry`, with the call's clock stopped.
pub(super) async fn put(asker: Option<&Arc<Asker>>, question: Question, expiry: Instant) -> Answer {
    let Some(asker) = asker else { return Answer::Unanswered(NOBODY.to_owned()) };
    let _stop = asker.clock.stop();
    match timeout_at(expiry, panic::catch_async(|| (asker.handler)(question))).await {
        Ok(Ok(answer)) => answer,
        Ok(Err(cause)) => {
            log!(error, cause, "a handler of questions panicked");
            Answer::Unanswered("the question could not be shown".to_owned())
        }
        Err(_) => Answer::Unanswered("it expired after 5 minutes without an answer".to_owned()),
    }
}

/// The fields of an answer that accepts.
pub(super) fn accepted(answer: Answer) -> Result<serde_json::Value, AskError> {
    match answer {
        Answer::Accept(fields) => Ok(fields),
        Answer::Decline => Err(AskError::declined()),
        Answer::Unanswered(reason) => Err(AskError::unanswered(reason)),
        Answer::Defer => Err(AskError::unanswered("the answer was put off")),
    }
}

impl AttemptState {
    /// Asks for the skill, until its call is given up.
    pub(super) async fn put(&self, mut question: Question, expiry: Instant) -> Answer {
        self.secrets.iter().for_each(|secrets| secrets.hide_in(&mut question.message));
        question.message = shorten(&question.message, MESSAGE_CHARS);
        let _open = self.entry.map(|it| Open::new(&self.executor.0.states[it].open_questions));
        let answer = put(self.asker.as_ref(), question, expiry);
        let ended = |answer: Option<_>| {
            answer.unwrap_or_else(|| Answer::Unanswered("its call has ended".to_owned()))
        };
        self.cancellation().run_until_cancelled(answer).map(ended).await
    }

    /// Shows a form until its answer is valid.
    pub(super) async fn fill_in(
        &self,
        message: String,
        wanted: Wanted<'_>,
    ) -> Result<(), AskError> {
        let mut schema = derive_readable(wanted.schema);
        normalize(&mut schema, Side::Input, Origin::Derived);
        let (form, validator) = (form::of(&schema))
            .and_then(|form| Ok((form, Validator::new(&schema)?)))
            .map_err(|problem| AskError::unanswered(format!("it cannot be shown: {problem}")))?;
        let (name, schemas) = (snake_case(wanted.name), Some((form, schema)));
        let first = Question { message, name, schemas, is_deferrable: false };
        let (mut question, expiry) = (first.clone(), Instant::now() + Question::LONGEST_WAIT);
        for _ in 0..MOST_TRIES {
            let answer = accepted(self.put(question, expiry).await)?.to_string();
            let limits = self.executor.limits();
            let Err(mistakes) =
                validator.read_input(answer.as_bytes(), limits, Wording::Full, wanted.read)
            else {
                return Ok(());
            };
            let message = format!("{}\n\nThe last answer was refused: {mistakes}", first.message);
            question = Question { message, ..first.clone() };
        }
        Err(AskError::unanswered(format!("none of {MOST_TRIES} answers met its schema")))
    }
}

impl<'a> Open<'a> {
    fn new(count: &'a AtomicU32) -> Self {
        count.fetch_add(1, Relaxed);
        Self(count)
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        snake.extend((letter.is_uppercase() && !snake.is_empty()).then_some('_'));
        snake.extend(letter.to_lowercase());
    }
    snake
}
