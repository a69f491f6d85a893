//! The formats that are enforced beside the standard ones.

use std::net::IpAddr;

type Check = fn(&str) -> bool;

pub(super) const EXTRA: [(&str, Check); 2] = [
    ("byte", |text| base64_simd::STANDARD.check(text.as_bytes()).is_ok()),
    ("ip", |text| text.parse::<IpAddr>().is_ok()),
];

/// Standard formats that jsonschema checks only with its large `idna` feature.
pub(crate) const NEED_IDNA: [&str; 2] = ["idn-email", "idn-hostname"];
