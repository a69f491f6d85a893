//! Strings in each `format`.

use fastrand::Rng;

use super::blobs;
use super::shape::Shape;

/// For each format, an ordinary value, then unusual ones. Names and addresses are from the
/// ranges that are kept for documentation, or are never routed, since a skill may well connect to one.
fn samples(format: &str) -> &'static [&'static str] {
    match format {
        "date" => {
            &["2026-03-14", "2024-02-29", "1970-01-01", "1969-12-31", "0001-01-01", "9999-12-31"]
        }
        "date-time" => &[
            "2026-03-14T09:30:00Z",
            "2024-02-29T23:59:59.999999999+14:00",
            "1969-12-31T23:59:59-12:00",
            "2016-12-31T23:59:60Z",
            "0001-01-01T00:00:00Z",
            "9999-12-31T23:59:59Z",
        ],
        "time" => &["09:30:00Z", "00:00:00+14:00", "23:59:59.999999999-12:00", "23:59:60Z"],
        "partial-date-time" => &["2026-03-14T09:30:00", "2024-02-29T23:59:59.999999999"],
        "partial-time" => &["09:30:00", "23:59:59.999999999"],
        "duration" => &["PT1H30M", "PT0S", "P4W", "P1Y2M3DT4H5M6S", "P99999Y"],
        "email" | "idn-email" => {
            &["ada@mail.invalid", "a@b.invalid", "first.last+tag@sub.mail.invalid"]
        }
        "hostname" | "idn-hostname" => &["host.invalid", "a.invalid", "1-2.sub.domain.invalid"],
        "ipv4" => &["192.0.2.1", "198.51.100.0", "203.0.113.255"],
        "ipv6" => &["2001:db8::1", "2001:db8::", "2001:0DB8:ffff:ffff:ffff:ffff:ffff:ffff"],
        "ip" => &["192.0.2.1", "203.0.113.255", "2001:db8::1"],
        "uri" | "iri" => &[
            "https://host.invalid/a",
            "https://host.invalid",
            "http://user@host.invalid:8080/a%20b/?c=d&e#f",
            "mailto:ada@mail.invalid",
            "urn:example:a",
        ],
        "uri-reference" | "iri-reference" => &["a/b", "", "#a", "?a=b", "https://host.invalid/a"],
        "uri-template" => &["https://host.invalid/{id}", "", "{a}{?b,c}"],
        "uuid" => &[
            "3f2504e0-4f89-41d3-9a0c-0305e82c3301",
            "00000000-0000-0000-0000-000000000000",
            "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF",
        ],
        "json-pointer" => &["/a/0", "", "/", "/~0~1"],
        "relative-json-pointer" => &["1/a", "0", "0#"],
        "regex" => &["^a+$", "", "(a|b)*c?"],
        _ => &[],
    }
}

/// Whether the text is a host name or an address. Shrinking one could give a real one.
pub(super) fn is_address(text: &str) -> bool {
    text.contains(".invalid") || text.parse::<std::net::IpAddr>().is_ok()
}

fn format<'a>(shape: &Shape<'a>) -> &'a str {
    shape.keyword("format").find_map(|format| format.as_str()).unwrap_or_default()
}

pub(super) fn is_blob(shape: &Shape<'_>) -> bool {
    format(shape) == "byte"
}

/// Named strings in the format of the shape, if that is known, the most ordinary first.
pub(super) fn named(shape: &Shape<'_>) -> Vec<(String, String)> {
    if is_blob(shape) {
        return blobs::named(shape);
    }
    let format = format(shape);
    let name = |(number, sample): (u8, &&str)| (format!("{format}_{number}"), (*sample).into());
    (1..).zip(samples(format)).map(name).collect()
}

pub(super) fn random(shape: &Shape<'_>, rng: &mut Rng) -> Option<String> {
    let day = format!("{}-{:02}-{:02}", rng.u16(1900..2100), rng.u8(1..=12), rng.u8(1..=28));
    let time = format!("{:02}:{:02}:{:02}Z", rng.u8(..24), rng.u8(..60), rng.u8(..60));
    Some(match (format(shape), rng.bool()) {
        ("byte", _) => blobs::random(shape, rng)?,
        ("date", true) => day,
        ("time", true) => time,
        ("date-time", true) => format!("{day}T{time}"),
        ("uuid", true) => format!("{:08x}-0000-4000-8000-{:012x}", rng.u32(..), rng.u64(..1 << 48)),
        ("email", true) => format!("user{}@mail.invalid", rng.u16(..)),
        (format, _) => (*rng.choice(samples(format))?).to_owned(),
    })
}
