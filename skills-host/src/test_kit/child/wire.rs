//! What the kit and its subject say to each other, each message as one line of JSON.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skills_core::__host::credentials::Credentials;
use skills_core::{CallError, Contract, codes};

use crate::testing::Allowed;
use crate::testing::cases::Answer;
use crate::testing::verdict::Breach;

/// Stands before each of the subject's messages, since the program may print lines of its own.
pub(super) const MARK: &str = "skills-subject: ";

/// The kit's first message.
#[derive(Serialize, Deserialize)]
pub(super) struct Opening {
    pub(super) skill: Option<String>,
    pub(super) allowed: Allowed,
    pub(super) credentials: Credentials,
}

impl Opening {
    pub(super) fn new(skill: Option<String>, allowed: &Allowed) -> Self {
        Self { skill, allowed: allowed.clone(), credentials: Credentials::for_setup() }
    }
}

/// The subject's first message, unless the set-up fails.
#[derive(Serialize, Deserialize)]
pub(super) struct Ready {
    pub(super) profiles: Vec<Profile>,
    pub(super) now: SystemTime,
    pub(super) can_write_here: bool,
}

/// What the kit needs to know of a skill.
#[derive(Serialize, Deserialize)]
pub(in crate::testing) struct Profile {
    pub(in crate::testing) contract: Contract,
    pub(in crate::testing) may_run: bool,
    /// It, one of its steps or a fallback is isolated.
    pub(in crate::testing) has_workers: bool,
    /// The time within which every attempt, fallback and undo step has ended.
    pub(in crate::testing) longest_call: Duration,
    pub(in crate::testing) input_bytes: usize,
    /// The steps of a pipeline.
    pub(in crate::testing) stages: Vec<Stage>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::testing) struct Stage {
    pub(in crate::testing) contract: Contract,
    pub(in crate::testing) undos: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::testing) struct Order {
    pub(in crate::testing) input: String,
    pub(in crate::testing) fault: Fault,
}

/// What is done to a call.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::testing) enum Fault {
    #[default]
    None,
    /// Calls with these inputs are made at the same time.
    Burst(Vec<String>),
    /// The caller gives up after this long.
    Cancel(Duration),
    /// The call is not polled for a while, and the calls that it makes wait as long.
    Delay { by: Duration, deadline: Option<Duration> },
    /// Every worker process is killed after this long.
    KillWorkers(Duration),
    /// A stand-in fails in place of the attempt with this number. `choice` picks its code.
    StandIn { attempt: usize, choice: usize },
    /// A pipeline's step fails with this code. If there are `outputs`, they stand in for
    /// the steps before it, and the undo steps do not really run either.
    AtStep { index: usize, code: String, outputs: Vec<String> },
}

/// What became of an order.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::testing) struct Observation {
    /// The output, as JSON text, or the error of each call.
    pub(in crate::testing) replies: Vec<Result<String, Refusal>>,
    /// The skill's failures that a retry or a fallback followed.
    pub(in crate::testing) absorbed: Vec<Refusal>,
    /// What the log would say of each fault.
    pub(in crate::testing) causes: Vec<String>,
    /// How many attempts began, of this skill and of those that it called.
    pub(in crate::testing) attempts: usize,
    /// A skill that was called, and was not let run.
    pub(in crate::testing) barred: Option<String>,
    /// A skill that is not `read_only`, and was called although the one under test is.
    pub(super) writer: Option<String>,
    /// What a pipeline called once its step was made to fail, if it got as far.
    pub(in crate::testing) aftermath: Option<Aftermath>,
    pub(in crate::testing) took: Duration,
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::testing) struct Aftermath {
    pub(in crate::testing) steps: Vec<String>,
    pub(in crate::testing) undos: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::testing) struct Refusal {
    pub(in crate::testing) code: String,
    pub(in crate::testing) message: String,
    pub(in crate::testing) step: Option<String>,
    pub(in crate::testing) undo_failures: Vec<String>,
}

impl From<&CallError> for Refusal {
    fn from(error: &CallError) -> Self {
        Self {
            code: error.code().to_owned(),
            message: error.message().to_owned(),
            step: error.step().map(str::to_owned),
            undo_failures: error.undo_failures().iter().map(ToString::to_string).collect(),
        }
    }
}

impl Refusal {
    /// Whether the contract rules out this answer to a valid input.
    pub(in crate::testing) fn is_breach(&self) -> bool {
        codes::RESERVED.contains(&self.code.as_str()) && !self.is_rejection()
    }

    /// A type may refuse more than its schema can say, and a skill or a guard may refuse a caller.
    pub(in crate::testing) fn is_rejection(&self) -> bool {
        [codes::INVALID_INPUT, codes::FORBIDDEN].contains(&self.code.as_str())
    }
}

impl Observation {
    /// The error of the first call.
    pub(in crate::testing) fn error(&self) -> Option<&Refusal> {
        self.replies[0].as_ref().err()
    }

    /// Each error of the skill, the absorbed ones first.
    pub(in crate::testing) fn errors(&self) -> impl Iterator<Item = &Refusal> {
        self.absorbed.iter().chain(self.replies.iter().filter_map(|reply| reply.as_ref().err()))
    }

    /// The answer to the call with this number.
    pub(in crate::testing) fn answer(&self, call: usize) -> Answer {
        match &self.replies[call] {
            Ok(json) => {
                Answer::Output(serde_json::from_str(json).unwrap_or_else(|_| Value::from(&**json)))
            }
            Err(error) => Answer::Code(error.code.clone()),
        }
    }

    /// The error as a breach, with its causes, which say more than its message.
    pub(in crate::testing) fn breach(&self, error: &Refusal) -> Breach {
        let causes = self.causes.join("; ");
        let why = if causes.is_empty() { &error.message } else { &causes };
        Breach::new(&error.code, format!("{}: {why}", error.code))
    }
}
