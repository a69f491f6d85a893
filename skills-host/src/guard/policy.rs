//! Which findings fail a comparison: breaks, new text if that is asked for, and nothing that a file
//! of accepted findings lists.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_saphyr::{MessageFormatter, UserMessageFormatter};

use crate::diff::{Comparison, Finding, report};
use crate::error::{Error, Result};
use crate::files;
use crate::text::{WARNING, line};

/// The flags that `check` and `diff` share.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub(crate) struct PolicyFlags {
    /// Let the findings pass that this file lists, each with its reason
    #[arg(long, value_name = "FILE")]
    pub(crate) accept: Option<PathBuf>,
    /// Also fail if a description, or any other text for the model, is new or changed
    #[arg(long)]
    pub(crate) fail_on_text: bool,
}

/// One finding in the file.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    skill: String,
    finding: String,
    id: String,
    reason: Option<String>,
}

pub(crate) struct Policy {
    flags: PolicyFlags,
    accepted: Vec<Entry>,
}

impl PolicyFlags {
    pub(crate) fn read(&self) -> Result<Policy> {
        let accepted = self.accept.as_deref().map(entries).transpose()?.unwrap_or_default();
        Ok(Policy { flags: self.clone(), accepted })
    }
}

fn entries(path: &Path) -> Result<Vec<Entry>> {
    let refuse = |mistake| Error::file("read", path, line(mistake));
    let explain = |error: &_| match error {
        serde_saphyr::Error::NullIntoString { .. } => "a key has no value".to_owned(),
        _ => UserMessageFormatter.format_message(error).into_owned(),
    };
    let entries: Option<Vec<Entry>> =
        files::parse_yaml(&files::read_text(path)?, explain).map_err(refuse)?;
    let entries = entries.unwrap_or_default();
    match entries.iter().find(|it| it.reason.as_ref().is_none_or(|it| it.trim().is_empty())) {
        Some(entry) => Err(refuse(format!("the entry {} needs a `reason`", entry.id))),
        None => Ok(entries),
    }
}

impl Entry {
    /// The words must match too, so that the file cannot tell its reviewer of another change.
    fn is_for(&self, comparison: &Comparison, finding: &Finding) -> bool {
        self.id.trim() == finding.id
            && self.skill.trim() == comparison.skill
            && self.finding.split_whitespace().eq(line(finding).split_whitespace())
    }
}

impl Policy {
    /// Marks the findings that the file accepts.
    pub(crate) fn apply(&self, mut comparison: Comparison) -> Comparison {
        for index in 0..comparison.findings.len() {
            let is_for = |entry: &&Entry| entry.is_for(&comparison, &comparison.findings[index]);
            if let Some(entry) = self.accepted.iter().find(is_for) {
                comparison.findings[index].accept(entry.reason.clone().unwrap_or_default());
            }
        }
        comparison.summarized()
    }

    fn refuses_text(&self, finding: &Finding) -> bool {
        self.flags.fail_on_text && finding.text.is_some() && finding.reason.is_none()
    }

    pub(crate) fn fails(&self, finding: &Finding) -> bool {
        !finding.verdict.is_safe() || self.refuses_text(finding)
    }

    /// What to say of a skill whose text fails it.
    pub(crate) fn on_text(&self, comparison: &Comparison) -> Option<String> {
        let fails = comparison.findings.iter().any(|finding| self.refuses_text(finding));
        fails.then(|| "its text for the model changed, which `--fail-on-text` refuses".to_owned())
    }

    /// The entries that accept none of the findings.
    pub(crate) fn stale(&self, comparisons: &[&Comparison]) -> Vec<&Entry> {
        let is_used = |entry: &Entry| findings(comparisons).any(|it| entry.is_for(it.0, it.1));
        self.accepted.iter().filter(|entry| !is_used(entry)).collect()
    }

    /// The blocks of a report that tell what to delete from the file, and what could be added.
    pub(crate) fn report(&self, comparisons: &[&Comparison]) -> Vec<String> {
        self.stale_report(comparisons).into_iter().chain(self.offer(comparisons)).collect()
    }

    pub(crate) fn stale_report(&self, comparisons: &[&Comparison]) -> Vec<String> {
        let block = |Entry { skill, finding, id, .. }: &Entry| {
            let entry = line(format_args!("{id} ({skill}, {finding})"));
            format!("accepted finding {entry}: {WARNING}stale{WARNING:#}\n")
                + &report::remedies(["no finding matches it now: delete it"])
        };
        self.stale(comparisons).into_iter().map(block).collect()
    }

    /// The entries that would accept the findings that fail, if there is a file to put them in.
    pub(crate) fn offer(&self, comparisons: &[&Comparison]) -> Option<String> {
        let path = self.flags.accept.as_deref()?.display();
        let entry = |(comparison, finding): (&Comparison, &Finding)| {
            // JSON's strings are YAML's too, and keep each value on one line.
            let [skill, finding, id] =
                [line(&comparison.skill), line(finding), finding.id.clone()].map(Value::from);
            format!("- skill: {skill}\n  finding: {finding}\n  id: {id}\n  reason:\n")
        };
        let entries: String =
            findings(comparisons).filter(|it| self.fails(it.1)).map(entry).collect();
        (!entries.is_empty())
            .then(|| format!("To accept a finding, add it to {path} with your reason:\n{entries}"))
    }
}

fn findings<'a>(all: &[&'a Comparison]) -> impl Iterator<Item = (&'a Comparison, &'a Finding)> {
    all.iter().flat_map(|&comparison| comparison.findings.iter().map(move |it| (comparison, it)))
}
