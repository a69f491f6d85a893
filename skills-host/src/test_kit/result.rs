//! What a test finds.

use serde::Serialize;

/// The result of one named test, which may have tried many cases.
#[derive(Default, Serialize)]
pub(crate) struct TestResult {
    pub(crate) passed: usize,
    pub(crate) failed: usize,
    /// Cases that were not run, or of which nothing could be learnt. The notes say why.
    pub(crate) left_out: usize,
    /// Why the test fails, if it does.
    pub(crate) failure: Option<String>,
    /// A shell command that repeats the failure.
    pub(crate) command: Option<String>,
    pub(crate) notes: Vec<String>,
    /// The example case was recorded under another contract.
    pub(crate) is_stale: bool,
}

/// The result of work that a skill can fail by breaking its contract.
pub(crate) type Checked<T> = Result<T, Violation>;

/// A way in which a skill broke its contract.
pub(crate) struct Violation {
    /// An error code, or one of this type's constants. A shrunk input must fail with the same kind.
    pub(crate) kind: String,
    pub(crate) text: String,
}

impl TestResult {
    pub(crate) fn pass() -> Self {
        Self { passed: 1, ..Self::default() }
    }

    pub(crate) fn fail(failure: impl ToString) -> Self {
        Self { failed: 1, failure: Some(failure.to_string()), ..Self::default() }
    }

    pub(crate) fn leave_out(reason: impl Into<String>) -> Self {
        Self { left_out: 1, notes: vec![reason.into()], ..Self::default() }
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Adds the result of one more case. The first failure is the one that is reported.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.left_out += other.left_out;
        other.notes.into_iter().for_each(|note| self.note(note));
        if self.failure.is_none() {
            (self.failure, self.command) = (other.failure, other.command);
        }
    }

    pub(crate) fn is_left_out(&self) -> bool {
        self.passed == 0 && self.failure.is_none()
    }

    /// The failure, with the command under it.
    pub(crate) fn explanation(&self) -> Option<String> {
        let command = self.command.as_ref().map(|command| format!("\n{command}"));
        Some(self.failure.clone()? + &command.unwrap_or_default())
    }
}

impl Violation {
    /// A foreign tool has answered an invalid input with an output.
    pub(crate) const ACCEPTED: &str = "accepted";
    pub(crate) const CRASH: &str = "crash";
    pub(crate) const HANG: &str = "hang";
    pub(crate) const NO_START: &str = "no start";
    pub(crate) const NONDETERMINISTIC: &str = "unsteady";

    pub(crate) fn new(kind: &str, text: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), text: text.into() }
    }

    /// Whether this is a timeout or a hang, each repeat of which costs the skill's whole timeout.
    pub(crate) fn is_slow(&self) -> bool {
        [Self::HANG, skills_core::codes::TIMEOUT].contains(&self.kind.as_str())
    }
}
