use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::test_report::{Report, SkillReport};
use crate::cli::{Failure, Result, Setup, output};
use crate::selection::no_skills;
use crate::test_kit::{Level, Session, Settings, cases, child};
use crate::{files, stderr};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Only this skill: `name` for all its majors, or `name@major`
    #[arg(id = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    settings: Settings,
    /// Also write the report to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Be the process in which another runs its tests
    #[arg(long = "subject", id = "SUBJECT", hide = true)]
    subject: bool,
}

pub(super) fn run(arguments: &Arguments, setup: Setup<'_>, as_json: bool) -> Result {
    let mcp = &setup.remote.mcp;
    if arguments.subject {
        let serving = child::serve(setup.builder(), crate::cli::store_flags::open_for_tests)?;
        setup.block_on(async { serving.await.map_err(Failure::printing) })?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut settings = Settings { server_options: mcp.options(), ..arguments.settings.clone() };
    if settings.timeout.is_some() && !mcp.is_given() {
        return Err(Failure::new(
            "--timeout is for the tools of --mcp: a skill's is in its contract",
        ));
    }
    if settings.bless {
        if settings.levels.iter().any(|&level| level != Level::Examples) {
            return Err(Failure::new(
                "--bless records example cases, so it goes with level 2 only",
            ));
        }
        settings.levels = vec![Level::Examples];
    }
    mcp.refuse_pipe()?;
    let (tools, withheld) = mcp.foreign_tools()?;
    let sessions = Session::all(settings, arguments.name.as_deref(), tools)?;
    if sessions.is_empty() {
        return Err(no_skills().into());
    }
    let (bar, count) = (progress_bar(), sessions.len());
    let mut skills = Vec::new();
    for (number, session) in (1..).zip(sessions) {
        bar.set_prefix(format!("{number}/{count}"));
        let skill = SkillReport::run(session, |test, done, all| {
            bar.update(|state| {
                state.set_len(all as u64);
                state.set_pos(done as u64);
            });
            bar.set_message(test.to_owned());
        });
        if !as_json {
            bar.suspend(|| output::print_styled(&skill.text()))?;
        }
        skills.push(skill);
    }
    bar.finish_and_clear();

    let Settings { seed, cases, allowed, .. } = &arguments.settings;
    let mut report = Report::new(*seed, skills);
    let why_nothing_ran = report.why_nothing_ran(cases::root(cases.as_deref())?);
    // A run of all read-only tools must not pass without one that may be among them.
    if allowed.read_only && arguments.name.is_none() && !withheld.is_empty() {
        stderr::error(format!("these tools are withheld, so they were not tested: {withheld:?}"));
        report.ok = false;
    }
    output::print_report(as_json, &report, || report.summary())?;
    if let Some(path) = &arguments.junit {
        files::replace(path, &report.junit().map_err(Failure::new)?)?;
    }
    if let Some(advice) = why_nothing_ran {
        stderr::error(format!("no skill was tested: {advice}"));
    }
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The bar shows only on a terminal. It redraws on a timer, so that it names a test that hangs.
fn progress_bar() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner:.cyan} skill {prefix} {bar:20.cyan} {wide_msg}");
    let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
