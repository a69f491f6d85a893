//! Which skills an unsettled call counts for, and what it does to their lights.

use serde::{Deserialize, Serialize};
use skills_core::Contract;
use skills_core::health::Light;
use skills_core::journal::{Trouble, Unsettled};

/// How many calls are in each state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StateCounts {
    pub(crate) in_doubt: u64,
    pub(crate) not_undone: u64,
    pub(crate) awaits_recovery: u64,
}

/// Whether the skill was called, or is a step that needs attention. The journal has no major for
/// a step that began, so that counts for each major of its name.
pub(crate) fn concerns(call: &Unsettled, contract: &Contract) -> bool {
    let is_called = call.skill == contract.name && call.version.major == contract.version.major;
    let is_step = call.step == contract.name && call.step != call.skill;
    let is_failed_undo = || call.undos.iter().any(|undo| undo.skill == contract.id());
    is_called || is_step || call.trouble == Trouble::NotUndone && is_failed_undo()
}

impl StateCounts {
    pub(crate) fn of<'a>(calls: impl IntoIterator<Item = &'a Unsettled>) -> Self {
        let mut counts = Self::default();
        for call in calls {
            *match call.trouble {
                Trouble::InDoubt => &mut counts.in_doubt,
                Trouble::NotUndone => &mut counts.not_undone,
                Trouble::AwaitsRecovery => &mut counts.awaits_recovery,
            } += 1;
        }
        counts
    }

    /// The light of a skill that has these calls, and whose scores come to `light`.
    pub(crate) fn worsen(self, light: Light) -> Light {
        if self.not_undone > 0 {
            Light::Red
        } else if self.in_doubt + self.awaits_recovery > 0 {
            light.min(Light::Yellow)
        } else {
            light
        }
    }
}
