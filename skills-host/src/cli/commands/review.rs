use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use serde_json::Value;
use skills_schema::validation::Validator;

use crate::cli::history_flag::{HistoryFlag, note_if_absent};
use crate::cli::report::{KnownSkills, terminal};
use crate::cli::{Failure, Remote, Result, output};
use crate::history::{History, Sample};
use crate::stderr::{self, note};
use crate::test_kit::cases::{self, CaseAnswer};
use crate::{stdio, text};

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("verdict").multiple(true).conflicts_with_all(["names", "list", "ask"]),
    after_help = "At a terminal it asks about each sample. Otherwise it lists them."
)]
pub(crate) struct Arguments {
    /// Only the samples of these skills
    names: Vec<String>,
    /// List the samples, even at a terminal
    #[arg(long)]
    list: bool,
    /// Ask about each sample, even if the answers do not come from a terminal
    #[arg(long, conflicts_with_all = ["list", "json"])]
    ask: bool,
    /// Judge these samples right
    #[arg(long, value_name = "CALL_ID", num_args = 1.., group = "verdict")]
    right: Vec<String>,
    /// Judge these samples wrong
    #[arg(long, value_name = "CALL_ID", num_args = 1.., group = "verdict")]
    wrong: Vec<String>,
    /// Delete these samples without a verdict
    #[arg(long, value_name = "CALL_ID", num_args = 1.., group = "verdict")]
    discard: Vec<String>,
    /// Also turn each sample that is judged right into an example case
    #[arg(long, requires = "right")]
    case: bool,
    /// Turn the one sample that is judged wrong into an example case, with this as the right output
    #[arg(long, value_name = "JSON", requires = "wrong", value_parser = json, allow_hyphen_values = true)]
    expect: Option<Value>,
    /// Where example cases go
    #[arg(long, value_name = "DIR", default_value = cases::FOLDER)]
    cases: PathBuf,
    /// Who reviews, to be named in the example cases
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    #[command(flatten)]
    history_flag: HistoryFlag,
}

fn json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("that is not JSON: {error}"))
}

enum Decision {
    Right { as_case: bool },
    Wrong { expected: Option<Value> },
    Discard,
}

/// What became of a sample.
#[derive(Serialize)]
struct Reviewed {
    call_id: String,
    skill: String,
    verdict: &'static str,
    /// The input file of the example case that was made of it.
    case: Option<String>,
}

struct Review<'a> {
    arguments: &'a Arguments,
    history: &'a History,
    skills: &'a KnownSkills,
    is_for_fleet: bool,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let skills = KnownSkills::of(&arguments.history_flag, remote)?;
    let (history, is_for_fleet) = (&skills.history, remote.url().is_some());
    let review = Review { arguments, history, skills: &skills, is_for_fleet };
    let at_terminal = io::stdin().is_terminal() && stdio::is_stdout_terminal();
    if [&arguments.right, &arguments.wrong, &arguments.discard].iter().any(|ids| !ids.is_empty()) {
        let reviewed = review.apply_flags()?;
        if as_json {
            output::print_json(&reviewed)?;
        }
    } else if as_json {
        output::print_json(&review.samples()?.collect::<Result<Vec<_>, _>>()?)?;
    } else if arguments.ask || at_terminal && !arguments.list {
        review.ask_about_each()?;
    } else {
        for sample in review.samples()? {
            output::print_styled(&terminal::sample(&sample?))?;
        }
    }
    #[cfg(feature = "nats")]
    if let Some(url) = remote.url().filter(|_| !arguments.list) {
        let send = async |fleet| crate::cli::verdicts::send(history, &fleet, 0).await;
        crate::cli::remote::with_fleet(url, send)?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Review<'_> {
    /// The waiting samples. Each is read only in its turn, since someone else may review it first.
    fn samples(&self) -> Result<impl Iterator<Item = Result<Sample, Failure>>> {
        let mut waiting = self.history.waiting_samples()?;
        if !self.arguments.names.is_empty() {
            let chosen = self.skills.select(&self.arguments.names, None)?;
            waiting.retain(|(_, skill)| chosen.iter().any(|contract| contract.id() == *skill));
        }
        if waiting.is_empty() {
            note_if_absent(self.history);
            note!("no sample is waiting: `serve --sample NAME=SHARE` takes them");
            if self.is_for_fleet {
                note!(
                    "those of `fleet override NAME sample=SHARE` are in each worker's history: run `review --history DIR` on its machine"
                );
            }
        }
        let read =
            |(id, _): (String, _)| self.history.sample(&id).map_err(Failure::from).transpose();
        Ok(waiting.into_iter().filter_map(read))
    }

    /// Applies `--right`, `--wrong` and `--discard`. A mistake in any leaves every sample as it was.
    fn apply_flags(&self) -> Result<Vec<Reviewed>> {
        let Arguments { right, wrong, discard, case, expect, .. } = self.arguments;
        if expect.is_some() && wrong.len() > 1 {
            return Err(Failure::new(
                "`--expect` is the right output of one sample: judge the others apart",
            ));
        }
        let decisions = [
            (right, Decision::Right { as_case: *case }),
            (wrong, Decision::Wrong { expected: expect.clone() }),
            (discard, Decision::Discard),
        ];
        let (mut named, mut found) = (HashSet::new(), Vec::new());
        for (id, decision) in
            decisions.iter().flat_map(|(ids, decision)| ids.iter().map(move |id| (id, decision)))
        {
            let absent =
                || format!("no sample `{id}` is waiting: `review --list` shows those that are");
            let sample = self.history.sample(&id.to_ascii_lowercase())?;
            let sample = sample.ok_or_else(|| Failure::new(absent()))?;
            if !named.insert(sample.call_id.clone()) {
                return Err(Failure::new(format!("the sample `{id}` is named twice")));
            }
            if let Decision::Wrong { expected: Some(output) } = decision {
                self.check_output(&sample, output)?;
            }
            found.push((sample, decision));
        }
        found.into_iter().map(|(sample, decision)| self.settle(&sample, decision)).collect()
    }

    /// Refuses an expected output that breaks the schema, since its case could never pass.
    fn check_output(&self, sample: &Sample, output: &Value) -> Result<()> {
        let schema = &self.skills.get(&sample.skill)?.output_schema;
        let mistakes = Validator::new(schema).map_err(Failure::new)?.violations(output);
        if mistakes.is_empty() {
            return Ok(());
        }
        let mistakes: Vec<_> = mistakes.iter().map(ToString::to_string).collect();
        let mistakes = text::printable(&mistakes.join("; "));
        Err(Failure::new(format!("that is no output of {}: {mistakes}", sample.skill)))
    }

    fn ask_about_each(&self) -> Result<()> {
        let mut answers =
            io::BufRead::lines(io::BufReader::new(crate::files::open_text("-".as_ref())?));
        for sample in self.samples()? {
            let sample = sample?;
            output::print_styled(&terminal::sample(&sample))?;
            let decision = loop {
                stderr::print(
                    "[r]ight, [w]rong, right and keep as a [c]ase, [s]kip, [d]iscard, [q]uit, [?] ",
                );
                let answer =
                    answers.next().transpose().map_err(Failure::new)?.unwrap_or("q".into());
                let (key, rest) = answer.trim().split_once(' ').unwrap_or((answer.trim(), ""));
                match (key.to_lowercase().as_str(), rest) {
                    ("r" | "right", "") => break Some(Decision::Right { as_case: false }),
                    ("c" | "case", "") => break Some(Decision::Right { as_case: true }),
                    ("w" | "wrong", "") => break Some(Decision::Wrong { expected: None }),
                    ("w" | "wrong", output) => match json(output) {
                        Ok(output) => match self.check_output(&sample, &output) {
                            Ok(()) => break Some(Decision::Wrong { expected: Some(output) }),
                            Err(error) => note!("{error}"),
                        },
                        Err(error) => note!("{error}"),
                    },
                    ("d" | "discard", "") => break Some(Decision::Discard),
                    ("s" | "skip", "") => break None,
                    ("q" | "quit", "") => return Ok(()),
                    _ => note!(
                        "Type one letter. `w` and the right output, as JSON, also makes a case."
                    ),
                }
            };
            decision.map(|decision| self.settle(&sample, &decision)).transpose()?;
        }
        Ok(())
    }

    /// Records a decision. The case is written first, since the verdict deletes the sample.
    fn settle(&self, sample: &Sample, decision: &Decision) -> Result<Reviewed> {
        let (is_right, expected, verdict) = match decision {
            Decision::Right { as_case } => (Some(true), as_case.then_some(&sample.output), "right"),
            Decision::Wrong { expected } => (Some(false), expected.as_ref(), "wrong"),
            Decision::Discard => (None, None, "discarded"),
        };
        let case = expected.map(|expected| self.write_case(sample, expected)).transpose()?;
        self.history.settle(sample, is_right)?;
        note!("{} of {}: {verdict}", sample.call_id, sample.skill);
        Ok(Reviewed { call_id: sample.call_id.clone(), skill: sample.skill.clone(), verdict, case })
    }

    fn write_case(&self, sample: &Sample, expected: &Value) -> Result<String> {
        let (Arguments { cases, by, .. }, Sample { input, call_id, .. }) = (self.arguments, sample);
        let (contract, name) = (self.skills.get(&sample.skill)?, format!("sample-{call_id}"));
        let has_secret = [input, expected].iter().any(|it| it.to_string().contains("[secret]"));
        let answer = CaseAnswer::Output(expected.clone());
        let path = cases::add(cases, contract, &name, input, answer, by.as_deref())?;
        let advice = if has_secret { ": put a test value in place of each [secret]" } else { "" };
        note!("wrote {}{advice}", path.display());
        Ok(path.display().to_string())
    }
}
