//! The health that workers report in their statistics.

use serde::{Deserialize, Serialize};
use skills_core::health::{Monitor, Suspension, Tally};

/// What one worker, or all together, know of one skill.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Health {
    pub(super) skill: String,
    pub(crate) window: Tally,
    pub(crate) suspension: Option<Suspension>,
}

impl Health {
    /// The callers' ids are left out, since any client of the fleet can read the statistics.
    pub(super) fn of(monitor: Monitor<'_>) -> Self {
        let mut window = monitor.window();
        window.callers = Default::default();
        Self { skill: monitor.contract().id(), window, suspension: monitor.pulse().suspension }
    }
}
