use super::{badge, line, style};
use crate::cli::output;
use crate::cli::report::releases::Entry;
use crate::cli::report::status::Scores;
use crate::cli::report::unsettled::{SETTLING_ADVICE, UnsettledPart};
use crate::cli::report::{DAYS, Passport, humanize};
use crate::text::{HEADING, NAME, printable};

pub(crate) fn passport(passport: &Passport) -> String {
    let Passport { status, description, .. } = passport;
    let (style, light) = badge(status);
    let reasons: String =
        status.reasons.iter().chain(&passport.cause).map(|it| format!("; {}", line(it))).collect();
    let (name, number) = (&status.name, &status.version);
    let title = format!("{NAME}{name}{NAME:#} {number}  {style}{light}{style:#}{reasons}");
    let mut text = format!("{title}\n{}\n\n{}", printable(description), facts(passport));
    #[cfg(feature = "nats")]
    if let Some(fleet) = &passport.fleet {
        let versions = crate::cli::commands::fleet::table::versions(fleet);
        text += &format!("\n{HEADING}In the fleet, now{HEADING:#}\n{versions}");
    }
    text += &unsettled(&passport.unsettled);
    let sections = [
        ("Health".to_owned(), trends(passport)),
        (format!("Goal, over {DAYS} days"), goal(passport)),
        (format!("Usage, over {DAYS} days"), usage(passport)),
        (format!("Errors, over {DAYS} days"), errors(passport)),
        ("Versions".to_owned(), passport.versions.iter().map(|it| version(passport, it)).collect()),
    ];
    for (heading, body) in sections {
        let body = if body.is_empty() { "  none\n" } else { &body };
        text += &format!("\n{HEADING}{heading}{HEADING:#}\n{body}");
    }
    text
}

/// A fleet may have served what the local history has never seen.
#[cfg_attr(not(feature = "nats"), expect(unused_variables))]
fn first_seen(passport: &Passport, time: Option<jiff::Timestamp>) -> String {
    #[cfg(feature = "nats")]
    if time.is_none() && passport.fleet.is_some() {
        return "not in this history".into();
    }
    time.map_or("not served yet".into(), humanize::moment)
}

fn facts(passport: &Passport) -> String {
    let facts = [
        ("Deprecated", passport.deprecated.clone()),
        ("Contract hash", Some(passport.hash.clone())),
        ("First seen", Some(first_seen(passport, passport.first_seen))),
        ("Last call", Some(humanize::ago(passport.status.last_call))),
        ("Owner", Some(passport.owner.clone().unwrap_or("none declared".into()))),
        ("Tags", Some(passport.tags.join(", ")).filter(|tags| !tags.is_empty())),
        ("Source", passport.source.clone()),
    ];
    table(facts.into_iter().filter_map(|(label, value)| Some([label.to_owned(), value?])))
}

/// A section, unless the journal is known to list nothing.
fn unsettled(UnsettledPart { counts, calls, notice }: &UnsettledPart) -> String {
    let mut body: String = calls.iter().map(|call| call.describe("  ")).collect();
    let others = counts.unwrap_or_default().total() - calls.len() as u64;
    if others > 0 {
        body += &format!("  `journal --in-doubt` lists the other {others} too.\n");
    }
    let advice = (!calls.is_empty()).then_some(SETTLING_ADVICE);
    body.extend(advice.into_iter().chain(notice.as_deref()).map(|it| format!("  {}\n", line(it))));
    if body.is_empty() {
        body
    } else {
        format!("\n{HEADING}In doubt or not undone{HEADING:#}\n{body}")
    }
}

fn trends(passport: &Passport) -> String {
    let row = |label: &str, value: fn(&Scores) -> Option<f64>, word: fn(Option<f64>) -> String| {
        let days = passport.trend(value);
        let measured = || days.iter().flatten().copied();
        let (low, high) = (measured().reduce(f64::min), measured().reduce(f64::max));
        let trend = low.map(|_| format!("{}  {} to {}", sparkline(&days), word(low), word(high)));
        let (now, month) = (word(value(&passport.status.scores)), word(value(&passport.month)));
        [label.to_owned(), now, month, trend.unwrap_or("not measured".into())]
    };
    let count = |number: Option<f64>| humanize::count(number.unwrap_or(0.0) as u64);
    table([
        [
            "".into(),
            "now".into(),
            format!("{DAYS} days"),
            format!("day by day, from {}", passport.days[0].date),
        ],
        row("Compliance", |scores| scores.compliance, humanize::percent),
        row("Outputs", |scores| scores.outputs, humanize::percent),
        row("Accuracy", |scores| scores.accuracy, humanize::percent),
        row("Orchestration", |scores| scores.orchestration, humanize::percent),
        row("Entropy", |scores| scores.entropy, humanize::ratio),
        row("Calls", |scores| Some(scores.calls as f64), count),
        row("Faults", |scores| Some(scores.faults as f64), count),
        row("Declared errors", |scores| Some(scores.declared_errors as f64), count),
        row("Failed undos", |scores| Some(scores.failed_undos as f64), count),
        row("Repairs", |scores| Some(scores.repairs as f64), count),
        row("Median latency", |scores| scores.p50_ms, humanize::latency),
        row("p99 latency", |scores| scores.p99_ms, humanize::latency),
    ])
}

/// From the lowest value to the highest, with a dot where there is none.
fn sparkline(values: &[Option<f64>]) -> String {
    const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let measured = || values.iter().flatten().copied();
    let (low, high) = (measured().fold(f64::MAX, f64::min), measured().fold(0.0, f64::max));
    let low = if low < high { low } else { 0.0 };
    // 0 over 0 is NaN, which casts to the lowest block.
    let block = |value: f64| BLOCKS[((value - low) / (high - low) * 7.0).round() as usize];
    values.iter().map(|value| value.map_or('·', block)).collect()
}

fn goal(passport: &Passport) -> String {
    let Some(goal) = &passport.goal else { return "  none declared\n".into() };
    let (total, value) = (humanize::amount(goal.total), humanize::amount(goal.declared.value));
    let (successes, unit) = (humanize::count(goal.successes), &goal.declared.unit);
    let sum = format!("{total} {unit} from {successes} successful calls; one is now worth {value}");
    let lines = [Some(goal.declared.description.clone()), Some(sum), goal.deduction()];
    lines.into_iter().flatten().map(|text| format!("  {}\n", line(text))).collect()
}

fn usage(Passport { usage, month, .. }: &Passport) -> String {
    if month.calls == 0 {
        return String::new();
    }
    let hours = sparkline(&usage.by_hour.map(|calls| (calls > 0).then_some(calls as f64)));
    let named = usage.callers.iter().map(|named| (named.caller.as_str(), named.calls));
    let others = (usage.other_callers > 0).then_some(("(other callers)", usage.other_callers));
    let callers = named.chain(others).map(|(caller, calls)| {
        let share = humanize::portion(calls as f64 / month.calls as f64);
        [caller.to_owned(), humanize::count(calls), share]
    });
    format!("  By hour (UTC)  0h {hours} 23h\n{}", table(callers))
}

fn errors(passport: &Passport) -> String {
    let mut text = String::new();
    for errors in &passport.errors {
        let (code, count) = (line(&errors.code), humanize::count(errors.count));
        text += &format!("  {NAME}{code}{NAME:#}  {count}");
        if errors.absorbed > 0 {
            let absorbed = humanize::count(errors.absorbed);
            text += &format!(", and {absorbed} that a retry or a fallback hid");
        }
        let (kind, recent) = (errors.kind, humanize::count(errors.recent));
        text += &format!("  ({kind}; {recent} now; {})\n", errors.dates);
        text.extend(errors.description.iter().map(|it| format!("    {}\n", line(it))));
        text.extend(errors.clusters.iter().map(|it| format!("    {}\n", line(&it.summary))));
    }
    if let Some(last) = passport.last_fault.filter(|_| passport.month.faults > 0) {
        text += &format!("  {}\n", humanize::causes(last));
    }
    text
}

fn version(passport: &Passport, entry: &Entry) -> String {
    let score = |name: &str, score: Option<f64>, change: Option<f64>| {
        let change =
            change.map(|change| format!(" ({})", humanize::points(change))).unwrap_or_default();
        score.map(|_| format!("{name} {}{change}", humanize::percent(score)))
    };
    let scores = [
        score("compliance", entry.compliance, entry.compliance_change),
        score("accuracy", entry.accuracy, entry.accuracy_change),
        score("outputs", entry.outputs, None),
        (entry.failed_undos > 0).then(|| format!("failed undos {}", entry.failed_undos)),
    ];
    let scores: String = scores.iter().flatten().map(|score| format!(", {score}")).collect();
    let seen = first_seen(passport, entry.first_seen);
    let (light, style) = (entry.light, style(entry.light));
    let people =
        entry.contributors.iter().map(|person| format!("{} ({})", person.name, person.commits));
    let people = Some(people.collect::<Vec<_>>().join(", ")).filter(|people| !people.is_empty());
    let details = (entry.changes.iter().map(|change| ("Change", change)))
        .chain(entry.note.iter().map(|note| ("Note", note)))
        .chain(people.iter().map(|people| ("Commits", people)));
    let details: String =
        details.map(|(label, text)| format!("    {label:7}  {}\n", line(text))).collect();
    format!("  {NAME}{}{NAME:#}  {seen}  {style}{light}{style:#}{scores}\n{details}", entry.version)
}

fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    output::table("  ", &Vec::from_iter(rows))
}
