//! Holds an input and an output to their schemas and to the limits.

use skills_contract::Violations;
use skills_schema::json;
use skills_schema::validation::{Validator, Wording};

use crate::define::job::{Arguments, JobError, ReadError};
use crate::define::write::{self, WriteError, WriteResult};
use crate::executor::Failure;
use crate::registry::Entry;
use crate::{Contract, Detail, Limits, panic};

/// JSON text, or why a typed input has none.
pub(crate) type Input<'a> = Result<&'a [u8], &'a WriteError>;

#[inline]
pub(crate) fn input_of(written: &WriteResult) -> Input<'_> {
    written.as_deref().map_err(|error| &**error)
}

#[inline]
pub(crate) fn text<'a>(input: Input<'a>, validator: &Validator) -> Result<&'a [u8], Violations> {
    input.map_err(|error| {
        let detail = unwritable(error);
        validator.detail(&detail.path, detail.rule, detail.message).into()
    })
}

/// Validates an input, and lets `start` bind the skill's function to it. Calls, dry runs and worker
/// processes all admit their inputs here.
#[inline(always)]
pub(super) fn admit<T>(
    input: &[u8],
    validator: &Validator,
    limits: &Limits,
    wording: Wording,
    start: impl Fn(Arguments<'_>) -> Result<T, ReadError>,
) -> Result<T, JobError> {
    panic::catch(|| validator.read_input(input, limits, wording, start))
        .map_err(|cause| JobError::Internal { cause })?
        .map_err(JobError::Input)
}

/// The output as text, if it is valid.
#[inline(always)]
pub(super) fn accept_output(
    output: Vec<u8>,
    entry: &Entry,
    contract: &Contract,
    limits: &Limits,
) -> Result<String, Failure> {
    let validators =
        entry.validators(contract).map_err(|it| Failure::of_job(it, contract, true))?;
    match validators.output.check_output(&output, limits) {
        Ok(()) => String::from_utf8(output)
            .map_err(|error| Failure::unknown(error.to_string(), contract, true)),
        Err(mistakes) => Err(Failure::bad_output(mistakes, output, contract)),
    }
}

/// Why a value could not be written as JSON.
pub(super) fn unwritable(error: &WriteError) -> Detail {
    match &error.message {
        Some(message) => Detail::new("", "json", format!("cannot be written as JSON: {message}")),
        None => {
            let pointer = json::find_string(&error.text, write::MARK).unwrap_or_default();
            Detail::new(pointer, "json", "must be a finite number, got NaN or infinity")
        }
    }
}
