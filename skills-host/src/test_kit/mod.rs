//! The four levels of tests, for the `test` command and for `testing::Suite`.
//!
//! The kit only requests calls and checks their results. The skills run in a child process of the
//! same program, so that a skill which hangs or aborts cannot take the results down with it.

pub(crate) mod cases;
pub(crate) mod child;
mod levels;
mod reproduce;
mod result;
mod session;
mod settings;

pub use levels::Level;
pub(crate) use levels::Test;
pub(crate) use result::TestResult;
pub(crate) use session::Session;
pub(crate) use settings::{Allowed, Settings};
