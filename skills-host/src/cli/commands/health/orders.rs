//! `health --suspend` and `--restore`.

use skills_core::Contract;
use skills_core::health::Suspension;

use crate::cli::report::KnownSkills;
use crate::cli::{Failure, Remote, Result};
use crate::error::Error;
use crate::history::Notice;
use crate::stderr::{self, note};

/// Gives the order, and returns the skills that it affects.
#[cfg_attr(not(feature = "nats"), expect(unused_variables))]
pub(super) fn give<'a>(
    skills: &'a KnownSkills,
    name: &str,
    notice: &Notice,
    remote: &Remote,
) -> Result<Vec<&'a Contract>> {
    let (history, named) = (&skills.history, skills.select(&[name.to_owned()], None));
    #[cfg(feature = "nats")]
    if let Some(url) = remote.url() {
        let named = named?;
        return order_in_fleet(url, skills, name, &named, notice).map(|()| named);
    }
    // An order in a folder that no server reads would seem to have worked, so it is refused.
    if named.is_ok() && !history.path().exists() {
        return Err(
            Error::file("use", &history.path(), "no server has kept a history there").into()
        );
    }
    if matches!(notice, Notice::Suspend) {
        let named = named?;
        for skill in named.iter().map(|it| it.id()) {
            history.order(&skill, notice)?;
            note!("{skill} is suspended: running servers follow within seconds");
            skills.consequences(&skill).iter().for_each(stderr::warn);
        }
        return Ok(named);
    }
    // An order may stand for a name or a major that the last server did not have.
    let mut ids = history.read(|reader| reader.suspended_ids(name))?;
    let mut affected = if ids.is_empty() { named? } else { named.unwrap_or_default() };
    ids.extend(affected.iter().map(|it| it.id()));
    for skill in ids {
        affected.extend(restore(skills, &skill)?);
    }
    Ok(affected)
}

/// Returns the tools that the order held under another name.
fn restore<'a>(skills: &'a KnownSkills, skill: &str) -> Result<Vec<&'a Contract>> {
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
            return Ok(Vec::new());
        }
        // An order is ended only under its own name, since it may hold other servers' tools too.
        (_, false, Some(advice)) => return Err(Failure::new(format!("{skill} {advice}"))),
        (Some(Suspension::Operator), false, None) => stderr::warn(format!(
            "this history has no order for {skill}; if a fleet has one, it ends only with --remote"
        )),
        _ => {}
    }
    let tools = held_only_by(skills, skill)?;
    skills.history.order(skill, &Notice::Restore)?;
    tools.iter().try_for_each(|tool| skills.history.order(&tool.id(), &Notice::Restore))?;
    match advice {
        Some(advice) => stderr::warn(format!("the order for {skill} has ended, but it {advice}")),
        None => note!("{skill} is restored: running servers follow within seconds"),
    }
    Ok(tools)
}

/// The tools that are served under another name, and that only the order for `skill` suspends.
/// Their health is stored under that name, so they are restored with it to be judged afresh.
fn held_only_by<'a>(skills: &'a KnownSkills, skill: &str) -> Result<Vec<&'a Contract>> {
    Ok(skills.history.read(|reader| {
        let mut tools = Vec::new();
        for contract in skills.iter() {
            let id = contract.id();
            let is_held = reader.suspended_as(&id)?.is_some_and(|other| other == skill);
            if is_held && !reader.notice_summary(&id)?.is_suspended {
                tools.push(contract);
            }
        }
        Ok(tools)
    })?)
}

#[cfg(feature = "nats")]
fn order_in_fleet(
    url: &str,
    skills: &KnownSkills,
    name: &str,
    named: &[&Contract],
    notice: &Notice,
) -> Result<()> {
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
    for skill in named.iter().map(|it| it.id()) {
        if !is_restore {
            skills.consequences(&skill).iter().for_each(stderr::warn);
        } else if skills.history.read(|reader| reader.notice_summary(&skill))?.is_suspended {
            skills.history.order(&skill, notice)?;
            note!("{skill} is restored in the servers of this history");
        }
    }
    Ok(())
}
