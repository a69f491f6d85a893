//! Level 1: an invalid input is refused, and a valid one gives a valid output or a declared code.

use std::time::{Duration, Instant};

use serde_json::Value;
use skills_core::codes;
use skills_schema::values::{self, Edge, Values};

use super::foreign;
use crate::test_kit::cases::Tolerances;
use crate::test_kit::child::Observation;
use crate::test_kit::result::{Checked, TestResult, Violation};
use crate::test_kit::{Session, reproduce};

/// The longest time that is spent on shrinking a failing input.
pub(super) const SHRINKING: Duration = Duration::from_secs(10);
const GIVEN_UP: &str = "the rest were not run after these failures";

pub(super) fn edge(session: &mut Session, edge: &Edge) -> TestResult {
    if session.failures_left == 0 {
        return TestResult::leave_out(GIVEN_UP);
    }
    if edge.is_valid {
        return valid(session, &edge.value);
    } else if session.tool.is_some() {
        return foreign::invalid(session, &edge.value);
    }
    let failure = match session.call(&edge.value.to_string()) {
        Ok(seen) => match seen.error() {
            Some(error) if error.code == codes::INVALID_INPUT && seen.attempts == 0 => {
                return TestResult::pass();
            }
            _ => format!("an invalid input was not refused, and gave {}", seen.answer(0)),
        },
        Err(violation) => violation.text,
    };
    failed(session, failure, &edge.value)
}

pub(super) fn random(session: &mut Session) -> TestResult {
    let (schema, settings) = (session.contract().input_schema.clone(), session.settings.clone());
    let values = match Values::new(&schema) {
        Ok(values) => values,
        Err(mistake) => return TestResult::fail(mistake),
    };
    let (mut result, mut tried) = (TestResult::default(), std::collections::HashSet::new());
    for value in values.random(settings.seed).take(settings.random) {
        if session.failures_left == 0 {
            result.absorb(TestResult::leave_out(GIVEN_UP));
        } else if tried.insert(value.to_string()) {
            result.absorb(valid(session, &value));
        }
        if result.failure.is_some() {
            break;
        }
    }
    if result.passed + result.failed + result.left_out == 0 && settings.random > 0 {
        return TestResult::leave_out("no valid input could be made from the schema");
    }
    if session.tool.is_some() && !session.has_output && result.passed > 0 {
        result.note("no generated input gave an output, so none was checked: add an example case");
    }
    result
}

fn valid(session: &mut Session, value: &Value) -> TestResult {
    let started = Instant::now();
    match check_call(session, &value.to_string(), Duration::MAX) {
        Ok(result) => result,
        Err(violation) if session.tool.is_some() => foreign::shrink(session, value, violation),
        Err(violation) => {
            let is_quick = started.elapsed() < SHRINKING / 4;
            let smallest = shrink(session, value, &violation, is_quick);
            report(session, value, &violation, smallest)
        }
    }
}

/// The smallest input that fails as `value` has, and how. `None` if the failure does not recur.
fn shrink(
    session: &mut Session,
    value: &Value,
    violation: &Violation,
    is_quick: bool,
) -> Option<(Value, Violation)> {
    // Each try gets a fresh process, since the printed command must reproduce the failure in one.
    let again = |session: &mut Session, value: &Value| {
        let checked = check_call(session, &value.to_string(), Duration::MAX);
        checked.inspect_err(|_| session.reset()).err().filter(|other| other.kind == violation.kind)
    };
    session.reset();
    let mut last = again(session, value)?;
    let (schema, started) = (session.contract().input_schema.clone(), Instant::now());
    let values = Values::new(&schema).ok().filter(|_| is_quick);
    let smallest = values::shrink(value.clone(), |smaller| {
        let is_worth_trying =
            started.elapsed() < SHRINKING && values.as_ref().is_some_and(|it| it.accepts(smaller));
        is_worth_trying && again(session, smaller).map(|violation| last = violation).is_some()
    });
    Some((smallest, last))
}

/// The result for an input that has failed, once it has been shrunk.
pub(super) fn report(
    session: &mut Session,
    value: &Value,
    violation: &Violation,
    smallest: Option<(Value, Violation)>,
) -> TestResult {
    let Some((smallest, last)) = smallest else {
        if violation.is_slow() {
            let note = "one call was late, and in time when it was made again";
            return TestResult { notes: vec![note.to_owned()], ..TestResult::pass() };
        }
        let advice =
            "It did not fail so in a fresh process: it depends on earlier calls, or on chance.";
        return failed(session, format!("{}\n{advice}", violation.text), value);
    };
    let result = failed(session, last.text, &smallest);
    if violation.is_slow() {
        session.failures_left = 0;
    }
    result
}

pub(super) fn failed(session: &mut Session, failure: String, input: &Value) -> TestResult {
    session.failures_left -= 1;
    TestResult { command: Some(reproduce::call(session, input)), ..TestResult::fail(failure) }
}

/// Checks the answer to one input, for which a foreign tool has no more time than `limit`.
pub(super) fn check_call(
    session: &mut Session,
    json: &str,
    limit: Duration,
) -> Checked<TestResult> {
    let seen = session.call_within(json, limit)?;
    if let Some(result) = session.left_out_if_blocked(&seen) {
        return Ok(result);
    }
    if let Some(error) = seen.errors().find(|error| error.is_violation()) {
        let mut violation = seen.violation(error);
        if seen.error().is_none_or(|last| last.code != error.code) {
            violation.text +=
                "\nA retry or a fallback hides this from the caller, but not from the log.";
        }
        return Err(violation);
    }
    if let Some(error) = seen.error().filter(|error| error.is_rejection()) {
        let note =
            format!("the schema accepts an input that gets {}: {}", error.code, error.message);
        return Ok(TestResult::leave_out(note));
    }
    check_repeatable(session, json, &seen, Tolerances::default())?;
    Ok(TestResult::pass())
}

/// With `twice`, calls again and checks that the answer is the same.
pub(super) fn check_repeatable(
    session: &mut Session,
    json: &str,
    first: &Observation,
    tolerances: Tolerances<'_>,
) -> Checked<()> {
    // A skill that writes may rightly answer a second call differently.
    if !(session.settings.twice && session.contract().read_only) {
        return Ok(());
    }
    let differences = tolerances.differences(&first.answer(0), &session.call(json)?.answer(0));
    let text = differences.map(|lines| format!("a second call answered otherwise:\n{lines}"));
    text.map_or(Ok(()), |text| Err(Violation::new(Violation::NONDETERMINISTIC, text)))
}
