//! Gathers and formats core's scores for `health`, `passport` and the web page.

mod contributors;
mod errors;
#[cfg(feature = "nats")]
mod fleet;
mod known_skills;
pub(crate) mod page;
mod passport;
mod plot;
mod releases;
mod status;
pub(crate) mod terminal;
mod unsettled;
mod usage;

use crate::cli::humanize::{self, LIGHTS};
pub(crate) use known_skills::KnownSkills;
pub(crate) use passport::Passport;
pub(crate) use status::{Status, pulse};
pub(crate) use unsettled::UnsettledList;

/// The days that trends cover, today included.
const DAYS: usize = 30;
