//! The results of the `test` command, for each skill and level.

mod junit;
mod text;

use std::path::Path;
use std::time::Instant;

use serde::Serialize;

use crate::test_kit::{Level, Session, Test, TestResult};

/// Examples fail below this many right answers in 10,000.
const LEAST_ACCURACY: usize = 9_999;

#[derive(Serialize)]
pub(crate) struct Report {
    report_format: u32,
    pub(crate) ok: bool,
    seed: u64,
    skills: Vec<SkillReport>,
}

#[derive(Serialize)]
pub(crate) struct SkillReport {
    skill: String,
    ok: bool,
    /// Why the skill was not run at all.
    left_out: Option<String>,
    #[serde(skip)]
    is_for_level_4: bool,
    #[serde(skip)]
    is_foreign: bool,
    levels: Vec<LevelReport>,
}

#[derive(Serialize)]
struct LevelReport {
    /// `None` for the check of the error codes, which belongs to no level.
    level: Option<u8>,
    name: &'static str,
    ok: bool,
    passed: usize,
    failed: usize,
    left_out: usize,
    /// The share of the judged cases that passed: the accuracy, or the survival rate.
    /// There is none if the skill never ran.
    rate: Option<f64>,
    tests: Vec<TestReport>,
}

#[derive(Serialize)]
struct TestReport {
    name: String,
    seconds: f64,
    #[serde(flatten)]
    result: TestResult,
}

impl Report {
    pub(crate) fn new(seed: u64, skills: Vec<SkillReport>) -> Self {
        let ok = skills.iter().all(|skill| skill.ok) && skills.iter().any(SkillReport::was_tested);
        Self { report_format: 1, ok, seed, skills }
    }

    /// What to do about a run that fails only because it has tested nothing.
    pub(crate) fn why_nothing_ran(&self, cases: &Path) -> Option<String> {
        if self.ok || self.skills.iter().any(|skill| !skill.ok) {
            return None;
        }
        if let Some(SkillReport { skill, left_out: Some(why), .. }) =
            self.skills.iter().find(|it| it.is_for_level_4 && it.left_out.is_some())
        {
            return Some(format!("level 4 left out the pipeline `{skill}`, since {why}"));
        }
        let mut tools = self.skills.iter().filter(|it| it.is_foreign).peekable();
        if tools.peek().is_some() && tools.all(|it| it.left_out.is_some()) {
            let advice = "`--allow NAME`, or `--allow-read-only` if you trust its server's hints";
            return Some(format!("a tool of another server runs only with {advice}"));
        }
        let folder = cases.join("NAME");
        Some(match self.skills.iter().any(|it| it.left_out.is_none() && it.levels.is_empty()) {
            true => format!("level 2 needs cases in {}, and level 4 a pipeline", folder.display()),
            false => format!(
                "`--allow NAME` lets one run that is not `read_only`, and a case in {} gives one an input",
                folder.display()
            ),
        })
    }
}

impl SkillReport {
    /// Runs the skill's tests. Before each, `progress` hears its name, its number and how many there are.
    pub(crate) fn run(mut session: Session, mut progress: impl FnMut(&str, usize, usize)) -> Self {
        let (skill, left_out) = (session.contract().id(), session.exclusion());
        let tests = if left_out.is_some() { Vec::new() } else { session.tests() };
        let mut number = 0;
        let mut run = |test: &Test| {
            progress(&format!("{skill}::{}", test.path()), number, tests.len());
            number += 1;
            let started = Instant::now();
            let result = test.run(&mut session);
            TestReport { name: test.name(), seconds: started.elapsed().as_secs_f64(), result }
        };
        let levels: Vec<_> = (tests.chunk_by(|a, b| a.level() == b.level()))
            .map(|tests| LevelReport::new(tests, tests.iter().map(&mut run).collect()))
            .collect();
        let ok = levels.iter().all(|level| level.ok);
        let (is_for_level_4, is_foreign) = (session.is_for_level_4(), session.is_foreign());
        Self { skill, ok, left_out, is_for_level_4, is_foreign, levels }
    }

    fn was_tested(&self) -> bool {
        self.levels.iter().any(|level| level.rate.is_some())
    }
}

impl LevelReport {
    fn new(planned: &[Test], tests: Vec<TestReport>) -> Self {
        // An invalid input never reaches the skill, and so says nothing of it.
        let was_judged = planned.iter().zip(&tests).any(|(test, TestReport { result, .. })| {
            result.failed > 0
                || result.passed > 0 && !matches!(test, Test::Edge(edge) if !edge.is_valid)
        });
        let first = &planned[0];
        let sum = |count: fn(&TestResult) -> usize| tests.iter().map(|it| count(&it.result)).sum();
        let (passed, failed): (usize, usize) = (sum(|it| it.passed), sum(|it| it.failed));
        Self {
            level: first.level().map(|level| level as u8),
            name: first.group(),
            ok: match first.level() {
                Some(Level::Examples) => is_accurate(passed, failed),
                _ => tests.iter().all(|test| test.result.failure.is_none()),
            },
            passed,
            failed,
            left_out: sum(|it| it.left_out),
            rate: was_judged.then(|| passed as f64 / (passed + failed) as f64),
            tests,
        }
    }
}

fn is_accurate(passed: usize, failed: usize) -> bool {
    passed * 10_000 >= (passed + failed) * LEAST_ACCURACY
}

#[cfg(test)]
mod tests {
    use super::is_accurate;

    #[test]
    fn one_wrong_example_in_ten_thousand_is_borne() {
        assert!(is_accurate(9_999, 1));
        assert!(!is_accurate(9_998, 1));
    }
}
