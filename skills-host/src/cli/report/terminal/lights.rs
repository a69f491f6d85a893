use anstyle::Style;
use skills_core::health::Settings;

use super::badge;
use crate::cli::output;
use crate::cli::report::humanize::{self, UNMEASURED};
use crate::cli::report::{LIGHTS, Status};

const HEADINGS: [&str; 11] = [
    "LIGHT",
    "SKILL",
    "COMPLIANCE",
    "OUTPUTS",
    "ACCURACY",
    "ORCHESTRATION",
    "ENTROPY",
    "CALLS",
    "P99",
    "LAST CALL",
    "",
];
/// The columns that hold numbers.
const NUMBERS: std::ops::Range<usize> = 2..10;

/// The table of lights, and a line that sums it up.
pub(crate) fn lights(statuses: &[Status], settings: &Settings) -> String {
    let rows =
        Vec::from_iter([HEADINGS.map(String::from)].into_iter().chain(statuses.iter().map(row)));
    let text = output::styled_table("", &rows, NUMBERS, |row, column| match (row, column) {
        (0, _) => Style::new().bold(),
        (_, 0) => badge(&statuses[row - 1]).0,
        _ => Style::new(),
    });
    let counted = LIGHTS.map(|(light, _)| {
        format!(
            "{} {light}",
            statuses.iter().filter(|status| status.shown_light() == Some(light)).count()
        )
    });
    let (mut counted, window) = (counted.join(", "), humanize::window(settings));
    match statuses.iter().filter(|status| status.suspension.is_some()).count() {
        0 => {}
        suspended => counted += &format!(", {suspended} suspended"),
    }
    format!("{text}\n{counted}. {UNMEASURED} is a score that was not measured.\n{window}\n")
}

fn row(status: &Status) -> [String; HEADINGS.len()] {
    let Status { skill, scores, reasons, last_call, .. } = status;
    [
        badge(status).1,
        skill.clone(),
        humanize::percent(scores.compliance),
        humanize::percent(scores.outputs),
        humanize::percent(scores.accuracy),
        humanize::percent(scores.orchestration),
        humanize::ratio(scores.entropy),
        humanize::count(scores.calls),
        humanize::latency(scores.p99_ms),
        humanize::ago(*last_call),
        reasons.join("; "),
    ]
}

#[cfg(test)]
mod tests {
    use skills_core::Contract;
    use skills_core::health::{Tally, Verdicts, assess};

    use super::*;

    #[test]
    fn a_reason_from_a_fleet_cannot_forge_a_row_or_command_the_terminal() {
        let (settings, tally) = (Settings::default(), Tally::default());
        let scores = assess(&tally, Verdicts::default(), &settings.thresholds);
        let status =
            Status::new(&Contract::new("a", "A."), tally, scores, &settings.thresholds, None, None);
        let text = lights(&[status.with_problems(["x\u{1b}[2J\ngreen".to_owned()])], &settings);
        assert!(text.contains("x [2J green"), "{text}");
    }
}
