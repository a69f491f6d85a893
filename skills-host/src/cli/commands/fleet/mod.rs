//! `fleet`: a fleet's workers and versions, and who gets the traffic.

pub(crate) mod table;

use std::process::ExitCode;

use skills_core::Version;
use skills_core::journal::Listing;
use skills_core::policy::Override;

use crate::cli::unsettled::counts::{StateCounts, concerns, is_settled};
use crate::cli::unsettled::unreadable_notice;
use crate::cli::{Failure, Remote, Result, output, overrides, remote};
use crate::fleet::{Instruction, SkillStatus};
use crate::stderr::note;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show each skill's versions side by side, with their workers, shares and health
    Status {
        /// Only this skill, as `name@major` or, for all its majors, as `name`
        name: Option<String>,
    },
    /// Give a version a fixed share of the calls, however many workers it has
    Canary {
        name: String,
        #[arg(value_parser = version)]
        version: Version,
        /// Such as `5%`
        #[arg(value_parser = share)]
        share: f64,
    },
    /// Give a version all the calls of its major, and that major the bare name
    Promote {
        name: String,
        /// [default: the canary]
        #[arg(value_parser = version)]
        version: Option<Version>,
    },
    /// Send a version no more calls, and let its contract bind no later one
    Retire {
        name: String,
        /// A version such as `1.1.0`, or a whole major such as `1`
        version: String,
    },
    /// Change a skill's timeout, rate_limit, max_concurrency, sample or enabled on every worker
    Override {
        /// `name@major` or, for all its majors, `name`
        name: String,
        /// Such as `timeout=2min`
        #[arg(value_name = "KEY=VALUE", required_unless_present = "clear")]
        terms: Vec<String>,
        /// End all the skill's overrides
        #[arg(long, conflicts_with = "terms")]
        clear: bool,
    },
}

fn version(text: &str) -> Result<Version, String> {
    let major = text.split('.').next().and_then(|it| it.parse::<u64>().ok()).unwrap_or(1);
    text.parse().map_err(|_| format!("write a whole version, such as `{major}.0.0`"))
}

fn share(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').and_then(|number| number.parse::<f64>().ok());
    let share = percent.filter(|it| (0.0..=100.0).contains(it)).map(|percent| percent / 100.0);
    share.ok_or("write a share from 0% to 100%, such as `5%`")
}

pub(super) fn run(command: &Command, remote: &Remote, as_json: bool) -> Result {
    let (name, order) = command.order()?;
    let statuses =
        remote::with_fleet(remote.url().unwrap_or(remote::DEFAULT_URL), async |fleet| {
            if let Some((id, instruction)) = &order {
                fleet.steer(id, instruction).await?;
            }
            let listing = async { Ok(fleet.journal().await?.listing().await?) };
            let (statuses, listing): (_, Result<_>) = tokio::join!(fleet.status(name), listing);
            let mut statuses = statuses?;
            for status in &mut statuses {
                match &listing {
                    Ok(listing) => add_unsettled(status, listing),
                    Err(cause) => status
                        .gaps
                        .push(format!("calls in doubt or not undone are not counted: {cause}")),
                }
            }
            Ok::<_, crate::fleet::Error>(statuses)
        })?;
    if statuses.is_empty() {
        note!("the fleet has no skill: start a worker with `serve --nats`");
    }
    output::print_report(as_json, &statuses, || table::skills(&statuses))?;
    Ok(ExitCode::SUCCESS)
}

/// Lets the journal count for each version's light, as it does for a skill's in `health`.
pub(crate) fn add_unsettled(status: &mut SkillStatus, listing: &Listing) {
    let calls = Vec::from_iter(listing.calls.iter().filter(|call| concerns(call, &status.skill)));
    let name = status.skill.split('@').next().unwrap_or_default();
    for row in &mut status.versions {
        // The journal has the version of the skill that was called, but not those of its steps.
        let own = calls.iter().copied().filter(|it| it.skill != name || it.version == row.version);
        let light = if is_settled(listing, &status.skill) { row.settled_light } else { row.light };
        row.light = StateCounts::of(own).worsen(light);
    }
    status.problems.extend(StateCounts::of(calls).phrases());
    status.gaps.extend(unreadable_notice(listing));
}

/// An instruction, and the `name` or `name@major` that it is for.
type Order = (String, Instruction);

impl Command {
    /// The skill to show afterwards, and the order to give first.
    fn order(&self) -> Result<(Option<&str>, Option<Order>)> {
        let (name, instruction) = match self {
            Self::Status { name } => return Ok((name.as_deref(), None)),
            Self::Canary { name, version, share } => {
                (name, Instruction::Canary(version.clone(), *share))
            }
            Self::Promote { name, version } => (name, Instruction::Promote(version.clone())),
            Self::Retire { name, version } if let Ok(major) = version.parse::<u64>() => {
                let order = (format!("{name}@{major}"), Instruction::Retire(None));
                return Ok((Some(name), Some(order)));
            }
            Self::Retire { name, version } => {
                let advice = "write one such as `1.1.0`, or a major such as `1`";
                let unclear = |_| Failure::new(format!("`{version}` is no version: {advice}"));
                (name, Instruction::Retire(Some(version.parse().map_err(unclear)?)))
            }
            Self::Override { name, clear: true, .. } => (name, Instruction::Override(None)),
            Self::Override { name, terms, .. } => {
                let mut changes = Override::default();
                for term in terms {
                    let unclear = || format!("`{term}` is no KEY=VALUE, such as `timeout=2min`");
                    let set = term.split_once('=').ok_or_else(unclear);
                    set.and_then(|(key, value)| {
                        overrides::set_term(&mut changes, key, &value.into())
                    })
                    .map_err(Failure::new)?;
                }
                (name, Instruction::Override(Some(changes.into())))
            }
        };
        Ok((Some(name), Some((name.clone(), instruction))))
    }
}
