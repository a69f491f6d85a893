//! The messages between the test kit and its child process, each one line of JSON.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::from_str;
use skills_core::extend::credentials::Credentials;
use skills_core::{CallError, Contract, codes};

use crate::test_kit::Allowed;
use crate::test_kit::cases::CaseAnswer;
use crate::test_kit::result::Violation;

/// Precedes each of the child's messages, since the program may print lines of its own.
pub(super) const MARK: &str = "skills-subject: ";

/// The parent's first message.
#[derive(Serialize, Deserialize)]
pub(super) struct StartRequest {
    pub(super) skill: Option<String>,
    pub(super) allowed: Allowed,
    pub(super) credentials: Credentials,
    /// The folder of the journal, which is otherwise in memory.
    pub(super) journal: Option<PathBuf>,
}

impl StartRequest {
    pub(super) fn new(skill: Option<String>, allowed: &Allowed) -> Self {
        Self {
            skill,
            allowed: allowed.clone(),
            credentials: Credentials::for_setup(),
            journal: None,
        }
    }
}

/// The child's first message, unless the set-up fails.
#[derive(Serialize, Deserialize)]
pub(super) struct Ready {
    pub(super) profiles: Vec<Profile>,
    pub(super) now: SystemTime,
    pub(super) can_write_here: bool,
}

/// What the kit needs to know of a skill.
#[derive(Serialize, Deserialize)]
pub(crate) struct Profile {
    pub(crate) contract: Contract,
    /// Whether it is `read_only` or allowed. For a foreign tool, only `barred_tools` counts.
    pub(crate) may_run: bool,
    pub(crate) is_foreign: bool,
    /// The foreign tools that it is or needs, and that are not allowed.
    pub(crate) barred_tools: Vec<String>,
    /// Whether the skill, one of its steps or a fallback is isolated.
    pub(crate) has_workers: bool,
    /// The time within which every attempt, fallback and undo step has ended.
    pub(crate) longest_call: Duration,
    pub(crate) input_bytes: usize,
    /// The steps of a pipeline.
    pub(crate) stages: Vec<Stage>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Stage {
    pub(crate) contract: Contract,
    pub(crate) undos: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CallRequest {
    pub(crate) input: String,
    pub(crate) fault: Fault,
}

/// What is done to a call.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) enum Fault {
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
    /// A pipeline's step fails with this code, and without one the process is killed there. If there
    /// are `outputs`, they stand in for the steps before it, and the undo steps do not really run either.
    AtStep { index: usize, code: Option<String>, outputs: Vec<String> },
    /// No call is made. What a killed process has left is undone, with stand-ins if it `is_made_up`.
    Recover { is_made_up: bool },
}

/// What happened during one request.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Observation {
    /// The output, as JSON text, or the error of each call.
    pub(crate) replies: Vec<Result<String, ErrorReply>>,
    /// The skill's failures that a retry or a fallback followed.
    pub(crate) absorbed: Vec<ErrorReply>,
    /// What the log would say of each fault.
    pub(crate) causes: Vec<String>,
    /// How many attempts began, of this skill and of those that it called.
    pub(crate) attempts: usize,
    /// A skill that was called, and was blocked because it may write or is foreign.
    pub(crate) barred: Option<String>,
    pub(crate) is_barred_foreign: bool,
    /// A skill that is not `read_only`, and was called although the one under test is.
    pub(super) writer: Option<String>,
    /// What a pipeline called once its step was made to fail, if it got as far.
    pub(crate) aftermath: Option<CallsAfterFault>,
    pub(crate) recovery: Recovery,
    pub(crate) took: Duration,
}

/// What came of [`Fault::Recover`].
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Recovery {
    /// The step that the journal listed as in doubt.
    pub(crate) in_doubt: Option<String>,
    /// Why something is still not undone.
    pub(crate) left: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CallsAfterFault {
    pub(crate) steps: Vec<String>,
    pub(crate) undos: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ErrorReply {
    pub(crate) code: String,
    pub(crate) message: String,
    pub(crate) step: Option<String>,
    pub(crate) undo_failures: Vec<String>,
}

impl Profile {
    pub(crate) fn of_foreign_tool(contract: &Contract, allowed: &Allowed) -> Self {
        Self {
            contract: contract.clone(),
            may_run: true,
            is_foreign: true,
            barred_tools: Vec::from_iter((!allowed.has_foreign(contract)).then(|| contract.id())),
            has_workers: false,
            longest_call: contract.timeout(),
            input_bytes: skills_core::Limits::default().input_bytes,
            stages: Vec::new(),
        }
    }
}

impl From<&CallError> for ErrorReply {
    fn from(error: &CallError) -> Self {
        Self {
            code: error.code().to_owned(),
            message: error.message().to_owned(),
            step: error.step().map(str::to_owned),
            undo_failures: error.undo_failures().iter().map(ToString::to_string).collect(),
        }
    }
}

impl ErrorReply {
    /// Whether the contract rules out this answer to a valid input.
    pub(crate) fn is_violation(&self) -> bool {
        codes::RESERVED.contains(&self.code.as_str()) && !self.is_rejection()
    }

    /// Whether the input or the caller was refused. That is no violation: a type may refuse more
    /// than its schema can say, and a skill or a guard may refuse a caller.
    pub(crate) fn is_rejection(&self) -> bool {
        [codes::INVALID_INPUT, codes::FORBIDDEN].contains(&self.code.as_str())
    }
}

impl Observation {
    /// Of a call of which only the reply can be seen.
    pub(crate) fn of(reply: Result<String, ErrorReply>) -> Self {
        Self { replies: vec![reply], ..Self::default() }
    }

    /// The error of the first call.
    pub(crate) fn error(&self) -> Option<&ErrorReply> {
        self.replies[0].as_ref().err()
    }

    /// Each error of the skill, the absorbed ones first.
    pub(crate) fn errors(&self) -> impl Iterator<Item = &ErrorReply> {
        self.absorbed.iter().chain(self.replies.iter().filter_map(|reply| reply.as_ref().err()))
    }

    /// The answer to the call with this number.
    pub(crate) fn answer(&self, call: usize) -> CaseAnswer {
        match &self.replies[call] {
            Ok(json) => CaseAnswer::Output(from_str(json).unwrap_or_else(|_| (**json).into())),
            Err(error) => CaseAnswer::Code(error.code.clone()),
        }
    }

    /// How the first call broke the contract, if it did.
    pub(crate) fn first_violation(&self) -> Option<Violation> {
        self.error().filter(|error| error.is_violation()).map(|error| self.violation(error))
    }

    /// The error as a violation, with the logged causes, which say more than its message.
    pub(crate) fn violation(&self, error: &ErrorReply) -> Violation {
        let causes = self.causes.join("; ");
        let why = if causes.is_empty() { &error.message } else { &causes };
        Violation::new(&error.code, format!("{}: {why}", error.code))
    }
}
