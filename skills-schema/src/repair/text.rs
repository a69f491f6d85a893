//! Recognises unambiguous misspellings of enum values, numbers and Base64.

use base64_simd::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use serde_json::Value;
use skills_contract::schema::JsonType;

/// Units that are too long, with a metric prefix, for `is_symbol` to recognise by their length.
const UNITS: &str =
    "ah amp bar bit bits bps byte bytes cal ev gy hz mol ohm pa rad sec sv volt watt wh";

/// Whether `text` may have been meant for this value of an enum.
pub(super) fn reads_as(text: &str, choice: &Value) -> bool {
    fn folded(text: &str) -> impl Iterator<Item = char> {
        text.chars().flat_map(char::to_lowercase)
    }
    match choice {
        Value::String(name) => {
            text == name || folded(text).eq(folded(name)) && !is_symbol(text) && !is_symbol(name)
        }
        other => folded(text).eq(folded(&other.to_string())),
    }
}

/// Whether letter case may carry a meaning, as it does in `mW` and `MW`, or in `Mbps` and `MBps`.
/// It carries none in words, whether they are small, capital or capitalised.
fn is_symbol(text: &str) -> bool {
    let is_mixed = |word: &str| {
        let is_capital: Vec<_> = word.chars().map(char::is_uppercase).collect();
        let has_inner_capital = is_capital.iter().skip(1).any(|&is_capital| is_capital);
        // A longer word with a capital inside is in camel case, unless it starts with a prefix.
        has_inner_capital && is_capital.contains(&false) && (is_capital.len() <= 4 || is_capital[1])
    };
    // Before a unit, `m` is milli and `M` is mega, and likewise pico and peta.
    let has_prefix = |word: &str| {
        let word = word.to_ascii_lowercase();
        word.strip_prefix(['m', 'p']).is_some_and(|unit| UNITS.split(' ').any(|it| it == unit))
    };
    let is_short = |word: &str| word.chars().count() <= 2;
    let mut words = text.split(|c: char| !c.is_alphabetic());
    words.clone().all(is_short)
        || words
            .any(|word| is_mixed(word) || has_prefix(word) || is_short(word) && text.contains('/'))
}

/// Whether `text` is made of words and numbers, as a file's name or a UUID is and Base64 seldom is.
fn is_name(text: &str) -> bool {
    let is_word = |part: &str| {
        let has = |case: fn(&u8) -> bool, from| part.bytes().skip(from).any(|byte| case(&byte));
        !part.is_empty()
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && !(has(u8::is_ascii_lowercase, 0) && has(u8::is_ascii_uppercase, 1))
    };
    let has_words = text.contains(|c: char| c.is_ascii_lowercase() || "-_".contains(c));
    text.len() > 4 && has_words && text.split(['-', '_']).all(is_word)
}

/// The same bytes in padded Base64, if `text` is unpadded, URL-safe, wrapped or a data URL.
pub(super) fn as_base64(text: &str) -> Option<String> {
    let text = text.trim_ascii();
    let data = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
    let lines: Vec<_> = data.map_or(text, |(_, data)| data).lines().collect();
    // The lines of a plain text, unlike those of an encoder, differ in length.
    let (last, full) = lines.split_last()?;
    let width = lines[0].len();
    if last.len() > width || full.iter().any(|line| line.len() != width || width % 4 != 0) {
        return None;
    }
    let joined = lines.concat();
    let digits = joined.trim_end_matches('=');
    if digits.is_empty() || is_name(text) {
        return None;
    }
    let bytes =
        STANDARD_NO_PAD.decode_to_vec(digits).or_else(|_| URL_SAFE_NO_PAD.decode_to_vec(digits));
    Some(STANDARD.encode_to_string(bytes.ok()?))
}

/// Whether `text` is surely one item, and not a list that was written as text.
pub(super) fn is_one_item(text: &str) -> bool {
    !is_placeholder(text.trim())
        && !text.trim_start().starts_with('[')
        && !text.contains([',', ';', '\n'])
}

/// What models send for a field that they mean to leave out.
pub(super) fn is_placeholder(text: &str) -> bool {
    matches!(text, "" | "null")
}

/// The narrowest type that takes the number in `text`, if it is one that can be read exactly.
pub(super) fn number_type(text: &str) -> Option<JsonType> {
    serde_json::from_str::<serde_json::Number>(text).ok()?;
    // Only `.0` is stripped, because in much of the world `1.000` means a thousand.
    let whole = text.strip_suffix(".0").unwrap_or(text);
    if whole.contains(['.', 'e', 'E']) {
        return Some(JsonType::Number);
    }
    (whole.parse::<u64>().is_ok() || whole.parse::<i64>().is_ok()).then_some(JsonType::Integer)
}

/// Whether `text` is a whole number whose last digits a float would change.
pub(super) fn is_rounded_as_float(text: &str) -> bool {
    let whole = text.split_once('.').filter(|(_, rest)| rest.bytes().all(|digit| digit == b'0'));
    let whole = whole.map_or(text, |(whole, _)| whole).parse::<i128>();
    whole.is_ok_and(|whole| whole as f64 as i128 != whole)
}
