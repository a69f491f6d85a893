//! The flags that set the thresholds and the window of health scores.

use std::time::Duration;

use skills_core::health::Settings;

/// A flag that is left out keeps the program's own choice.
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct HealthFlags {
    /// Compliance under this share is red [default: 0.99]
    #[arg(long, value_name = "SHARE", help_heading = HEADING)]
    red_compliance: Option<f64>,
    /// Compliance under this share is yellow [default: 0.995]
    #[arg(long, value_name = "SHARE", help_heading = HEADING)]
    yellow_compliance: Option<f64>,
    /// Accuracy under this share is red [default: 0.9]
    #[arg(long, value_name = "SHARE", help_heading = HEADING)]
    red_accuracy: Option<f64>,
    /// Entropy over this is yellow [default: 0.8]
    #[arg(long, value_name = "RATIO", help_heading = HEADING)]
    yellow_entropy: Option<f64>,
    /// A share of outputs under this part of the skill's own past share is yellow [default: 0.5]
    #[arg(long, value_name = "SHARE", help_heading = HEADING)]
    yellow_outputs: Option<f64>,
    /// The runs that a score needs [default: 20]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    min_calls: Option<u64>,
    /// The verdicts that accuracy needs [default: 10]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    min_reviews: Option<u64>,
    /// How far back the scores look [default: 15min]
    #[arg(long, value_name = "DURATION", value_parser = skills_contract::rules::duration, help_heading = HEADING)]
    window: Option<Duration>,
}

pub(crate) const HEADING: &str = "Health";

impl HealthFlags {
    pub(crate) fn apply(&self, settings: &mut Settings) {
        fn set<T>(setting: &mut T, flag: Option<T>) {
            if let Some(value) = flag {
                *setting = value;
            }
        }
        let thresholds = &mut settings.thresholds;
        set(&mut thresholds.red_compliance, self.red_compliance);
        set(&mut thresholds.yellow_compliance, self.yellow_compliance);
        set(&mut thresholds.red_accuracy, self.red_accuracy);
        set(&mut thresholds.yellow_entropy, self.yellow_entropy);
        set(&mut thresholds.yellow_outputs, self.yellow_outputs);
        set(&mut thresholds.min_calls, self.min_calls);
        set(&mut thresholds.min_reviews, self.min_reviews);
        set(&mut settings.window, self.window);
    }
}
