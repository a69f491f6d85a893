//! The media types that can be detected from a file's bytes. A contract may name no other type,
//! because it could not be enforced.

use serde_json::Value;

use crate::{nearest, suggestion};

/// The schema keyword that lists the types which a `Blob` may have.
pub const KEYWORD: &str = "allowed_mime_types";

/// The type of bytes of no known type. In a contract, it allows every file.
pub const BYTES: &str = "application/octet-stream";

/// The kinds of text.
pub const TEXTS: &[&str] = &[
    "application/json",
    "application/x-ndjson",
    "application/xml",
    "image/svg+xml",
    "text/csv",
    "text/html",
    "text/plain",
    "text/tab-separated-values",
];

/// The binary types, which are detected by their signature (magic bytes).
pub const SIGNED: &[&str] = &[
    "application/dicom",
    "application/epub+zip",
    "application/gzip",
    "application/pdf",
    "application/postscript",
    "application/rtf",
    "application/vnd.microsoft.portable-executable",
    "application/vnd.oasis.opendocument.presentation",
    "application/vnd.oasis.opendocument.spreadsheet",
    "application/vnd.oasis.opendocument.text",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "application/vnd.rar",
    "application/vnd.sqlite3",
    "application/wasm",
    "application/x-7z-compressed",
    "application/x-bzip2",
    "application/x-executable",
    "application/x-ole-storage",
    "application/x-tar",
    "application/x-xz",
    "application/zip",
    "application/zstd",
    "audio/aac",
    "audio/aiff",
    "audio/amr",
    "audio/flac",
    "audio/midi",
    "audio/mp4",
    "audio/mpeg",
    "audio/ogg",
    "audio/wav",
    "image/avif",
    "image/bmp",
    "image/gif",
    "image/heif",
    "image/jp2",
    "image/jpeg",
    "image/jxl",
    "image/png",
    "image/tiff",
    "image/vnd.adobe.photoshop",
    "image/vnd.microsoft.icon",
    "image/webp",
    "video/mp4",
    "video/mpeg",
    "video/quicktime",
    "video/webm",
    "video/x-flv",
    "video/x-matroska",
    "video/x-msvideo",
];

const FAMILIES: &[&str] = &["audio/*", "image/*", "text/*", "video/*"];

/// Other names in common use, each with its canonical name.
pub const ALIASES: &[(&str, &str)] = &[
    ("application/jsonl", "application/x-ndjson"),
    ("audio/m4a", "audio/mp4"),
    ("audio/opus", "audio/ogg"),
    ("audio/x-aiff", "audio/aiff"),
    ("audio/x-flac", "audio/flac"),
    ("audio/x-wav", "audio/wav"),
    ("image/heic", "image/heif"),
    ("image/jpg", "image/jpeg"),
    ("image/x-icon", "image/vnd.microsoft.icon"),
    ("text/xml", "application/xml"),
    ("video/x-m4v", "video/mp4"),
];

fn names() -> impl Iterator<Item = &'static str> {
    [TEXTS, SIGNED, FAMILIES, &[BYTES]].into_iter().flatten().copied()
}

/// The canonical name of a type, or of a family such as `image/*`, given in any letter case.
pub fn canonical(name: &str) -> Option<&'static str> {
    let mut spellings = names().map(|known| (known, known)).chain(ALIASES.iter().copied());
    spellings.find(|(spelling, _)| spelling.eq_ignore_ascii_case(name)).map(|(_, known)| known)
}

/// Whether each file of the type or family `narrow` is also one of `wide`.
pub fn covers(wide: &str, narrow: &str) -> bool {
    let [wide, narrow] = [wide, narrow].map(|name| canonical(name).unwrap_or(name));
    match wide {
        _ if wide == narrow => true,
        BYTES => true,
        "text/plain" | "text/*" => TEXTS.contains(&narrow) || narrow == "text/*",
        "application/xml" => narrow.ends_with("+xml"),
        "application/zip" => {
            ["+zip", ".opendocument.", ".openxmlformats-"].iter().any(|mark| narrow.contains(mark))
        }
        _ => wide.strip_suffix('*').is_some_and(|family| narrow.starts_with(family)),
    }
}

/// Says that [`KEYWORD`] stands where it would check nothing.
pub const MISPLACED: &str = "`allowed_mime_types` applies to a `Blob` only: put it beside \
                             `format: byte`, and for a list, on its items";

/// Reads the value of [`KEYWORD`].
pub fn allowed(list: &Value) -> Result<Vec<&'static str>, String> {
    let usage = || format!("`{KEYWORD}` lists one or more media types, such as [\"image/png\"]");
    let names = list.as_array().filter(|names| !names.is_empty()).ok_or_else(usage)?;
    names.iter().map(|name| known(name.as_str().ok_or_else(usage)?)).collect()
}

/// Checks a type that a contract names.
pub fn check(name: &str) -> Result<(), String> {
    known(name).map(drop)
}

fn known(name: &str) -> Result<&'static str, String> {
    if let Some(known) = canonical(name) {
        return Ok(known);
    }
    // Only subtypes are compared, because a shared prefix such as `image/` makes all look close.
    let subtype = |name: &'static str| name.rsplit('/').next().unwrap_or(name);
    let given = name.rsplit('/').next().unwrap_or(name);
    let meant = nearest(given, names().map(subtype).filter(|known| *known != "*"))
        .and_then(|meant| names().find(|known| subtype(known) == meant));
    let wider = r#": name a wider one, such as "text/plain", "image/*" or "application/zip""#;
    // Media types are quoted as strings, as they are written in a contract.
    let advice = meant.map_or(wider.to_owned(), |meant| suggestion(meant).replace('`', "\""));
    Err(format!("{name:?} is no media type that can be told from bytes{advice}"))
}
