//! The four levels of tests, for the `test` command and for `testing::Suite`.
//!
//! The kit only requests calls and checks their results. The skills run in a child process of the
//! same program, so that a skill which hangs or aborts cannot take the results down with it. The
//! tools of other MCP servers are called in those servers' own processes.

pub(crate) mod cases;
pub(crate) mod child;
#[cfg_attr(not(feature = "upstream"), path = "no_foreign_tool.rs")]
mod foreign_tool;
mod levels;
mod reproduce;
mod result;
mod session;
mod settings;

pub(crate) use foreign_tool::ForeignTool;
pub use levels::Level;
pub(crate) use levels::Test;
pub(crate) use result::TestResult;
pub(crate) use session::Session;
pub(crate) use settings::{Allowed, Settings};
