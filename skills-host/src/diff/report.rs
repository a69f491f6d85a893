//! Comparisons as text for people.

use std::collections::BTreeMap;
use std::fmt::Display;

use anstyle::Style;

use super::{Comparison, Compatibility, Counterexample, Finding, TextChange};
use crate::text::{ERROR, HEADING, NAME, line};

/// A counterexample is cut to this many characters, since one at a bound may be megabytes long.
const LONGEST_EXAMPLE: usize = 300;

pub(crate) fn comparison(comparison: &Comparison) -> String {
    block(comparison, comparison.verdict, style(comparison.verdict))
}

/// Counts equal items, as in `3 identical, 1 breaking`.
pub(crate) fn tally<T: Ord + Display>(items: impl Iterator<Item = T>) -> String {
    let mut counts = BTreeMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.iter().map(|(item, count)| format!("{count} {item}")).collect::<Vec<_>>().join(", ")
}

/// The heading of one skill, which ends in `outcome`, and a line for each finding.
pub(crate) fn block(comparison: &Comparison, outcome: impl Display, style: Style) -> String {
    let mut versions: Vec<_> = [&comparison.old_version, &comparison.new_version]
        .into_iter()
        .flatten()
        .map(|version| format!(" {version}"))
        .collect();
    versions.dedup();
    let (skill, versions) = (line(&comparison.skill), versions.join(" →"));
    let findings: String = comparison.findings.iter().map(finding).collect();
    format!("{NAME}{skill}{NAME:#}{versions}: {style}{outcome}{style:#}\n{findings}")
}

fn finding(finding: &Finding) -> String {
    let style = style(finding.verdict);
    let label = format!("{}, {}", finding.verdict, finding.bump);
    let mut text = format!("  {style}{label:17}{style:#}  {}\n", line(finding));
    if let Some(Counterexample { example, refusal }) = &finding.counterexample {
        let (accepted, refused) = match finding.path.starts_with("input") {
            true => ("worked before", "refused now"),
            false => ("possible now", "refused before"),
        };
        let mut example = example.to_string();
        if let Some((end, _)) = example.char_indices().nth(LONGEST_EXAMPLE) {
            example.replace_range(end.., "… (whole in `--json`)");
        }
        text += &format!("{accepted:>18}:  {}\n{refused:>18}:  {}\n", line(example), line(refusal));
    }
    for (mark, sentence) in finding.text.iter().flat_map(TextChange::lines) {
        text += &format!("{mark:>19}  {sentence}\n");
    }
    if let Some(reason) = &finding.reason {
        text += &format!("{:>18}:  {}\n", "because", line(reason));
    }
    text
}

/// What to do, a line for each.
pub(crate) fn remedies(remedies: impl IntoIterator<Item = impl Display>) -> String {
    remedies.into_iter().map(|remedy| format!("  → {}\n", line(remedy))).collect()
}

fn style(verdict: Compatibility) -> Style {
    if verdict.is_safe() { HEADING } else { ERROR }
}
