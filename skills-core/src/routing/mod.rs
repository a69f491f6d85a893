//! Chooses a skill for an input.

pub use skills_contract::routing::{Accepts, Magic};
