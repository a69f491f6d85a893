//! What a name, version, duration, tag, scope, code or the like may look like.
//!
//! Each error is a sentence that says what to write instead.

use std::time::Duration;

use semver::Version;

use crate::codes::RESERVED;
use crate::did_you_mean;
use crate::uri::UriTemplate;

/// Leaves room for a `_v12` suffix within the 64 characters that providers allow.
const LONGEST_NAME: usize = 60;
const LONGEST_DURATION: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Checks the name of a skill.
pub fn name(name: &str) -> Result<(), String> {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let advice = "start with an ASCII letter or `_`, then use letters, digits, `_` and `-`";
    ensure_is(starts_well && is_word(name, "_-"), name, "a skill name", advice)?;
    let length = name.len();
    if length > LONGEST_NAME {
        return Err(format!(
            "a skill name has at most {LONGEST_NAME} characters, and this one has {length}"
        ));
    }
    let lower = name.to_ascii_lowercase();
    let stem = lower.trim_end_matches(|c: char| c.is_ascii_digit());
    if stem.len() < name.len() && (stem.ends_with("_v") || stem.ends_with("-v")) {
        return Err(format!(
            "a skill name must not end in a version: use the name \"{}\" and the version \"{}.0.0\"",
            &name[..stem.len() - 2],
            &name[stem.len()..],
        ));
    }
    Ok(())
}

/// Reads a version such as `1.2.0`.
pub fn version(text: &str) -> Result<Version, String> {
    Version::parse(text)
        .ok()
        .filter(|version| version.pre.is_empty() && version.build.is_empty())
        .ok_or_else(|| format!("{text:?} is not a version: write three numbers, such as \"1.2.0\""))
}

/// Reads a duration such as `3500ms`, `30s` or `2min`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|_| {
        format!("{text:?} is not a duration: write a number and a unit, such as \"3500ms\", \"30s\" or \"2min\"")
    })?;
    duration_range(duration).map(|()| duration)
}

/// Checks that a contract can state `duration`.
pub fn duration_range(duration: Duration) -> Result<(), String> {
    let is_whole = duration.subsec_nanos().is_multiple_of(1_000_000);
    let advice = "a duration is a whole number of milliseconds, from 1 ms to 7 days";
    ensure(is_whole && !duration.is_zero() && duration <= LONGEST_DURATION, advice)
}

/// Checks a number of calls, attempts or the like.
pub fn count(count: u32) -> Result<(), String> {
    ensure(count > 0, "zero would let no call through: write 1 or more")
}

/// Checks a tag.
pub fn tag(tag: &str) -> Result<(), String> {
    let advice = "use lower-case ASCII letters, digits, `_`, `-`, `.` and `:`, such as \"finance\"";
    ensure_is(is_word(tag, "_-.:") && !tag.contains(char::is_uppercase), tag, "a tag", advice)
}

/// Checks a scope, which is a scope token as OAuth defines it.
pub fn scope(scope: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_graphic() && c != '"' && c != '\\';
    let advice =
        "use printable ASCII without spaces, quotes or backslashes, such as \"ledger:write\"";
    ensure_is(!scope.is_empty() && scope.chars().all(allowed), scope, "a scope", advice)
}

/// Checks an error code that a skill declares.
pub fn code(code: &str) -> Result<(), String> {
    if RESERVED.contains(&code) {
        return Err(format!(
            "{code} is reserved for the executor: choose a code that says what went wrong in this skill"
        ));
    }
    let is_capital = code.starts_with(char::is_uppercase) && !code.contains(char::is_lowercase);
    let advice = "use capital ASCII letters, digits and `_`, such as \"FIELD_MISSING\"";
    ensure_is(is_capital && is_word(code, "_"), code, "an error code", advice)
}

/// Checks an owner.
pub fn owner(owner: &str) -> Result<(), String> {
    one_line(owner, "name the person or team that answers for the skill, on one line")
}

/// Checks the note on a version.
pub fn note(note: &str) -> Result<(), String> {
    not_blank(note, "say how this version guards against regressions")
}

/// Checks the words of a goal.
pub fn goal(description: &str) -> Result<(), String> {
    not_blank(description, "say what the skill is for, such as \"Saves typing.\"")
}

/// Checks the value of a goal.
pub fn worth(value: f64) -> Result<(), String> {
    let advice = "what a successful call is worth is a finite number above zero";
    ensure(value.is_finite() && value > 0.0, advice)
}

/// Checks the unit of a goal.
pub fn unit(unit: &str) -> Result<(), String> {
    one_line(unit, "name what the value counts, on one line, such as \"minutes\" or \"EUR\"")
}

/// Checks a title.
pub fn title(title: &str) -> Result<(), String> {
    one_line(title, "a title is a few words on one line, such as \"Delete a note\"")
}

/// Checks where an icon comes from. Clients load no other scheme.
pub fn icon_source(source: &str) -> Result<(), String> {
    let rest = source.strip_prefix("https://").or_else(|| source.strip_prefix("data:image/"));
    let advice = "an icon is an `https://` URL or a `data:image/` URI, such as \"https://example.com/note.png\"";
    ensure(rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(char::is_control)), advice)
}

/// Checks the media type of an icon.
pub fn icon_type(name: &str) -> Result<(), String> {
    let is_picture = name.starts_with("image/") && media_type(name).is_ok();
    ensure_is(is_picture, name, "the type of a picture", "write one such as \"image/png\"")
}

/// Checks a size of an icon.
pub fn icon_size(size: &str) -> Result<(), String> {
    let is_length = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let has_sides = size.split_once('x').is_some_and(|(a, b)| is_length(a) && is_length(b));
    let advice = "write width and height, as in \"48x48\", or \"any\"";
    ensure_is(size == "any" || has_sides, size, "a size", advice)
}

/// Checks the theme of an icon.
pub fn icon_theme(theme: &str) -> Result<(), String> {
    ensure_is(matches!(theme, "light" | "dark"), theme, "a theme", "write \"light\" or \"dark\"")
}

/// Checks a key of a skill's `meta`.
pub fn meta_key(key: &str) -> Result<(), String> {
    if key.starts_with("skills/") {
        return Err(format!(
            "{key:?} is reserved for the framework: use a prefix of your own, such as \"com.example/\""
        ));
    }
    one_line(key, "a key of `meta` is a name on one line, such as \"com.example/group\"")
}

/// Checks the form of a media type, which may have parameters.
pub fn media_type(name: &str) -> Result<(), String> {
    let essence = name.split(';').next().unwrap_or_default().split_once('/');
    let is_token = |text| is_word(text, "!#$&-^_.+");
    let is_valid = essence.is_some_and(|(a, b)| is_token(a) && is_token(b));
    let advice = "write one such as \"text/markdown\"";
    ensure_is(is_valid && !name.contains(char::is_control), name, "a media type", advice)
}

/// Checks that the variables of a template are exactly `fields`, each of which is called a
/// `noun`. The error has the index of the field that is to blame, if one is.
pub fn uri_variables(
    template: &UriTemplate,
    fields: &[&str],
    noun: &str,
) -> Result<(), (Option<usize>, String)> {
    let is_unused = |field: &&str| template.variables().all(|name| name != *field);
    if let Some(name) = template.variables().find(|name| !fields.contains(name)) {
        let mut advice = did_you_mean(name, fields.iter().copied().filter(is_unused));
        if advice.is_empty() {
            advice = ": add one of that name, or take the variable out".to_owned();
        }
        return Err((None, format!("the URI's variable `{name}` is no {noun}{advice}")));
    }
    let Some(index) = fields.iter().position(is_unused) else { return Ok(()) };
    let name = fields[index];
    let message =
        format!("the {noun} `{name}` gets no value: add `{{{name}}}` to the URI, or remove it");
    Err((Some(index), message))
}

/// Says that the variable `name` cannot be a secret.
pub fn secret_in_uri(name: &str) -> String {
    format!(
        "`{name}` is a secret, and clients show and store URIs: \
         take it from `#[inject]` or `cx.header`, or make the skill a tool"
    )
}

/// Checks that `text` is not blank. The error is `advice`.
pub fn not_blank(text: &str, advice: &str) -> Result<(), String> {
    ensure(!text.trim().is_empty(), advice)
}

/// Checks that a rule is met. The error is `advice`.
pub(crate) fn ensure(is_met: bool, advice: &str) -> Result<(), String> {
    if is_met { Ok(()) } else { Err(advice.to_owned()) }
}

/// As [`ensure`], with an error that says that `text` is not of this `kind`.
pub(crate) fn ensure_is(is_met: bool, text: &str, kind: &str, advice: &str) -> Result<(), String> {
    if is_met { Ok(()) } else { Err(format!("{text:?} is not {kind}: {advice}")) }
}

fn one_line(text: &str, advice: &str) -> Result<(), String> {
    ensure(!text.contains(char::is_control), advice).and(not_blank(text, advice))
}

pub(crate) fn is_word(text: &str, punctuation: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    !text.is_empty() && text.chars().all(allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names() {
        for good in ["add", "_x", "get-issue", "ip_lookup_ipv6", "v2", &"a".repeat(60)] {
            assert_eq!(name(good), Ok(()), "{good}");
        }
        for bad in ["", "1a", "a b", "a.b", "größe", "a_v2", "a-V10", &"a".repeat(61)] {
            assert!(name(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn durations() {
        assert_eq!(duration("3500ms"), Ok(Duration::from_millis(3500)));
        assert_eq!(duration("1.5s"), Ok(Duration::from_millis(1500)));
        assert_eq!(duration("2min"), Ok(Duration::from_secs(120)));
        for bad in ["", "30", "0s", "-1s", "1500us", "8days", "soon"] {
            assert!(duration(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn versions() {
        assert_eq!(version("1.2.0"), Ok(Version::new(1, 2, 0)));
        for bad in ["1.2", "v1.2.0", "1.2.0-beta", "1.2.0+x"] {
            assert!(version(bad).is_err(), "{bad}");
        }
    }
}
