use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Change, Thresholds};
use crate::Caller;

/// How an executor judges its skills, and what follows from red.
///
/// ```
/// let executor = skills_core::Executor::builder()
///     .adjust_health(|settings| settings.thresholds.min_calls = 100)
///     .build()?;
/// # Ok::<(), skills_core::BuildError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// Where the light changes.
    pub thresholds: Thresholds,
    /// How far back the scores look: 15 minutes.
    pub window: Duration,
    /// How far the window of a rarely called skill stretches to hold `min_calls` runs: 24 hours.
    pub longest_window: Duration,
    /// Whether red suspends a skill: no.
    pub suspend_when_red: bool,
    /// How long a skill that red has suspended rests before each probe: 30 seconds.
    pub probe_after: Duration,
}

/// What all skills of an executor are held to.
#[derive(Default)]
pub(crate) struct HealthConfig {
    pub(crate) settings: Settings,
    pub(crate) listeners: Vec<Listener>,
    /// The skills, as `name@major`, that an operator has suspended in this executor alone.
    pub(crate) suspended: Mutex<BTreeSet<String>>,
}

impl HealthConfig {
    /// The skills that a call which leaves this process must not reach.
    pub(crate) fn suspended_for(&self, caller: &Caller) -> Vec<String> {
        self.suspended.lock().iter().chain(caller.suspended()).cloned().collect()
    }
}

type Listener = Box<dyn Fn(&Change<'_>) + Send + Sync>;

impl Settings {
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.window < Duration::from_secs(1) {
            return Err(format!("`window` must be at least 1s, got {:?}", self.window));
        }
        self.thresholds.check()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            thresholds: Thresholds::default(),
            window: Duration::from_mins(15),
            longest_window: Duration::from_hours(24),
            suspend_when_red: false,
            probe_after: Duration::from_secs(30),
        }
    }
}
