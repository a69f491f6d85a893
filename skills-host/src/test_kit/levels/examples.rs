//! Level 2: each example case gives its expected answer.

use super::contract::check_repeatable;
use crate::error::Result;
use crate::test_kit::cases::{CaseAnswer, Expected, Loaded};
use crate::test_kit::result::{Checked, TestResult};
use crate::test_kit::{Session, reproduce};

pub(super) fn run(session: &mut Session, index: usize) -> TestResult {
    let loaded = session.cases[index].load(session.contract(), session.profile.input_bytes);
    let Loaded { input, arguments, expected, .. } = match loaded {
        Ok(loaded) => loaded,
        Err(failure) => return TestResult::fail(failure),
    };
    let is_stale = expected.is_stale(session.contract());
    let mut result = match answer(session, &input, &expected) {
        Ok(Err(left_out)) => left_out,
        Ok(Ok(got)) if session.settings.bless => {
            return bless(session, index, expected, got).unwrap_or_else(TestResult::fail);
        }
        Ok(Ok(got)) => match expected.answer() {
            Some(wanted) => expected
                .tolerances()
                .differences(&wanted, &got)
                .map_or_else(TestResult::pass, TestResult::fail),
            None => TestResult::fail(format!(
                "{} expects nothing yet; {} records {got}",
                session.cases[index].expected.display(),
                session.settings.how_to_bless()
            )),
        },
        Err(violation) => {
            session.reset();
            TestResult::fail(violation.text)
        }
    };
    if result.failure.is_some() {
        // The command names the case's file and does not quote it, since it may hold a secret.
        let has_secrets = session.contract().input_schema.to_string().contains("writeOnly");
        let arguments = match arguments.len() > 1 && has_secrets {
            true => reproduce::save(&input).map(|argument| vec![argument]),
            false => Ok(arguments),
        };
        result.command = arguments.ok().map(|words| reproduce::call_with(session, &words));
    }
    TestResult { is_stale, ..result }
}

/// The skill's answer, or the test's result if there is no answer to compare.
fn answer(
    session: &mut Session,
    input: &str,
    expected: &Expected,
) -> Checked<Result<CaseAnswer, TestResult>> {
    let seen = session.call(input)?;
    if let Some(result) = session.left_out_if_blocked(&seen) {
        return Ok(Err(result));
    }
    let got = seen.answer(0);
    let wanted = expected.answer();
    // A case may expect a fault or a refusal, but blessing never records one.
    let is_surprise = wanted.as_ref() != Some(&got);
    match seen.error().filter(|_| is_surprise) {
        Some(error) if error.is_violation() => return Err(seen.violation(error)),
        Some(error)
            if !session.settings.bless
                && let Some(wanted) = wanted =>
        {
            let text = format!("expected {wanted}, got {}: {}", error.code, error.message);
            return Ok(Err(TestResult::fail(text)));
        }
        Some(error) if error.is_rejection() => {
            return Ok(Err(TestResult::fail(format!(
                "{code}: {}\nA refusal is never recorded: mend the input, or expect it with {{\"code\": \"{code}\"}}",
                error.message,
                code = error.code
            ))));
        }
        _ => check_repeatable(session, input, &seen, expected.tolerances())?,
    }
    Ok(Ok(got))
}

fn bless(
    session: &Session,
    index: usize,
    mut expected: Expected,
    got: CaseAnswer,
) -> Result<TestResult> {
    let (case, mut result) = (&session.cases[index], TestResult::pass());
    if expected.answer().is_none_or(|old| expected.tolerances().differences(&old, &got).is_some()) {
        expected.record(got, None);
        let path = case.expected.display();
        result.note(format!("recorded {path}: check it, and fill in `checked_by`"));
    }
    expected.metadata.scenario.get_or_insert_with(|| case.name.clone());
    expected.write(&case.expected, session.contract())?;
    Ok(result)
}
