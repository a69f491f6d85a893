//! Level 1: an invalid input is refused, and a valid one gives a valid output or a declared code.

use std::time::{Duration, Instant};

use serde_json::Value;
use skills_core::codes;

use crate::test_kit::cases::Leeway;
use crate::test_kit::child::Observation;
use crate::test_kit::result::{Breach, Verdict};
use crate::test_kit::{Session, reproduce};
use crate::values::{self, Edge, Values};

/// How long a failure is shrunk for.
const SHRINKING: Duration = Duration::from_secs(10);
const GIVEN_UP: &str = "the rest were not run after these failures";

pub(super) fn edge(session: &mut Session, edge: &Edge) -> Verdict {
    if session.failures_to_go == 0 {
        return Verdict::leave_out(GIVEN_UP);
    }
    if edge.is_valid {
        return valid(session, &edge.value);
    }
    let failure = match session.call(&edge.value.to_string()) {
        Ok(seen) => match seen.error() {
            Some(error) if error.code == codes::INVALID_INPUT && seen.attempts == 0 => {
                return Verdict::pass();
            }
            _ => format!("an invalid input was not refused, and gave {}", seen.answer(0)),
        },
        Err(breach) => breach.text,
    };
    failed(session, failure, &edge.value)
}

pub(super) fn random(session: &mut Session) -> Verdict {
    let (schema, settings) = (session.contract().input_schema.clone(), session.settings.clone());
    let values = match Values::new(&schema) {
        Ok(values) => values,
        Err(mistake) => return Verdict::fail(mistake),
    };
    let (mut verdict, mut tried) = (Verdict::default(), std::collections::HashSet::new());
    for value in values.random(settings.seed).take(settings.random) {
        if session.failures_to_go == 0 {
            verdict.absorb(Verdict::leave_out(GIVEN_UP));
        } else if tried.insert(value.to_string()) {
            verdict.absorb(valid(session, &value));
        }
        if verdict.failure.is_some() {
            break;
        }
    }
    match verdict.passed + verdict.failed + verdict.left_out {
        0 if settings.random > 0 => {
            Verdict::leave_out("no valid input could be made from the schema")
        }
        _ => verdict,
    }
}

fn valid(session: &mut Session, value: &Value) -> Verdict {
    let started = Instant::now();
    let breach = match try_valid(session, value) {
        Ok(verdict) => return verdict,
        Err(breach) => breach,
    };
    let is_quick = started.elapsed() < SHRINKING / 4;
    // The command is to repeat the failure in a process of its own, so each try has one too.
    let again = |session: &mut Session, value: &Value| {
        try_valid(session, value).err().filter(|other| other.kind == breach.kind)
    };
    let Some(mut last) = again(session, value) else {
        if breach.is_slow() {
            return Verdict::pass().noting("one call was late, and in time when it was made again");
        }
        let advice =
            "It did not fail so in a fresh process: it depends on earlier calls, or on chance.";
        return failed(session, format!("{}\n{advice}", breach.text), value);
    };
    let (schema, started) = (session.contract().input_schema.clone(), Instant::now());
    let values = Values::new(&schema).ok().filter(|_| is_quick);
    let smallest = values::shrink(value.clone(), |smaller| {
        let is_worth_trying =
            started.elapsed() < SHRINKING && values.as_ref().is_some_and(|it| it.accepts(smaller));
        is_worth_trying && again(session, smaller).map(|breach| last = breach).is_some()
    });
    let verdict = failed(session, last.text, &smallest);
    if breach.is_slow() {
        session.failures_to_go = 0;
    }
    verdict
}

fn failed(session: &mut Session, failure: String, input: &Value) -> Verdict {
    session.failures_to_go -= 1;
    let command = reproduce::call(&session.settings, &session.contract().id(), input);
    Verdict { command: Some(command), ..Verdict::fail(failure) }
}

/// After a breach, the next call has a fresh process.
fn try_valid(session: &mut Session, value: &Value) -> Result<Verdict, Breach> {
    judge(session, &value.to_string()).inspect_err(|_| session.subject.reset())
}

fn judge(session: &mut Session, json: &str) -> Result<Verdict, Breach> {
    let seen = session.call(json)?;
    if let Some(verdict) = session.barred(&seen) {
        return Ok(verdict);
    }
    if let Some(error) = seen.errors().find(|error| error.is_breach()) {
        let mut breach = seen.breach(error);
        if seen.error().is_none_or(|last| last.code != error.code) {
            breach.text +=
                "\nA retry or a fallback hides this from the caller, but not from the log.";
        }
        return Err(breach);
    }
    if let Some(error) = seen.error().filter(|error| error.is_rejection()) {
        let note =
            format!("the schema accepts an input that gets {}: {}", error.code, error.message);
        return Ok(Verdict::leave_out(note));
    }
    once_more(session, json, &seen, Leeway::default())?;
    Ok(Verdict::pass())
}

/// Where that was asked for, calls again and checks that the answer is the same.
pub(super) fn once_more(
    session: &mut Session,
    json: &str,
    first: &Observation,
    leeway: Leeway<'_>,
) -> Result<(), Breach> {
    // Any other skill may rightly answer that the work is done already.
    if !(session.settings.twice && session.contract().read_only) {
        return Ok(());
    }
    let differences = leeway.differences(&first.answer(0), &session.call(json)?.answer(0));
    differences.map_or(Ok(()), |lines| {
        Err(Breach::new(Breach::UNSTEADY, format!("a second call answered otherwise:\n{lines}")))
    })
}
