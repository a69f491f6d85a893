use std::fmt::{self, Display};
use std::io;
use std::path::Path;
use std::process::ExitCode;

use skills_core::BuildError;

use crate::output::{ERROR, printable};
use crate::stderr::note;

/// Why a command could not do its job.
pub(crate) enum Failure {
    /// Wrong usage or a start-up error.
    Stopped(String),
    /// Whoever read the output has all that they wanted, as with `| head`.
    OutputClosed,
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::Stopped(message.to_string())
    }

    pub(crate) fn file(action: &str, path: &Path, error: impl Display) -> Self {
        Self::new(format!("cannot {action} {}: {error}", path.display()))
    }

    /// Names the field that the failure is about.
    pub(crate) fn about(self, key: &str) -> Self {
        match self {
            Self::Stopped(message) => Self::Stopped(format!("`{key}`: {message}")),
            closed => closed,
        }
    }

    pub(crate) fn printing(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Self::new(format!("cannot write to standard output: {error}")),
        }
    }

    pub(crate) fn report(self) -> ExitCode {
        match self {
            Self::Stopped(message) => {
                note!("{ERROR}error:{ERROR:#} {}", printable(&message));
                ExitCode::from(2)
            }
            // What a shell reports for a program that SIGPIPE has ended.
            Self::OutputClosed => ExitCode::from(141),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stopped(message) => message,
            Self::OutputClosed => "standard output was closed",
        })
    }
}

impl From<BuildError> for Failure {
    fn from(error: BuildError) -> Self {
        Self::new(error)
    }
}
