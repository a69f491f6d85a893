//! Holds an input and an output to their schemas and to the limits.

use super::failure::Failure;
use crate::error::Mistakes;
use crate::json::{self, Arguments, Document, ReadError, Unreadable, WriteError, Written};
use crate::schema::{self, Validator};
use crate::{Contract, Limits};

/// How a detail begins whose words come from the input's type, and not from its schema.
pub(super) const TYPE_REFUSES: &str = "is not valid: ";

/// JSON text, or why a typed input has none.
pub(crate) type Input<'a> = Result<&'a [u8], &'a WriteError>;

#[inline]
pub(crate) fn input_of(written: &Written) -> Input<'_> {
    written.as_deref().map_err(|error| &**error)
}

/// How much is said about an input that its schema refuses.
#[derive(Clone, Copy)]
pub(crate) enum Wording {
    Full,
    None,
}

#[inline]
pub(crate) fn text<'a>(input: Input<'a>, validator: &Validator) -> Result<&'a [u8], Mistakes> {
    input.map_err(|error| {
        let detail = error.detail();
        validator.detail(&detail.path, detail.rule, detail.message).into()
    })
}

/// Parses once, validates on the tape and deserialises from it.
#[inline]
pub(crate) fn admit<T>(
    input: &[u8],
    validator: &Validator,
    limits: &Limits,
    wording: Wording,
    start: impl Fn(Arguments<'_>) -> Result<T, ReadError>,
) -> Result<T, Mistakes> {
    validated(input, limits.input_bytes, validator, limits, wording, |document| {
        let mut started = start(document.arguments());
        // Only on a second try, so that a type that can hold `7.0` gets what was sent.
        if started.is_err() && document.restore_integers() {
            started = start(document.arguments());
        }
        started.map_err(|error| {
            let message = format!("{TYPE_REFUSES}{}", schema::shorten(&error.to_string(), 200));
            validator.detail(&error.pointer(document.root()), "type", message).into()
        })
    })
}

/// The output as text, if it is valid.
#[inline(always)]
pub(super) fn accept_output(
    output: Vec<u8>,
    validator: &Validator,
    limits: &Limits,
    contract: &Contract,
) -> Result<String, Failure> {
    match check_output(&output, validator, limits) {
        Ok(()) => String::from_utf8(output)
            .map_err(|error| Failure::unknown(error.to_string(), contract, true)),
        Err(mistakes) => Err(Failure::bad_output(mistakes, output, contract)),
    }
}

pub(crate) fn check_output(
    output: &[u8],
    validator: &Validator,
    limits: &Limits,
) -> Result<(), Mistakes> {
    validated(output, limits.output_bytes, validator, limits, Wording::Full, |_| Ok(()))
}

#[inline(always)]
fn validated<T>(
    json: &[u8],
    max_bytes: usize,
    validator: &Validator,
    limits: &Limits,
    wording: Wording,
    use_document: impl FnOnce(&mut Document<'_>) -> Result<T, Mistakes>,
) -> Result<T, Mistakes> {
    json::with_document(json, max_bytes, limits, |document| {
        match (validator.accepts(document.root()), wording) {
            (true, _) => use_document(document),
            (false, Wording::Full) => Err(validator.explain(document.root())),
            (false, Wording::None) => Err(Mistakes { details: Vec::new(), is_partial: true }),
        }
    })
    .unwrap_or_else(|unreadable| Err(explain(&unreadable, validator)))
}

#[cold]
fn explain(unreadable: &Unreadable, validator: &Validator) -> Mistakes {
    let detail = |rule| validator.detail("", rule, unreadable.to_string());
    match unreadable {
        Unreadable::BadKeys(keys) => {
            let details = keys
                .iter()
                .map(|(pointer, mistake)| validator.detail(pointer, "key", (*mistake).to_owned()));
            Mistakes { details: details.collect(), is_partial: false }
        }
        Unreadable::Syntax(_) => detail("syntax").into(),
        _ => detail("limit").into(),
    }
}
