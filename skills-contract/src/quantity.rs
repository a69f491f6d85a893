//! Limits that are written as text with a unit. None can be zero.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::rules;

/// At most so many calls in any stretch of time: `200/min`, or `5/10s`.
///
/// ```
/// let limit: skills_contract::RateLimit = "200/min".parse()?;
/// assert_eq!((limit.calls(), limit.window().as_secs()), (200, 60));
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RateLimit(u32, Duration);

/// An amount of memory, such as `512MiB` or `2GB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct MemoryLimit(u64);

/// A share of one core, averaged over a time: `80%/5s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CpuLimit(u32, Duration);

impl RateLimit {
    /// The calls that one window admits.
    pub fn calls(self) -> u32 {
        self.0
    }

    /// The length of the window, which slides.
    pub fn window(self) -> Duration {
        self.1
    }
}

impl MemoryLimit {
    /// The amount in bytes.
    pub fn bytes(self) -> u64 {
        self.0
    }
}

impl CpuLimit {
    /// The share, where 100 is one core.
    pub fn percent(self) -> u32 {
        self.0
    }

    /// The time over which use is averaged.
    pub fn window(self) -> Duration {
        self.1
    }
}

const TIME_UNITS: [(&str, u64); 5] =
    [("day", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1_000), ("ms", 1)];
const SIZE_UNITS: [(&str, u64); 7] = [
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("kB", 1_000),
    ("B", 1),
];

/// The amount in the largest unit that leaves it whole.
fn in_unit(amount: u64, units: &[(&'static str, u64)]) -> (u64, &'static str) {
    let fitting = units.iter().find(|(_, size)| amount.is_multiple_of(*size));
    fitting.map_or((amount, ""), |&(unit, size)| (amount / size, unit))
}

/// Reads `200/min` or `5/10s`.
fn per_window(text: &str, unit: &str) -> Option<(u32, Duration)> {
    let (amount, window) = text.split_once('/')?;
    let window = window.trim();
    let one = if window.starts_with(char::is_alphabetic) { "1" } else { "" };
    let window = rules::duration(&format!("{one}{window}")).ok()?;
    Some((amount.trim().strip_suffix(unit)?.parse().ok()?, window))
}

impl FromStr for RateLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let advice = "write calls and a time, such as \"200/min\" or \"5/10s\"";
        let mistake = || format!("{text:?} is not a rate: {advice}");
        let (calls, window) = per_window(text, "").ok_or_else(mistake)?;
        rules::count(calls).map(|()| Self(calls, window))
    }
}

impl fmt::Display for RateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match in_unit(self.1.as_millis() as u64, &TIME_UNITS) {
            (1, unit) => write!(f, "{}/{unit}", self.0),
            (count, unit) => write!(f, "{}/{count}{unit}", self.0),
        }
    }
}

impl FromStr for CpuLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The kernel counts processor time in hundredths of a second.
        const SHORTEST_WINDOW: Duration = Duration::from_millis(200);
        let (percent, window) = per_window(text, "%").filter(|&(_, window)| window >= SHORTEST_WINDOW).ok_or_else(|| {
            format!("{text:?} is not a CPU limit: write a share of one core and a time of 200ms or more, such as \"80%/5s\"")
        })?;
        rules::count(percent).map(|()| Self(percent, window))
    }
}

impl fmt::Display for CpuLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, unit) = in_unit(self.1.as_millis() as u64, &TIME_UNITS);
        write!(f, "{}%/{count}{unit}", self.0)
    }
}

impl FromStr for MemoryLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let count = text[..text.len() - unit.len()].parse::<u64>().ok();
        let size = SIZE_UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()));
        (count.zip(size).and_then(|(count, (_, size))| count.checked_mul(*size)))
            .filter(|&bytes| bytes > 0)
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not an amount of memory: write a whole number above 0 and a unit, such as \"512MiB\""))
    }
}

impl fmt::Display for MemoryLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, unit) = in_unit(self.0, &SIZE_UNITS);
        write!(f, "{count}{unit}")
    }
}

/// Implements the conversions by which serde reads and writes these types as their text.
macro_rules! as_string {
    ($($type:ty),*) => {$(
        impl TryFrom<String> for $type {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }
    )*};
}

pub(crate) use as_string;

as_string!(RateLimit, MemoryLimit, CpuLimit);

#[cfg(test)]
mod tests {
    use super::*;

    fn spelling<T: FromStr + ToString>(text: &str) -> Option<String> {
        Some(text.parse::<T>().ok()?.to_string())
    }

    #[test]
    fn each_limit_has_one_spelling() {
        for (text, written) in [
            ("200 / minute", "200/min"),
            ("5/10s", "5/10s"),
            ("9/24h", "9/day"),
            ("1/2days", "1/2day"),
        ] {
            assert_eq!(spelling::<RateLimit>(text).unwrap(), written);
            assert_eq!(spelling::<RateLimit>(written).unwrap(), written);
        }
        assert_eq!(spelling::<MemoryLimit>("1024 mib").unwrap(), "1GiB");
        assert_eq!(spelling::<CpuLimit>("80%/5000ms").unwrap(), "80%/5s");
    }

    #[test]
    fn zero_and_missing_units_are_refused() {
        assert_eq!(["0/min", "5/0s", "5", "1.5/s"].map(spelling::<RateLimit>), [const { None }; 4]);
        assert_eq!(
            ["0MiB", "512", "1.5GiB", "512M"].map(spelling::<MemoryLimit>),
            [const { None }; 4]
        );
        assert_eq!(
            ["0%/5s", "80/5s", "80%", "80%/1ms"].map(spelling::<CpuLimit>),
            [const { None }; 4]
        );
    }
}
