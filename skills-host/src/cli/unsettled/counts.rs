//! Which skills an unsettled call counts for, and what it does to their lights.

use serde::{Deserialize, Serialize};
use skills_core::health::Light;
use skills_core::journal::{Listing, Trouble, Unsettled};

/// How many calls are in each state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StateCounts {
    pub(crate) in_doubt: u64,
    pub(crate) not_undone: u64,
    pub(crate) awaits_recovery: u64,
}

/// Whether `name@major` was called, or is a step that needs attention. The journal has no major for
/// a step that began, so that counts for each major of its name.
pub(crate) fn concerns(call: &Unsettled, id: &str) -> bool {
    let is_called = id == format!("{}@{}", call.skill, call.version.major);
    let is_step = id.split('@').next() == Some(&call.step) && call.step != call.skill;
    let is_failed_undo = || call.undos.iter().any(|undo| undo.skill == id);
    is_called || is_step || call.trouble == Trouble::NotUndone && is_failed_undo()
}

/// Whether each failed undo of `name@major` that the journal has listed is settled.
pub(crate) fn is_settled(listing: &Listing, id: &str) -> bool {
    let is_open = |call: &Unsettled| {
        call.has_failed_undo && (concerns(call, id) || call.undos.iter().any(|it| it.skill == id))
    };
    listing.unreadable.is_empty() && !listing.calls.iter().any(is_open)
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

    /// Such as `2 calls in doubt`, for each state that has any.
    pub(crate) fn phrases(self) -> Vec<String> {
        let counts = [
            (self.in_doubt, Trouble::InDoubt),
            (self.not_undone, Trouble::NotUndone),
            (self.awaits_recovery, Trouble::AwaitsRecovery),
        ];
        let phrase = |(count, state)| {
            format!("{} {}", crate::cli::humanize::counted(count, "call"), super::state_name(state))
        };
        counts.into_iter().filter(|&(count, _)| count > 0).map(phrase).collect()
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
