//! A call that is in doubt or not undone, as `journal`, the passport and the page show it.

pub(crate) mod counts;

use std::ffi::OsStr;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use skills_contract::json::from_checked;
use skills_core::CallId;
use skills_core::journal::{Listing, Trouble, UndoStep, Unsettled};
use skills_schema::wording::shorten;

use crate::cli::{output, remote};
use crate::environment::program_name;
use crate::files::as_argument;
use crate::text::{ERROR, NAME, WARNING, line};

#[derive(Serialize)]
pub(crate) struct UnsettledCall {
    call_id: CallId,
    skill: String,
    caller: String,
    started: Timestamp,
    program: String,
    state: Trouble,
    step: String,
    reason: String,
    idempotency_key: Option<String>,
    undos: Vec<Undo>,
    settle: Commands,
}

#[derive(Serialize)]
struct Undo {
    skill: String,
    input: Option<Value>,
}

/// The two ways to settle a call.
#[derive(Serialize)]
struct Commands {
    undo: String,
    keep: String,
}

/// The options with which `journal settle` finds the journal that a report has read.
#[derive(Clone, Default)]
pub(crate) struct SettleOptions(String);

impl SettleOptions {
    pub(crate) fn new(fleet: Option<&str>, history: Option<&Path>, journal: Option<&str>) -> Self {
        let mut options = Self::default();
        match fleet {
            Some(remote::DEFAULT_URL) => options.0 += " --remote",
            Some(url) => options.add_url("--remote", url),
            None => {}
        }
        history.into_iter().for_each(|folder| options.add_folder("--history", folder));
        match journal {
            Some(url) if url.contains("://") => options.add_url("--journal", url),
            Some(folder) => options.add_folder("--journal", folder.as_ref()),
            None => {}
        }
        options
    }

    /// The whole command for these words after `journal`.
    pub(crate) fn command(&self, words: &str) -> String {
        format!("{} journal {words}{}", program_name(), self.0)
    }

    fn add(&mut self, flag: &str, value: impl AsRef<OsStr>) {
        self.0 += &format!(" {flag} {}", as_argument(value));
    }

    /// The path is absolute, since the page is read far from its server's working folder.
    fn add_folder(&mut self, flag: &str, folder: &Path) {
        self.add(flag, std::path::absolute(folder).unwrap_or(folder.into()));
    }

    #[cfg_attr(not(feature = "nats"), expect(unused_variables))]
    fn add_url(&mut self, flag: &str, url: &str) {
        #[cfg(feature = "nats")]
        self.add(flag, crate::fleet::without_credentials(url).unwrap_or_default());
    }
}

/// The state in the words of a report.
pub(crate) fn state_name(state: Trouble) -> &'static str {
    match state {
        Trouble::InDoubt => "in doubt",
        Trouble::NotUndone => "not undone",
        Trouble::AwaitsRecovery => "awaiting recovery",
    }
}

/// A sentence for a list that may lack calls.
pub(crate) fn unreadable_notice(listing: &Listing) -> Option<String> {
    let count = listing.unreadable.len();
    (count > 0).then(|| {
        format!("{count} of the journal's records cannot be read, so more may be in doubt or not undone than is shown.")
    })
}

/// An undo step's input, short enough for one line.
pub(crate) fn undo_input(input: Option<&Value>) -> String {
    input.map_or("(its input holds a secret, or is too large)".into(), |it| {
        shorten(&it.to_string(), 500)
    })
}

impl UnsettledCall {
    pub(crate) fn of(call: &Unsettled, options: &SettleOptions) -> Self {
        let undo = |UndoStep { skill, input, .. }: &UndoStep| Undo {
            skill: skill.clone(),
            input: input.as_deref().and_then(|text| from_checked(text).ok()),
        };
        let command = |flag| options.command(&format!("settle {} {flag}", call.call_id));
        Self {
            call_id: call.call_id,
            skill: call.skill.clone(),
            caller: call.caller.id().to_owned(),
            started: Timestamp::try_from(call.started).unwrap_or_default(),
            program: call.program.clone(),
            state: call.trouble,
            step: call.step.clone(),
            reason: call.reason.clone(),
            idempotency_key: call.idempotency_key.clone(),
            undos: call.undos.iter().map(undo).collect(),
            settle: Commands { undo: command("--undo"), keep: command("--keep") },
        }
    }

    /// Some lines for a terminal, each of which begins with `indent`.
    pub(crate) fn describe(&self, indent: &str) -> String {
        let Self { call_id, caller, started, program, settle, .. } = self;
        let mut facts = vec![("Begun", format!("{started:.3} for {caller}, by {program}"))];
        facts.extend(self.idempotency_key.clone().map(|key| ("Its key", key)));
        facts.extend(self.undos.iter().map(|Undo { skill, input }| {
            ("To undo", format!("{skill} {}", undo_input(input.as_ref())))
        }));
        facts.extend([("Settle", settle.undo.clone()), ("or", settle.keep.clone())]);
        let facts = Vec::from_iter(facts.into_iter().map(|(label, fact)| [label.to_owned(), fact]));
        let facts = output::table(&format!("{indent}  "), &facts);
        let style = if self.state == Trouble::AwaitsRecovery { WARNING } else { ERROR };
        let (skill, state, reason) =
            (line(&self.skill), state_name(self.state), line(&self.reason));
        format!(
            "{indent}{NAME}{call_id}{NAME:#}  {skill}  {style}{state}{style:#}: {reason}\n{facts}"
        )
    }
}
