//! The report for people.

use anstyle::Style;

use super::{LevelReport, Report, SkillReport};
use crate::test_kit::Level;
use crate::text::{ERROR, HEADING, NAME, WARNING, printable};

/// How many failures, and how many notes, are shown for one level.
const MOST_SHOWN: usize = 20;
const MOST_NOTES: usize = 3;

impl Report {
    /// The last lines, which follow those of the skills.
    pub(crate) fn summary(&self) -> String {
        let named = |is_meant: fn(&SkillReport) -> bool| -> Vec<_> {
            self.skills.iter().filter(|skill| is_meant(skill)).map(|it| it.skill.as_str()).collect()
        };
        let (failed, left_out) = (named(|skill| !skill.ok), named(|it| it.ok && !it.was_tested()));
        let passed = self.skills.len() - failed.len() - left_out.len();
        let counts =
            format!("{passed} passed, {} failed, {} left out", failed.len(), left_out.len());
        let mut text = format!("{counts}, with seed {}\n", self.seed);
        for (style, label, names) in [(WARNING, "left out", left_out), (ERROR, "failed", failed)] {
            if !names.is_empty() {
                text += &format!("{style}{label}:{style:#} {}\n", names.join(", "));
            }
        }
        text
    }
}

impl SkillReport {
    pub(crate) fn text(&self) -> String {
        let body = match &self.left_out {
            Some(reason) => format!("  {WARNING}left out:{WARNING:#} {reason}\n"),
            None if self.levels.is_empty() => "  it has no cases at these levels\n".to_owned(),
            None => self.levels.iter().map(LevelReport::text).collect(),
        };
        format!("{NAME}{}{NAME:#}\n{body}\n", self.skill)
    }
}

impl LevelReport {
    fn text(&self) -> String {
        let (style, status) = match self.rate {
            _ if !self.ok => (ERROR, "FAILED"),
            Some(_) => (HEADING, "ok"),
            None => (WARNING, "left out"),
        };
        let number = self.level.map_or(" ".to_owned(), |number| number.to_string());
        let mut text =
            format!("  {number} {:<14} {style}{status:<8}{style:#} {}\n", self.name, self.counts());

        // Repeats are not shown, since one bug fails many cases that all shrink to the same input.
        let mut shown = Vec::new();
        for test in &self.tests {
            let Some(explanation) = test.result.explanation() else { continue };
            let essence = test.result.command.as_ref().or(test.result.failure.as_ref());
            let is_example = self.level == Some(Level::Examples as u8);
            if shown.len() < MOST_SHOWN && (is_example || !shown.contains(&essence)) {
                text += &remark(ERROR, &test.name, &explanation);
                shown.push(essence);
            }
        }
        let stale = self.tests.iter().filter(|test| test.result.is_stale);
        let stale: Vec<_> = stale.map(|test| test.name.as_str()).collect();
        if !stale.is_empty() {
            let advice = "recorded under another contract: check them, and run with --bless";
            text += &remark(WARNING, "stale", &format!("{}\n{advice}", stale.join(", ")));
        }
        text + &self.notes()
    }

    fn counts(&self) -> String {
        let counts =
            [(self.passed, "passed"), (self.failed, "failed"), (self.left_out, "left out")];
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let mut parts: Vec<_> = counts.map(|(count, what)| format!("{count} {what}")).collect();
        let is = |level: Level| self.level == Some(level as u8);
        // Rounded down, so that a rate that fails never reads as one that passes.
        let rate = (self.passed * 10_000).checked_div(self.passed + self.failed);
        match rate.map(|it| it as f64 / 100.0) {
            Some(rate) if is(Level::Examples) => parts.push(format!("accuracy {rate}%")),
            Some(rate) if is(Level::Robustness) => parts.push(format!("survival {rate}%")),
            _ => {}
        }
        parts.join(", ")
    }

    fn notes(&self) -> String {
        let mut notes: Vec<_> = self.tests.iter().flat_map(|test| &test.result.notes).collect();
        notes.sort();
        notes.dedup();
        // Level 1 may have a note for each input, and they are much alike.
        let most = if self.level == Some(Level::Contract as u8) { MOST_NOTES } else { usize::MAX };
        let more = notes.len().checked_sub(most).filter(|&more| more > 0);
        let more = more.map(|more| format!("and {more} more, which --json lists"));
        let shown = notes.into_iter().take(most).chain(&more);
        shown.map(|note| remark(WARNING, "note", note)).collect()
    }
}

fn remark(style: Style, label: &str, text: &str) -> String {
    let text = printable(text).replace('\n', "\n        ");
    format!("      {style}{}:{style:#} {text}\n", printable(label))
}
