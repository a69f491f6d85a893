//! The formats that are enforced beside the standard ones.

use std::net::IpAddr;
use std::sync::LazyLock;

use serde_json::json;

type Check = fn(&str) -> bool;

pub(super) const EXTRA: [(&str, Check); 2] = [
    ("byte", |text| base64_simd::STANDARD.check(text.as_bytes()).is_ok()),
    ("ip", |text| text.parse::<IpAddr>().is_ok()),
];

/// Standard formats that jsonschema checks only with its large `idna` feature.
pub(crate) const NEED_IDNA: [&str; 2] = ["idn-email", "idn-hostname"];

/// pydantic and zod give these formats to local times too, so in a foreign schema the offset that
/// RFC 3339 demands is optional.
pub(super) const FOREIGN: [(&str, Check); 2] =
    [("time", |text| is_time(0, text)), ("date-time", |text| is_time(1, text))];

fn is_time(format: usize, text: &str) -> bool {
    static STANDARD: LazyLock<[jsonschema::Validator; 2]> = LazyLock::new(|| {
        let options = jsonschema::options().should_validate_formats(true);
        FOREIGN.map(|(name, _)| options.build(&json!({"format": name})).expect("a valid schema"))
    });
    ["", "Z"].iter().any(|offset| STANDARD[format].is_valid(&format!("{text}{offset}").into()))
}
