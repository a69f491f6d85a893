//! Asks a person before a skill with `confirm` runs.

use std::collections::HashMap;
use std::error::Error;

use futures_util::future::OptionFuture;
use serde_json::Value;
use serde_json::value::RawValue;
use skills_contract::confirm::{Part, parse};
use skills_contract::json::from_checked;
use skills_contract::schema::Place;
use tokio::time::Instant;

use super::{ActiveCall, CallOptions, Cause, Failure, Input, ask, journaling, payload};
use crate::define::Cancel;
use crate::redact::Secrets;
use crate::registry::Target;
use crate::{Answer, CallError, Context, Contract, Question, codes};

/// How much of a value is shown.
const VALUE_CHARS: usize = 200;

/// Whether the call has to ask. Undo never does, and a step or a relayed attempt has been confirmed.
#[inline]
pub(super) fn is_needed(call: &ActiveCall<'_>) -> bool {
    let options = call.options;
    call.contract.confirm.as_deref().is_some_and(|text| {
        !options.is_undo()
            && options.confirmed.as_deref() != Some(text)
            && !options.relay.is_some_and(|relay| relay.is_confirmed)
    })
}

/// Whether an interceptor has made `input` so that the question, which was answered before the
/// call, now reads otherwise.
#[inline]
pub(super) fn is_outdated(call: &ActiveCall<'_>, input: &[u8]) -> bool {
    call.contract.confirm.is_some()
        && !call.options.is_undo()
        && input != call.input()
        && message(call, input) != message(call, call.input())
}

fn message(call: &ActiveCall<'_>, input: &[u8]) -> String {
    let text = call.contract.confirm.as_deref().unwrap_or_default();
    fill_in(text, call.contract, input, call.secrets(input).as_deref())
}

/// Asks whether the call may run with this input, which is valid. `is_first` says that the call has
/// done nothing else yet.
pub(super) async fn call(
    call: &ActiveCall<'_>,
    input: &[u8],
    is_first: bool,
) -> Result<(), Failure> {
    let (options, message) = (call.options, message(call, input));
    journaling::keep_while_asking(call);
    let is_deferrable = is_first && options.parent.is_none() && options.confirmed.is_none();
    match put(Question::confirmation(message, is_deferrable), options).await {
        Answer::Defer if is_deferrable => {
            call.note_deferred();
            Err(Failure::refused(codes::FORBIDDEN, "the call waits for a confirmation"))
        }
        answer => verdict(answer).map_err(|error| Failure::new(error, Cause::Refusal)),
    }
}

/// Asks for all steps of a pipeline at once. `input` is that of the `first` step.
pub(crate) async fn pipeline(
    text: &str,
    first: Target<'_>,
    input: Input<'_>,
    options: &CallOptions<'_>,
    cancel: &mut Cancel<'_>,
) -> Result<(), CallError> {
    let (registry, limits) = (options.executor.registry(), options.executor.limits());
    let first = registry.find(first)?;
    let (contract, entry) = (registry.contract(first), &registry.entries[first]);
    let validators = entry.validators(contract).map_err(|it| Failure::of_job(it, contract, false));
    let validator = &validators.map_err(|failure| failure.error)?.input;
    let invalid = |mistakes| Failure::invalid_input(mistakes).error.at_step(&contract.name);
    let input = payload::text(input, validator).map_err(invalid)?;
    let secrets = Secrets::of_call(input, validator, limits, options.outer_secrets());
    let message = fill_in(text, contract, input, secrets.as_deref());
    let parents = options.parent.map(Context::cancelled);
    tokio::select! {
        answer = put(Question::confirmation(message, false), options) => verdict(answer),
        Some(()) = OptionFuture::from(cancel.as_mut()) => Err(Failure::cancelled(contract, false).error),
        Some(()) = OptionFuture::from(parents) => Err(Failure::cancelled(contract, false).error),
    }
}

async fn put(question: Question, options: &CallOptions<'_>) -> Answer {
    ask::put(options.asker(), question, Instant::now() + Question::LONGEST_WAIT).await
}

fn verdict(answer: Answer) -> Result<(), CallError> {
    ask::accepted(answer).map(drop).map_err(|error| {
        let reason = error.source().map(ToString::to_string).unwrap_or_default();
        CallError::new(codes::FORBIDDEN, format!("the call needs a confirmation, and {reason}"))
    })
}

/// The text with the input's values in it.
fn fill_in(text: &str, contract: &Contract, input: &[u8], secrets: Option<&Secrets>) -> String {
    let sent: HashMap<String, &RawValue> = serde_json::from_slice(input).unwrap_or_default();
    let filled = |part| match part {
        Part::Text(text) => text.to_owned(),
        Part::Field(name) => {
            let field = Place::root(&contract.input_schema).child(name);
            let default = || field.keyword("default").next().map(Value::to_string);
            let json = sent.get(name).map(|json| json.get().to_owned()).or_else(default);
            json.map_or_else(|| "(not given)".to_owned(), |json| show(json, secrets))
        }
    };
    parse(text).into_iter().flatten().map(filled).collect()
}

/// A value on one line and of bounded length, so that it cannot pass for the question's own words.
fn show(json: String, secrets: Option<&Secrets>) -> String {
    let (mut text, is_string) = match from_checked::<Value>(&json) {
        Ok(Value::String(text)) => (text, true),
        Ok(mut nested @ (Value::Array(_) | Value::Object(_))) => {
            secrets.iter().for_each(|secrets| secrets.hide_in_value(&mut nested));
            (nested.to_string(), false)
        }
        // A number keeps the digits that were sent.
        _ => (json, false),
    };
    secrets.iter().for_each(|secrets| secrets.hide_in(&mut text));
    let mut shown = String::from(if is_string { "\"" } else { "" });
    for letter in text.chars().take(VALUE_CHARS) {
        // Alone, an accent would be escaped. After a letter, only what is invisible is.
        let escaped = String::from_iter(format!("a{letter}").escape_debug().skip(1));
        match letter {
            '\'' => shown.push(letter),
            '"' | '\\' if !is_string => shown.push(letter),
            _ => shown += &escaped,
        }
    }
    shown.extend(is_string.then_some('"'));
    match text.chars().count().saturating_sub(VALUE_CHARS) {
        0 => shown,
        rest => format!("{shown}… ({rest} more characters)"),
    }
}
