//! Generates strings of given lengths and patterns, and with Unicode that code often mishandles.

use fastrand::Rng;
use jsonschema_regex::{StringSearch, string_matching};
use serde_json::Value;

use super::shape::Shape;
use super::{Probe, blobs, formats, patterns};
use crate::pattern::{BUDGET, Pattern, backtracks, translate};

/// No longer string is made, in characters.
pub(super) const LONGEST: usize = 1 << 20;
/// The length that stands for "long" where there is no maximum.
const LONG: usize = 5_000;

const TRICKY_TEXTS: [(&str, &str); 16] = [
    ("empty", ""),
    ("blank", " "),
    ("padded", " a  b "),
    ("line_ends", "a\r\nb\n"),
    ("nul", "a\0b"),
    ("quotes", "\"'\\<&>{}%,;"),
    ("digits", "0"),
    ("two_byte_letters", "éñøßü"),
    ("three_byte_letters", "日本語のテキスト"),
    // Whatever the offset, a cut by bytes falls inside a character of one of these two.
    ("four_byte_letters", "😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀"),
    ("shifted_letters", "a😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀"),
    ("combining_marks", "e\u{301}\u{323}👩\u{200d}🔬"),
    ("case_changes_length", "ßİŉﬃ"),
    ("right_to_left", "\u{202e}שלום"),
    ("invisible", "\u{feff}\u{200b}\u{a0}\u{2028}"),
    ("other_digits", "١２³"),
];

fn patterns_of<'a>(shape: &Shape<'a>) -> Vec<&'a str> {
    shape.keyword("pattern").filter_map(Value::as_str).collect()
}

pub(super) fn plain(shape: &Shape<'_>) -> Option<String> {
    let (least, most) = shape.size("Length");
    let fits = |text: &String| (least..=most.unwrap_or(usize::MAX)).contains(&text.chars().count());
    let in_format = formats::named(shape).into_iter().map(|(_, text)| text).find(fits);
    in_format.or_else(|| of_length(shape, least.max(3).min(most.unwrap_or(usize::MAX)), "abc"))
}

/// A string of this length where the patterns allow one, and otherwise one that matches them.
fn of_length(shape: &Shape<'_>, length: usize, filler: &str) -> Option<String> {
    (length <= LONGEST).then_some(())?;
    let filled = |count| filler.chars().cycle().take(count).collect::<String>();
    match patterns_of(shape)[..] {
        [] if formats::is_blob(shape) => blobs::of_length(shape, length),
        [] => Some(filled(length)),
        [pattern] if backtracks(pattern) => {
            // None of these heeds a look-around, so each is tried against the pattern.
            let (compiled, budget) = (Pattern::new(pattern)?, BUDGET.into());
            let through_options = jsonschema_regex::pattern_example_through_optional_parts(pattern);
            let texts =
                [Some(filled(length)), through_options, jsonschema_regex::pattern_example(pattern)];
            texts.into_iter().flatten().find(|text| compiled.is_match(text, &budget) == Some(true))
        }
        [pattern] => {
            let text = patterns::of_length(pattern, length, &mut Rng::with_seed(0))?;
            // A pattern is a search, so text may stand beside the match where no anchor forbids it.
            let filling = filled(length.saturating_sub(text.chars().count()));
            Some(match (pattern.starts_with('^'), pattern.ends_with('$')) {
                (_, false) => text + &filling,
                (false, true) => filling + &text,
                (true, true) => text,
            })
        }
        ref several => {
            let long_enough = format!("^(?s:.){{{length}}}");
            search(several, &[&long_enough], &[]).or_else(|| search(several, &[], &[]))
        }
    }
}

/// The shortest string that matches `patterns` and `also`, and none of `failing`.
fn search(patterns: &[&str], also: &[&str], failing: &[&str]) -> Option<String> {
    let translated: Vec<_> = patterns.iter().filter_map(|it| translate(it)).collect();
    let matching: Vec<_> =
        translated.iter().map(AsRef::as_ref).chain(also.iter().copied()).collect();
    match string_matching(&matching, failing) {
        StringSearch::Found(text) => Some(text),
        StringSearch::NoString | StringSearch::Undecided => None,
    }
}

pub(super) fn random(shape: &Shape<'_>, rng: &mut Rng) -> Option<String> {
    let (least, most) = shape.size("Length");
    (least <= LONGEST).then_some(())?;
    let allowed = least..=most.unwrap_or(usize::MAX);
    let most = least.saturating_add(300).min(*allowed.end());
    let length = match rng.u8(..8) {
        0 => least,
        1 => most,
        _ => least.saturating_add(rng.usize(..20)).min(most),
    };
    let proposal = match patterns_of(shape)[..] {
        [] => formats::random(shape, rng).or_else(|| Some(text(length.min(LONGEST), rng))),
        [pattern] if rng.u8(..4) == 0 => patterns::of_length(pattern, length.min(LONGEST), rng),
        [pattern] => patterns::random(pattern, rng),
        _ => None,
    };
    let fits = |text: &String| allowed.contains(&text.chars().count());
    proposal.filter(fits).or_else(|| plain(shape))
}

/// Words, with now and then a character that is not a letter.
pub(super) fn text(length: usize, rng: &mut Rng) -> String {
    let oddness = [0, 2, 12][rng.usize(..3)];
    let character = |_| match rng.u8(..16) {
        roll if roll < oddness => {
            let odd: Vec<_> = TRICKY_TEXTS[rng.usize(1..TRICKY_TEXTS.len())].1.chars().collect();
            odd[rng.usize(..odd.len())]
        }
        14 => ' ',
        15 => rng.alphanumeric(),
        _ => rng.lowercase(),
    };
    (0..length).map(character).collect()
}

pub(super) fn probes(shape: &Shape<'_>, ordinary: &str) -> Vec<Probe> {
    let (least, most) = shape.size("Length");
    let lengths = super::edges::sizes("length", least, most, LONG).into_iter();
    let mut probes: Vec<_> = lengths
        .filter_map(|(name, length)| Some((name, of_length(shape, length, "abc")?)))
        .collect();
    let (in_format, patterns) = (formats::named(shape), patterns_of(shape));

    let mut add =
        |name: &str, text: Option<String>| probes.extend(text.map(|it| (name.into(), it)));
    if in_format.is_empty() && patterns.is_empty() {
        let longest = most.unwrap_or(LONG);
        add("longest_in_wide_letters", of_length(shape, longest, "語😀"));
        add("longest_in_growing_letters", of_length(shape, longest, "ßİ"));
        add("longest_in_words", of_length(shape, longest, "a bc "));
        for (name, text) in TRICKY_TEXTS {
            let length = text.chars().count().max(least).min(most.unwrap_or(usize::MAX));
            add(name, of_length(shape, length, text));
        }
    } else {
        // Near misses, most of which are to be refused.
        let mut characters = ordinary.chars();
        characters.next_back();
        add("empty", Some(String::new()));
        add("cut_short", Some(characters.as_str().to_owned()));
        add("line_end_after", Some(format!("{ordinary}\n")));
        add("blank_before", Some(format!(" {ordinary}")));
        add("wide_letter_after", Some(format!("{ordinary}語")));
        add("upper_case", Some(ordinary.to_uppercase()));
        add("nines", Some(ordinary.replace(|c: char| c.is_ascii_digit(), "9")));
    }
    for pattern in &patterns {
        add("shortest_match", jsonschema_regex::pattern_example(pattern));
        add("optional_parts", jsonschema_regex::pattern_example_through_optional_parts(pattern));
        add("wide_match", search(&[pattern], &[r"[^\x00-\x7f]"], &[]));
        add("no_match", translate(pattern).and_then(|it| search(&[], &[], &[&it])));
    }
    probes.into_iter().chain(in_format).map(|(name, text)| (name, text.into())).collect()
}
