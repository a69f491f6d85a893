//! The errors that a skill may return.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::convert::Infallible;
use std::error::Error;
use std::fmt;
use std::ops::Deref;

use crate::define::fallback::compare;
use crate::define::job::{self, JobResult};

/// An error whose codes are part of a skill's contract. Derive it with
/// [`SkillError`](macro@crate::SkillError), or use [`Failed`](crate::Failed) or [`Internal`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the error of a skill, because it declares no codes",
    label = "not a `SkillError`",
    note = "for errors that callers should see, use an enum with `#[derive(SkillError)]`",
    note = "for a text that callers should see, use `skills_core::Failed`",
    note = "for errors that only belong in the log, use `skills_core::Internal`, which takes any error through `?`"
)]
pub trait SkillError: Send + Sync + 'static {
    #[doc(hidden)]
    const CODES: &'static [Declaration];

    #[doc(hidden)]
    fn disclose(&self) -> Disclosure<'_>;

    /// What operators may know of a declared error, and its caller not.
    #[doc(hidden)]
    fn hidden_cause(&self) -> Option<String> {
        None
    }

    #[doc(hidden)]
    fn finish(self) -> JobResult
    where
        Self: Sized,
    {
        job::failed(self)
    }
}

/// An [`ErrorCode`](crate::ErrorCode) as a constant.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub variant: &'static str,
    pub code: &'static str,
    pub docs: &'static str,
    pub retryable: bool,
    pub fault: bool,
}

impl Declaration {
    pub const fn find(mut all: &[Self], variant: &str) -> Option<Self> {
        while let [first, rest @ ..] = all {
            if compare(first.variant, variant).is_eq() {
                return Some(*first);
            }
            all = rest;
        }
        None
    }

    /// The declarations of these variants. An unknown one gets a blank, so that the macro's own
    /// check of it is the only error.
    pub const fn only<const N: usize>(all: &[Self], variants: [&'static str; N]) -> [Self; N] {
        let blank = Self { variant: "", code: "", docs: "", retryable: false, fault: false };
        let (mut chosen, mut index) = ([blank; N], 0);
        while index < N {
            chosen[index] = match Self::find(all, variants[index]) {
                Some(found) => found,
                None => Self { variant: variants[index], ..blank },
            };
            index += 1;
        }
        chosen
    }
}

/// The part of an error that a caller may be told.
#[doc(hidden)]
pub enum Disclosure<'a> {
    Declared(&'a str, &'a dyn fmt::Display),
    Forbidden(&'a dyn fmt::Display),
    Internal(&'a (dyn Error + 'static), Option<&'a Backtrace>),
}

opaque_debug!(Disclosure<'a>);

impl SkillError for Infallible {
    const CODES: &'static [Declaration] = &[];

    fn disclose(&self) -> Disclosure<'_> {
        match *self {}
    }
}

/// Any error, taken through `?`. The caller gets `UNKNOWN_ERROR`, and the log
/// gets the cause.
///
/// ```standalone_crate
/// use skills_core::{Internal, skill};
///
/// /// Reads the motto of the day.
/// #[skill(read_only)]
/// fn motto_read() -> Result<String, Internal> {
///     Ok(std::fs::read_to_string("motto.txt")?)
/// }
/// ```
pub struct Internal(Box<(Box<dyn Error + Send + Sync>, Backtrace)>);

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Internal {
    fn from(error: E) -> Self {
        Self(Box::new((error.into(), Backtrace::capture())))
    }
}

/// Like `anyhow::Error`, it derefs to its error, since it cannot implement `Error` itself.
impl Deref for Internal {
    type Target = dyn Error + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0.0
    }
}

impl fmt::Display for Internal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, f)
    }
}

impl fmt::Debug for Internal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(&**self, Some(&self.0.1)))
    }
}

impl SkillError for Internal {
    const CODES: &'static [Declaration] = &[];

    fn disclose(&self) -> Disclosure<'_> {
        Disclosure::Internal(&**self, Some(&self.0.1))
    }
}

/// An error whose code is only known at run time, for the closures of
/// [`Builder::register`](crate::Builder::register) and
/// [`Builder::stand_in`](crate::Builder::stand_in). A code that the contract
/// does not declare reaches the caller as `UNKNOWN_ERROR`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodedError {
    code: String,
    message: String,
}

impl CodedError {
    /// An error with this code and this message for the caller.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }
}

impl SkillError for CodedError {
    const CODES: &'static [Declaration] = &[];

    fn disclose(&self) -> Disclosure<'_> {
        Disclosure::Declared(&self.code, &self.message)
    }
}

/// An error with its sources, for the log.
pub fn describe(error: &(dyn Error + 'static), backtrace: Option<&Backtrace>) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let mut text = String::new();
    for message in chain.map(ToString::to_string) {
        // Many errors end their own message with that of their source.
        if !text.ends_with(&message) {
            text.extend([if text.is_empty() { "" } else { ": " }, &message]);
        }
    }
    with_backtrace(text, backtrace)
}

pub(crate) fn with_backtrace(text: String, backtrace: Option<&Backtrace>) -> String {
    match backtrace.filter(|backtrace| backtrace.status() == BacktraceStatus::Captured) {
        Some(backtrace) => format!("{text}\n{backtrace}"),
        None => text,
    }
}
