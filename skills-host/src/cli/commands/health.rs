use std::path::PathBuf;
use std::process::ExitCode;

use skills_core::Contract;
use skills_core::health::{Settings, Suspension};

use crate::cli::health_flags::HealthFlags;
use crate::cli::history_flag::note_if_absent;
use crate::cli::report::page::Page;
use crate::cli::report::{KnownSkills, Status, UnsettledList, terminal};
use crate::cli::store_flags::StoreFlags;
use crate::cli::{Failure, Remote, Result, output};
use crate::error::Error;
use crate::files;
use crate::history::Notice;
use crate::stderr::{self, note};
use crate::text::printable;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("order").conflicts_with_all(["names", "tag", "check", "html"]))]
pub(crate) struct Arguments {
    /// Only these skills, each as `name@major` or, for all its majors, as `name`
    names: Vec<String>,
    /// Only skills with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Exit with 1 unless every skill is green, has run in its present version, and is not suspended
    #[arg(long)]
    check: bool,
    /// Write the web page to this file, in place of the table
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Suspend a skill, as `name@major` or all majors of `name`, in every server that uses this history or, with --remote, in the whole fleet, until it is restored
    #[arg(long, value_name = "NAME", group = "order")]
    suspend: Option<String>,
    /// End a skill's suspension, and judge it afresh
    #[arg(long, value_name = "NAME", group = "order")]
    restore: Option<String>,
    #[command(flatten)]
    health_flags: HealthFlags,
    #[command(flatten)]
    store_flags: StoreFlags,
}

impl Arguments {
    /// A sentence for a page that does not have every skill.
    fn selection(&self) -> Option<String> {
        let names = (!self.names.is_empty()).then(|| format!("named {}", self.names.join(" or ")));
        let tag = self.tag.as_ref().map(|tag| format!("with the tag {tag}"));
        let terms = Vec::from_iter(names.into_iter().chain(tag)).join(" ");
        (!terms.is_empty()).then(|| format!("This report has only the skills {terms}."))
    }
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result {
    let mut skills = KnownSkills::of(&arguments.store_flags.history_flag, remote)?;
    skills.settings = settings(arguments, skills.settings)?;
    if let Some(name) = arguments.restore.as_ref().filter(|_| remote.url().is_none())
        && restore_unserved(&skills, name)?
    {
        output::print_report(as_json, &[(); 0], String::new)?;
        return Ok(ExitCode::SUCCESS);
    }
    let KnownSkills { history, settings, .. } = &skills;
    let mut chosen = skills.select(&arguments.names, arguments.tag.as_deref())?;
    let orders = [(&arguments.suspend, Notice::Suspend), (&arguments.restore, Notice::Restore)];
    if let Some((name, notice)) =
        orders.iter().find_map(|(name, notice)| Some((name.as_ref()?, notice)))
    {
        chosen = skills.select(std::slice::from_ref(name), None)?;
        match remote.url() {
            #[cfg(feature = "nats")]
            Some(url) => order_in_fleet(url, &skills, name, notice)?,
            _ => chosen.iter().try_for_each(|it| order(&skills, &it.id(), notice))?,
        }
    }
    if remote.url().is_none() {
        note_if_absent(history);
    }

    let unsettled = UnsettledList::read(&arguments.store_flags, remote);
    let statuses = match &arguments.html {
        Some(path) => {
            let is_whole = arguments.selection().is_none();
            let passports = skills.passports(&chosen, &unsettled, remote)?;
            let absence = "There is no history yet, so nothing is measured.".to_owned();
            let absence = (!history.path().exists()).then_some(absence);
            let page = Page {
                passports: &passports,
                settings,
                unsettled: unsettled.of_skills(&chosen, is_whole.then_some(&chosen)),
                is_live: false,
                has_history: true,
                notices: absence.into_iter().chain(arguments.selection()).collect(),
            };
            files::replace(path, &page.render().map_err(Failure::new)?)?;
            note!("wrote {}", path.display());
            passports.into_iter().map(|passport| passport.status).collect()
        }
        None => skills.statuses(&chosen, &unsettled, remote)?,
    };
    if let Some(notice) =
        unsettled.of_skills(&chosen, None).notice.filter(|_| history.path().exists())
    {
        note!("{}", printable(&notice));
    }
    if as_json {
        output::print_json(&statuses)?;
    } else if arguments.html.is_none() {
        output::print_styled(&terminal::lights(&statuses, settings))?;
    }

    let unwell = Vec::from_iter(statuses.iter().filter(|status| !status.passes_check()));
    if let Some(Status { skill, reasons, .. }) = unwell.first().filter(|_| arguments.check) {
        let (count, all, reasons) = (unwell.len(), statuses.len(), reasons.join("; "));
        let others = if count > 1 { "the worst is " } else { "" };
        note!("the check fails for {count} of {all} ({others}{skill}: {})", printable(&reasons));
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

fn settings(arguments: &Arguments, stored: Settings) -> Result<Settings> {
    let mut settings = stored;
    arguments.health_flags.apply(&mut settings);
    settings.thresholds.check().map_err(Failure::new)?;
    let longest = crate::history::longest_window(&stored);
    if settings.window > longest {
        return Err(Failure::new(format!(
            "the history can judge no more than the last {} minutes: `passport` shows each of 30 days",
            longest.as_secs() / 60
        )));
    }
    Ok(settings)
}

fn order(skills: &KnownSkills, skill: &str, notice: &Notice) -> Result<()> {
    let history = &skills.history;
    // An order in a folder that no server reads would seem to have worked, so it is refused.
    if !history.path().exists() {
        let mistake = "no server has kept a history there";
        return Err(Error::file("use", &history.path(), mistake).into());
    }
    if matches!(notice, Notice::Restore) {
        return restore(skills, skill);
    }
    history.order(skill, notice)?;
    note!("{skill} is suspended: running servers follow within seconds");
    skills.consequences(skill).iter().for_each(stderr::warn);
    Ok(())
}

/// Ends the orders for a name that the last server did not have, and tells whether there were any.
fn restore_unserved(skills: &KnownSkills, name: &str) -> Result<bool> {
    if skills.get(name).is_ok() {
        return Ok(false);
    }
    let ids = skills.history.read(|reader| reader.suspended_ids(name))?;
    ids.iter().try_for_each(|id| restore(skills, id))?;
    Ok(!ids.is_empty())
}

fn restore(skills: &KnownSkills, skill: &str) -> Result<()> {
    let (suspension, has_order, other) = skills.history.read(|reader| {
        let has_order = reader.notice_summary(skill)?.is_suspended;
        Ok((reader.suspension(skill)?, has_order, reader.suspended_as(skill)?))
    })?;
    let advice =
        other.map(|id| format!("is suspended as {id}, which `health --restore {id}` ends"));
    match (suspension, has_order, &advice) {
        // Restoring clears a skill's recent health, so it is done only to one that is suspended.
        (None, ..) => {
            note!("{skill} is not suspended");
            return Ok(());
        }
        // An order is ended only under its own name, since it may hold other servers' tools too.
        (_, false, Some(advice)) => return Err(Failure::new(format!("{skill} {advice}"))),
        (Some(Suspension::Operator), false, None) => stderr::warn(format!(
            "the order for {skill} is not this history's; a fleet's ends only with --remote"
        )),
        _ => {}
    }
    let tools = held_only_by(skills, skill)?;
    skills.history.order(skill, &Notice::Restore)?;
    tools.iter().try_for_each(|tool| skills.history.order(tool, &Notice::Restore))?;
    match advice {
        Some(advice) => stderr::warn(format!("the order for {skill} has ended, but it {advice}")),
        None => note!("{skill} is restored: running servers follow within seconds"),
    }
    Ok(())
}

/// The tools that are served under another name, and that only the order for `skill` suspends.
/// Their health is stored under that name, so they are restored with it to be judged afresh.
fn held_only_by(skills: &KnownSkills, skill: &str) -> Result<Vec<String>> {
    Ok(skills.history.read(|reader| {
        let mut tools = Vec::new();
        for id in skills.iter().map(Contract::id) {
            let is_held = reader.suspended_as(&id)?.is_some_and(|other| other == skill);
            if is_held && !reader.notice_summary(&id)?.is_suspended {
                tools.push(id);
            }
        }
        Ok(tools)
    })?)
}

#[cfg(feature = "nats")]
fn order_in_fleet(url: &str, skills: &KnownSkills, name: &str, notice: &Notice) -> Result<()> {
    use crate::fleet::Instruction;
    let is_restore = matches!(notice, Notice::Restore);
    let instruction = if is_restore { Instruction::Restore } else { Instruction::Suspend };
    let was_suspended =
        crate::cli::remote::with_fleet(url, async |fleet| fleet.steer(name, &instruction).await)?;
    match (is_restore, was_suspended) {
        (false, _) => note!("{name} is suspended on every worker"),
        (true, true) => note!("{name} is restored on every worker"),
        (true, false) => note!("{name} was not suspended in the fleet"),
    }
    for skill in skills.select(&[name.to_owned()], None)?.into_iter().map(|it| it.id()) {
        if !is_restore {
            skills.consequences(&skill).iter().for_each(stderr::warn);
        } else if skills.history.read(|reader| reader.notice_summary(&skill))?.is_suspended {
            skills.history.order(&skill, notice)?;
            note!("{skill} is restored in the servers of this history");
        }
    }
    Ok(())
}
