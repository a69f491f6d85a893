//! The format `uri`: RFC 3986, and also what the URL Standard writes. Browsers and the `url` crate
//! follow that standard, which leaves characters such as the brackets of `?ids[]=1` as they are.

use jsonschema::Uri;

/// The schemes whose URLs always have a host, and in whose paths a backslash is a slash.
const SPECIAL: [&str; 6] = ["file", "ftp", "http", "https", "ws", "wss"];

pub(super) fn is_valid(text: &str) -> bool {
    Uri::parse(text).is_ok() || Uri::parse(masked(text).as_str()).is_ok()
}

/// The character that keeps `text` from being a URI, unless it lacks a scheme to begin with.
pub(super) fn bad_character(text: &str) -> Option<char> {
    let index = Uri::parse(masked(text).as_str()).err()?.index();
    text.get(index..)?.chars().next().filter(|_| text[..index].contains(':'))
}

/// The text with `_` for each character that the URL Standard leaves unencoded in its part.
fn masked(text: &str) -> String {
    let split = |text, ends: &[char]| str::split_at(text, text.find(ends).unwrap_or(text.len()));
    let (scheme, rest) = split(text, &[':']);
    // The standard writes a scheme in small letters, so `C:\Users` is none of its URLs.
    if rest.is_empty() || scheme.contains(char::is_uppercase) {
        return text.to_owned();
    }
    let (scheme_and_colon, rest) = text.split_at(scheme.len() + 1);
    let (rest, fragment) = split(rest, &['#']);
    let (rest, query) = split(rest, &['?']);
    let host_length = rest.strip_prefix("//").map(|rest| 2 + split(rest, &['/']).0.len());
    let (authority, path) = rest.split_at(host_length.unwrap_or(0));
    let in_path = match (SPECIAL.contains(&scheme), path.starts_with('/')) {
        (true, _) => "%[]^|",
        (false, true) => r"%[]^|\",
        (false, false) => r#"%[]^|\`{} "<>"#,
    };
    let (hash, fragment) = fragment.split_at(fragment.len().min(1));
    let parts = [
        (scheme_and_colon, ""),
        (authority, r#"%`{}""#),
        (path, in_path),
        (query, r"%[]^|\`{}"),
        (hash, ""),
        (fragment, r"%[]^|\{}#"),
    ];
    let mask = |(part, left): (&str, &str)| part.replace(|c| left.contains(c), "_");
    parts.map(mask).concat()
}
