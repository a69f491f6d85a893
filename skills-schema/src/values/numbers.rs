//! Numbers at, near and between their bounds.

use fastrand::Rng;
use serde_json::{Number, Value};
use skills_contract::schema::JsonType;

use super::Probe;
use super::shape::Shape;

/// Where integer types end, and where floats stop being exact.
const TYPE_LIMITS: [(&str, i128); 11] = [
    ("zero", 0),
    ("one", 1),
    ("minus_one", -1),
    ("past_8_bits", 1 << 8),
    ("past_16_bits", 1 << 16),
    ("past_31_bits", 1 << 31),
    ("past_32_bits", 1 << 32),
    ("past_53_bits", (1 << 53) + 1),
    ("least_i64", i64::MIN as i128),
    ("greatest_i64", i64::MAX as i128),
    ("greatest_u64", u64::MAX as i128),
];

const FRACTIONS: [(&str, f64); 7] = [
    ("half", 0.5),
    ("tenth", 0.1),
    ("minus_half", -0.5),
    ("negative_zero", -0.0),
    ("tiny", f64::MIN_POSITIVE),
    ("huge", f64::MAX),
    ("huge_negative", f64::MIN),
];

/// The numbers that a shape allows. Integers are kept apart, since floats would round their bounds.
enum Range {
    Whole { least: Option<i128>, most: Option<i128>, step: i128 },
    Real { least: Option<f64>, most: Option<f64>, step: Option<f64> },
}

impl Range {
    fn of(shape: &Shape<'_>) -> Self {
        let numbers = |keyword| shape.keyword(keyword).filter_map(Value::as_number);
        let floats = |keyword| numbers(keyword).filter_map(Number::as_f64);
        if shape.kind == JsonType::Number {
            let least = floats("minimum").chain(floats("exclusiveMinimum").map(f64::next_up));
            let most = floats("maximum").chain(floats("exclusiveMaximum").map(f64::next_down));
            let step = floats("multipleOf").reduce(f64::max);
            return Self::Real { least: least.reduce(f64::max), most: most.reduce(f64::min), step };
        }
        // Bounds are clamped to ±1e30, which is past 64 bits and cannot overflow `i128`.
        let whole = |keyword, round: fn(f64) -> f64| {
            numbers(keyword).filter_map(move |number| {
                number.as_i128().or(Some(round(number.as_f64()?).clamp(-1e30, 1e30) as i128))
            })
        };
        let above = whole("exclusiveMinimum", f64::floor).map(|bound| bound + 1);
        let below = whole("exclusiveMaximum", f64::ceil).map(|bound| bound - 1);
        let step = whole("multipleOf", f64::floor).fold(1, |all: i128, step| {
            all.saturating_mul(if all % step.max(1) == 0 { 1 } else { step }).min(1 << 64)
        });
        let (least, most) = (whole("minimum", f64::ceil), whole("maximum", f64::floor));
        Self::Whole {
            least: least.chain(above).max().map(|least| least + (-least).rem_euclid(step)),
            most: most.chain(below).min().map(|most| most - most.rem_euclid(step)),
            step,
        }
    }

    /// The allowed number that is nearest to `wanted`.
    fn nearest(&self, wanted: f64) -> Option<Value> {
        match *self {
            Self::Whole { least, most, step } => {
                let wanted = (wanted as i128).clamp(i64::MIN.into(), u64::MAX.into()) / step * step;
                integer(wanted.max(least.unwrap_or(wanted)).min(most.unwrap_or(i128::MAX)))
            }
            Self::Real { least, most, step } => {
                let (least, most) = (least.unwrap_or(f64::MIN), most.unwrap_or(f64::MAX));
                let Some(step) = step else { return float(wanted.max(least).min(most)) };
                let count = (wanted / step).round().max((least / step).ceil());
                let multiple = count.min((most / step).floor()) * step;
                // Rounding to 15 digits makes 3 × 0.1 come out as 0.3.
                float(format!("{multiple:.14e}").parse().ok()?)
            }
        }
    }
}

fn integer(number: i128) -> Option<Value> {
    // Beyond 64 bits, the nearest float may equal the bound, so the next one outward is used.
    let outward = || Number::from_f64(number as f64 * (1.0 + f64::EPSILON));
    Number::from_i128(number).or_else(outward).map(Value::Number)
}

fn float(number: f64) -> Option<Value> {
    Number::from_f64(number).map(Value::Number)
}

pub(super) fn plain(shape: &Shape<'_>) -> Option<Value> {
    Range::of(shape).nearest(1.0)
}

pub(super) fn random(shape: &Shape<'_>, rng: &mut Rng) -> Option<Value> {
    let range = Range::of(shape);
    let (least, most) = match range {
        Range::Whole { least, most, .. } => (least.map(|n| n as f64), most.map(|n| n as f64)),
        Range::Real { least, most, .. } => (least, most),
    };
    let sign = if least.is_some_and(|least| least >= 0.0) || rng.u8(..3) > 0 { 1.0 } else { -1.0 };
    let share = rng.f64();
    range.nearest(match (rng.u8(..10), least, most) {
        (0, Some(least), _) => least,
        (1, _, Some(most)) => most,
        (2 | 3, Some(least), Some(most)) => least * (1.0 - share) + most * share,
        (4, ..) => 0.0,
        (5, ..) => sign * (share * 64.0).exp2(),
        (6, ..) => sign * (share * 100_000.0).round() / 100.0,
        (7, Some(least), _) => least + (share * 100.0).round(),
        _ => sign * f64::from(rng.u8(..12)),
    })
}

pub(super) fn probes(shape: &Shape<'_>) -> Vec<Probe> {
    let range = Range::of(shape);
    // Each bound, then the number just outside it and the one just inside.
    let [low, high] = match range {
        Range::Whole { least, most, step } => [(least, 1), (most, -1)].map(|(bound, inward)| {
            bound.map(|bound| [bound, bound - inward, bound + inward * step].map(integer))
        }),
        Range::Real { least, most, step } => {
            let on_step = |n: f64| if step.is_some() { range.nearest(n) } else { float(n) };
            [
                least.map(|n| [on_step(n), float(n.next_down()), on_step(n.next_up())]),
                most.map(|n| [on_step(n), float(n.next_up()), on_step(n.next_down())]),
            ]
        }
    };
    let low =
        ["minimum", "below_minimum", "above_minimum"].into_iter().zip(low.unwrap_or_default());
    let high =
        ["maximum", "above_maximum", "below_maximum"].into_iter().zip(high.unwrap_or_default());
    let mut probes: Vec<_> = low.chain(high).collect();

    let near_one = range.nearest(1.0).and_then(|number| number.as_f64()).unwrap_or(1.0);
    if let Some(step) = shape.keyword("multipleOf").find_map(Value::as_f64) {
        probes.push(("next_multiple", range.nearest(near_one + step)));
        probes.push(("no_multiple", float(near_one + (step / 2.0).min(1.0))));
    }
    probes.push(("written_as_float", float(near_one)));
    probes.push(("fraction", float(near_one + 0.5)));
    let holds = |number: i128| match range {
        Range::Whole { least, most, .. } => {
            least.is_none_or(|least| least <= number) && most.is_none_or(|most| number <= most)
        }
        Range::Real { .. } => range.nearest(number as f64) == float(number as f64),
    };
    let type_limits = TYPE_LIMITS.into_iter().filter(|&(_, number)| holds(number));
    probes.extend(type_limits.map(|(name, number)| (name, integer(number))));
    if shape.kind == JsonType::Number {
        let inside = FRACTIONS.into_iter().filter(|&(_, n)| range.nearest(n) == float(n));
        probes.extend(inside.map(|(name, number)| (name, float(number))));
    }
    probes.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}
