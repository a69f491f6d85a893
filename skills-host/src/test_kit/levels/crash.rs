//! Level 4, with a crash: at whichever step a pipeline's process is killed, the next process finds
//! that step in the journal, and undoes the earlier ones from what is stored.

use super::Test;
use crate::test_kit::Session;
use crate::test_kit::child::{CallRequest, Fault, Observation};
use crate::test_kit::result::{Checked, TestResult, Violation};

/// Only a pipeline with undo steps is recorded, and only a history's folder outlives a process.
pub(super) fn tests(session: &Session) -> impl Iterator<Item = Test> {
    let stages = &session.profile.stages;
    let is_recorded = cfg!(feature = "history") && stages.iter().any(|it| !it.undos.is_empty());
    let stages = stages.iter().enumerate().filter(move |_| is_recorded);
    stages.map(|(index, stage)| Test::Crash(index, stage.contract.name.clone()))
}

pub(super) fn run(session: &mut Session, index: usize) -> TestResult {
    let request = match super::orchestration::route(session, index) {
        Ok(request) => request,
        Err(result) => return result,
    };
    let folder = match tempfile::tempdir() {
        Ok(folder) => folder,
        Err(error) => return TestResult::leave_out(format!("no folder for a journal: {error}")),
    };
    session.process.keep_journal_in(Some(folder.path()));
    let seen = crash_and_recover(session, request);
    session.process.keep_journal_in(None);
    match seen {
        Ok(Some(seen)) => judge(session, index, &seen),
        Ok(None) => {
            TestResult::leave_out(format!("no input got as far as step {} again", index + 1))
        }
        Err(violation) => TestResult::fail(violation.text),
    }
}

/// `None` if the request does not get as far as its step.
fn crash_and_recover(
    session: &mut Session,
    mut request: CallRequest,
) -> Checked<Option<Observation>> {
    let Fault::AtStep { code, outputs, .. } = &mut request.fault else { return Ok(None) };
    *code = None;
    let recover = Fault::Recover { is_made_up: !outputs.is_empty() };
    match session.process.ask(&request) {
        Ok(_) => Ok(None),
        Err(ended) if ended.kind != Violation::CRASH => Err(ended),
        Err(_) => session.process.ask(&CallRequest { fault: recover, ..request }).map(Some),
    }
}

fn judge(session: &Session, index: usize, seen: &Observation) -> TestResult {
    let (stages, recovery) = (&session.profile.stages, &seen.recovery);
    let step = &stages[index].contract;
    let in_doubt = (!step.read_only).then_some(&step.name);
    let ran = seen.aftermath.iter().flat_map(|it| it.undos.clone()).collect::<Vec<_>>();
    if let Some(left) = &recovery.left {
        let all = [left].into_iter().chain(&seen.causes).cloned().collect::<Vec<_>>();
        return TestResult::fail(format!("after a crash, it cannot be undone: {}", all.join("; ")));
    }
    if recovery.in_doubt.as_ref() != in_doubt {
        let name =
            |step: Option<&String>| step.map_or("no step".to_owned(), |it| format!("`{it}`"));
        let (due, listed) = (name(in_doubt), name(recovery.in_doubt.as_ref()));
        return TestResult::fail(format!("{due} was to be in doubt, and {listed} is"));
    }
    super::orchestration::wrong_undos(session, index, &ran)
        .map_or_else(TestResult::pass, TestResult::fail)
}
