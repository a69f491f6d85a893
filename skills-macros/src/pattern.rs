/// Checks a pattern in Rust code, which must be ECMA-262 that is matched in linear time.
pub(crate) fn check(pattern: &str) -> Result<(), String> {
    let Some(reason) = flaw(pattern) else { return Ok(()) };
    Err(format!(
        "invalid pattern: {reason}; write an ECMA-262 regular expression without look-around or back-references"
    ))
}

/// Why the validator's linear-time engine would refuse the pattern.
pub(crate) fn flaw(pattern: &str) -> Option<String> {
    let translated = jsonschema_regex::to_standard_regex(pattern).ok();
    Some(match regex_syntax::parse(translated.as_deref().unwrap_or(pattern)) {
        Ok(_) if translated.is_some() => return None,
        Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
        Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
        _ => "it is not ECMA-262 syntax".to_owned(),
    })
}
