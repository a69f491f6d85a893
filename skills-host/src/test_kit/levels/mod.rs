//! The four levels, and the named tests that they give a skill.

mod codes;
mod contract;
mod crash;
mod examples;
mod foreign;
mod orchestration;
mod robustness;

use skills_schema::values::{Edge, Values};

use super::Session;
use super::result::TestResult;

/// A level of tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Level {
    /// Inputs made from the schema.
    #[value(name = "1", alias = "contract")]
    Contract = 1,
    /// Example cases with their expected answers.
    #[value(name = "2", alias = "examples")]
    Examples,
    /// Seeded faults.
    #[value(name = "3", alias = "robustness")]
    Robustness,
    /// Each code, and a crash, at each step of a pipeline.
    #[value(name = "4", alias = "orchestration")]
    Orchestration,
}

pub(crate) enum Test {
    Edge(Edge),
    Random,
    /// The index of a case, and its name.
    Example(usize, String),
    Robustness,
    /// The index of a step, its name, and the code that it is to fail with.
    Injection(usize, String, String),
    /// The index and the name of the step at which the process is killed.
    Crash(usize, String),
    /// Checks that each declared error code is given by some case. It belongs to no single level.
    Codes,
    /// A level that was asked for, but needs the skill in this program's executor.
    NotApplicable(Level),
}

impl Level {
    pub(crate) const ALL: [Self; 4] =
        [Self::Contract, Self::Examples, Self::Robustness, Self::Orchestration];

    pub(crate) fn name(self) -> &'static str {
        ["contract", "examples", "robustness", "orchestration"][self as usize - 1]
    }
}

impl Session {
    /// The tests of the chosen levels, in the order in which they should run.
    pub(crate) fn tests(&self) -> Vec<Test> {
        let mut tests = Vec::new();
        for level in Level::ALL.into_iter().filter(|&level| self.settings.runs(level)) {
            match level {
                Level::Contract => {
                    let edges = Values::new(&self.contract().input_schema).map(|it| it.edges());
                    let edges = edges.unwrap_or_default();
                    let edges =
                        if self.tool.is_some() { foreign::edges(self, edges) } else { edges };
                    tests.extend(edges.into_iter().map(Test::Edge));
                    tests.push(Test::Random);
                }
                Level::Examples => {
                    let names = self.cases.iter().map(|case| case.name.clone());
                    tests.extend(names.enumerate().map(|(index, name)| Test::Example(index, name)));
                }
                _ if self.is_foreign() => {
                    let is_asked_for = self.settings.levels.contains(&level);
                    tests.extend(is_asked_for.then_some(Test::NotApplicable(level)));
                }
                Level::Robustness => tests.push(Test::Robustness),
                Level::Orchestration => {
                    tests.extend(orchestration::tests(self).chain(crash::tests(self)))
                }
            }
        }
        // The codes of a pipeline are those of its steps, and level 4 gives each of them.
        let has_own_codes =
            self.contract().error_codes.iter().any(|it| it.code != skills_core::Failed::CODE)
                && self.profile.stages.is_empty()
                && !self.is_foreign();
        if has_own_codes && Level::ALL.into_iter().all(|level| self.settings.runs(level)) {
            tests.push(Test::Codes);
        }
        tests
    }
}

impl Test {
    pub(crate) fn level(&self) -> Option<Level> {
        match self {
            Self::Edge(_) | Self::Random => Some(Level::Contract),
            Self::Example(..) => Some(Level::Examples),
            Self::Robustness => Some(Level::Robustness),
            Self::Injection(..) | Self::Crash(..) => Some(Level::Orchestration),
            Self::Codes => None,
            Self::NotApplicable(level) => Some(*level),
        }
    }

    /// The name of its level.
    pub(crate) fn group(&self) -> &'static str {
        self.level().map_or("codes", Level::name)
    }

    /// Its name, which is unique within its level.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Edge(edge) => edge.name.clone(),
            Self::Random => "random".to_owned(),
            Self::Example(_, name) => name.escape_debug().to_string(),
            Self::Robustness => "survival".to_owned(),
            Self::Injection(index, step, code) => format!("{}_{step}::{code}", index + 1),
            Self::Crash(index, step) => format!("{}_{step}::crash", index + 1),
            Self::Codes => "produced".to_owned(),
            Self::NotApplicable(_) => "not_applicable".to_owned(),
        }
    }

    pub(crate) fn path(&self) -> String {
        format!("{}::{}", self.group(), self.name())
    }

    pub(crate) fn run(&self, session: &mut Session) -> TestResult {
        // Each level gets a fresh process, so that what one leaves behind cannot affect the next.
        if std::mem::replace(&mut session.level, self.level()) != self.level() {
            session.reset();
        }
        let mut result = match self {
            Self::Edge(edge) => contract::edge(session, edge),
            Self::Random => contract::random(session),
            Self::Example(index, _) => examples::run(session, *index),
            Self::Robustness => robustness::run(session),
            Self::Injection(index, _, code) => orchestration::run(session, *index, code),
            Self::Crash(index, _) => crash::run(session, *index),
            Self::Codes => codes::run(session),
            Self::NotApplicable(_) => {
                TestResult::leave_out("this level does not apply to a tool of another server")
            }
        };
        if let Some(writer) = session.process.writer.take() {
            let doubt = "`read_only` may be a false promise";
            result.note(format!("{doubt}: it calls `{writer}`, which may write"));
        }
        result
    }
}
