//! What level 1 does otherwise for a tool of another server: no executor keeps invalid inputs from
//! it, and a fresh process may take seconds.

use std::time::{Duration, Instant};

use serde_json::Value;
use skills_schema::validation::Validator;
use skills_schema::values::{self, Edge};

use super::contract::{SHRINKING, check_call, failed, report};
use crate::test_kit::Session;
use crate::test_kit::result::{TestResult, Violation};

/// While a hang is shrunk, an input that has no answer after this long counts as one.
const SHORT_TIMEOUT: Duration = Duration::from_millis(500);

/// The edges that MCP can carry, and each number and boolean in quotes, which many servers convert.
pub(super) fn edges(session: &Session, mut edges: Vec<Edge>) -> Vec<Edge> {
    edges.retain(|edge| edge.value.is_object());
    let mistakes = mistakes_finder(session);
    let quoted = |edge: &Edge| {
        let name = edge.name.strip_suffix("::as_string")?.to_owned() + "::in_quotes";
        let (path, _) = mistakes(&edge.value).pop()?;
        let mut valid =
            edges.iter().filter(|it| it.is_valid).filter_map(|it| it.value.pointer(&path));
        let bare = valid.find(|it| it.is_number() || it.is_boolean())?;
        let mut value = edge.value.clone();
        *value.pointer_mut(&path)? = bare.to_string().into();
        (!mistakes(&value).is_empty()).then_some(Edge { name, value, is_valid: false })
    };
    let quoted = Vec::from_iter(edges.iter().filter_map(quoted));
    edges.into_iter().chain(quoted).collect()
}

/// Any error will do as a refusal. Each kind of failure is reported once for each field and rule.
pub(super) fn invalid(session: &mut Session, value: &Value) -> TestResult {
    let Err(violation) = session.call(&value.to_string()) else { return TestResult::pass() };
    let (mistakes, known) = (mistakes_finder(session)(value), session.reported.len());
    let kind = || violation.kind.clone();
    session.reported.extend(mistakes.into_iter().map(|(path, rule)| (kind(), path, rule)));
    if session.reported.len() == known {
        return TestResult::leave_out("more invalid inputs fail like those that are shown");
    }
    // A server that checks little would use up the failures before it got its valid inputs.
    session.failures_left += usize::from(violation.kind == Violation::ACCEPTED);
    shrink(session, value, violation)
}

/// Shrinks the input in the running server, and confirms the result in a fresh one.
pub(super) fn shrink(session: &mut Session, value: &Value, violation: Violation) -> TestResult {
    if violation.kind == Violation::NO_START {
        session.failures_left = 0;
        return TestResult::fail(violation.text);
    }
    let (mistakes, started) = (mistakes_finder(session), Instant::now());
    let limit = if violation.is_slow() { SHORT_TIMEOUT } else { SHRINKING };
    let (own_mistakes, mut is_up) = (mistakes(value), true);
    let smallest = values::shrink(value.clone(), |smaller| {
        if !is_up || started.elapsed() > SHRINKING || mistakes(smaller) != own_mistakes {
            return false;
        }
        let kind = check_call(session, &smaller.to_string(), limit).err().map(|it| it.kind);
        is_up = kind.as_deref() != Some(Violation::NO_START);
        kind.as_ref() == Some(&violation.kind)
    });
    let original = Some(value.clone()).filter(|value| *value != smallest);
    for input in [smallest].into_iter().chain(original) {
        session.reset();
        match check_call(session, &input.to_string(), Duration::MAX) {
            Err(again) if again.kind == violation.kind => {
                return report(session, value, &violation, Some((input, again)));
            }
            // Nothing here can start a server at a URL again.
            Err(again) if again.kind == Violation::NO_START => {
                let result =
                    failed(session, format!("{}\nThen: {}", violation.text, again.text), value);
                session.failures_left = 0;
                return result;
            }
            _ => {}
        }
    }
    report(session, value, &violation, None)
}

/// Gives the place and the rule of each mistake in an input.
fn mistakes_finder(session: &Session) -> impl Fn(&Value) -> Vec<(String, &'static str)> + use<> {
    let validator = Validator::new(&session.contract().input_schema);
    let validator = validator.expect("a tool whose schema does not compile is withheld");
    move |input| validator.violations(input).into_iter().map(|it| (it.path, it.rule)).collect()
}
