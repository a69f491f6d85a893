//! Each declared error code is given by some case.

use serde_json::Value;
use skills_core::Failed;
use skills_schema::values::Values;

use crate::test_kit::Session;
use crate::test_kit::result::TestResult;

pub(super) fn run(session: &mut Session) -> TestResult {
    // `Failed` declares its code for a skill whether or not any input can cause it.
    let declared = session.contract().error_codes.iter().filter(|it| it.code != Failed::CODE);
    let (outages, errors): (Vec<_>, Vec<_>) = declared.cloned().partition(|error| error.fault);
    let missing = |session: &Session| -> Vec<_> {
        let codes = errors.iter().map(|error| error.code.as_str());
        codes.filter(|&code| !session.produced.contains(code)).collect()
    };
    // This test may run alone, as under nextest, so it makes calls of its own for the missing codes.
    let generated = if missing(session).is_empty() { Vec::new() } else { generated(session) };
    let mut generated = generated.into_iter();
    for index in 0.. {
        let json = match session.cases.get(index) {
            _ if missing(session).is_empty() => break,
            Some(case) => match case.load(session.contract(), session.profile.input_bytes) {
                Ok(loaded) => loaded.input,
                Err(_) => continue,
            },
            None if let Some(value) = generated.next() => value.to_string(),
            None => break,
        };
        let seen = (session.failures_left > 0).then(|| session.call(&json));
        match seen.and_then(Result::ok) {
            Some(seen) if let Some(result) = session.left_out_if_blocked(&seen) => return result,
            Some(seen) if !seen.errors().any(|error| error.is_violation()) => {}
            _ => {
                session.process.reset();
                return TestResult::leave_out("not all cases could be run, since some fail");
            }
        }
    }

    let missing = missing(session);
    let mut result = match missing.join(", ") {
        codes if codes.is_empty() => TestResult::default(),
        codes => TestResult::fail(format!(
            "no case gave {codes}: add an example case for each, or declare only the others with `errors = […]`"
        )),
    };
    (result.passed, result.failed) = (errors.len() - missing.len(), missing.len());
    for code in outages.into_iter().map(|outage| outage.code) {
        let reason = format!("{code} stands for an outage, which no input causes");
        result.absorb(match session.produced.contains(&code) {
            true => TestResult::pass(),
            false => TestResult::leave_out(reason),
        });
    }
    result
}

/// The valid inputs of level 1.
fn generated(Session { profile, settings, .. }: &Session) -> Vec<Value> {
    let Ok(values) = Values::new(&profile.contract.input_schema) else { return Vec::new() };
    let edges = values.edges().into_iter().filter(|edge| edge.is_valid).map(|edge| edge.value);
    edges.chain(values.random(settings.seed).take(settings.random)).collect()
}
