//! The web page. It is one file, whose only request is a live page's for a newer copy of itself.

use jiff::Timestamp;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;
use sha2::{Digest, Sha256};
use skills_core::health::{Settings, Thresholds};

use super::plot::{self, Plot};
use super::status::Scores;
use super::unsettled::{SETTLING_ADVICE, UnsettledPart};
use super::{DAYS, LIGHTS, Passport, humanize};
use crate::cli::unsettled::counts::StateCounts;
use crate::cli::unsettled::{state_name, undo_input};

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("script.js");
const SUSPENDED: &str = "suspended";

pub(crate) struct Page<'a> {
    /// Worst first.
    pub(crate) passports: &'a [Passport],
    pub(crate) settings: &'a Settings,
    pub(crate) unsettled: UnsettledPart,
    /// A running server has drawn it, and it keeps itself up to date.
    pub(crate) is_live: bool,
    /// If not, the passports have all that the server has counted, and their dates mean nothing.
    pub(crate) has_history: bool,
    /// What the page does not cover.
    pub(crate) notices: Vec<String>,
}

/// A passport with its plots.
#[derive(Serialize)]
struct SkillSection<'a> {
    #[serde(flatten)]
    passport: &'a Passport,
    /// Its light and `suspended`, as far as each is shown.
    states: Vec<&'static str>,
    goal_deduction: Option<String>,
    calls_plot: Plot,
    faults_plot: Plot,
    compliance_plot: Option<Plot>,
    outputs_plot: Option<Plot>,
    accuracy_plot: Option<Plot>,
    orchestration_plot: Option<Plot>,
    entropy_plot: Option<Plot>,
    p50_plot: Option<Plot>,
    p99_plot: Option<Plot>,
    hours_plot: Plot,
    week_plot: [String; 4],
    /// Each day on which a new version was first served, by its place among the days.
    launches: Vec<(usize, String)>,
}

impl Page<'_> {
    pub(crate) fn render(&self) -> Result<String, minijinja::Error> {
        let thresholds = &self.settings.thresholds;
        let sheets: Vec<_> =
            self.passports.iter().map(|passport| SkillSection::new(passport, thresholds)).collect();
        let count = |state| sheets.iter().filter(|it| it.states.contains(&state)).count();
        let states = LIGHTS.map(|(_, name)| name).into_iter().chain([SUSPENDED]);
        let now = Timestamp::now();
        let daily = |value: fn(&Scores) -> u64| -> [u64; DAYS] {
            std::array::from_fn(|day| {
                self.passports.iter().map(|it| value(&it.days[day].scores)).sum()
            })
        };
        let (calls, faults) = (daily(|scores| scores.calls), daily(|scores| scores.faults));
        let tags: std::collections::BTreeSet<_> =
            self.passports.iter().flat_map(|it| &it.tags).collect();
        environment()?.get_template("page.html")?.render(context! {
            program => crate::environment::program_name(),
            made => humanize::moment(now),
            made_ms => now.as_millisecond(),
            is_live => self.is_live,
            has_history => self.has_history,
            span => if self.has_history { "in 30 days" } else { "since the start" },
            notices => Serde(&self.notices),
            unsettled_calls => Serde(&self.unsettled),
            window => humanize::window(self.settings),
            thresholds => Serde(thresholds),
            states => Serde(Vec::from_iter(states.map(|state| (state, count(state))))),
            tags => Serde(tags),
            calls => calls.iter().sum::<u64>(),
            faults => faults.iter().sum::<u64>(),
            calls_plot => Serde(plot::bars(&calls, 0)),
            faults_plot => Serde(plot::bars(&faults, 0)),
            skills => Serde(&sheets),
            policy => content_security_policy(self.is_live),
            style => Value::from_safe_string(as_parsed(STYLE)),
            script => Value::from_safe_string(as_parsed(SCRIPT)),
        })
    }
}

impl<'a> SkillSection<'a> {
    fn new(passport: &'a Passport, thresholds: &Thresholds) -> Self {
        let line =
            |value: fn(&Scores) -> Option<f64>, within| plot::line(&passport.trend(value), within);
        let calls = passport.trend(|scores| scores.calls);
        let busiest = calls.iter().copied().max().unwrap_or(0);
        let slowest =
            passport.trend(|scores| scores.p99_ms).into_iter().flatten().fold(0.0, f64::max);
        // The range of a plot, with the threshold in its middle and 100% at its top.
        let around = |threshold: f64| ((2.0 * threshold - 1.0).max(0.0), 1.0);
        let launch = |entry: &super::releases::Entry| {
            let date = jiff::tz::Offset::UTC.to_datetime(entry.first_seen?).date();
            let day = passport.days.iter().position(|day| day.date == date)?;
            Some((day, entry.version.to_string()))
        };
        let mut launches: Vec<_> =
            passport.versions.iter().rev().skip(1).rev().filter_map(launch).collect();
        launches.dedup_by_key(|(day, _)| *day);
        let (light, suspension) = (passport.status.shown_light(), passport.status.suspension);
        let light = LIGHTS.into_iter().filter(|(it, _)| Some(*it) == light).map(|(_, name)| name);
        Self {
            passport,
            states: light.chain(suspension.map(|_| SUSPENDED)).collect(),
            goal_deduction: passport.goal.as_ref().and_then(|goal| goal.deduction()),
            calls_plot: plot::bars(&calls, 0),
            faults_plot: plot::bars(&passport.trend(|scores| scores.faults.min(busiest)), busiest),
            compliance_plot: line(|scores| scores.compliance, around(thresholds.red_compliance)),
            outputs_plot: line(|scores| scores.outputs, (0.0, 1.0)),
            accuracy_plot: line(|scores| scores.accuracy, around(thresholds.red_accuracy)),
            orchestration_plot: line(|scores| scores.orchestration, (0.9, 1.0)),
            entropy_plot: line(|scores| scores.entropy, (0.0, thresholds.yellow_entropy * 1.25)),
            p50_plot: line(|scores| scores.p50_ms, (0.0, slowest)),
            p99_plot: line(|scores| scores.p99_ms, (0.0, slowest)),
            hours_plot: plot::bars(&passport.usage.by_hour, 0),
            week_plot: plot::heat(&passport.usage.by_weekday),
            launches,
        }
    }
}

/// Allows the page's own style and script, a live page's requests to its server, and nothing else.
pub(crate) fn content_security_policy(is_live: bool) -> String {
    let connect = if is_live { "self" } else { "none" };
    let hash = |text| base64_simd::STANDARD.encode_to_string(Sha256::digest(as_parsed(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; \
         connect-src '{connect}'; img-src data:; base-uri 'none'; form-action 'none'",
        hash(STYLE),
        hash(SCRIPT)
    )
}

/// Normalises the line ends of a Windows checkout, as a browser does before it hashes a text.
fn as_parsed(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Templates are escaped because their names end in `.html`.
fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_template("page.html", include_str!("page.html"))?;
    environment.add_template("parts.html", include_str!("parts.html"))?;
    environment.add_template("passport.html", include_str!("passport.html"))?;
    environment.add_template("unsettled.html", include_str!("unsettled.html"))?;
    environment.add_global("settling_advice", SETTLING_ADVICE);
    environment.add_filter("total", |Serde(counts)| StateCounts::total(counts));
    environment.add_filter("phrases", |Serde(counts)| StateCounts::phrases(counts));
    environment.add_filter("state", |Serde(state)| state_name(state));
    environment.add_filter("undo_input", |Serde(input)| undo_input(Option::as_ref(&input)));
    environment.add_filter("percent", humanize::percent);
    environment.add_filter("portion", humanize::portion);
    environment.add_filter("points", humanize::points);
    environment.add_filter("ratio", humanize::ratio);
    environment.add_filter("counted", humanize::counted);
    environment.add_filter("amount", humanize::amount);
    environment.add_filter("latency", humanize::latency);
    environment.add_filter("moment", |Serde(time)| humanize::moment(time));
    environment.add_filter("causes", |Serde(time)| humanize::causes(time));
    Ok(environment)
}
