//! One skill's counts that are not in the file yet.

use std::collections::VecDeque;

use skills_core::health::Tally;

use super::SLOT;

const MOST_SLOTS: usize = 12;

/// Tallies with the time of their last call, oldest first.
#[derive(Default)]
pub(super) struct Backlog(pub(super) VecDeque<(i64, Tally)>);

impl Backlog {
    /// Adds counts. While the file cannot be written, the oldest tallies are merged, so that the
    /// backlog stays small and loses only their exact time.
    pub(super) fn add(&mut self, time: i64, mut tally: Tally) {
        if let Some((_, earlier)) = self.0.pop_back_if(|(last, _)| *last / SLOT == time / SLOT) {
            tally.merge(&earlier);
        }
        self.0.push_back((time, tally));
        if self.0.len() > MOST_SLOTS
            && let Some((_, oldest)) = self.0.pop_front()
        {
            self.0[0].1.merge(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_without_the_file_loses_no_call() {
        let mut backlog = Backlog::default();
        for minute in 0..1440 {
            backlog.add(minute * 60, Tally { calls: 1, ..Tally::default() });
        }
        let calls: Vec<_> = backlog.0.iter().map(|(_, tally)| tally.calls).collect();
        assert_eq!(calls, [1385, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5]);
    }
}
