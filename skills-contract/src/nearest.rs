/// The candidate that `given` is most likely a misspelling of, if any is close.
///
/// Letter case and separators do not count, so `maxRows` finds `max_rows`.
///
/// ```
/// use skills_contract::nearest;
///
/// assert_eq!(nearest("maxRows", ["max_rows", "min_rows"]), Some("max_rows"));
/// assert_eq!(nearest("colour", ["max_rows"]), None);
/// ```
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance takes quadratic time, and `given` may come from an untrusted caller.
    const LONGEST: usize = 200;
    if given.len() > LONGEST {
        return None;
    }
    let given = letters(given);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let known = letters(candidate);
            let distance = strsim::osa_distance(&given, &known);
            let length = given.chars().count().max(known.chars().count());
            let is_part = given.len().min(known.len()) >= 3
                && (known.contains(&given) || given.contains(&known));
            (distance <= length / 3 || is_part).then_some((distance, candidate))
        })
        .min()
        .map(|(_, candidate)| candidate)
}

/// The end of a sentence that offers the [`nearest`] candidate, or nothing.
pub fn did_you_mean<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(given, candidates).map(suggestion).unwrap_or_default()
}

/// As [`did_you_mean`], but it lists all the candidates if none is near.
pub fn did_you_mean_or_list(given: &str, candidates: &[&str]) -> String {
    let list = || format!(": use one of `{}`", candidates.join("`, `"));
    nearest(given, candidates.iter().copied()).map_or_else(list, suggestion)
}

/// The end of a sentence that offers `meant`.
pub fn suggestion(meant: &str) -> String {
    format!("; did you mean `{meant}`?")
}

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
