//! The formats that are enforced beside the standard ones.

use std::net::IpAddr;

pub(super) type Check = fn(&str) -> bool;

pub(super) const EXTRA: [(&str, Check); 2] = [
    ("byte", |text| base64_simd::STANDARD.check(text.as_bytes()).is_ok()),
    ("ip", |text| text.parse::<IpAddr>().is_ok()),
];

/// Standard formats that jsonschema checks only with its large `idna` feature.
pub(super) const NEED_IDNA: [&str; 2] = ["idn-email", "idn-hostname"];

/// A format in words that tell a caller what to send.
pub(super) fn describe(format: &str) -> String {
    let known = match format {
        "byte" => "bytes in padded Base64",
        "date" => "a date as YYYY-MM-DD",
        "date-time" => "a date and time such as 2026-12-31T09:30:00Z",
        "duration" => "a duration such as PT1H30M",
        "email" => "an email address",
        "ip" => "an IP address",
        "time" => "a time such as 09:30:00Z",
        "uri" => "an absolute URI",
        "uuid" => "a UUID with hyphens",
        other => return format!("in the format `{other}`"),
    };
    known.to_owned()
}
