//! The builder's methods for live health.

use crate::Builder;
use crate::executor::builder::Change;
use crate::executor::policy::overrides::check_share;
use crate::health::{self, Settings};

impl Builder {
    /// Changes the thresholds, the window or other [`Settings`] of live health.
    #[track_caller]
    pub fn adjust_health(mut self, adjust: impl FnOnce(&mut Settings)) -> Self {
        adjust(&mut self.health.settings);
        if let Err(mistake) = self.health.settings.check() {
            self.note_problem(format!("in the health settings, {mistake}"));
        }
        self
    }

    /// Makes a skill that turns red answer `SUSPENDED`, or with its fallback,
    /// until a probe or an operator restores it.
    pub fn suspend_when_red(mut self) -> Self {
        self.health.settings.suspend_when_red = true;
        self
    }

    /// Tells `listener` when a skill changes its light, or is suspended or restored.
    /// It runs on the thread of the call or the reading that found the change.
    pub fn on_health_change(
        mut self,
        listener: impl Fn(&health::Change<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.health.listeners.push(Box::new(listener));
        self
    }

    /// Keeps the input and the output of this share of a skill's successful calls, for
    /// [review](health::Monitor::take_samples). No payload is kept otherwise.
    #[track_caller]
    pub fn sample(mut self, name: &str, share: f64) -> Self {
        if let Err(mistake) = check_share(share) {
            self.note_problem(mistake);
        }
        self.change(name, Change::Sample(share))
    }
}
