//! What `health`, `passport` and the web page say. Scores and lights are core's; this only gathers and words them.

mod contributors;
pub(crate) mod page;
mod passport;
mod plot;
mod releases;
mod status;
mod subjects;
pub(crate) mod terminal;
mod usage;
mod words;

use skills_core::health::Light;

pub(crate) use passport::Passport;
pub(crate) use status::{Status, pulse};
pub(crate) use subjects::Subjects;

/// The days that trends cover, today included.
const DAYS: usize = 30;
const LIGHTS: [Light; 4] = [Light::Red, Light::Yellow, Light::Unmeasured, Light::Green];
