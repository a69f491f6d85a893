use std::fmt::{self, Display};
use std::io;
use std::process::ExitCode;

use crate::stderr;

/// By default, the result of a whole command.
pub(crate) type Result<T = ExitCode, E = Failure> = std::result::Result<T, E>;

/// Why a command could not do its job.
pub(crate) enum Failure {
    /// Wrong usage or a start-up error.
    Stopped(String),
    /// The reader of standard output has closed it, as `| head` does.
    OutputClosed,
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::Stopped(message.to_string())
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
                stderr::error(message);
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

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}
