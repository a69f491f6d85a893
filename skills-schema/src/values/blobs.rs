//! Files for a `Blob`: small texts, and the first bytes by which each other type is told.

use base64_simd::STANDARD;
use fastrand::Rng;
use skills_contract::media;

use super::shape::{Shape, texts};

/// If a schema allows every media type, only this many common ones are tried.
const COMMON: usize = 12;

const TEXTS: [(&str, &str); 8] = [
    ("text/plain", "Hello, world.\n"),
    ("text/csv", "name,count\nhinge,4\nbolt,12\n"),
    ("application/json", r#"[{"name": "hinge", "count": 4}]"#),
    ("application/x-ndjson", "{\"count\": 4}\n{\"count\": 12}\n"),
    ("text/tab-separated-values", "name\tcount\nhinge\t4\n"),
    ("text/html", "<!DOCTYPE html><html></html>"),
    ("application/xml", r#"<?xml version="1.0"?><a/>"#),
    ("image/svg+xml", r#"<svg xmlns="http://www.w3.org/2000/svg"/>"#),
];

const ZIP: &[u8] = b"PK\x03\x04";

const SIGNATURES: [(&str, &[u8]); 43] = [
    ("application/pdf", b"%PDF-1.4\n"),
    ("image/png", b"\x89PNG\r\n\x1a\n"),
    ("image/jpeg", b"\xff\xd8\xff\xe0"),
    ("application/zip", ZIP),
    ("application/gzip", b"\x1f\x8b\x08"),
    ("application/postscript", b"%!PS"),
    ("application/rtf", b"{\\rtf1"),
    ("application/vnd.microsoft.portable-executable", b"MZ"),
    ("application/vnd.rar", b"Rar!\x1a\x07"),
    ("application/vnd.sqlite3", b"SQLite format 3"),
    ("application/wasm", b"\0asm\x01"),
    ("application/x-7z-compressed", b"7z\xbc\xaf\x27\x1c"),
    ("application/x-bzip2", b"BZh"),
    ("application/x-executable", b"\x7fELF"),
    ("application/x-ole-storage", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
    ("application/x-xz", b"\xfd7zXZ"),
    ("application/zstd", b"\x28\xb5\x2f\xfd"),
    ("audio/aac", b"\xff\xf1"),
    ("audio/aiff", b"FORM\0\0\0\0AIFF"),
    ("audio/amr", b"#!AMR\n"),
    ("audio/flac", b"fLaC"),
    ("audio/midi", b"MThd"),
    ("audio/mp4", b"\0\0\0\x10ftypM4A "),
    ("audio/mpeg", b"ID3"),
    ("audio/ogg", b"OggS"),
    ("audio/wav", b"RIFF\0\0\0\0WAVE"),
    ("image/avif", b"\0\0\0\x10ftypavif"),
    ("image/bmp", b"BM"),
    ("image/gif", b"GIF89a"),
    ("image/heif", b"\0\0\0\x10ftypheic"),
    ("image/jp2", b"\0\0\0\x0cjP  \r\n\x87\n"),
    ("image/jxl", b"\xff\x0a"),
    ("image/tiff", b"II*\0\x08"),
    ("image/vnd.adobe.photoshop", b"8BPS"),
    ("image/vnd.microsoft.icon", b"\0\0\x01"),
    ("image/webp", b"RIFF\0\0\0\0WEBP"),
    ("video/mp4", b"\0\0\0\x10ftypisom"),
    ("video/mpeg", b"\0\0\x01\xba"),
    ("video/quicktime", b"\0\0\0\x10ftypqt  "),
    ("video/webm", b"\x1a\x45\xdf\xa3\x42\x82\x84webm"),
    ("video/x-flv", b"FLV\x01"),
    ("video/x-matroska", b"\x1a\x45\xdf\xa3\x42\x82\x88matroska"),
    ("video/x-msvideo", b"RIFF\0\0\0\0AVI "),
];

const ODD_FILES: [(&str, &[u8]); 6] = [
    ("empty_file", b""),
    ("one_byte", b"\xe2"),
    ("binary", b"\0\xff\xfe\x80\x01"),
    ("byte_order_mark_only", b"\xef\xbb\xbf"),
    ("utf16", b"\xff\xfea\0,\0b\0\r\0\n\0"),
    ("blank_lines", b"\r\n \n\n"),
];

/// A small file that is detected as this media type.
fn file(media_type: &str) -> Vec<u8> {
    if let Some((_, text)) = TEXTS.iter().find(|(name, _)| *name == media_type) {
        return text.as_bytes().to_vec();
    }
    let entry = |name: &str| [ZIP, &[0; 26], name.as_bytes()].concat();
    let office = |folder| [entry("_rels/.rels"), entry(folder)].concat();
    let mut bytes = match SIGNATURES.iter().find(|(name, _)| *name == media_type) {
        Some((_, signature)) => signature.to_vec(),
        None if media_type.ends_with("dicom") => [&[0; 128][..], b"DICM"].concat(),
        None if media_type.ends_with("x-tar") => [&[0; 257][..], b"ustar"].concat(),
        None if media_type.contains("wordprocessingml") => office("word/"),
        None if media_type.contains("spreadsheetml") => office("xl/"),
        None if media_type.contains("presentationml") => office("ppt/"),
        // EPUB and OpenDocument name their type in their first entry.
        None => entry(&format!("mimetype{media_type}")),
    };
    // Some signatures count only in a file of this size.
    bytes.resize(264, 0);
    bytes
}

fn all_types() -> Vec<&'static str> {
    let mut names = [&TEXTS.map(|(name, _)| name)[..], &SIGNATURES.map(|(name, _)| name)].concat();
    crate::list::add_new(&mut names, media::SIGNED.iter().copied());
    names
}

/// The types that the shape allows, the most ordinary first.
fn allowed(shape: &Shape<'_>) -> Vec<&'static str> {
    let mut names = all_types();
    for list in shape.keyword(media::KEYWORD) {
        names.retain(|name| texts(list).any(|allowed| media::covers(allowed, name)));
    }
    if names.len() == all_types().len() {
        names.truncate(COMMON);
    }
    names
}

/// Named files in Base64: those that are allowed, then some that may not be.
pub(super) fn named(shape: &Shape<'_>) -> Vec<(String, String)> {
    let types = allowed(shape).into_iter().chain(["text/plain", "image/png", "application/pdf"]);
    let files =
        types.map(|name| (name, file(name))).chain(ODD_FILES.map(|(name, it)| (name, it.into())));
    files.map(|(name, bytes)| (name.to_owned(), STANDARD.encode_to_string(bytes))).collect()
}

/// An allowed file that is cut short, changed or continued.
pub(super) fn random(shape: &Shape<'_>, rng: &mut Rng) -> Option<String> {
    let mut bytes = file(rng.choice(allowed(shape))?);
    for _ in 0..rng.u8(..4) {
        let at = rng.usize(..=bytes.len());
        match rng.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, rng.u8(..)),
            2 => drop(bytes.splice(at..at, super::strings::text(rng.usize(1..6), rng).bytes())),
            _ => bytes.extend_from_within(at..),
        }
    }
    Some(STANDARD.encode_to_string(bytes))
}

/// An allowed file whose Base64 has this length, rounded down to a multiple of four.
pub(super) fn of_length(shape: &Shape<'_>, length: usize) -> Option<String> {
    let mut bytes = file(allowed(shape).first()?);
    bytes.resize(length / 4 * 3, b' ');
    Some(STANDARD.encode_to_string(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_a_file_of_each_type_that_a_contract_may_name() {
        let names = [media::TEXTS, media::SIGNED].concat();
        let found = names.iter().map(|name| crate::sniff::media_type(&file(name)));
        assert_eq!(found.collect::<Vec<_>>(), names);
    }
}
