use anstyle::Style;
use skills_core::health::Settings;
use unicode_width::UnicodeWidthStr;

use super::badge;
use crate::cli::report::humanize::{self, UNMEASURED};
use crate::cli::report::{LIGHTS, Status};
use crate::text::printable;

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
const RIGHT_ALIGNED: std::ops::RangeInclusive<usize> = 2..=9;

/// The table of lights, and a line that sums it up.
pub(crate) fn lights(statuses: &[Status], settings: &Settings) -> String {
    let mut rows = vec![(Style::new().bold(), HEADINGS.map(String::from))];
    rows.extend(statuses.iter().map(|status| (badge(status).0, row(status))));
    let width = |column: usize| rows.iter().map(|(_, row)| row[column].width()).max().unwrap_or(0);
    let widths: [_; HEADINGS.len()] = std::array::from_fn(width);
    let mut text = String::new();
    for (index, (style, row)) in rows.iter().enumerate() {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            let style =
                if column == 0 || index == 0 && !cell.is_empty() { *style } else { Style::new() };
            match RIGHT_ALIGNED.contains(&column) {
                true => format!("{style}{cell:>width$}{style:#}"),
                false => format!("{style}{cell:width$}{style:#}"),
            }
        });
        text += cells.collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    let counted = LIGHTS.map(|light| {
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
        printable(skill),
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
