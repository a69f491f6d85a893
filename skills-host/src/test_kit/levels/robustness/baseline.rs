//! What the skill answers undisturbed, by which its answers after a fault are judged.

use std::time::Duration;

use crate::test_kit::Session;
use crate::test_kit::cases::{Answer, Leeway};
use crate::test_kit::child::{Observation, Subject};
use crate::test_kit::result::{Breach, Verdict};
use crate::test_kit::session::Input;

const MOST_INPUTS: usize = 8;
/// How often an answer must be the same to count as the skill's one answer.
const REPEATS: usize = 4;

pub(super) struct Baseline {
    pub(super) input: Input,
    answer: Answer,
    pub(super) took: Duration,
    /// The skill's own attempt, and those of the skills that it calls.
    pub(super) attempts: usize,
}

pub(super) struct Baselines {
    pub(super) all: Vec<Baseline>,
    /// The skill has always given the same answer to the same input.
    is_steady: bool,
}

impl Baselines {
    /// Inputs that fail even undisturbed are passed over, since they are the business of level 1.
    pub(super) fn take(session: &mut Session) -> Result<Self, Verdict> {
        let mut baselines = Self { all: Vec::new(), is_steady: session.contract().read_only };
        let mut excuse =
            Verdict::leave_out("no input was found that the skill answers: add an example case");
        for input in session.likely_inputs() {
            match undisturbed(&mut session.subject, &input) {
                Ok(seen) if let Some(barred) = session.barred(&seen) => excuse = barred,
                Ok(seen) if seen.errors().any(|error| error.is_rejection()) => {}
                Ok(seen) => {
                    let (answer, took, attempts) = (seen.answer(0), seen.took, seen.attempts);
                    let baseline = Baseline { input, answer, took, attempts };
                    baselines.is_steady =
                        baselines.is_steady && baseline.recurs(&mut session.subject);
                    baselines.all.push(baseline);
                }
                Err(breach) if breach.is_slow() => break,
                Err(_) => {}
            }
            if baselines.all.len() == MOST_INPUTS {
                break;
            }
        }
        if baselines.all.is_empty() { Err(excuse) } else { Ok(baselines) }
    }

    /// How an answer differs from the usual one, if the skill has a usual one.
    pub(super) fn change(&self, index: usize, answer: &Answer) -> Option<Breach> {
        let usual = Some(&self.all[index].answer).filter(|_| self.is_steady)?;
        let lines = Leeway::default().differences(usual, answer)?;
        Some(Breach::new(Breach::UNSTEADY, format!("the answer changed: {lines}")))
    }

    /// Whether a fresh process still gives the usual answers. If not, they change by the clock or by chance.
    pub(super) fn still_hold(&mut self, subject: &mut Subject) -> bool {
        self.is_steady = self.all.iter().all(|baseline| baseline.recurs(subject));
        self.is_steady
    }
}

impl Baseline {
    fn recurs(&self, subject: &mut Subject) -> bool {
        (0..REPEATS)
            .all(|_| undisturbed(subject, &self.input).is_ok_and(|it| it.answer(0) == self.answer))
    }
}

/// Calls without a fault. After a breach, the next call has a fresh process.
fn undisturbed(subject: &mut Subject, input: &Input) -> Result<Observation, Breach> {
    let seen = subject.call(&input.json)?;
    let breach = seen.error().filter(|error| error.is_breach() && seen.barred.is_none());
    breach.map(|error| seen.breach(error)).inspect(|_| subject.reset()).map_or(Ok(seen), Err)
}
