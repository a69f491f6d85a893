//! Carries out a call of one skill, with JSON text or with types.

use crate::define::call::{BoxFuture, Cancel, Json};
use crate::define::skill::{Receivable, Typed};
use crate::executor::payload::input_of;
use crate::executor::{CallOptions, Dispatch, dispatch};
use crate::log::log;
use crate::registry::Target;
use crate::{CallError, CallId, Reply, Skill, codes};

impl<'a, I: AsRef<[u8]> + Send + 'a> Dispatch<'a> for Json<'a, I> {
    #[inline(always)]
    fn send(self, options: CallOptions<'a>, cancel: Cancel<'a>) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            dispatch(Target::Named(self.name), Ok(self.input.as_ref()), &options, cancel).await
        })
    }
}

impl<'a, S: Skill<Output: Receivable>> Dispatch<'a> for Typed<S> {
    #[inline(always)]
    fn send(
        self,
        mut options: CallOptions<'a>,
        cancel: Cancel<'a>,
    ) -> BoxFuture<'a, Self::Response> {
        options.types = Some(S::TYPES);
        Box::pin(async move {
            let input = input_of(&self.input);
            let reply = dispatch(Target::Pinned(S::NAME, S::MAJOR), input, &options, cancel).await;
            receive::<S>(reply).map_err(CallError::cast)
        })
    }
}

/// The output as the skill's own type.
#[inline]
pub(crate) fn receive<S: Skill<Output: Receivable>>(reply: Reply) -> Result<S::Output, CallError> {
    let call_id = reply.call_id();
    Receivable::read(&reply.into_result()?).map_err(|error| unreadable(S::NAME, call_id, &error))
}

#[cold]
fn unreadable(skill: &str, call_id: CallId, error: &serde_json::Error) -> CallError {
    // serde's message may quote the payload.
    log!(error, skill, %call_id, column = error.column(), "the output does not deserialise into its own type");
    let mut error = CallError::new(
        codes::OUTPUT_SCHEMA_VIOLATION,
        "the skill ran, but its output could not be read as the output type",
    );
    error.0.call_id = call_id;
    error
}
