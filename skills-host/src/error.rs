//! The error of internal work on files, contracts and tests. It is only ever shown to the user.

use std::fmt::Display;
use std::path::Path;

use skills_core::BuildError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Error(String);

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub(crate) fn file(action: &str, path: &Path, error: impl Display) -> Self {
        Self(format!("cannot {action} {}: {error}", path.display()))
    }

    /// Names the field or variable that the error is about.
    pub(crate) fn about(self, key: &str) -> Self {
        Self(format!("`{key}`: {self}"))
    }
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        Self::new(error)
    }
}
