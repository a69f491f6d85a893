//! The skill's answers without a fault, with which its answers after a fault are compared.

use std::time::Duration;

use crate::test_kit::Session;
use crate::test_kit::cases::{CaseAnswer, Tolerances};
use crate::test_kit::child::{Observation, TestProcess};
use crate::test_kit::result::{Checked, TestResult, Violation};
use crate::test_kit::session::Input;

const MOST_INPUTS: usize = 8;
/// How often an answer must repeat for the skill to count as deterministic.
const REPEATS: usize = 4;

pub(super) struct Baseline {
    pub(super) input: Input,
    answer: CaseAnswer,
    pub(super) took: Duration,
    /// The skill's own attempt, and those of the skills that it calls.
    pub(super) attempts: usize,
}

pub(super) struct Baselines {
    pub(super) all: Vec<Baseline>,
    /// The skill has always given the same answer to the same input.
    is_deterministic: bool,
}

impl Baselines {
    /// Inputs that fail even without a fault are skipped, since level 1 reports them.
    pub(super) fn take(session: &mut Session) -> Result<Self, TestResult> {
        let mut baselines =
            Self { all: Vec::new(), is_deterministic: session.contract().read_only };
        let mut left_out =
            TestResult::leave_out("no input was found that the skill answers: add an example case");
        for input in session.likely_inputs() {
            match undisturbed(&mut session.process, &input) {
                Ok(seen) if let Some(barred) = session.left_out_if_blocked(&seen) => {
                    left_out = barred
                }
                Ok(seen) if seen.errors().any(|error| error.is_rejection()) => {}
                Ok(seen) => {
                    let (answer, took, attempts) = (seen.answer(0), seen.took, seen.attempts);
                    let baseline = Baseline { input, answer, took, attempts };
                    baselines.is_deterministic =
                        baselines.is_deterministic && baseline.is_repeatable(&mut session.process);
                    baselines.all.push(baseline);
                }
                Err(violation) if violation.is_slow() => break,
                Err(_) => {}
            }
            if baselines.all.len() == MOST_INPUTS {
                break;
            }
        }
        if baselines.all.is_empty() { Err(left_out) } else { Ok(baselines) }
    }

    /// How an answer differs from the usual one, if the skill has a usual one.
    pub(super) fn change(&self, index: usize, answer: &CaseAnswer) -> Option<Violation> {
        let usual = Some(&self.all[index].answer).filter(|_| self.is_deterministic)?;
        let lines = Tolerances::default().differences(usual, answer)?;
        Some(Violation::new(Violation::NONDETERMINISTIC, format!("the answer changed: {lines}")))
    }

    /// Whether a fresh process still gives the usual answers. If not, they change by the clock or by chance.
    pub(super) fn recheck(&mut self, process: &mut TestProcess) -> bool {
        self.is_deterministic = self.all.iter().all(|baseline| baseline.is_repeatable(process));
        self.is_deterministic
    }
}

impl Baseline {
    fn is_repeatable(&self, process: &mut TestProcess) -> bool {
        (0..REPEATS)
            .all(|_| undisturbed(process, &self.input).is_ok_and(|it| it.answer(0) == self.answer))
    }
}

/// Calls without a fault. After a violation the process is ended, so the next call has a fresh one.
fn undisturbed(process: &mut TestProcess, input: &Input) -> Checked<Observation> {
    let seen = process.call(&input.json)?;
    let violation = seen.first_violation().filter(|_| seen.barred.is_none());
    violation.inspect(|_| process.reset()).map_or(Ok(seen), Err)
}
