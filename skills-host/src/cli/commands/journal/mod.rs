//! `journal`: who wrote what, what is in doubt, and the settling of that.

mod settle;

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::SystemTime;

use jiff::Timestamp;
use serde_json::{Value, json};
use skills_core::CallId;
use skills_core::journal::{Event, Filter, Listing, Row};

use self::settle::{Discard, Settle};
use crate::cli::store_flags::StoreFlags;
use crate::cli::unsettled::{UnsettledCall, unreadable_notice};
use crate::cli::{Remote, Result, Setup, args, output, setup};
use crate::files::as_argument;
use crate::selection::advice_on_name;
use crate::stderr::note;
use crate::text::line;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[group(skip)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only this call, with its steps, undo steps and replays
    #[arg(long, value_parser = call_id)]
    id: Option<CallId>,
    /// Only this skill
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    /// Only this caller
    #[arg(long, value_name = "ID")]
    caller: Option<String>,
    /// List the calls that are in doubt or not undone, in place of the rows
    #[arg(long)]
    in_doubt: bool,
    /// Show this many of the newest rows
    #[arg(long, short = 'n', value_name = "N", default_value = "50", value_parser = args::count)]
    limit: NonZeroUsize,
    #[command(flatten)]
    store_flags: StoreFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Decide about a call that --in-doubt lists
    Settle(Settle),
    /// Print and delete a record that cannot be read
    Discard(Discard),
}

fn call_id(text: &str) -> Result<CallId, &'static str> {
    let id = Some(text.trim()).filter(|id| id.len() == 32).and_then(|id| id.parse().ok());
    id.ok_or("write the call's whole id, which has 32 hexadecimal digits")
}

impl Arguments {
    pub(crate) fn runs_setup(&self) -> bool {
        matches!(self.action, Some(Action::Settle(Settle { undo: true, .. })))
    }

    fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        let name = |skill: &str| skill.split_once('@').map_or(skill, |(name, _)| name).to_owned();
        (filter.call_id, filter.skill) = (self.id, self.skill.as_deref().map(name));
        (filter.caller, filter.limit) = (self.caller.clone(), self.limit.get());
        filter
    }
}

pub(super) fn run(arguments: &Arguments, setup: Setup<'_>, as_json: bool) -> Result {
    match &arguments.action {
        Some(Action::Settle(settle)) => setup.block_on(settle.run(setup, as_json)),
        Some(Action::Discard(discard)) => setup::on_runtime(discard.run(setup.remote, as_json)),
        None => setup::on_runtime(show(arguments, setup.remote, as_json)),
    }
}

async fn show(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let (flags, filter) = (&arguments.store_flags, arguments.filter());
    flags.check_exists().await?;
    let store = match flags.open_to_read(remote.url()).await? {
        Ok(store) => store,
        Err(absence) => {
            note!("{} yet: `serve` and `call` keep one", line(absence));
            output::print_report(as_json, &json!([]), String::new)?;
            return Ok(ExitCode::SUCCESS);
        }
    };
    let listing = store.listing().await?;
    unreadable_notice(&listing).iter().for_each(|notice| note!("{notice}"));
    let Listing { calls: mut unsettled, unreadable, .. } = listing;
    unsettled.retain(|call| {
        filter.call_id.is_none_or(|id| id == call.call_id)
            && filter.skill.as_ref().is_none_or(|name| [&call.skill, &call.step].contains(&name))
            && filter.caller.as_ref().is_none_or(|id| id == call.caller.id())
    });
    let options = flags.settle_options(remote.url());
    let unsettled = Vec::from_iter(unsettled.iter().map(|call| UnsettledCall::of(call, &options)));
    let described = || unsettled.iter().map(|call| call.describe("")).collect::<String>();
    let note_no_match = |usual: &str| match unknown_skill(&filter, remote) {
        Some(unknown) => note!("{}", line(unknown)),
        None if as_json => {}
        None => note!("{usual}"),
    };
    if arguments.in_doubt {
        output::print_report(as_json, &unsettled, described)?;
        for name in &unreadable {
            note!("  {}", line(options.command(&format!("discard {}", as_argument(name)))));
        }
        if !unreadable.is_empty() {
            return Ok(ExitCode::FAILURE);
        }
        if unsettled.is_empty() {
            note_no_match("nothing is in doubt or waits to be undone");
        }
        return Ok(ExitCode::SUCCESS);
    }
    let mut rows = store.rows(&filter).await?;
    rows.reverse();
    output::print_report(as_json, &Vec::from_iter(rows.iter().map(row_json)), || {
        let table = output::table("", &Vec::from_iter(rows.iter().map(cells)));
        if filter.call_id.is_some() { table + &described() } else { table }
    })?;
    match unsettled.len() {
        0 if rows.is_empty() => note_no_match("no write matches"),
        0 => {}
        count => note!("in doubt or not undone: {count}; see `journal --in-doubt`"),
    }
    Ok(ExitCode::SUCCESS)
}

/// Says so if the program lacks the filter's skill. That is no error: the journal outlasts a skill,
/// and knows those that only a set-up registers.
fn unknown_skill(filter: &Filter, remote: &Remote) -> Option<String> {
    let (name, registry) = (filter.skill.as_ref()?, remote.registry().ok()?);
    registry.iter().all(|known| known.name != *name).then(|| {
        let advice = advice_on_name(name, registry.iter());
        format!("nothing matches, and this program lists no skill `{name}`{advice}")
    })
}

fn timestamp(time: SystemTime) -> Timestamp {
    Timestamp::try_from(time).unwrap_or_default()
}

fn cells(row: &Row<'_>) -> [String; 7] {
    let parent = row.parent.map(|id| id.to_string()).unwrap_or_default();
    let remark = match row.event {
        Event::Call if row.parent.is_some() => format!("within {parent}"),
        Event::Call => String::new(),
        Event::Replay => format!("replay of {parent}; nothing ran"),
        Event::Late => "after its caller was answered".to_owned(),
        Event::Undo => format!("undoes a step of {parent}"),
        Event::Attempt => "on a worker".to_owned(),
        Event::Recovery => "by recovery".to_owned(),
        Event::Settlement => "by an operator".to_owned(),
    };
    let (skill, latency) =
        (format!("{} {}", row.skill, row.version), format!("{:.1?}", row.latency));
    let (id, time) = (row.call_id.to_string(), format!("{:.3}", timestamp(row.time)));
    [id, time, row.caller_id().to_owned(), skill, row.outcome.to_string(), latency, remark]
}

fn row_json(row: &Row<'_>) -> Value {
    json!({
        "time": timestamp(row.time),
        "call_id": row.call_id,
        "parent": row.parent,
        "caller": row.caller_id(),
        "skill": row.skill,
        "version": row.version,
        "outcome": row.outcome,
        "latency_ms": row.latency.as_micros() as f64 / 1000.0,
        "event": row.event,
    })
}
