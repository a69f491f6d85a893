//! `route`: which skill a file goes to and why, and with `--run` what it answers.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};
use skills_contract::routing::HEAD;
use skills_core::health::Pulse;
use skills_core::routing::{Candidate, Dropped, File, Route, Routed, Unanswered};
use skills_core::{Caller, Contract};
use tokio_util::sync::CancellationToken;

use super::call;
use crate::cli::args::Source;
use crate::cli::executor_flags::ExecutorFlags;
use crate::cli::store_flags::warn_if_in_memory;
use crate::cli::terminal::Terminal;
use crate::cli::{Result, Setup, output};
use crate::text::{self, ERROR, HEADING, NAME};
use crate::{files, stderr};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// The file, or `-` for standard input
    #[arg(id = "FILE")]
    file: PathBuf,
    /// Put a label on the file, for skills that accept it by tag; may be repeated
    #[arg(long)]
    tag: Vec<String>,
    /// Call the chosen skill, and print its reply as JSON; the reasons go to standard error
    #[arg(long, conflicts_with = "from")]
    pub(crate) run: bool,
    /// With --run, give up after this long, such as `500ms`, for all candidates together
    #[arg(long, value_name = "DURATION", requires = "run", value_parser = skills_contract::rules::duration)]
    timeout: Option<Duration>,
    /// With --run, confirm what the skill would ask to have confirmed
    #[arg(long, short, requires = "run")]
    yes: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    executor_flags: ExecutorFlags,
}

impl Arguments {
    /// Each skill's health from the history. If that cannot be read, every skill counts as not measured.
    #[cfg(feature = "history")]
    fn health(&self) -> impl Fn(&Contract) -> Pulse + use<> {
        let history = self
            .executor_flags
            .store_flags
            .history_flag
            .history()
            .ok()
            .filter(|history| history.path().exists());
        let warning = std::sync::Once::new();
        move |contract| {
            let Some(history) = &history else { return Pulse::default() };
            let pulse = history.read(|reader| crate::cli::report::pulse(reader, contract));
            pulse.unwrap_or_else(|error| {
                warning.call_once(|| stderr::warn(format!("{error}; health does not count")));
                Pulse::default()
            })
        }
    }

    #[cfg(not(feature = "history"))]
    fn health(&self) -> impl Fn(&Contract) -> Pulse + use<> {
        |_| Pulse::default()
    }

    fn describe<'a>(&self, bytes: &'a [u8]) -> File<'a> {
        self.tag.iter().fold(File::new(bytes).named(self.file.to_string_lossy()), File::tagged)
    }
}

pub(super) fn run(arguments: &Arguments, setup: Setup<'_>, as_json: bool) -> Result {
    let source = files::open(&arguments.file)?;
    if arguments.run {
        return setup.block_on(call(arguments, source, setup, as_json));
    }
    let registry = arguments.source.registry(setup.remote)?;
    let registry = arguments.executor_flags.overrides_flag.enabled(registry)?;
    // Routing looks only at the start of a file. One more byte shows whether it goes on.
    let bytes = files::read(source.take(HEAD as u64 + 1), &arguments.file, usize::MAX)?;
    let file = arguments.describe(&bytes);
    let route = registry.plan_route(arguments.health(), &file, &Caller::owner());
    output::print_report(as_json, &to_json(&file, &route), || explain(&file, &route))?;
    Ok(if route.candidates.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn call(arguments: &Arguments, source: impl Read, setup: Setup<'_>, as_json: bool) -> Result {
    let flags = &arguments.executor_flags;
    let builder = flags.builder(setup).await?.route_by_health(arguments.health());
    let executor = flags.apply(&builder.build()?)?;
    warn_if_in_memory(&executor, executor.registry().iter());
    let bytes = files::read(source, &arguments.file, executor.limits().input_bytes)?;
    let (file, interrupt) = (arguments.describe(&bytes), CancellationToken::new());
    call::finish(Some(&executor), &interrupt, async {
        let call = executor.route(&file).cancel_on(interrupt.cancelled());
        let call = Terminal::new(arguments.yes, true).answer_for(call);
        let routed = call.timeout(arguments.timeout.unwrap_or(Duration::MAX)).await;
        if as_json {
            output::print_json(&report(&file, &routed))?;
        } else {
            crate::stderr::print(explain(&file, &routed.route) + &attempts(&routed));
            output::print(format!("{}\n", routed.reply))?;
        }
        Ok(routed.reply.is_ok())
    })
    .await
}

fn explain(file: &File<'_>, route: &Route<'_>) -> String {
    let name = match file.name() {
        Some("-") | None => "standard input".to_owned(),
        Some(name) => text::printable(name),
    };
    let basis = if file.is_typed_by_name() { "name" } else { "bytes" };
    let mut text = format!("{name} is {}, by its {basis}\n", file.media_type());

    let kept = |(rank, candidate): (usize, &Candidate<'_>)| {
        let behind = candidate.why_behind().map(|why| format!("; after {}: {why}", rank - 1));
        [
            format!("{rank}. {}", candidate.contract().id()),
            format!("priority {}", candidate.contract().priority),
            format!("{}{}", candidate.why_kept(), behind.unwrap_or_default()),
        ]
    };
    text += &section("Kept", (1..).zip(&route.candidates).map(kept));
    let dropped = |dropped: &Dropped<'_>| [dropped.contract.id(), dropped.reason.clone()];
    text += &section("Dropped", route.dropped.iter().map(dropped));

    text + &match route.chosen() {
        Ok(contract) => format!("\n{HEADING}Chosen:{HEADING:#} {NAME}{}{NAME:#}\n", contract.id()),
        Err(error) => {
            let advice = if route.dropped.is_empty() { "; give a skill `accepts`" } else { "" };
            format!("\n{ERROR}No candidate:{ERROR:#} {}{advice}\n", error.message())
        }
    }
}

/// What was tried, if it was more than the chosen skill.
fn attempts(routed: &Routed<'_>) -> String {
    let Some(skill) = routed.skill.filter(|_| !routed.unanswered.is_empty()) else {
        return String::new();
    };
    let failed = |tried: &Unanswered<'_>| [tried.contract.id(), tried.error.to_string()];
    let others = section("Also tried", routed.unanswered.iter().map(failed));
    format!("{others}\n{HEADING}Reply from:{HEADING:#} {NAME}{}{NAME:#}\n", skill.id())
}

fn section<const N: usize>(heading: &str, rows: impl Iterator<Item = [String; N]>) -> String {
    match &rows.collect::<Vec<_>>()[..] {
        [] => String::new(),
        rows => format!("\n{HEADING}{heading}{HEADING:#}\n{}", output::table("  ", rows)),
    }
}

fn to_json(file: &File<'_>, route: &Route<'_>) -> Value {
    let kept = |candidate: &Candidate<'_>| {
        json!({
            "skill": candidate.contract().id(),
            "priority": candidate.contract().priority,
            "why_kept": candidate.why_kept(),
            "why_behind": candidate.why_behind(),
        })
    };
    let dropped =
        |dropped: &Dropped<'_>| json!({"skill": dropped.contract.id(), "reason": dropped.reason});
    json!({
        "file": file.name(),
        "media_type": file.media_type(),
        "typed_by": if file.is_typed_by_name() { "name" } else { "bytes" },
        "chosen": route.chosen().ok().map(Contract::id),
        "error": route.chosen().err(),
        "candidates": route.candidates.iter().map(kept).collect::<Vec<_>>(),
        "dropped": route.dropped.iter().map(dropped).collect::<Vec<_>>(),
    })
}

/// The JSON of `route --run`. The reply is not turned into a `Value`, which would reorder its output.
#[derive(serde::Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    choice: Value,
    unanswered: Vec<Value>,
    reply_from: Option<String>,
    reply: &'a skills_core::Reply,
}

fn report<'a>(file: &File<'_>, routed: &'a Routed<'_>) -> Report<'a> {
    let failed = |it: &Unanswered<'_>| json!({"skill": it.contract.id(), "error": it.error});
    Report {
        choice: to_json(file, &routed.route),
        unanswered: routed.unanswered.iter().map(failed).collect(),
        reply_from: routed.skill.map(Contract::id),
        reply: &routed.reply,
    }
}
