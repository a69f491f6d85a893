mod orders;

use std::path::PathBuf;
use std::process::ExitCode;

use skills_core::health::Settings;

use crate::cli::health_flags::HealthFlags;
use crate::cli::history_flag::note_if_absent;
use crate::cli::report::page::Page;
use crate::cli::report::{KnownSkills, Status, UnsettledList, terminal};
use crate::cli::store_flags::StoreFlags;
use crate::cli::{Failure, Remote, Result, output};
use crate::files;
use crate::history::Notice;
use crate::stderr::note;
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
    let KnownSkills { history, settings, .. } = &skills;
    let chosen = match (&arguments.suspend, &arguments.restore) {
        (Some(name), _) => orders::give(&skills, name, &Notice::Suspend, remote)?,
        (_, Some(name)) => orders::give(&skills, name, &Notice::Restore, remote)?,
        (None, None) => skills.select(&arguments.names, arguments.tag.as_deref())?,
    };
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
