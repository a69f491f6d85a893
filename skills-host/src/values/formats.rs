//! Strings in each `format`, and files for a `Blob`.

use base64_simd::STANDARD;
use fastrand::Rng;

use super::shape::{Shape, texts};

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
            &["ada@example.com", "a@b.invalid", "first.last+tag@mail.example.org"]
        }
        "hostname" | "idn-hostname" => &["host.invalid", "a.invalid", "1-2.sub.domain.invalid"],
        "ipv4" => &["192.0.2.1", "198.51.100.0", "203.0.113.255"],
        "ipv6" => &["2001:db8::1", "2001:db8::", "2001:0DB8:ffff:ffff:ffff:ffff:ffff:ffff"],
        "ip" => &["192.0.2.1", "203.0.113.255", "2001:db8::1"],
        "uri" | "iri" => &[
            "https://host.invalid/a",
            "https://host.invalid",
            "http://user@host.invalid:8080/a%20b/?c=d&e#f",
            "mailto:ada@example.com",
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

/// Small files, or the first bytes of one, by which their type is told.
const FILES: [(&str, &[u8]); 21] = [
    ("text/plain", b"Hello, world.\n"),
    ("text/csv", b"name,count\nhinge,4\nbolt,12\n"),
    ("application/json", b"[{\"name\": \"hinge\", \"count\": 4}]"),
    ("text/html", b"<!DOCTYPE html><html></html>"),
    ("text/xml", b"<?xml version=\"1.0\"?><a/>"),
    ("image/svg+xml", b"<svg xmlns=\"http://www.w3.org/2000/svg\"/>"),
    ("application/pdf", b"%PDF-1.4\n%%EOF\n"),
    ("image/png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
    ("image/jpeg", b"\xff\xd8\xff\xe0\0\x10JFIF\0"),
    ("image/gif", b"GIF89a\x01\0\x01\0"),
    ("image/webp", b"RIFF\x04\0\0\0WEBPVP8 "),
    ("image/tiff", b"II*\0\x08\0\0\0\0\0\0\0"),
    ("image/bmp", b"BM\x1e\0\0\0\0\0\0\0"),
    ("audio/mpeg", b"ID3\x04\0\0\0\0\0\0"),
    ("audio/x-wav", b"RIFF\x04\0\0\0WAVEfmt "),
    ("audio/ogg", b"OggS\0\x02\0\0\0\0"),
    ("audio/x-flac", b"fLaC\0\0\0\x22"),
    ("video/mp4", b"\0\0\0\x14ftypisom\0\0\0\0isom"),
    ("application/zip", b"PK\x03\x04\x14\0\0\0\0\0"),
    ("application/gzip", b"\x1f\x8b\x08\0\0\0\0\0\0\x03"),
    ("application/octet-stream", b"\0\xff\xfe\x80\x01"),
];

const ODD_FILES: [(&str, &[u8]); 5] = [
    ("empty_file", b""),
    ("one_byte", b"\xe2"),
    ("byte_order_mark_only", b"\xef\xbb\xbf"),
    ("utf16", b"\xff\xfea\0,\0b\0\r\0\n\0"),
    ("blank_lines", b"\r\n \n\n"),
];

fn format<'a>(shape: &Shape<'a>) -> &'a str {
    shape.keyword("format").find_map(|format| format.as_str()).unwrap_or_default()
}

/// The files whose type `allowed_mime_types` lists come first, and the count is theirs.
fn files(shape: &Shape<'_>) -> (Vec<(&'static str, &'static [u8])>, usize) {
    let allowed: Vec<_> = shape.keyword("allowed_mime_types").flat_map(texts).collect();
    let is_allowed = |mime: &str| {
        let names = |listed: &&str| mime.starts_with(listed.trim_end_matches('*'));
        allowed.iter().any(names)
    };
    let (first, others): (Vec<_>, Vec<_>) = FILES.into_iter().partition(|file| is_allowed(file.0));
    let count = if first.is_empty() { others.len() } else { first.len() };
    ([first, others].concat(), count)
}

/// Named strings in the shape's format, the most ordinary first. There are none without a known format.
pub(super) fn named(shape: &Shape<'_>) -> Vec<(String, String)> {
    let format = format(shape);
    if format != "byte" {
        let name = |(number, sample): (u8, &&str)| (format!("{format}_{number}"), (*sample).into());
        return (1..).zip(samples(format)).map(name).collect();
    }
    let encode = |(name, bytes): (&str, &[u8])| (name.to_owned(), STANDARD.encode_to_string(bytes));
    files(shape).0.into_iter().chain(ODD_FILES).map(encode).collect()
}

pub(super) fn random(shape: &Shape<'_>, rng: &mut Rng) -> Option<String> {
    let day = format!("{}-{:02}-{:02}", rng.u16(1900..2100), rng.u8(1..=12), rng.u8(1..=28));
    let time = format!("{:02}:{:02}:{:02}Z", rng.u8(..24), rng.u8(..60), rng.u8(..60));
    Some(match (format(shape), rng.bool()) {
        ("byte", _) => STANDARD.encode_to_string(random_file(shape, rng)),
        ("date", true) => day,
        ("time", true) => time,
        ("date-time", true) => format!("{day}T{time}"),
        ("uuid", true) => format!("{:08x}-0000-4000-8000-{:012x}", rng.u32(..), rng.u64(..1 << 48)),
        ("email", true) => format!("user{}@example.com", rng.u16(..)),
        (format, _) => (*rng.choice(samples(format))?).to_owned(),
    })
}

/// A known file that is cut short, changed or continued.
fn random_file(shape: &Shape<'_>, rng: &mut Rng) -> Vec<u8> {
    let (files, count) = files(shape);
    // The first few are texts, which get furthest in most parsers.
    let among = if rng.bool() { count.min(3) } else { count };
    let mut bytes = files[rng.usize(..among)].1.to_vec();
    for _ in 0..rng.u8(..4) {
        let at = rng.usize(..=bytes.len());
        match rng.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, rng.u8(..)),
            2 => drop(bytes.splice(at..at, super::strings::text(rng.usize(1..6), rng).bytes())),
            _ => bytes.extend_from_within(at..),
        }
    }
    bytes
}

/// Base64 of about this length, which must be a multiple of four, that begins as an allowed file.
pub(super) fn blob_of_length(shape: &Shape<'_>, length: usize) -> Option<String> {
    (format(shape) == "byte").then(|| {
        let mut bytes = files(shape).0[0].1.to_vec();
        bytes.resize(length / 4 * 3, b' ');
        STANDARD.encode_to_string(bytes)
    })
}
