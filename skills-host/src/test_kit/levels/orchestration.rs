//! Level 4: whichever step of a pipeline fails, with whichever code, no later step runs,
//! the earlier ones are undone, and the caller hears of it.

use skills_core::codes;
use skills_schema::values::Values;

use super::Test;
use crate::test_kit::Session;
use crate::test_kit::child::{CallRequest, Fault, Observation};
use crate::test_kit::result::{Checked, TestResult};

/// How many sets of made-up outputs are tried, where no input leads to a step.
const SETS_OF_OUTPUTS: u64 = 40;

pub(super) fn tests(session: &Session) -> impl Iterator<Item = Test> {
    session.profile.stages.iter().enumerate().flat_map(|(index, stage)| {
        let declared = stage.contract.error_codes.iter().map(|error| error.code.as_str());
        let all = declared.chain(codes::RESERVED.iter().copied());
        all.map(move |code| Test::Injection(index, stage.contract.name.clone(), code.to_owned()))
    })
}

pub(super) fn run(session: &mut Session, index: usize, code: &str) -> TestResult {
    let known = match session.routes.get(&index) {
        Some(Err(reason)) => return TestResult::leave_out(reason),
        Some(Ok(request)) => vec![request.clone()],
        None => Vec::new(),
    };
    let result = first_result(session, known, index, code).or_else(|| {
        let mut routes = routes(session, index).into_iter();
        routes.find_map(|requests| first_result(session, requests, index, code))
    });
    result.unwrap_or_else(|| {
        let reason = format!("no input got as far as step {}: add an example case", index + 1);
        session.routes.insert(index, Err(reason.clone()));
        TestResult::leave_out(reason)
    })
}

/// A request that gets as far as the step, or the result of the search for one.
pub(super) fn route(session: &mut Session, index: usize) -> Result<CallRequest, TestResult> {
    let searched =
        (!session.routes.contains_key(&index)).then(|| run(session, index, codes::UNAVAILABLE));
    match session.routes.get(&index) {
        Some(route) => route.clone().map_err(TestResult::leave_out),
        None => Err(searched.expect("without a route there was a search")),
    }
}

/// The result of the first request that gets as far as the step.
fn first_result(
    session: &mut Session,
    requests: Vec<CallRequest>,
    index: usize,
    code: &str,
) -> Option<TestResult> {
    for request in requests {
        match follow(session, request, index, code) {
            Ok(None) => {}
            Ok(result) => return result,
            // Level 1 reports an earlier step that is late. Here it would only cost time.
            Err(violation) if violation.kind == codes::TIMEOUT => break,
            Err(lost) => {
                let reason = format!("the other codes at step {} were not tried", index + 1);
                session.routes.insert(index, Err(reason));
                return Some(TestResult::fail(lost.text));
            }
        }
    }
    None
}

/// Requests that may reach a step: those that run the steps before it, and those with stand-ins.
fn routes(session: &Session, index: usize) -> [Vec<CallRequest>; 2] {
    let request = |input: &String, outputs| CallRequest {
        input: input.clone(),
        fault: Fault::AtStep { index, code: None, outputs },
    };
    let inputs: Vec<_> = session.likely_inputs().into_iter().map(|input| input.json).collect();
    let earlier = session.profile.stages[..index].iter();
    let values: Vec<_> = earlier.flat_map(|it| Values::new(&it.contract.output_schema)).collect();
    let outputs = |set| -> Option<Vec<_>> {
        let seed = session.settings.seed.wrapping_add(set);
        let made = |values: &Values<'_>| {
            if set == 0 { values.plain() } else { values.random(seed).next() }
        };
        values.iter().map(|values| Some(made(values)?.to_string())).collect()
    };
    let made_up = (0..SETS_OF_OUTPUTS).zip(inputs.iter().cycle());
    let made_up = made_up.filter_map(|(set, input)| Some(request(input, outputs(set)?)));
    [inputs.iter().map(|input| request(input, Vec::new())).collect(), made_up.collect()]
}

/// Makes the step fail with `code`. `None` if the request does not get as far as the step.
fn follow(
    session: &mut Session,
    mut request: CallRequest,
    index: usize,
    code: &str,
) -> Checked<Option<TestResult>> {
    let Fault::AtStep { code: injected, outputs, .. } = &mut request.fault else { return Ok(None) };
    *injected = Some(code.to_owned());
    let is_made_up = !outputs.is_empty();
    let seen = session.process.ask(&request)?;
    if seen.aftermath.is_none() {
        let late = seen.errors().find(|error| error.code == codes::TIMEOUT);
        return late.map_or(Ok(None), |error| Err(seen.violation(error)));
    }
    // An undo step may refuse an output that the real step would never give.
    if is_made_up && seen.errors().any(|error| !error.undo_failures.is_empty()) {
        return Ok(None);
    }
    session.routes.insert(index, Ok(request));
    let judged =
        || mistake(session, index, code, &seen).map_or_else(TestResult::pass, TestResult::fail);
    let mut result = session.left_out_if_blocked(&seen).unwrap_or_else(judged);
    if is_made_up {
        result.note(format!(
            "no input got as far as step {}, so stand-ins answered for the steps before it and their undo steps",
            index + 1
        ));
    }
    Ok(Some(result))
}

fn mistake(session: &Session, index: usize, code: &str, seen: &Observation) -> Option<String> {
    let (stages, aftermath) = (&session.profile.stages, seen.aftermath.as_ref()?);
    // The first error is that of the attempt in which the step failed.
    let Some(error) = seen.errors().next() else {
        return Some("the pipeline succeeded, although its step failed".to_owned());
    };
    let step = &stages[index].contract.name;
    Some(if let Some(later) = aftermath.steps.first() {
        format!("`{later}` ran after `{step}` had failed")
    } else if !error.undo_failures.is_empty() {
        let all = error.undo_failures.iter().chain(&seen.causes).cloned();
        format!("an undo step failed: {}", all.collect::<Vec<_>>().join("; "))
    } else if let Some(mistake) = wrong_undos(session, index, &aftermath.undos) {
        mistake
    } else if error.code != code || error.step.as_ref() != Some(step) {
        let (got, message) = (&error.code, &error.message);
        format!("the caller was to hear of {code} at `{step}`, and got {got}: {message}")
    } else {
        return None;
    })
}

/// What is wrong if these undo steps ran after the step `index` had stopped the pipeline.
pub(super) fn wrong_undos(session: &Session, index: usize, ran: &[String]) -> Option<String> {
    let earlier = session.profile.stages[..index].iter();
    let due: Vec<_> = earlier.flat_map(|stage| stage.undos.clone()).rev().collect();
    (ran != due).then(|| {
        format!("the undo steps [{}] were due, and [{}] ran", due.join(", "), ran.join(", "))
    })
}
