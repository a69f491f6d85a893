//! The ready error type, for skills that need no codes of their own.

use std::any::TypeId;
use std::error::Error;
use std::fmt;

use super::skill_error::{Declaration, Disclosure, Internal, SkillError, describe};

type Cause = Box<dyn Error + Send + Sync>;

/// An error with the declared code `FAILED`, and a text for the caller.
///
/// The text of [`Failed::new`] or [`or_fail`](OrFail::or_fail) reaches the caller, and is no fault
/// of the skill. An error that a bare `?` passes in behaves as [`Internal`]: the caller gets
/// `UNKNOWN_ERROR`, and the log gets the cause.
///
/// ```standalone_crate
/// use skills_core::prelude::*;
///
/// /// Counts the lines of a file.
/// #[skill(read_only)]
/// fn file_count_lines(path: &str) -> Result<usize, Failed> {
///     if path.contains("..") {
///         return Err(Failed::new("the path must stay inside the folder"));
///     }
///     let bytes = std::fs::read(path).or_fail(format!("cannot read {path}"))?;
///     Ok(String::from_utf8(bytes)?.lines().count())
/// }
/// ```
#[derive(Debug)]
pub struct Failed(Kind);

#[derive(Debug)]
enum Kind {
    Declared { text: String, cause: Option<Cause> },
    Internal(Internal),
}

impl Failed {
    /// The code that callers get.
    pub const CODE: &'static str = "FAILED";

    /// A failure whose text the caller reads.
    pub fn new(text: impl fmt::Display) -> Self {
        Self(Kind::Declared { text: text.to_string(), cause: None })
    }
}

impl<E: Into<Cause> + 'static> From<E> for Failed {
    fn from(error: E) -> Self {
        let is_text = [TypeId::of::<String>(), TypeId::of::<&str>()].contains(&TypeId::of::<E>());
        let advice = "to show callers such a text, use `or_fail` or `Failed::new`";
        match error.into() {
            text if is_text => Internal::from(format!("{text} ({advice})")).into(),
            error => Internal::from(error).into(),
        }
    }
}

impl From<Internal> for Failed {
    fn from(error: Internal) -> Self {
        Self(Kind::Internal(error))
    }
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Declared { text, .. } => f.write_str(text),
            Kind::Internal(error) => error.fmt(f),
        }
    }
}

impl SkillError for Failed {
    const CODES: &'static [Declaration] = &[Declaration {
        variant: "Failed",
        code: Self::CODE,
        docs: "The skill could not do what was asked. The message says why.",
        retryable: false,
        fault: false,
    }];

    fn disclose(&self) -> Disclosure<'_> {
        match &self.0 {
            Kind::Declared { text, .. } => Disclosure::Declared(Self::CODE, text),
            Kind::Internal(error) => error.disclose(),
        }
    }

    fn hidden_cause(&self) -> Option<String> {
        match &self.0 {
            Kind::Declared { cause, .. } => Some(describe(cause.as_deref()?, None)),
            Kind::Internal(_) => None,
        }
    }
}

/// Turns an `Err` or a `None` into a [`Failed`].
///
/// ```
/// use skills_core::prelude::*;
///
/// let failed = "x".parse::<u8>().or_fail("the size is no number").unwrap_err();
/// assert_eq!(failed.to_string(), "the size is no number");
/// assert!([1, 2].first().or_fail("the list is empty").is_ok());
/// ```
pub trait OrFail<T> {
    /// The value, or a failure whose text the caller reads. An error that it replaces goes only
    /// to observers and to the log, at the level `debug`.
    fn or_fail(self, text: impl fmt::Display) -> Result<T, Failed>;
}

impl<T, E: Into<Cause>> OrFail<T> for Result<T, E> {
    fn or_fail(self, text: impl fmt::Display) -> Result<T, Failed> {
        self.map_err(|error| {
            Failed(Kind::Declared { text: text.to_string(), cause: Some(error.into()) })
        })
    }
}

impl<T> OrFail<T> for Option<T> {
    fn or_fail(self, text: impl fmt::Display) -> Result<T, Failed> {
        self.ok_or_else(|| Failed::new(text))
    }
}
