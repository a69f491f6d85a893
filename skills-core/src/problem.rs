use std::fmt;

use crate::Location;

/// Every problem that was found at start-up, or with a change to the skills. It displays as a
/// list, in `Debug` too, so that `?` in `main` and `unwrap` print something readable.
#[derive(Clone)]
pub struct BuildError(Vec<Problem>);

/// One reason why a program's skills cannot be served.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Problem {
    /// Where to fix it.
    pub location: Location,
    /// What is wrong and what to do.
    pub message: String,
}

impl BuildError {
    /// The problems, in the order of the source.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }

    pub(crate) fn check(mut problems: Vec<Problem>) -> Result<(), Self> {
        problems.sort();
        problems.dedup();
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location, self.message)
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.len() {
            1 => f.write_str("1 problem in the skills")?,
            count => write!(f, "{count} problems in the skills")?,
        }
        self.0.iter().try_for_each(|problem| write!(f, "\n  {problem}"))
    }
}

impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for BuildError {}
