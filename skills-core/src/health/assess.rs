//! From counts to scores and a light, for live and stored health alike.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Pipelines, Tally};

/// A skill's health in one word. The worst sorts first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Light {
    /// Compliance or accuracy is under its red threshold, or an undo step has failed.
    Red,
    /// Compliance is under its yellow threshold, entropy is over its own, attempts starve, or
    /// declared errors have taken the place of outputs.
    Yellow,
    /// Too few calls have run to tell.
    #[default]
    Unmeasured,
    /// Compliance is measured, and no score is past a threshold.
    Green,
}

/// Where the light changes, and how much evidence a score needs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Thresholds {
    /// Compliance under this is red: 0.99.
    pub red_compliance: f64,
    /// Compliance under this is yellow: 0.995.
    pub yellow_compliance: f64,
    /// Accuracy under this is red: 0.9.
    pub red_accuracy: f64,
    /// Entropy over this is yellow: 0.8.
    pub yellow_entropy: f64,
    /// A share of outputs under this part of the skill's own past share is yellow: 0.5.
    /// So is no output at all, unless this is 0.
    pub yellow_outputs: f64,
    /// The runs that compliance and entropy need: 20.
    pub min_calls: u64,
    /// The verdicts that accuracy needs: 10.
    pub min_reviews: u64,
}

/// How many reviewed samples were judged right, and wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdicts {
    /// The output was what the input called for.
    pub right: u64,
    /// It was not.
    pub wrong: u64,
}

/// The scores and the light. A score that was not measured is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Assessment {
    /// What the scores come to.
    pub light: Light,
    /// Contract compliance: the share of runs without a fault.
    pub compliance: Option<f64>,
    /// Semantic accuracy: the share of reviewed samples that were right.
    pub accuracy: Option<f64>,
    /// Orchestration health: successful pipelines less those that the skill broke, over the former.
    pub orchestration: Option<f64>,
    /// Resource entropy: standard deviation over mean, for the least steady of CPU, memory and I/O.
    pub entropy: Option<f64>,
    /// The share of runs that gave an output.
    #[serde(default)]
    pub outputs: Option<f64>,
    /// Declared errors have made that share too low, by [`Thresholds::yellow_outputs`].
    #[serde(default)]
    pub has_few_outputs: bool,
    /// That share in the skill's past, where it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    past_outputs: Option<f64>,
    #[serde(default)]
    failed_undos: u64,
    #[serde(default)]
    listed_undos: u64,
    /// The compliance if abandoned attempts had succeeded, where there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    best_compliance: Option<f64>,
    /// The share of attempts that got a thread in time, where some did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    served: Option<f64>,
}

/// Scores a stretch of a skill's life.
///
/// ```
/// use skills_core::health::{Light, Tally, Thresholds, Verdicts, assess};
///
/// let tally = Tally::of_runs(1000, 7);
/// let assessment = assess(&tally, Verdicts::default(), &Thresholds::default());
/// assert_eq!((assessment.light, assessment.accuracy), (Light::Yellow, None));
/// ```
pub fn assess(tally: &Tally, verdicts: Verdicts, thresholds: &Thresholds) -> Assessment {
    assess_within(tally, tally, verdicts, thresholds)
}

/// As [`assess`], but the share of outputs is compared with that in the rest of `whole`, which is
/// a longer stretch that includes `tally`.
///
/// ```
/// use skills_core::health::{Light, Tally, Thresholds, Verdicts, assess_within};
///
/// let (mut recent, mut whole) = (Tally::of_runs(100, 0), Tally::of_runs(1000, 0));
/// recent.declined = 70;
/// whole.merge(&recent);
/// let assessment = assess_within(&recent, &whole, Verdicts::default(), &Thresholds::default());
/// assert_eq!((assessment.light, assessment.outputs), (Light::Yellow, Some(0.3)));
/// ```
pub fn assess_within(
    tally: &Tally,
    whole: &Tally,
    verdicts: Verdicts,
    thresholds: &Thresholds,
) -> Assessment {
    let compliance = tally.compliance().filter(|_| tally.ran >= thresholds.min_calls);
    let reviews = verdicts.right + verdicts.wrong;
    let accuracy = share(verdicts.right, reviews).filter(|_| reviews >= thresholds.min_reviews);
    let entropy = tally.resources.entropy(thresholds.min_calls);
    let Pipelines { succeeded, broken } = tally.pipelines;
    let orchestration =
        share(succeeded.saturating_sub(broken), succeeded).or((broken > 0).then_some(0.0));

    let best_compliance = tally.best_compliance().filter(|_| tally.abandoned > 0);
    let attempts = tally.ran + tally.starved;
    let served = share(tally.ran, attempts)
        .filter(|_| tally.starved > 0 && attempts >= thresholds.min_calls);

    let outputs = compliance.and(share(tally.outputs(), tally.ran));
    let past_runs = whole.ran.saturating_sub(tally.ran);
    let past_outputs = share(whole.outputs().saturating_sub(tally.outputs()), past_runs)
        .filter(|_| past_runs >= thresholds.min_calls);

    let scores = Assessment {
        light: Light::Unmeasured,
        compliance,
        accuracy,
        orchestration,
        entropy,
        outputs,
        has_few_outputs: outputs.is_some() && has_few_outputs(tally, past_outputs, thresholds),
        past_outputs,
        failed_undos: tally.failed_undos,
        listed_undos: tally.listed_undos,
        best_compliance,
        served,
    };
    scores.with_light(thresholds)
}

fn has_few_outputs(tally: &Tally, past_share: Option<f64>, thresholds: &Thresholds) -> bool {
    let (outputs, ran) = (tally.outputs() as f64, tally.ran as f64);
    let has_fallen = |past: f64| {
        // Where outputs are rare, their number varies much by chance. So the fall must also be
        // three standard deviations of a binomial count.
        let (expected, deviation) = (past * ran, (ran * past * (1.0 - past)).sqrt());
        outputs < thresholds.yellow_outputs * expected && expected - outputs > 3.0 * deviation
    };
    // A fall that is mostly due to faults shows in the compliance.
    let is_judged = thresholds.yellow_outputs > 0.0 && tally.declined > tally.faults;
    is_judged && (tally.outputs() == 0 || past_share.is_some_and(has_fallen))
}

enum Breach {
    Under(&'static str, f64),
    EntropyOver(f64),
    FewOutputs,
    FailedUndos,
}

impl Assessment {
    /// Why the light is red or yellow, such as `compliance is under 99%`.
    pub fn reasons(&self, thresholds: &Thresholds) -> Vec<String> {
        let describe = |(_, breach)| match breach {
            Breach::Under(score, share) => {
                format!("{score} is under {}%", (share * 1e6).round() / 1e4)
            }
            Breach::EntropyOver(limit) => format!("entropy is over {limit}"),
            Breach::FewOutputs => match (self.outputs, self.past_outputs) {
                (Some(now), Some(past)) if now > 0.0 => {
                    let (now, past) = (now * 100.0, past * 100.0);
                    format!("the share of outputs has fallen from {past:.0}% to {now:.0}%")
                }
                _ => "no run has given an output".to_owned(),
            },
            Breach::FailedUndos => match self.failed_undos {
                1 => "an undo step has failed".to_owned(),
                count => format!("{count} undo steps have failed"),
            },
        };
        self.breaches(thresholds).map(describe).collect()
    }

    /// The assessment once all the failed undos that a journal has [listed](Tally::listed_undos)
    /// are settled. They then no longer make the light red.
    #[must_use]
    pub fn when_settled(self, thresholds: &Thresholds) -> Self {
        let failed_undos = self.failed_undos.saturating_sub(self.listed_undos);
        Self { failed_undos, listed_undos: 0, ..self }.with_light(thresholds)
    }

    fn with_light(self, thresholds: &Thresholds) -> Self {
        let usual = if self.compliance.is_some() { Light::Green } else { Light::Unmeasured };
        let worst = self.breaches(thresholds).map(|(light, _)| light).min();
        Self { light: worst.unwrap_or(usual), ..self }
    }

    /// A failed undo is left out. One is enough for red, and no probe could tell that it is mended.
    pub(super) fn calls_for_suspension(&self, thresholds: &Thresholds) -> bool {
        self.breaches(thresholds).any(|it| matches!(it, (Light::Red, Breach::Under(..))))
    }

    fn breaches(&self, thresholds: &Thresholds) -> impl Iterator<Item = (Light, Breach)> + use<> {
        let under = |light, name, score: Option<f64>, threshold| {
            (score? < threshold).then_some((light, Breach::Under(name, threshold)))
        };
        let Thresholds { red_compliance, yellow_compliance, red_accuracy, yellow_entropy, .. } =
            *thresholds;
        // Red suspends, so it must not rest on which attempts the callers let end.
        let at_best = self.compliance.map(|measured| self.best_compliance.unwrap_or(measured));
        let yellow_compliance = yellow_compliance.max(red_compliance);
        let red = under(Light::Red, "compliance", at_best, red_compliance);
        let yellow = under(Light::Yellow, "compliance", self.compliance, yellow_compliance);
        let served = "the share of attempts that get a thread in time";
        let served = under(Light::Yellow, served, self.served, yellow_compliance);
        let accuracy = under(Light::Red, "accuracy", self.accuracy, red_accuracy);
        let entropy = (self.entropy > Some(yellow_entropy))
            .then_some((Light::Yellow, Breach::EntropyOver(yellow_entropy)));
        let undos = (self.failed_undos > 0).then_some((Light::Red, Breach::FailedUndos));
        let outputs = self.has_few_outputs.then_some((Light::Yellow, Breach::FewOutputs));
        [undos, red.or(yellow), accuracy, outputs, entropy, served].into_iter().flatten()
    }
}

impl Verdicts {
    /// Only this many of the newest verdicts count. Reviews are rare, so they do not age.
    pub const KEPT: u64 = 100;
}

pub(super) fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Thresholds {
    /// Checks that each threshold can mean something.
    ///
    /// # Errors
    ///
    /// With the first one that cannot, and why.
    pub fn check(&self) -> Result<(), String> {
        let shares = [
            ("red_compliance", self.red_compliance),
            ("yellow_compliance", self.yellow_compliance),
            ("red_accuracy", self.red_accuracy),
            ("yellow_outputs", self.yellow_outputs),
        ];
        if let Some((name, share)) = shares.iter().find(|(_, share)| !(0.0..=1.0).contains(share)) {
            return Err(format!("`{name}` must be a share from 0 to 1, got {share}"));
        }
        if !(0.0..).contains(&self.yellow_entropy) {
            let got = self.yellow_entropy;
            return Err(format!("`yellow_entropy` must be at least 0, got {got}"));
        }
        if self.min_calls == 0 {
            return Err("`min_calls` must be at least 1".to_owned());
        }
        if !(1..=Verdicts::KEPT).contains(&self.min_reviews) {
            let (most, got) = (Verdicts::KEPT, self.min_reviews);
            return Err(format!("`min_reviews` must be from 1 to {most}, got {got}"));
        }
        Ok(())
    }
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            red_compliance: 0.99,
            yellow_compliance: 0.995,
            red_accuracy: 0.9,
            yellow_entropy: 0.8,
            yellow_outputs: 0.5,
            min_calls: 20,
            min_reviews: 10,
        }
    }
}

impl fmt::Display for Light {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Red => "red",
            Self::Yellow => "yellow",
            Self::Unmeasured => "not measured",
            Self::Green => "green",
        })
    }
}
