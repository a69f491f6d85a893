//! Numbers as people read them, alike in the terminal and on the page.

use std::time::Duration;

use jiff::Timestamp;
use skills_core::health::{Light, Settings};

/// Stands for what was not measured.
pub(crate) const UNMEASURED: &str = "–";

/// Each light, the worst first, with its name in metrics, classes and searches.
pub(crate) const LIGHTS: [(Light, &str); 4] = [
    (Light::Red, "red"),
    (Light::Yellow, "yellow"),
    (Light::Unmeasured, "unmeasured"),
    (Light::Green, "green"),
];

/// Rounded down, so that a score under a threshold never prints as the threshold.
pub(crate) fn percent(share: Option<f64>) -> String {
    // Adding 1e-7 keeps 0.29, which is 0.28999… in binary, from being rounded down to 28.99%.
    share.map_or(UNMEASURED.into(), |share| format!("{:.2}%", (share * 1e4 + 1e-7).floor() / 100.0))
}

/// A part of a whole, where exactness does not matter.
pub(crate) fn portion(share: f64) -> String {
    match share * 100.0 {
        percent if percent < 1.0 => "<1%".into(),
        percent if percent > 99.0 && percent < 100.0 => ">99%".into(),
        percent => format!("{percent:.0}%"),
    }
}

/// The difference between two scores, in percentage points.
pub(crate) fn points(change: f64) -> String {
    match (change * 1e4).round() / 100.0 {
        0.0 => "no change".into(),
        points => format!("{points:+.2} points"),
    }
}

pub(crate) fn ratio(value: Option<f64>) -> String {
    value.map_or(UNMEASURED.into(), |value| format!("{value:.2}"))
}

pub(crate) fn count(number: u64) -> String {
    grouped(&number.to_string())
}

/// Such as `1 fault` or `1,200 faults`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A sum of goal values, with cents only where it has any.
pub(crate) fn amount(value: f64) -> String {
    if value != 0.0 && value.abs() < 0.01 {
        return value.to_string();
    }
    let text = format!("{:.2}", value.abs());
    let (whole, cents) = text.split_at(text.len() - 3);
    let sign = if value < 0.0 { "-" } else { "" };
    format!("{sign}{}{}", grouped(whole), if cents == ".00" { "" } else { cents })
}

fn grouped(digits: &str) -> String {
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub(crate) fn latency(milliseconds: Option<f64>) -> String {
    match milliseconds {
        None => UNMEASURED.into(),
        Some(time @ ..1.0) => format!("{:.0} µs", time * 1e3),
        Some(time @ ..10.0) => format!("{time:.1} ms"),
        Some(time @ ..1e3) => format!("{time:.0} ms"),
        Some(time) => format!("{:.1} s", time / 1e3),
    }
}

/// A sentence that says which span of time the current scores cover.
pub(crate) fn window(settings: &Settings) -> String {
    let (window, longest) = (span(settings.window), span(settings.longest_window));
    let stretch = format!(", or up to {longest} for a rarely called skill");
    let stretch = if settings.window < settings.longest_window { &stretch } else { "" };
    format!("Scores cover the last {window}{stretch}.")
}

fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 172_800.. => format!("{} days", seconds / 86_400),
        seconds @ 7200.. => format!("{} h", seconds / 3600),
        seconds @ 120.. => format!("{} min", seconds / 60),
        seconds => format!("{seconds} s"),
    }
}

pub(crate) fn ago(time: Option<Timestamp>) -> String {
    let since = |time| Timestamp::now().duration_since(time).try_into().unwrap_or_default();
    time.map_or("not recorded".into(), |time| format!("{} ago", span(since(time))))
}

pub(crate) fn moment(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub(crate) fn causes(last_fault: Timestamp) -> String {
    format!("The causes of faults are in the server's log. The last was at {}.", moment(last_fault))
}

/// A stored time. One that is out of range can only come from a damaged file.
pub(crate) fn timestamp(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or_default()
}

/// The date of a day that is counted from 1970.
pub(crate) fn date(day: i64) -> jiff::civil::Date {
    jiff::tz::Offset::UTC.to_datetime(timestamp(day * 86_400)).date()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_is_never_rounded_up_to_a_threshold() {
        assert_eq!(percent(Some(0.989_999)), "98.99%");
        assert_eq!(percent(Some(0.999_999)), "99.99%");
        for whole in 0..=100 {
            assert_eq!(percent(Some(f64::from(whole) / 100.0)), format!("{whole}.00%"));
        }
    }

    #[test]
    fn amounts_are_grouped_and_keep_their_cents() {
        let shown = [1_234_567.5, 1000.0, -12.25, 0.0, 0.004].map(amount);
        assert_eq!(shown, ["1,234,567.50", "1,000", "-12.25", "0", "0.004"]);
    }
}
