use tokio::time::Instant;

use super::{Settings, Tally};
use crate::Version;

/// The window moves on in this many steps.
const STEPS: u32 = 15;

/// A skill's recent past: a tally for each step in which something happened, oldest first.
#[derive(Default)]
pub(super) struct Window(Vec<(Instant, Tally)>);

impl Window {
    pub(super) fn add(&mut self, at: Instant, tally: Tally, settings: &Settings) {
        match self.0.last_mut() {
            Some((start, step)) if at - *start < settings.window / STEPS => step.merge(&tally),
            _ => self.0.push((at, tally)),
        }
    }

    /// Drops the steps that are too old, except those that a rarely called skill needs for a score.
    pub(super) fn slide(&mut self, now: Instant, settings: &Settings) {
        let mut newer_runs: u64 = self.0.iter().map(|(_, step)| step.ran).sum();
        self.0.retain(|(start, step)| {
            newer_runs -= step.ran;
            let is_needed = step.ran > 0 && newer_runs < settings.thresholds.min_calls;
            let age = now - *start;
            age < settings.window || is_needed && age < settings.longest_window
        });
    }

    pub(super) fn forget_runs(&mut self, version: &Version) {
        self.0.iter_mut().for_each(|(_, step)| drop(step.take_runs(version)));
    }

    pub(super) fn sum(&self, merge: impl Fn(&mut Tally, &Tally)) -> Tally {
        let mut sum = Tally::default();
        self.0.iter().for_each(|(_, step)| merge(&mut sum, step));
        sum
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn days_of_calls_at_any_pace_keep_a_bounded_number_of_steps() {
        let (settings, start) = (Settings::default(), Instant::now());
        let most_steps = |pause_in_seconds: usize| {
            let mut window = Window::default();
            let steps = (0..2 * 86_400).step_by(pause_in_seconds).map(|second| {
                let now = start + Duration::from_secs(second);
                window.add(now, Tally { ran: 1, ..Tally::default() }, &settings);
                window.slide(now, &settings);
                window.0.len()
            });
            steps.max().unwrap()
        };
        // The steps of the window, or as many as a rarely called skill needs for a verdict.
        assert_eq!([10, 600, 43_200].map(most_steps), [15, 20, 2]);
    }
}
